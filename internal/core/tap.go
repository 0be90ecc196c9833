package core

import (
	"github.com/signalbox-router/signalbox/internal/idlist"
	"github.com/signalbox-router/signalbox/internal/record"
)

// A tap watches an address without consuming. Its copies are messages of their
// own, on its own account, so that it can hold up nobody.
type tap struct {
	outlet
	account account
	backlog backlog
	counts  Counts
}

func newTap(base outlet) *tap {
	t := &tap{outlet: base}
	if t.address.taps == nil {
		t.address.taps = &idlist.List[*tap]{}
	}
	t.address.taps.Append(t.id, t)
	t.address.core.links.Append(t.id, t)
	t.publish(record.Receiver{Role: record.RoleTap, Name: t.name})
	return t
}

func (a *address) countTaps() int {
	if a.taps == nil {
		return 0
	}
	return a.taps.Len()
}

// allTaps yields the address's taps, oldest first. The loop may detach them.
func (a *address) allTaps(yield func(*tap) bool) {
	if a.taps == nil {
		return
	}
	for _, t := range a.taps.From(0) {
		if !yield(t) {
			return
		}
	}
}

func (a *address) copyToTaps(m *message) {
	for t := range a.allTaps {
		t.offer(m)
	}
}

func (t *tap) offer(original *message) {
	c := original.core
	if !t.accepts(original) || !t.makeRoom(original.size()) {
		t.counts.Lost++
		return
	}
	m := c.newMessage(&t.account, nil, original.content, original.format)
	m.presettled = true
	if d := m.newDelivery(); t.backlog.head == nil && t.link.Ready() {
		t.take(d)
	} else {
		t.backlog.push(d)
	}
	m.routed()
}

func (t *tap) take(d *delivery) {
	t.counts.Out++
	t.send(d, false)
}

// makeRoom gives up the oldest copies until another fits, and reports whether it does.
func (t *tap) makeRoom(size int) bool {
	memory := &t.address.core.memory
	// Taps leave the second half of the memory to those who consume.
	for t.backlog.len >= maxBehind || !memory.withinShare(&t.account, size) || memory.used+size > memory.limit/2 {
		if t.backlog.head == nil {
			return false
		}
		t.backlog.pop().conclude(result{})
		t.counts.Lost++
	}
	return true
}

// Supply implements [endpoint.OutboundHandler].
func (t *tap) Supply() (waiting bool) {
	for t.backlog.head != nil && t.link.Ready() {
		t.take(t.backlog.pop())
	}
	return t.backlog.head != nil
}

// Detached implements [endpoint.OutboundHandler].
func (t *tap) Detached() {
	t.backlog.giveUp(nil)
	if t.address.taps.Remove(t.id); t.address.taps.Len() == 0 {
		t.address.taps = nil
	}
	t.forget()
}
