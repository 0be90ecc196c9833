package tunnel

import (
	"iter"
	"time"
)

// leastProgress is how many bytes of a message count as progress, so that a trickle does not.
const leastProgress = 64 << 10

// progress follows an incomplete message on its way to its receiver.
type progress struct {
	at    time.Duration // when it began, or last made progress
	bytes int           // since then
}

func (p *progress) add(n int, first bool, now time.Duration) {
	if p.bytes += n; first || p.bytes >= leastProgress {
		*p = progress{at: now}
	}
}

// IsWaiting reports whether the End has signals that its connection cannot take yet.
func (e *End) IsWaiting() bool { return !e.isActedOn() }

// Stalled yields the links whose receivers have part of a message, and wait for its
// sender. With each comes the time from which that sender has made no progress.
func (e *End) Stalled() iter.Seq2[*Link, time.Duration] {
	return func(yield func(*Link, time.Duration) bool) {
		if e.IsWaiting() {
			return
		}
		for _, l := range e.links.From(0) {
			if o, ok := l.side.(*outlet); ok && o.link.IsStreaming() && !yield(l, max(o.progress.at, e.waitedUntil)) {
				return
			}
		}
	}
}
