package core

import (
	"time"

	"github.com/signalbox-router/signalbox/internal/fanout"
	"github.com/signalbox-router/signalbox/internal/record"
)

// This file learns what a remote consumer can take, and takes back what it does
// not. The other end is in watch.go.

const (
	// checkInterval is how often a remote consumer is checked for deliveries that wait at its router.
	checkInterval = 200 * time.Millisecond

	// pullPatience is how long a delivery waits for a consumer's next pull, rather than for another's.
	pullPatience = 30 * time.Second
)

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
func (c *remoteConsumer) answered(credit int64, readiness record.Readiness) {
	if credit == 0 {
		c.unconfirmed.since = c.address.core.now()
		return
	}
	delete(c.flow.peer.polls, c.poll)
	c.adjustLead(readiness)
	c.poll, c.recalled, c.pulls = 0, false, readiness.Pulls
	c.credit = credit + c.lead
	c.limit = c.sentThen + c.credit
	if u := &c.unconfirmed; min(u.sent, c.sent+c.queued) <= c.sentThen {
		u.sent = 0
	} else {
		u.since = c.address.core.now()
	}
	c.supply()
}

// adjustLead keeps a quick consumer with little credit from idling while polls
// travel. It aims at as much work waiting there as takes one round trip.
func (c *remoteConsumer) adjustLead(readiness record.Readiness) {
	const maxLead = 1000
	waited := readiness.Waited
	roundTrip := c.address.core.now() - c.polledAt - waited
	switch aim := min(roundTrip, checkInterval/4); {
	case c.recalled || readiness.Pulls:
		c.lead = 0
	case waited > 2*aim:
		c.lead /= 2
	case waited < aim && c.sent >= c.limit:
		c.lead = min(2*c.lead+1, maxLead)
	}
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
	core.timers.Arm(&c.checkTimer, r, core.now()+checkInterval)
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
	if !ok || choice.Open || choice.Link == c.member {
		return false
	}
	// Between two that pull by turns, a message would always be with the other.
	rival, isRemote := choice.Link.Value.way.(*remoteConsumer)
	return !isRemote || !rival.pulls || !c.pulls || a.core.now()-c.polledAt >= pullPatience
}
