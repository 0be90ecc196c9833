package core

import (
	"log/slog"
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/wire"
)

const (
	// drainPoll is how often a draining router looks whether anything is left.
	drainPoll = 20 * time.Millisecond
	// lastWords is the time between the last outcomes and the close. A client that
	// reads both at once may report only the close, and send the messages again.
	lastWords = 250 * time.Millisecond
)

// A lifecycle is how far a router is on its way to stopping.
type lifecycle uint8

const (
	serving  lifecycle = iota
	draining           // it takes on nothing new, and waits for outcomes
	stopping           // all that waited has been given up
	drained            // its clients' connections are closed
)

// retirement takes a router from serving to drained.
type retirement struct {
	core  *Core
	timer timer

	halfTime time.Duration // from then on, nothing starts that its sender would resend
	deadline time.Duration // of the stage
}

var errShutdown = wire.Errorf(wire.ConnectionForced, "the router is shutting down")

// Drain has the router take on nothing new, wait for outcomes for at most the
// timeout, and close its clients' connections. Its mesh links stay up until [Core.Shutdown].
func (c *Core) Drain(timeout time.Duration, now time.Time) {
	c.begin(now)
	defer c.end()
	if c.lifecycle != serving {
		return
	}
	c.lifecycle = draining
	if c.mesh != nil {
		c.mesh.overlay.Drain()
	}
	c.review.start()
	r := &c.retirement
	r.halfTime, r.deadline = c.now()+timeout/2, c.now()+timeout
	r.onTimer()
}

// IsDraining reports whether [Core.Drain] or [Core.Shutdown] has been called.
func (c *Core) IsDraining() bool { return c.lifecycle != serving }

// IsDrained reports whether the drain is over.
func (c *Core) IsDrained() bool { return c.lifecycle == drained }

func (c *Core) isStopping() bool { return c.lifecycle >= stopping }

// turnsAway reports whether it is too late in a drain for a message, whose address may be nil. Else a sender
// with credit to spare would have some at a consumer when the time is up. Queues hold their tasks back themselves.
func (c *Core) turnsAway(a *address, r endpoint.Receipt) bool {
	if c.lifecycle != draining {
		return c.isStopping()
	}
	return c.now() >= c.retirement.halfTime && !r.Presettled() && a != nil && a.openQueues == 0 && a.consumers.Len() > 0 && !a.outlastsDrain()
}

// outlastsDrain reports whether the address is a router's own, or for replies, which a consumer may have to send before it can settle.
func (a *address) outlastsDrain() bool { return a.rule == a.core.management.rule || a.dynamic != nil }

func (r *retirement) onTimer() {
	c := r.core
	if c.lifecycle == draining {
		if idle := r.isIdle(); !idle && c.now() < r.deadline {
			c.timers.Arm(&r.timer, r, min(c.now()+drainPoll, r.deadline))
			return
		} else if !idle {
			c.journal.log(slog.LevelWarn, "drain_timeout has passed, so what is still under way is settled as undelivered or in doubt: "+
				"raise it if consumers need longer", slog.Int("deliveries", c.underWay))
		}
		if r.deadline = c.now(); c.openConns+c.links.Len() > 0 || c.mesh != nil && len(c.mesh.peers) > 0 {
			r.deadline += lastWords
		}
		c.giveUpAll()
	}
	if c.lifecycle == stopping && c.isDue(&r.timer, r, r.deadline) {
		c.closeClients()
	}
}

func (r *retirement) isIdle() bool {
	c := r.core
	idle := c.underWay == 0 && !c.review.running && c.routedLinksAreIdle()
	for _, q := range c.queues.all.From(0) {
		q.Drain(c.now() >= r.halfTime)
		idle = idle && q.IsDrained()
	}
	return idle
}

// giveUpAll gives an outcome to every message that waits.
func (c *Core) giveUpAll() {
	c.lifecycle = stopping
	c.management.any.open.giveUp(errStopping)
	for _, q := range c.queues.all.From(0) {
		q.Stop()
	}
	for _, a := range c.addressList.From(0) {
		a.hold()
		for _, b := range a.backlogs() {
			// What other routers sent goes back to them, when its consumer is detached.
			for _, d := range slices.Collect(b.take(func(d *delivery) bool { return d.number == 0 })) {
				d.conclude(result{undelivered, errStopping})
			}
		}
		a.release()
	}
	c.settle()
}

var errStopping = undeliveredError("the router is shutting down")

func (c *Core) closeClients() {
	c.lifecycle = drained
	for _, conn := range c.conns.From(0) {
		conn.endpoint.Close(errShutdown)
	}
}

// Shutdown gives every message an outcome, and closes every connection and mesh link.
func (c *Core) Shutdown(now time.Time) {
	c.begin(now)
	defer c.end()
	c.giveUpAll()
	c.closeClients()
	if c.mesh != nil {
		c.settle() // the other routers hear what became of their messages before the links close
		c.mesh.overlay.Shutdown()
	}
	c.journal.reportLosses()
}

// holdsUpDrain reports whether a draining router waits for the message's deliveries.
func (m *message) holdsUpDrain() bool { return m.address != nil && m.address.rule != eventsRule }

// retireIfDraining takes a consumer off its address, but lets it settle what it has.
// Replies and events can go nowhere else, so their consumers stay.
func (c *localConsumer) retireIfDraining() {
	a := c.address
	if c.isRetired() || !a.core.IsDraining() || a.dynamic != nil || a.name == EventsAddress {
		return
	}
	// Nobody would send the pre-settled ones again that only it can take.
	c.remainder = &backlog{}
	sources := []*backlog{&c.backlog}
	if c.group.links == 1 {
		sources = c.group.shared.appendTo(sources)
	}
	if a.consumers.Len() == 1 {
		sources = a.any.appendTo(sources)
	}
	for _, b := range sources {
		for d := range b.take(func(d *delivery) bool { return d.message.presettled }) {
			c.remainder.push(d)
		}
	}
	c.leave()
	c.watches = nil // the routers that asked learn more from the directory
	c.outlet.withdraw()
}

func (c *localConsumer) isRetired() bool { return c.remainder != nil }

// supplyRemainder is Supply for a retired consumer.
func (c *localConsumer) supplyRemainder() (waiting bool) {
	for c.remainder.head != nil && c.outlet.link.Ready() {
		c.take(c.remainder.pop())
	}
	return c.remainder.head != nil
}
