package core

import (
	"time"

	"github.com/signalbox-router/signalbox/internal/fanout"
)

// This file ends the wait for a particular consumer: round robin skips one, and sorted prefers a newcomer.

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
