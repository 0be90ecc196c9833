package core

import (
	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// This file takes a message in from its sender, and decides whether it may be routed.

// ReceiveRun implements [endpoint.RunHandler].
func (s *sender) ReceiveRun(first endpoint.Receipt, messages [][]byte) (taken int) {
	if s.partial != nil || s.hasReserve {
		return 0
	}
	t := marshal{sender: s}
	var e envelope
	for ; taken < len(messages) && !s.gone; taken++ {
		bytes, receipt := messages[taken], first.Plus(taken)
		fault := s.readEnvelope(&e, 0, content{borrowed: bytes}) // which routes and settles nothing, as the marshal requires
		if fault == nil && t.mayRide(&e, len(bytes)) {
			t.send(&e, receipt, bytes)
		} else if t.depart(); !s.receive(&endpoint.Fragment{Receipt: receipt}, &e, fault, content{borrowed: bytes}) {
			break
		}
		s.goOn(len(bytes))
	}
	t.depart()
	return taken
}

// Receive implements [endpoint.InboundHandler].
func (s *sender) Receive(f *endpoint.Fragment) (taken bool) {
	// What was refused as a first piece may come back whole, after room was reserved for it.
	if f.First && f.Last && s.partial == nil && !s.hasReserve {
		taken = s.receiveWhole(f, content{borrowed: f.Bytes})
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
	if !s.receiveWhole(f, content{body: s.partial}) {
		return false
	}
	s.dropPartial()
	return true
}

func (s *sender) receiveWhole(f *endpoint.Fragment, content content) (taken bool) {
	var e envelope
	fault := s.readEnvelope(&e, f.Format, content)
	if fault == nil && f.State != nil && e.rule(s.core).RelaysSettlement {
		fault = checkSenderState(f.State)
	}
	return s.receive(f, &e, fault, content)
}

// receive routes a message whose envelope has been read, or gives it its outcome, unless its address has no room.
func (s *sender) receive(f *endpoint.Fragment, e *envelope, fault *wire.Error, content content) (taken bool) {
	a := e.address
	// The pieces of a message were admitted as they came, but only to the link's own account.
	needsRoom, room := content.body == nil || a != s.address, demand{whole: true, address: a, size: len(content.borrowed)}
	switch {
	case fault != nil:
		s.refuse(f.Receipt, e, content.size(), result{refused, wire.Rejected(fault)})
	case a == s.core.control:
		s.control(f, e, content)
	case s.core.turnsAway(a, f.Receipt):
		s.refuse(f.Receipt, e, content.size(), result{undelivered, errStopping})
	case s.cutOffBy != nil:
		s.refuse(f.Receipt, e, content.size(), result{undelivered, undeliveredError("an earlier message of the link was not delivered: %s", s.cutOffBy.Description)})
	case a == nil || !a.hasConsumer() && (s.isAnonymous() || !a.lingers()):
		s.refuseUndelivered(f, e, content, noConsumerError(e.addressName()))
	case needsRoom && s.isAnonymous() && a.isClogged(room):
		s.refuseUndelivered(f, e, content, a.stuckError())
	case needsRoom && !s.admit(room):
		return false
	default:
		m := s.newMessage(e, f.Receipt, content, f.Format)
		if a.rule.RelaysSettlement {
			s.startRelay(m, f.State)
		}
		a.route(m, &e.head)
		m.routed()
	}
	return true
}

// newMessage is [Core.newMessage] for one that has been admitted, and whose outcome the sender is to get.
func (s *sender) newMessage(e *envelope, r endpoint.Receipt, content content, format uint32) *message {
	a := e.address
	s.countAdmitted(a, 1, content.size(), r.Presettled())
	m := s.core.newMessage(&a.account, a, content, format)
	m.mode, m.expires, m.requester = e.mode, e.expires, s.conn.requester
	m.presettled, m.mayLinger = r.Presettled(), !s.isAnonymous()
	m.priority = a.rule.priorityOf(&e.head)
	if e.hasTrace {
		m.hasTrace, m.keepsTrace = true, s.conn.listener.KeepsTraceIn
	}
	m.from, m.receipt, m.receivedAt = s, r, s.core.now()
	s.messages.push(m)
	m.inWindow = s.occupy(a, 1, m.presettled)
	return m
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

// countArrival counts a message that is not routed.
func (s *sender) countArrival(e *envelope, size int, presettled bool) {
	if e.address != nil {
		e.address.counts.In++
	}
	s.countIncoming(e.metrics(s.core), 1, size, presettled)
}

// countAdmitted counts n messages that are routed, of the given size in all.
func (s *sender) countAdmitted(a *address, n, size int, presettled bool) {
	if a.counts.In += uint64(n); a.stage == Fallback {
		s.core.redirected += uint64(n)
	}
	s.countIncoming(a.metrics, n, size, presettled)
}

func (s *sender) countIncoming(metrics *RuleMetrics, n, size int, presettled bool) {
	s.countIn(n, presettled)
	s.counts.In += uint64(n)
	metrics.In += uint64(n)
	metrics.BytesIn += uint64(size)
	s.learnSize(n, size)
	s.markStale()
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
