package core

import (
	"cmp"
	"iter"
	"time"

	"github.com/signalbox-router/signalbox/internal/wire"
)

// maxBehind is how many deliveries wait for a tap before the oldest are dropped.
// Unless a rule says otherwise, it is the same for a slow consumer whose messages may be.
const maxBehind = 1000

// A backlog is a queue of deliveries that wait. Its bounds are the windows of
// their senders and the memory of their address.
//
// Invariant: its deliveries are in the order in which their messages arrived.
type backlog struct {
	head, tail      *delivery
	firstPresettled *delivery
	lastMerged      *delivery // where to go on looking for the place of one from another backlog
	len             int
	since           time.Duration // it has not been empty
}

// isEmpty is also for a backlog that is made only when a delivery must wait in it, and is nil until then.
func (b *backlog) isEmpty() bool { return b == nil || b.head == nil }

// length is likewise.
func (b *backlog) length() int {
	if b == nil {
		return 0
	}
	return b.len
}

func (b *backlog) push(d *delivery) {
	m := d.message
	c := m.core
	d.startReading()
	switch d.backlog = b; {
	case b.tail == nil:
		b.head, b.tail, b.since = d, d, c.now()
	case d.precedes(b.tail):
		b.merge(d)
	default:
		d.prev, b.tail.next = b.tail, d
		b.tail = d
	}
	b.len++
	if m.presettled && (b.firstPresettled == nil || d.precedes(b.firstPresettled)) {
		b.firstPresettled = d
	}
	if m.expires != 0 {
		c.timers.Arm(&d.timer, d, m.expires)
	}
	if a := m.address; a != nil {
		if a.waiting++; a.waiting == 1 {
			a.lastMoved = c.now()
		}
	}
}

// merge links d in ahead of the tail. Those that another backlog passes on come
// in order, so all of them together take one walk.
func (b *backlog) merge(d *delivery) {
	next := b.lastMerged
	if next == nil || d.precedes(next) {
		next = b.head
	}
	for !d.precedes(next) {
		next = next.next
	}
	if d.prev, d.next = next.prev, next; d.prev == nil {
		b.head = d
	} else {
		d.prev.next = d
	}
	next.prev, b.lastMerged = d, d
}

func (d *delivery) precedes(other *delivery) bool { return d.message.arrival < other.message.arrival }

func (b *backlog) remove(d *delivery) {
	if d == b.lastMerged {
		b.lastMerged = d.prev
	}
	if d == b.firstPresettled {
		next := d.next
		for next != nil && !next.message.presettled {
			next = next.next
		}
		b.firstPresettled = next
	}
	if d.prev == nil {
		b.head = d.next
	} else {
		d.prev.next = d.next
	}
	if d.next == nil {
		b.tail = d.prev
	} else {
		d.next.prev = d.prev
	}
	d.backlog, d.prev, d.next = nil, nil, nil
	b.len--
	m := d.message
	m.core.timers.Disarm(&d.timer)
	if m.address != nil {
		m.address.waiting--
	}
}

// pop removes the first delivery. There must be one.
func (b *backlog) pop() *delivery {
	d := b.head
	b.remove(d)
	return d
}

// take removes and yields the deliveries that match. The loop may not otherwise change b.
func (b *backlog) take(match func(*delivery) bool) iter.Seq[*delivery] {
	return func(yield func(*delivery) bool) {
		for d := b.head; d != nil; {
			next := d.next
			if match(d) {
				if b.remove(d); !yield(d) {
					return
				}
			}
			d = next
		}
	}
}

// giveUp makes every delivery in b undelivered.
func (b *backlog) giveUp(cause *wire.State) {
	for !b.isEmpty() {
		b.pop().conclude(result{undelivered, cause})
	}
}

// oldest returns the backlog that has the message that arrived first, or an empty one if all are.
func oldest(backlogs []*backlog) *backlog {
	first := backlogs[0]
	for _, b := range backlogs[1:] {
		if b.head != nil && (first.head == nil || b.head.precedes(first.head)) {
			first = b
		}
	}
	return first
}

// dropOldest gives up the oldest pre-settled delivery of a backlog that is longer than the rule allows, and reports whether it did.
func (b *backlog) dropOldest(rule *Rule) bool {
	oldest := b.firstPresettled
	if oldest == nil || b.len <= cmp.Or(rule.MaxBehind, maxBehind) {
		return false
	}
	b.remove(oldest)
	oldest.conclude(result{dropped, errDropped})
	return true
}

var errDropped = undeliveredError(`a consumer is more than max_behind messages behind, and slow_consumer is "drop"`)
