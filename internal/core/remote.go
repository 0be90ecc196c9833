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
		d.target, d.metered = nil, false
		queued = append(queued, d)
	}
	return queued
}

// isMetered reports whether credit decides what is sent: not if nobody else could take it anyway.
func (c *remoteConsumer) isMetered() bool { return c.address.consumers.Len() > 1 }

func (c *remoteConsumer) canTake() bool {
	switch {
	case c.removed || c.recalled || c.details.FirstCredit == 0:
		return false
	case c.flow.stalled || !c.flow.peer.Reachable():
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
	core := c.address.core
	c.took(d, !d.message.presettled)
	c.sent++
	if u := &c.unconfirmed; d.scope != fanout.ThisLink && c.link != record.AnyTarget {
		if u.sent == 0 {
			u.since = core.now()
			core.timers.arm(&c.checkTimer, (*remoteCheck)(c), core.now()+checkInterval)
		}
		u.sent, u.scope, u.bias = c.sent, d.scope, d.bias
	}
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
func (c *remoteConsumer) answered(credit int64) {
	delete(c.flow.peer.polls, c.poll)
	c.poll, c.recalled = 0, false
	c.credit, c.limit = credit, c.sentThen+credit
	if u := &c.unconfirmed; u.sent <= c.sentThen {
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
	switch {
	case c.unconfirmed.sent == 0 || c.holding == 0:
		c.unconfirmed.sent = 0
		return
	case c.poll == 0:
		c.ask(record.NotePoll)
	case core.now()-c.polledAt >= checkInterval && c.shouldYield():
		c.recall()
		return
	}
	core.timers.arm(&c.checkTimer, r, core.now()+checkInterval)
}

// shouldYield reports whether deliveries that wait at the consumer's router should go to another.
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
