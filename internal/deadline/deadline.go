// Package deadline keeps any number of deadlines behind one clock timer.
package deadline

import (
	"container/heap"
	"math"
	"slices"
	"time"
)

// Never is the deadline of what has none.
const Never time.Duration = math.MaxInt64

// A Timer wakes its owner, who then checks each of its deadlines and arms the
// timer for those still ahead. Waking early is therefore harmless, and a
// deadline that moves later costs nothing.
type Timer[Owner any] struct {
	owner Owner
	when  time.Duration
	place int // in the heap, from 1; 0 if not armed
}

// Timers holds armed timers. Its zero value is empty.
type Timers[Owner any] struct {
	heap soonestFirst[Owner]
}

// Arm makes t fire no later than when.
func (ts *Timers[Owner]) Arm(t *Timer[Owner], owner Owner, when time.Duration) {
	switch {
	case when == Never:
	case t.place == 0:
		t.owner, t.when = owner, when
		heap.Push(&ts.heap, t)
	case when < t.when:
		t.when = when
		heap.Fix(&ts.heap, t.place-1)
	}
}

// Disarm keeps t from firing.
func (ts *Timers[Owner]) Disarm(t *Timer[Owner]) {
	if t.place != 0 {
		heap.Remove(&ts.heap, t.place-1)
	}
}

// Next returns when the first timer fires, or Never.
func (ts *Timers[Owner]) Next() time.Duration {
	if len(ts.heap) == 0 {
		return Never
	}
	return ts.heap[0].when
}

// Pop disarms the first timer, of which there must be one, and returns its owner.
func (ts *Timers[Owner]) Pop() Owner { return heap.Pop(&ts.heap).(*Timer[Owner]).owner }

// soonestFirst implements heap.Interface.
type soonestFirst[Owner any] []*Timer[Owner]

func (h *soonestFirst[Owner]) Len() int           { return len(*h) }
func (h *soonestFirst[Owner]) Less(i, j int) bool { return (*h)[i].when < (*h)[j].when }

func (h *soonestFirst[Owner]) Swap(i, j int) {
	ts := *h
	ts[i], ts[j] = ts[j], ts[i]
	ts[i].place, ts[j].place = i+1, j+1
}

func (h *soonestFirst[Owner]) Push(x any) {
	t := x.(*Timer[Owner])
	if len(*h) == cap(*h) {
		*h = slices.Grow(*h, len(*h)) // append alone would leave four times its size in garbage
	}
	*h = append(*h, t)
	t.place = len(*h)
}

func (h *soonestFirst[Owner]) Pop() any {
	last := len(*h) - 1
	t := (*h)[last]
	(*h)[last], *h, t.place = nil, (*h)[:last], 0
	return t
}
