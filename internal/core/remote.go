package core

import (
	"time"

	"github.com/signalbox-router/signalbox/internal/fanout"
	"github.com/signalbox-router/signalbox/internal/record"
)

// A remoteConsumer stands in for a consumer on another router.
//
// A delivery that waits for this very consumer goes ahead and waits there. One
// that another could take is sent on credit that the consumer has reported in
// answer to a poll, and a lead. Other routers may be given the same credit, so
// it can still have to wait; if another consumer is ready meanwhile, it is recalled.
//
// Nothing is sent between a recall and its answer, so nothing overtakes what comes back.
type remoteConsumer struct {
	consumer
	flow    *flow
	link    int64 // its id on its router, or record.AnyTarget
	details record.Receiver
	removed bool
	parked  bool // it is in flow.parked

	// Counted in deliveries.
	sent, limit int64
	queued      int64 // in its flow
	credit      int64 // that it last reported, and the lead
	lead        int64 // that is sent beyond its credit, to cover the round trip

	poll     int64 // the number of the one that is unanswered, or 0
	polledAt time.Duration
	sentThen int64 // sent, at that poll
	recalled bool
	pulls    bool // by draining, so that it has credit only for moments

	// The last delivery that a bias chose it for, until a poll's answer shows that it took it.
	unconfirmed struct {
		sent  int64 // 0: none
		since time.Duration
		scope fanout.Scope
		bias  fanout.Bias
	}
	checkTimer timer
}

func (p *peer) addConsumer(a *address, link int64, details record.Receiver) {
	c := &remoteConsumer{flow: a.flowTo(p), link: link, details: details}
	c.way, c.isRemote, c.address, c.drops, c.stallTimeout = c, true, a, details.Drops, details.StallTimeout
	c.flow.consumers++
	p.consumers[c.key()] = c
	c.join(a, fanout.LinkOptions{Name: details.Name, Group: details.Group, Cost: p.Cost(), Since: details.Attached})
	c.credited(details.FirstCredit)
}

// key tells c from the peer's other consumers.
func (c *remoteConsumer) key() int64 {
	if c.link == record.AnyTarget {
		return -c.address.id
	}
	return c.link
}

// credited starts the consumer on the credit that it first gave. Polls correct that.
func (c *remoteConsumer) credited(first int) {
	c.details.FirstCredit = first
	c.credit, c.limit = int64(first), c.sent+int64(first)
	c.supply()
}

// remove takes a consumer that has detached from its address. The deliveries
// that are on their way to it still get their results.
func (c *remoteConsumer) remove() {
	if c.removed {
		return
	}
	a := c.address
	a.hold()
	c.forget()
	for _, d := range c.unqueue() {
		c.backlog.push(d)
	}
	c.flow.consumers--
	c.leave()
	a.remote.dispatch()
	c.flow.dropIfUnused()
	a.release()
}

func (c *remoteConsumer) forget() {
	p := c.flow.peer
	c.removed = true
	delete(p.consumers, c.key())
	delete(p.polls, c.poll)
	p.core.timers.Disarm(&c.checkTimer)
	c.stopTurn()
}

// unqueue takes back the deliveries that have not left yet.
func (c *remoteConsumer) unqueue() (queued []*delivery) {
	for d := range c.flow.queue.take(func(d *delivery) bool { return d.target == c }) {
		c.withdraw(d)
		queued = append(queued, d)
	}
	return queued
}

// withdraw undoes take, for a delivery that has left the flow's queue without being sent.
func (c *remoteConsumer) withdraw(d *delivery) {
	if c.queued--; d.awaited {
		c.member.Settled(d.sentAt, c.address.core.now(), false)
	}
	d.target, d.metered, d.awaited = nil, false, false
}

// queuesBehindStall reports whether a delivery should join a flow that has to
// wait. While that moves it should, if messages may have several copies: one that
// waited elsewhere would cross the links that they share on its own.
func (c *remoteConsumer) queuesBehindStall() bool {
	if c.isMetered() {
		return c.limit > c.sent+c.queued && !c.flow.isLagging()
	}
	return c.address.remote.tapped > 0 && !c.flow.isLagging()
}

