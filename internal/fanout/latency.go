package fanout

import (
	"time"

	"github.com/signalbox-router/signalbox/internal/linked"
)

// Latency learns nothing of a link that it does not choose, so now and then it
// probes an idle one whose pace is stale. A probe delays a real message, so
// probes are rationed: each must be preceded by a number of ordinary choices.
const (
	// A link within nearScores of the best, under four times as slow, is cheap
	// to probe.
	nearScores     = 3
	choicesPerNear = 16
	// Probes of slower links are too rare to show in the 99th percentile.
	choicesPerFar = 256
	// In light traffic that would hide a recovery for too long, so after
	// quietProbeInterval fewer choices will do.
	choicesPerQuietFar = 20
	quietProbeInterval = 3 * time.Second
)

// byLatency is the chooser of Latency.
//
// A link's score rises with time while its messages are outstanding. Seats are
// placed as if no time had passed, and corrected when they come up for a turn.
type byLatency[T any] struct {
	ladder[T] // of the ready links

	// lap counts the turns of a round that untried links share with the best.
	lap int

	links      *linked.List[*Link[T]] // the pool's
	candidate  *linked.Node[*Link[T]] // for the next probe; nil stands for the first link
	sinceProbe int                    // ordinary choices, up to choicesPerFar
	farProbeAt time.Duration
}

func (c *byLatency[T]) Update(s *seat[T]) {
	if l := s.link; l.ready {
		c.place(s, l.pace.score(l.unsettled, 0))
	} else {
		c.ladder.Remove(s)
	}
}

func (c *byLatency[T]) Remove(s *seat[T]) {
	c.ladder.Remove(s)
	if c.candidate != nil && c.candidate.Value == s.link {
		c.candidate = c.candidate.Next()
	}
}

func (c *byLatency[T]) Choose(now time.Duration, intent intent) *Link[T] {
	if len(c.rungs) == 0 {
		return nil
	}
	best := c.lowestRung(now)
	if best.score == untried {
		best = c.shareWithUntried(intent)
	}
	if l := c.probe(best.score, now, intent); l != nil {
		return l
	}
	return best.next(intent)
}

// lowestRung returns the lowest rung, once the link next in turn there has
// been found to deserve it. No other link can then have a lower true score.
func (c *byLatency[T]) lowestRung(now time.Duration) *rung[T] {
	for {
		r := c.rungs[0]
		s := r.turns.Front().Value
		score := s.link.pace.score(s.link.unsettled, now-s.link.pace.waitingSince)
		if score <= r.score {
			return r
		}
		c.place(s, score)
	}
}

// shareWithUntried returns the rung whose turn it is while there are untried
// links. They are equals of the best idle link, not its betters: pre-settled
// messages leave them untried for ever, and must not all go to them.
func (c *byLatency[T]) shareWithUntried(intent intent) *rung[T] {
	fresh := c.rungs[0]
	if len(c.rungs) == 1 {
		return fresh
	}
	known := c.rungs[1]
	if rival := known.turns.Front().Value.link; rival.unsettled > 0 || rival.pace.failing {
		return fresh
	}
	turn := c.lap % (fresh.seats + known.seats)
	if intent == takeTurn {
		c.lap = turn + 1
	}
	if turn < fresh.seats {
		return fresh
	}
	return known
}

// probe returns a link to probe, if one is due. The candidate moves on by one
// link a choice, and stays at a stale link until its probe can be afforded, so
// that none is passed over for ever.
func (c *byLatency[T]) probe(bestScore int, now time.Duration, intent intent) *Link[T] {
	n := c.candidate
	if n == nil {
		n = c.links.Front()
	}
	s := c.staleSeat(n.Value, bestScore, now)
	far := s != nil && s.rung.score-bestScore > nearScores
	if s == nil || !c.affords(far, now) {
		if intent == takeTurn {
			c.sinceProbe = min(c.sinceProbe+1, choicesPerFar)
			if s == nil {
				c.candidate = n.Next()
			}
		}
		return nil
	}
	if intent == takeTurn {
		c.candidate, c.sinceProbe, s.probedAt = n.Next(), 0, now
		if far {
			c.farProbeAt = now
		}
	}
	return s.link
}

// staleSeat returns the link's seat if only a probe could refresh its pace.
// A link with messages outstanding needs none, and may have hung.
func (c *byLatency[T]) staleSeat(l *Link[T], bestScore int, now time.Duration) *seat[T] {
	if l.unsettled > 0 || !l.ready || now-l.pace.settledAt < staleAfter {
		return nil
	}
	for s := l.seats; s != nil; s = s.sibling {
		if s.chooser == chooser[T](c) && s.rung.score > bestScore && now-s.probedAt >= staleAfter {
			return s
		}
	}
	return nil
}

func (c *byLatency[T]) affords(far bool, now time.Duration) bool {
	switch {
	case !far:
		return c.sinceProbe >= choicesPerNear
	case now-c.farProbeAt >= quietProbeInterval:
		return c.sinceProbe >= choicesPerQuietFar
	default:
		return c.sinceProbe >= choicesPerFar
	}
}
