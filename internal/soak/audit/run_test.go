package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A run is made-up records: a sender s on the router a, and the consumers x on b and y on c.
// It has rests at 100 s and 200 s, and room for a story between 110 s and 170 s.
type run struct {
	plan   Plan
	faults []Fault
	rests  []Rest
	events map[string][]Event
}

func at(seconds float64) Time { return Time(seconds * float64(time.Second)) }

// newRun returns a run that passes.
func newRun(stream Stream) *run {
	stream.Senders = []Client{{Name: "s", Router: "a"}}
	if stream.Consumers == nil {
		stream.Consumers = []Client{{Name: "x", Router: "b"}, {Name: "y", Router: "c"}}
	}
	r := &run{
		plan:   Plan{Interiors: []string{"a", "b", "c", "d"}, Edges: []string{"edge"}, Streams: []Stream{stream}},
		events: map[string][]Event{},
	}
	for _, c := range slices.Concat(stream.Senders, stream.Consumers) {
		r.note(c.Name, Event{Kind: Attached})
	}
	for _, kind := range injected {
		r.faults = append(r.faults, Fault{Kind: kind})
	}
	for round, end := range []float64{100, 200} {
		rest := Rest{Mended: at(end - 20), At: at(end)}
		for _, router := range slices.Concat(r.plan.Interiors, r.plan.Edges) {
			rest.Samples = append(rest.Samples, Sample{Router: router, Heap: 10 << 20, Goroutines: 80, Files: 60, Links: 20})
		}
		r.rests = append(r.rests, rest)
		for i := range 3 {
			number, sent := round*100+i+1, end-10+float64(i)
			r.send(number, sent, Accepted, sent+0.9).key("usual")
			groups := map[string]bool{}
			for _, c := range stream.Consumers {
				if !groups[c.Group] {
					r.handle(c.Name, number, sent+0.1, Accepted).key("usual")
				}
				groups[c.Group] = true
			}
		}
	}
	return r
}

func (r *run) note(client string, e Event) *Event {
	r.events[client] = append(r.events[client], e)
	return &r.events[client][len(r.events[client])-1]
}

func (e *Event) key(key string) { e.Key = key }

// send returns the event of sending. Numbers from 10 to 99 are free.
func (r *run) send(number int, sent float64, outcome Outcome, settled float64) *Event {
	return r.sendTry(ID{"s", number, 0}, sent, outcome, settled)
}

func (r *run) sendTry(id ID, sent float64, outcome Outcome, settled float64) *Event {
	r.note("s", Event{At: at(settled), Kind: Settled, ID: id, Outcome: outcome})
	return r.note("s", Event{At: at(sent), Kind: Sent, ID: id})
}

// handle takes 0.2 s, under a fence that grows with the time.
func (r *run) handle(consumer string, number int, began float64, outcome Outcome) *Event {
	return r.note(consumer, Event{
		At: at(began + 0.2), Kind: Handled, ID: ID{"s", number, 0}, Began: at(began), Outcome: outcome, Fence: fence(began, 0),
	})
}

func fence(handedOut float64, index int) string { return fmt.Sprintf("%07.2f-%d", handedOut, index) }

// fault lasts from 120 s to 122 s.
func (r *run) fault(kind FaultKind, routers ...string) *Fault {
	r.faults = append(r.faults, Fault{Kind: kind, Begin: at(120), End: at(122), Routers: routers})
	return &r.faults[len(r.faults)-1]
}

func (r *run) cut(from string, to ...string) {
	f := r.fault(Cut)
	for _, router := range to {
		f.Links = append(f.Links, [2]string{from, router})
	}
}

func (r *run) eventsOf(client string) ([]Event, error) {
	return slices.SortedStableFunc(slices.Values(r.events[client]), func(a, b Event) int { return cmp.Compare(a.At, b.At) }), nil
}

// A story changes a run so that it has just one kind of violation, or none.
type story struct {
	name string
	want Breach
	tell func(*run)
}

func checkStories(t *testing.T, stream Stream, stories []story) {
	t.Helper()
	for _, s := range stories {
		t.Run(s.name, func(t *testing.T) {
			r := newRun(stream)
			s.tell(r)
			report, err := check(r.plan, r.faults, r.rests, r.eventsOf)
			require.NoError(t, err)
			var want []Breach
			if s.want != "" {
				want = append(want, s.want)
			}
			require.Equal(t, want, slices.Sorted(maps.Keys(report.Violations)), "%q", report.Violations)
		})
	}
}
