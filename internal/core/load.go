package core

import (
	"time"

	"github.com/signalbox-router/signalbox/internal/stored"
)

// A Load asks for a stored task's message. The core's owner fills in Message or Err.
type Load struct {
	Queue    stored.Queue
	Position int64
	Size     int

	Message []byte
	Err     error

	queue  *taskQueue
	format uint32
}

// loads are those of one queue that wait for its address to have room.
type loads struct {
	held []Load
	waiting
}

// Load implements [queue.Host].
func (q *taskQueue) Load(t *stored.Task) {
	q.loads.held = append(q.loads.held, Load{Queue: q.storedAs(), Position: t.Position, Size: t.Size, queue: q, format: t.Format})
	if len(q.loads.held) == 1 {
		q.loads.retry()
	}
}

// retry implements [waiter].
func (l *loads) retry() {
	for ; len(l.held) > 0; l.held = l.held[1:] {
		first := &l.held[0]
		c, account := first.queue.address.core, &first.queue.address.account
		if !c.memory.admitsWhole(account, first.Size) {
			c.memory.await(account, l)
			return
		}
		c.memory.charge(account, wholeCost(first.Size))
		c.ledger.loads = append(c.ledger.loads, *first)
	}
}

// HasLoads reports whether [Core.TakeLoads] has any.
func (c *Core) HasLoads() bool { return len(c.ledger.loads) > 0 }

// TakeLoads returns loads that the caller must pass to [Core.Loaded], in any number of calls.
func (c *Core) TakeLoads() []Load {
	loads := c.ledger.loads
	c.ledger.loads = nil
	return loads
}

// Loaded takes in the messages that were asked for. It keeps no reference to their bytes.
func (c *Core) Loaded(loads []Load, now time.Time) {
	c.begin(now)
	defer c.end()
	for i := range loads {
		l := &loads[i]
		q, a := l.queue, l.queue.address
		switch c.memory.refund(&a.account, wholeCost(l.Size)); {
		case q.ended || !q.Awaits(l.Position):
		case l.Err != nil:
			q.logUnreadable(l.Err)
			q.Loaded(l.Position, nil)
		default:
			m := c.newMessage(&a.account, a, content{borrowed: l.Message}, l.format)
			t := q.newTask(m, 0)
			t.settled = true
			m.routed()
			q.Loaded(l.Position, t)
		}
	}
}