// isMetered reports whether credit decides what is sent: not if nobody else could take it anyway.
func (c *remoteConsumer) isMetered() bool { return c.address.consumers.Len() > 1 }

func (c *remoteConsumer) canTake() bool {
	switch {
	case c.removed || c.recalled || c.details.FirstCredit == 0:
		return false
	case c.flow.stalled && !c.queuesBehindStall() || !c.flow.peer.Reachable():
		c.flow.park(c)
		return false
	case !c.isMetered():
		return true
	}
	if c.isPollDue() {
		c.ask(record.NotePoll)
	}
	return c.limit > c.sent
}

// isPollDue says yes in good time for the answer to be back before the credit has run out.
func (c *remoteConsumer) isPollDue() bool { return c.poll == 0 && c.limit-c.sent <= c.credit/2 }

func (c *remoteConsumer) take(d *delivery) {
	d.target, d.metered = c, c.meters(d.scope, d.bias)
	c.expect(d, !d.message.presettled)
	c.queued++
	c.awaitConfirmation(d.scope, d.bias)
	c.address.countTransit(1)
	c.flow.enqueue(d)
}

// meters reports whether a delivery that was so chosen is sent on reported credit.
func (c *remoteConsumer) meters(scope fanout.Scope, bias fanout.Bias) bool {
	return !waitsForItsLink(scope, bias) && c.isMetered() && (scope != fanout.ItsGroup || c.group.links > 1)
}

// awaitConfirmation has the consumer checked until it has taken its latest delivery, if another could have.
func (c *remoteConsumer) awaitConfirmation(scope fanout.Scope, bias fanout.Bias) {
	if scope == fanout.ThisLink || c.link == record.AnyTarget {
		return
	}
	u, core := &c.unconfirmed, c.address.core
	if u.sent == 0 {
		u.since = core.now()
		core.timers.Arm(&c.checkTimer, (*remoteCheck)(c), core.now()+checkInterval)
	}
	u.sent, u.scope, u.bias = c.sent+c.queued, scope, bias
}

func (c *remoteConsumer) keep(d *delivery) {
	if c.recalled || c.nextBacklog().head != nil && c.nextBacklog().head.precedes(d) {
		c.hold(d)
	} else {
		c.take(d)
	}
}

func (c *remoteConsumer) supply() {
	if c.removed {
		return
	}
	c.setReady(c.canTake())
	for {
		b := c.nextBacklog()
		if b.head == nil || !c.isReady() && (c.recalled || b != &c.backlog || !b.head.waitsForItsLink()) {
			return
		}
		c.take(b.pop())
	}
}

// sending records that d leaves for the consumer now.
func (c *remoteConsumer) sending(d *delivery) {
	c.took(d)
	c.queued--
	c.sent++
}

// isAloneIn reports whether nobody else could take a delivery for the consumer's
// group, and nothing waits that it would overtake. It then goes ahead, with the
// message's other copies.
func (c *remoteConsumer) isAloneIn(scope fanout.Scope) bool {
	return scope == fanout.ItsGroup && c.group.links == 1 && !c.recalled && c.nextBacklog().head == nil
}

// placeAgain finds a place for a delivery that the consumer has not had after all.
func (c *remoteConsumer) placeAgain(d *delivery) {
	d.target, d.metered = nil, false
	switch m := d.message; {
	case m.expires != 0 && m.expires <= m.core.now():
		d.conclude(result{refused, errExpired})
	case d.scope == fanout.ThisLink && !c.removed:
		c.hold(d)
	default:
		c.address.placeAgain(d, c.group)
	}
}

func (c *remoteConsumer) stall() {
	c.flow.peer.note(record.NoteStalled, c.link, 0)
	c.lastTook = c.address.core.now() // its router decides; if it does not agree, we ask again later
}
