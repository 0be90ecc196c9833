package core

import (
	"time"

	"github.com/signalbox-router/signalbox/fanout"
	"github.com/signalbox-router/signalbox/internal/record"
)

// checkInterval is how often a remote consumer is checked for deliveries that wait at its router.
const checkInterval = 200 * time.Millisecond

// A remoteConsumer stands in for a consumer on another router.
//
// A delivery that waits for this very consumer goes ahead and waits there. One
// that another could take is sent only on credit that the consumer has
// reported, in answer to a poll. Other routers may be given the same credit, so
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
	credit      int64 // that it last reported

	poll     int64 // the number of the one that is unanswered, or 0
	polledAt time.Duration
	sentThen int64 // sent, at that poll
	recalled bool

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
	p.core.timers.disarm(&c.checkTimer)
	p.core.timers.disarm(&c.timer)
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
	// Asked in good time, the answer is back before the credit has run out.
	if c.poll == 0 && c.limit-c.sent <= c.credit/2 {
		c.ask(record.NotePoll)
	}
	return c.limit > c.sent
}

func (c *remoteConsumer) take(d *delivery) {
	d.target, d.metered = c, !d.waitsForItsLink() && c.isMetered()
	c.expect(d, !d.message.presettled)
	c.queued++
	if u, core := &c.unconfirmed, c.address.core; d.scope != fanout.ThisLink && c.link != record.AnyTarget {
		if u.sent == 0 {
			u.since = core.now()
			core.timers.arm(&c.checkTimer, (*remoteCheck)(c), core.now()+checkInterval)
		}
		u.sent, u.scope, u.bias = c.sent+c.queued, d.scope, d.bias
	}
	c.flow.enqueue(d)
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

// ask sends a poll or a recall, in place of any that is unanswered.
func (c *remoteConsumer) ask(kind record.NoteKind) {
	p := c.flow.peer
	delete(p.polls, c.poll)
	p.lastPoll++
	c.poll, c.polledAt, c.sentThen = p.lastPoll, p.core.now(), c.sent
	p.polls[c.poll] = c
	p.note(kind, c.link, c.poll)
}

// answered says that the consumer has taken all that was sent before the poll, and has credit.
// With no credit it says only that the consumer is taking them, and the poll stands.
func (c *remoteConsumer) answered(credit int64) {
	if credit == 0 {
		c.unconfirmed.since = c.address.core.now()
		return
	}
	delete(c.flow.peer.polls, c.poll)
	c.poll, c.recalled = 0, false
	c.credit, c.limit = credit, c.sentThen+credit
	if u := &c.unconfirmed; min(u.sent, c.sent+c.queued) <= c.sentThen {
		u.sent = 0
	} else {
		u.since = c.address.core.now()
	}
	c.supply()
}

// recall asks for whatever waits for the consumer at its router.
func (c *remoteConsumer) recall() {
	if c.recalled || c.removed {
		return
	}
	c.recalled, c.unconfirmed.sent = true, 0
	c.setReady(false)
	c.ask(record.NoteRecall)
	for _, d := range c.unqueue() {
		c.placeAgain(d)
	}
	c.address.remote.dispatch()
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

// reset forgets what the consumer's router was asked, since that has forgotten it too.
func (c *remoteConsumer) reset() {
	c.poll, c.recalled, c.unconfirmed.sent, c.limit = 0, false, 0, c.sent+c.credit
}

// remoteCheck is a remoteConsumer as its second timer sees it.
type remoteCheck remoteConsumer

func (r *remoteCheck) onTimer() {
	c := (*remoteConsumer)(r)
	core := c.address.core
	switch stuck := c.queued > 0 && core.now()-c.flow.stalledSince >= checkInterval; {
	case c.unconfirmed.sent == 0 || c.holding == 0 && c.queued == 0:
		c.unconfirmed.sent = 0
		return
	case !c.hasRival():
	case (stuck || c.poll != 0 && core.now()-c.polledAt >= checkInterval) && c.shouldYield():
		c.recall()
		return
	case c.poll == 0 && c.sent > c.sentThen:
		c.ask(record.NotePoll)
	}
	core.timers.arm(&c.checkTimer, r, core.now()+checkInterval)
}

// hasRival reports whether it could matter that the consumer does not take what it was chosen for.
func (c *remoteConsumer) hasRival() bool {
	switch u := &c.unconfirmed; {
	case u.bias == fanout.RoundRobin: // it is skipped in time for a newcomer
		return true
	case u.scope == fanout.ItsGroup:
		return c.group.links > 1
	}
	return c.isMetered()
}

// shouldYield reports whether deliveries that wait at the consumer's router, or for its flow, should go to another.
func (c *remoteConsumer) shouldYield() bool {
	a, u := c.address, &c.unconfirmed
	if u.bias == fanout.RoundRobin {
		if a.core.now() < max(u.since, c.lastSettled)+turnTimeout {
			return false
		}
		c.member.Skip()
		return true
	}
	if u.bias != fanout.Sorted {
		c.limit = c.sent // it has reported no credit for a while
		if c.isReady() {
			return false // it is the only one
		}
	}
	choice, ok := a.consumers.ChooseAgain(u.scope, c.group.name, u.bias, a.core.now())
	return ok && !choice.Open && choice.Link != c.member
}

func (c *remoteConsumer) stall() {
	c.flow.peer.note(record.NoteStalled, c.link, 0)
	c.lastTook = c.address.core.now() // its router decides; if it does not agree, we ask again later
}
