package core

import (
	"time"

	"github.com/signalbox-router/signalbox/internal/buffer"
	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/linkopt"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// A sender is a link on which a client sends.
type sender struct {
	clientLink
	core     *Core
	link     *endpoint.Inbound
	options  linkopt.Sender
	chosen   linkopt.Set // the same
	account  *account    // its address's; an anonymous sender has its own, for partial messages
	timer    timer
	counts   Counts
	gone     bool
	cutOffBy *wire.Error // for which it is about to be detached

	messages messageList // that have no outcome yet
	window
	pause

	// The message that is arriving in pieces.
	partial     *buffer.Body
	complete    bool // it has all its pieces, but its address has no room yet
	reserved    int  // memory set aside for the rest of it
	hasReserve  bool
	lastPieceAt time.Duration
}

func (c *Conn) newSender(link *endpoint.Inbound, a *address, options linkopt.Sender) *sender {
	s := &sender{clientLink: c.newLink(a), core: c.core, link: link, options: options, chosen: options.Given()}
	if a != nil {
		s.account = &a.account
		a.senders.Append(s.id, s)
	} else {
		s.account = &account{}
	}
	c.core.links.Append(s.id, s)
	s.markStale()
	return s
}

func (s *sender) isAnonymous() bool { return s.address == nil }

// Receive implements [endpoint.InboundHandler].
func (s *sender) Receive(f *endpoint.Fragment) (taken bool) {
	// What was refused as a first piece may come back whole, after room was reserved for it.
	if f.First && f.Last && s.partial == nil && !s.hasReserve {
		taken = s.receiveMessage(f, content{borrowed: f.Bytes})
	} else {
		taken = s.receivePiece(f)
	}
	if taken {
		s.goOn(len(f.Bytes))
	}
	return taken
}

func (s *sender) receivePiece(f *endpoint.Fragment) (taken bool) {
	if !s.complete {
		if !s.admit(demand{size: len(f.Bytes)}) {
			return false
		}
		if s.partial == nil {
			s.partial = s.core.host.Pool.NewBody()
		}
		before := s.partial.Footprint()
		s.partial.Append(f.Bytes, f.Last)
		s.chargePartial(s.partial.Footprint() - before)
		s.complete, s.lastPieceAt = f.Last, s.core.now()
	}
	if !s.complete {
		return true
	}
	if !s.receiveMessage(f, content{body: s.partial}) {
		return false
	}
	s.dropPartial()
	return true
}

// receiveMessage routes a whole message or gives it its outcome, unless its address has no room.
func (s *sender) receiveMessage(f *endpoint.Fragment, content content) (taken bool) {
	size := content.size()
	var e envelope
	fault := s.readEnvelope(&e, f.Format, content)
	if fault == nil && f.State != nil && e.rule(s.core).RelaysSettlement {
		fault = checkSenderState(f.State)
	}
	if fault != nil {
		s.refuse(f.Receipt, &e, size, result{refused, wire.Rejected(fault)})
		return true
	}
	a := e.address
	switch {
	case a == s.core.control:
		s.control(f, &e, content)
		return true
	case s.core.turnsAway(a, f.Receipt):
		s.refuse(f.Receipt, &e, size, result{undelivered, errStopping})
		return true
	case s.cutOffBy != nil:
		s.refuse(f.Receipt, &e, size, result{undelivered, undeliveredError("an earlier message of the link was not delivered: %s", s.cutOffBy.Description)})
		return true
	case a == nil || !a.hasConsumer() && (s.isAnonymous() || !a.lingers()):
		s.refuseUndelivered(f, &e, content, noConsumerError(e.addressName()))
		return true
	}
	// The pieces of a message were admitted as they came, but only to the link's own account.
	if content.body == nil || a != s.address {
		d := demand{whole: true, address: a, size: len(content.borrowed)}
		if s.isAnonymous() && a.isClogged(d) {
			s.refuseUndelivered(f, &e, content, a.stuckError())
			return true
		}
		if !s.admit(d) {
			return false
		}
	}

	if s.countArrival(&e, size, f.Receipt.Presettled()); a.stage == Fallback {
		s.core.redirected++
	}
	m := s.core.newMessage(&a.account, a, content, f.Format)
	m.mode, m.expires, m.requester = e.mode, e.expires, s.conn.requester
	m.presettled, m.mayLinger = f.Receipt.Presettled(), !s.isAnonymous()
	m.priority = a.rule.priorityOf(&e.head)
	if e.hasTrace {
		m.hasTrace, m.keepsTrace = true, s.conn.listener.KeepsTraceIn
	}
	if s.adopt(m, f.Receipt); a.rule.RelaysSettlement {
		s.startRelay(m, f.State)
	}
	a.route(m, &e.head)
	m.routed()
	return true
}

// refuse gives its outcome to a message that goes nowhere.
func (s *sender) refuse(r endpoint.Receipt, e *envelope, size int, why result) {
	s.countArrival(e, size, r.Presettled())
	s.counts.add(why.verdict, r.Presettled())
	e.metrics(s.core).add(why.verdict, r.Presettled())
	if e.address != nil {
		e.address.counts.add(why.verdict, r.Presettled())
	}
	if r.Presettled() {
		s.core.journal.lost(e.addressName(), why)
	}
	s.link.Settle(r, why.forSender(s.releases(e.rule(s.core))))
}

func (s *sender) countArrival(e *envelope, size int, presettled bool) {
	s.countIn(presettled)
	s.counts.In++
	if e.address != nil {
		e.address.counts.In++
	}
	metrics := e.metrics(s.core)
	metrics.In++
	metrics.BytesIn += uint64(size)
	s.learnSize(size)
	s.markStale()
}

// releases reports whether the sender hears of a lost message as released or modified, not rejected.
func (s *sender) releases(rule *Rule) bool {
	if s.options.HasUndelivered {
		return s.options.Release
	}
	return rule.ReleaseUndelivered
}

// adopt makes the sender wait for m's outcome, with a place in its window.
func (s *sender) adopt(m *message, r endpoint.Receipt) {
	m.from, m.receipt, m.receivedAt = s, r, s.core.now()
	s.messages.push(m)
	// Where a slow consumer's messages are dropped, they must not hold their sender back first.
	if !m.presettled || !m.address.dropsForAll() || m.address.openQueues > 0 {
		m.inWindow = true
		s.held++
		s.mostHeld = max(s.mostHeld, s.held)
	}
}

// settle gives the sender m's outcome, and makes it forget m.
func (s *sender) settle(m *message, r result) {
	if s.isAuto && r.verdict == refused && r.state.Error.Condition == wire.MessageSizeExceeded {
		r = result{modified, deliveryFailed} // a broker would discard it, though another consumer may take it
	}
	s.counts.add(r.verdict, m.presettled)
	if metrics := m.address.metrics; !m.presettled {
		metrics.add(r.verdict, false)
		metrics.Settlement.observe(s.core.now() - m.receivedAt)
	}
	if m.relayed {
		s.answer(m, r)
	} else {
		s.link.Settle(m.receipt, r.forSender(s.releases(m.address.rule)))
	}
	s.vacate(m)
	s.messages.remove(m)
	m.from = nil
}

func (s *sender) answer(m *message, r result) {
	switch state := r.forSender(s.releases(m.address.rule)); {
	case !m.relayed:
		s.link.Settle(m.receipt, state)
	case !m.senderSettled:
		s.link.Update(m.receipt, state, true)
	}
}

// Aborted implements [endpoint.InboundHandler].
func (s *sender) Aborted() {
	s.dropPartial()
	s.markStale()
}

func (s *sender) dropPartial() {
	if s.partial != nil {
		s.chargePartial(-s.partial.Footprint())
		s.partial.Release()
	}
	s.partial, s.complete = nil, false
	s.endReservation()
}

// Detached implements [endpoint.InboundHandler]. What the sender sent is still delivered.
func (s *sender) Detached(cause *wire.Error) {
	s.dropPartial()
	for m := s.messages.head; m != nil; m = s.messages.head {
		switch {
		case cause == nil:
		case m.told:
			s.answer(m, m.outcome())
		default:
			s.answer(m, result{inDoubt, errLinkEnded})
		}
		s.messages.remove(m)
		if m.from = nil; m.relayed {
			s.link.Unfollow(m.receipt)
			m.settleDecided()
		}
	}
	if s.gone = true; s.paused {
		s.conn.resumedAt = s.core.now()
	}
	s.core.timers.Disarm(&s.timer)
	if s.address != nil {
		s.address.senders.Remove(s.id)
		for _, q := range s.address.queues {
			q.Wake() // a stored one may have lasted only for this sender
		}
	}
	s.forget()
}

func (s *sender) onTimer() {
	s.topUpIfDue()
	s.relieveIfDue()
	s.evictIfDue()
}

// priorityOf returns a message's priority between routers, as its distance from the default.
func (r *Rule) priorityOf(head *wire.Head) int8 {
	const highest = 9
	switch {
	case r.Priority != nil:
		return int8(*r.Priority) - wire.DefaultPriority
	case r.HeedsHeaderPriority:
		return int8(min(head.Priority.Or(wire.DefaultPriority), highest)) - wire.DefaultPriority
	}
	return 0
}
