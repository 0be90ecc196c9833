package core

import (
	"time"

	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/fanout"
)

// This file ends the wait for a particular consumer: round robin skips one,
// sorted prefers a newcomer, and stall_timeout detaches one.

// turnTimeout is how long round robin waits for a link whose turn it is.
const turnTimeout = 5 * time.Second

// timeTurn is for a consumer that round robin has begun to wait for.
func (c *consumer) timeTurn() {
	if c.turn == nil {
		c.turn = &timer{}
	}
	core := c.address.core
	core.timers.Arm(c.turn, c, core.now()+turnTimeout)
}

func (c *consumer) stopTurn() {
	if c.turn != nil {
		c.address.core.timers.Disarm(c.turn)
	}
}

// onTimer skips a consumer that has not taken its turn, and passes its turns on.
func (c *consumer) onTimer() {
	a := c.address
	if c.backlog.head == nil || !a.core.isDue(c.turn, c, max(c.lastTook, c.backlog.since)+turnTimeout) {
		return
	}
	c.member.Skip()
	for d := range c.backlog.take(func(d *delivery) bool { return d.bias == fanout.RoundRobin }) {
		a.placeAgain(d, c.group)
	}
}

var sharedScopes = [...]fanout.Scope{fanout.AnyLink, fanout.ItsGroup}

// firsts holds the link that sorts first in each of sharedScopes, or nil.
type firsts [len(sharedScopes)]*consumer

// firstsInOrder finds the firsts for a link of group g, if deliveries may be waiting for them.
func (a *address) firstsInOrder(g *group) (f firsts) {
	if !a.waitsSorted || a.waiting == 0 {
		return f
	}
	for i, scope := range sharedScopes {
		if choice, ok := a.consumers.ChooseAgain(scope, g.name, fanout.Sorted, a.core.now()); ok {
			f[i] = choice.Link.Value
		}
	}
	return f
}

// yieldToNewFirsts moves deliveries from links that have been overtaken in sorted order.
func (a *address) yieldToNewFirsts(g *group, former firsts) {
	for i, first := range a.firstsInOrder(g) {
		if former[i] == nil || former[i] == first {
			continue
		}
		for d := range former[i].backlog.take(func(d *delivery) bool { return d.bias == fanout.Sorted && d.scope == sharedScopes[i] }) {
			a.placeAgain(d, g)
		}
	}
}

// waitedForSince returns since when messages have waited that the consumer could take.
func (c *consumer) waitedForSince() (since time.Duration, waiting bool) {
	for _, b := range c.appendBacklogs(make([]*backlog, 0, maxBacklogs)) {
		if b.head != nil && (!waiting || b.since < since) {
			since, waiting = b.since, true
		}
	}
	return since, waiting
}

// watchStall times how long a sender has been held back. Its messages then wait
// at the client, which is all the waiting there is if a consumer has more
// credit than the sender's window.
func (s *sender) watchStall(heldBack bool) {
	if a := s.address; heldBack && !s.heldBack && a != nil {
		if s.heldBackSince = s.core.now(); a.stallTimeout > 0 {
			s.core.timers.Arm(&a.timer, a, s.heldBackSince+a.stallTimeout)
		}
	}
	s.heldBack = heldBack
}

func (a *address) detachStalled() {
	if a.stallTimeout == 0 {
		return
	}
	heldBackSince := endpoint.Never
	for _, s := range a.senders.From(0) {
		if s.heldBack {
			heldBackSince = min(heldBackSince, s.heldBackSince)
		}
	}
	// Gathered first, since the creator of a dynamic address takes other links with it.
	var stalled []*consumer
	for link := range a.consumers.All() {
		c := link.Value
		since, waiting := c.waitedForSince()
		if !waiting {
			since = endpoint.Never
		}
		if c.holding > 0 {
			since = min(since, heldBackSince)
		}
		if c.stallTimeout > 0 && since != endpoint.Never && a.core.isDue(&a.timer, a, max(since, c.lastActive())+c.stallTimeout) {
			stalled = append(stalled, c)
		}
	}
	for _, c := range stalled {
		c.way.stall()
	}
	if heldBackSince != endpoint.Never || len(stalled) > 0 {
		// A consumer that holds nothing now may yet take a message and stall,
		// and another router may have found its own not to have stalled yet.
		a.core.timers.Arm(&a.timer, a, a.core.now()+a.stallTimeout)
	}
}
