package core

import (
	"time"

	"github.com/signalbox-router/signalbox/internal/fanout"
)

// A consumer is a receiving link that messages are routed to, on any router.
// Choosing it, and waiting for it, are the same wherever it is.
type consumer struct {
	way     way
	address *address
	member  *fanout.Link[*consumer]
	group   *group
	backlog backlog // the deliveries that are meant for it alone
	turn    *timer  // nil until round robin has waited for it
	counts  tally
	dropped uint64 // pre-settled deliveries that were given up to make room for one for which it was the choice

	holding               int // deliveries that it has neither settled nor, if they are pre-settled, read
	meteredRun            int // how many of the last that it took were metered
	lastTook, lastSettled time.Duration

	// What its own router's rule says.
	stallTimeout time.Duration
	drops        bool

	isRemote bool

	// ready is what member was last told. It can be true though the way has
	// filled up, which isReady finds out when it matters.
	ready bool
}

// A way leads to a consumer. It is the *localConsumer or *remoteConsumer that the consumer is part of.
type way interface {
	listedLink
	// canTake reports whether take may be called. After a no, the way calls
	// supply when that may have changed.
	canTake() bool
	take(d *delivery)
	// keep is for a delivery that waits for this very consumer, if it must.
	keep(d *delivery)
	// supply has the consumer take what it can of the deliveries that wait.
	supply()
	// stall says that its stall timeout has passed.
	stall()
}

// join makes c one of the address's consumers. It is not yet ready.
func (c *consumer) join(a *address, options fanout.LinkOptions) {
	c.address, c.group, c.lastTook = a, a.joinGroup(options.Group), a.core.now()
	if c.drops {
		a.droppers++
	}
	if c.stallTimeout > 0 {
		if a.stallTimeout == 0 || c.stallTimeout < a.stallTimeout {
			a.stallTimeout = c.stallTimeout
		}
		a.wakeAt(c.lastTook + c.stallTimeout) // messages may be waiting already
	}
	formerFirsts := a.firstsInOrder(c.group)
	c.member = a.consumers.Add(c, options)
	if a.consumers.Len() == 1 {
		a.gainedFirstConsumer()
	}
	a.yieldToNewFirsts(c.group, formerFirsts)
}

// leave undoes join. What waited for the consumer, and now has nobody to wait
// for, is placed again in order.
func (c *consumer) leave() {
	a := c.address
	c.stopTurn()
	a.consumers.Remove(c.member)
	a.leaveGroup(c.group)
	if c.drops {
		a.droppers--
	}
	orphans := append(make([]*backlog, 0, maxBacklogs), &c.backlog)
	if c.group.links == 0 {
		orphans = c.group.shared.appendTo(orphans)
	}
	if a.consumers.Len() == 0 {
		orphans = a.any.appendTo(orphans)
		a.lostLastConsumer()
	}
	for b := oldest(orphans); b.head != nil; b = oldest(orphans) {
		a.placeAgain(b.pop(), c.group)
	}
	a.supplyNearest(c.group)
}

func (c *consumer) setReady(ready bool) {
	c.ready = ready
	c.member.SetReady(ready)
}

func (c *consumer) isReady() bool {
	if c.ready && !c.way.canTake() {
		c.setReady(false)
	}
	return c.ready
}

const maxBacklogs = 5

// appendBacklogs appends the consumer's own backlog, and those others in which deliveries wait that it may take.
func (c *consumer) appendBacklogs(list []*backlog) []*backlog {
	group, all := &c.group.shared, &c.address.any
	list = append(list, &c.backlog)
	if !group.open.isEmpty() {
		list = append(list, group.open)
	}
	if !all.open.isEmpty() {
		list = append(list, all.open)
	}
	if !group.nearest.isEmpty() && c.member.Eligible(fanout.ItsGroup, fanout.Closest) {
		list = append(list, group.nearest)
	}
	if !all.nearest.isEmpty() && c.member.Eligible(fanout.AnyLink, fanout.Closest) {
		list = append(list, all.nearest)
	}
	return list
}

// nextBacklog returns the backlog that the consumer takes from next. Taking the
// oldest keeps a sender's order, whatever modes its messages have.
func (c *consumer) nextBacklog() *backlog {
	// One that another router sent on reported credit has queued there already.
	// But once each such router has had a turn, those that wait here get one.
	if d, a := c.backlog.head, c.address; a.waiting == 0 || d != nil && d.metered && c.meteredRun < a.remote.intakes {
		return &c.backlog
	}
	return oldest(c.appendBacklogs(make([]*backlog, 0, maxBacklogs)))
}

// expect tells the biases of a delivery that is bound for the consumer. Awaited says that it is to settle d.
func (c *consumer) expect(d *delivery, awaited bool) {
	if d.sentAt, d.awaited = c.address.core.now(), awaited; awaited {
		c.member.Sent(d.sentAt)
	}
}

// took records that an expected delivery is the consumer's now.
func (c *consumer) took(d *delivery) {
	d.message.handedOver++
	d.consumer = c
	c.countTaken(1, d.metered)
}

func (c *consumer) countTaken(n int, metered bool) {
	a := c.address
	now := a.core.now()
	c.lastTook, a.lastMoved = now, now
	a.counts.Out += uint64(n)
	c.counts.Out += uint64(n)
	if c.holding += n; metered {
		c.meteredRun += n
	} else {
		c.meteredRun = 0
	}
}

// hold leaves a delivery in the consumer's own backlog.
func (c *consumer) hold(d *delivery) {
	a := c.address
	switch d.bias {
	case fanout.RoundRobin:
		c.timeTurn()
	case fanout.Sorted:
		a.waitsSorted = true
	default:
	}
	if a.wait(d, &c.backlog, c.drops) {
		c.dropped++
	}
}

// settled records the outcome of n deliveries that were sent together.
func (c *consumer) settled(n int, sentAt time.Duration, v verdict) {
	c.member.SettledMany(n, sentAt, c.address.core.now(), v == accepted)
	c.counts.addMany(n, v, false)
}

func (c *consumer) lastActive() time.Duration { return max(c.lastTook, c.lastSettled) }
