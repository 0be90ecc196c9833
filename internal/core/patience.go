package core

import (
	"time"

	"github.com/signalbox-router/signalbox/fanout"
	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// This file ends the wait for a particular consumer: round robin skips one,
// sorted prefers a newcomer, and stall_timeout detaches one.

// turnTimeout is how long round robin waits for a link whose turn it is.
const turnTimeout = 5 * time.Second

// onTimer skips a consumer that has not taken its turn, and passes its turns on.
func (c *consumer) onTimer() {
	a := c.address
	if c.backlog.head == nil || !a.core.isDue(&c.timer, c, max(c.lastTook, c.backlog.since)+turnTimeout) {
		return
	}
	c.member.Skip()
	for d := range c.backlog.take(func(d *delivery) bool { return d.bias == fanout.RoundRobin }) {
		a.placeAgain(d, c.group)
	}
}

var sortedScopes = [...]fanout.Scope{fanout.AnyLink, fanout.ItsGroup}

// firsts holds the link that sorts first in each of sortedScopes, or nil.
type firsts [len(sortedScopes)]*consumer

// firstsInOrder finds the firsts for a link of group g, if deliveries may be waiting for them.
func (a *address) firstsInOrder(g *group) (f firsts) {
	if !a.waitsSorted || a.waiting == 0 {
		return f
	}
	for i, scope := range sortedScopes {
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
		for d := range former[i].backlog.take(func(d *delivery) bool { return d.bias == fanout.Sorted && d.scope == sortedScopes[i] }) {
			a.placeAgain(d, g)
		}
	}
}

// waitedForSince returns since when messages have waited that the consumer could take.
func (c *consumer) waitedForSince() (since time.Duration, waiting bool) {
	for _, b := range [...]*backlog{&c.backlog, &c.group.backlog, &c.address.any} {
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
	switch a := s.address; {
	case !heldBack || a == nil || a.rule.StallTimeout == 0:
		s.stallAt = 0
	case s.stallAt == 0:
		s.stallAt = s.core.now() + a.rule.StallTimeout
		s.core.timers.arm(&a.timer, a, s.stallAt)
	}
}

func (a *address) detachStalled() {
	timeout := a.rule.StallTimeout
	if timeout == 0 {
		return
	}
	sendersStallAt := endpoint.Never
	for _, s := range a.senders.From(0) {
		if s.stallAt != 0 {
			sendersStallAt = min(sendersStallAt, s.stallAt)
		}
	}
	// Gathered first, since the creator of a dynamic address takes other links with it.
	var stalled []*consumer
	for link := range a.consumers.All() {
		c, stallAt := link.Value, endpoint.Never
		if since, waiting := c.waitedForSince(); waiting {
			stallAt = since + timeout
		}
		if c.holding > 0 {
			stallAt = min(stallAt, sendersStallAt)
		}
		if a.core.isDue(&a.timer, a, max(stallAt, c.lastTook+timeout, c.lastSettled+timeout)) {
			stalled = append(stalled, c)
		}
	}
	for _, c := range stalled {
		c.link.Detach(wire.Errorf(conditionStalled,
			"the consumer neither took nor settled a message for the stall_timeout of %v, while messages waited", timeout))
	}
	if sendersStallAt != endpoint.Never {
		// A consumer that holds nothing now may yet take a message and stall.
		a.core.timers.arm(&a.timer, a, a.core.now()+timeout)
	}
}
