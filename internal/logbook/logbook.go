// Package logbook has the places that a router's log goes to: its [Output], and a [Ring] of the latest records.
package logbook

import (
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
)

// The bounds of a ring. A record may quote a peer, so its size has them too.
const (
	Capacity       = 1000
	maxAttrs       = 16
	maxValueLength = 512
)

// A Ring keeps the latest records, and counts all. Its zero value is empty. It is safe for concurrent use.
type Ring struct {
	mu      sync.Mutex
	records []slog.Record
	oldest  int // 0 until it is full
	counts  map[slog.Level]uint64
}

// Add keeps a record, with the attributes of its logger in front of its own. All values become text.
func (r *Ring) Add(record slog.Record, ofLogger []slog.Attr) {
	kept := slog.NewRecord(record.Time, record.Level, record.Message, 0)
	keep := func(a slog.Attr) bool {
		if kept.NumAttrs() < maxAttrs {
			kept.AddAttrs(slog.String(a.Key, shorten(a.Value.Resolve().String())))
		}
		return true
	}
	for _, a := range ofLogger {
		keep(a)
	}
	record.Attrs(keep)

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.counts == nil {
		r.counts = map[slog.Level]uint64{}
	}
	r.counts[kept.Level]++
	if len(r.records) < Capacity {
		r.records = append(r.records, kept)
	} else {
		r.records[r.oldest], r.oldest = kept, (r.oldest+1)%Capacity
	}
}

func shorten(text string) string {
	if len(text) > maxValueLength {
		text = text[:maxValueLength] + "…"
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

// Latest returns at most n records, the oldest first.
func (r *Ring) Latest(n int) []slog.Record {
	r.mu.Lock()
	defer r.mu.Unlock()
	all := slices.Concat(r.records[r.oldest:], r.records[:r.oldest])
	return all[len(all)-min(max(n, 0), len(all)):]
}

// Counts returns how many records of each level there have been.
func (r *Ring) Counts() map[slog.Level]uint64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.counts)
}
