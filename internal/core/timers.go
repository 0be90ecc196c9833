package core

import (
	"container/heap"
	"time"

	"github.com/signalbox-router/signalbox/internal/endpoint"
)

// A timer wakes its owner, who then checks each of its deadlines and arms the
// timer for those still ahead. Waking early is therefore harmless, and a
// deadline that moves later costs nothing.
type timer struct {
	owner timerOwner
	when  time.Duration
	place int // in the heap, from 1; 0 if not armed
}

type timerOwner interface {
	onTimer()
}

// timers holds all of a core's armed timers, the soonest first.
type timers []*timer

// arm makes t fire no later than when.
func (ts *timers) arm(t *timer, owner timerOwner, when time.Duration) {
	switch {
	case when == endpoint.Never:
	case t.place == 0:
		t.owner, t.when = owner, when
		heap.Push(ts, t)
	case when < t.when:
		t.when = when
		heap.Fix(ts, t.place-1)
	}
}

func (ts *timers) disarm(t *timer) {
	if t.place != 0 {
		heap.Remove(ts, t.place-1)
	}
}

func (ts *timers) next() (time.Duration, bool) {
	if len(*ts) == 0 {
		return 0, false
	}
	return (*ts)[0].when, true
}

func (ts *timers) fire(now time.Duration) {
	for len(*ts) > 0 && (*ts)[0].when <= now {
		t := (*ts)[0]
		heap.Pop(ts)
		t.owner.onTimer()
	}
}

// isDue reports whether a deadline has come. If it has not, it arms t for it.
func (c *Core) isDue(t *timer, owner timerOwner, deadline time.Duration) bool {
	if deadline <= c.now() {
		return true
	}
	c.timers.arm(t, owner, deadline)
	return false
}

// The rest is heap.Interface.

func (ts *timers) Len() int           { return len(*ts) }
func (ts *timers) Less(i, j int) bool { return (*ts)[i].when < (*ts)[j].when }

func (ts *timers) Swap(i, j int) {
	h := *ts
	h[i], h[j] = h[j], h[i]
	h[i].place, h[j].place = i+1, j+1
}

func (ts *timers) Push(x any) {
	t := x.(*timer)
	*ts = append(*ts, t)
	t.place = len(*ts)
}

func (ts *timers) Pop() any {
	last := len(*ts) - 1
	t := (*ts)[last]
	(*ts)[last], *ts, t.place = nil, (*ts)[:last], 0
	return t
}
