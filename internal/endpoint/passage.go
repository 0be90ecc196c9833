package endpoint

import "github.com/signalbox-router/signalbox/internal/wire"

// This file has the links that the router only passes on. Their attach, their
// credit and their detach are all answered by a third party, in its own time.

// An Intermediary passes a link on. It is also that link's handler, whose
// Detached comes once both ends have detached, or the link has ended otherwise.
// Until then deliveries can be settled in either direction.
type Intermediary interface {
	// Parted gives the peer's detach. Unless that is itself an answer, it awaits [link.Part].
	Parted(p Parting)
}

// passage is what a link has once it is passed on.
type passage struct {
	intermediary Intermediary

	unanswered       bool // the peer's attach
	weLeft, peerLeft bool

	// Of an Inbound.
	revoked uint32 // credit that was taken back, but that the peer may have used by then
	forgone uint32
	tag     []byte // of the message under way; a byte longer than is allowed, if it was too long

	// Of an Outbound.
	streaming bool
	transfer  wire.Transfer // of the message under way
	serial    Serial
}

// Pass puts a link in the hands of an intermediary. It is for the call that
// admits the link. If the peer attached it, that awaits [link.Answer].
func (l *link) Pass(i Intermediary) { l.passage = &passage{intermediary: i, unanswered: !l.isOurs} }

// isSilent reports whether the link's handle may not be used in a flow or a transfer.
func (p *passage) isSilent() bool { return p != nil && (p.unanswered || p.weLeft || p.peerLeft) }

// Answer answers the peer's attach with the termini, modes and properties of another.
// If that fails, the link must be detached.
func (l *link) Answer(answer wire.Attach) *wire.Error {
	if !l.passage.unanswered || l.state != attached {
		return nil
	}
	answer.Name, answer.Handle, answer.Role, answer.InitialDeliveryCount = l.Name(), l.handle, !l.name.role, 0
	if answer.Role == wire.Receiver {
		answer.MaxMessageSize = l.session.conn.limitMessageSize(answer.MaxMessageSize)
	}
	fault := l.session.sendAttach(&answer)
	l.passage.unanswered = fault != nil
	return fault
}

// Part detaches a link that is passed on, or answers the peer's detach.
func (l *link) Part(p Parting) {
	if l.state != attached {
		return
	}
	self := l.session.handles.get(int(l.handle))
	if l.sendDetach(p); l.passage.peerLeft && l.state == attached {
		l.state = dropped
		release(self, nil)
	}
}

// onParting takes the peer's detach. Our own handle stays in use until we have answered.
func (l *link) onParting(d *wire.Detach) {
	s, p := l.session, l.passage
	self := s.links.get(l.peerHandle)
	s.unregister(l)
	l.endStream()
	p.peerLeft = true
	if p.intermediary.Parted(Parting{d.Closed, d.Error}); p.weLeft {
		l.state = dropped
		release(self, nil)
		s.freeHandle(l)
	}
}

// prepareDetach reports whether our detach is still to be sent, and does what goes with that.
func (l *link) prepareDetach() bool {
	s, p := l.session, l.passage
	if p.weLeft {
		return false
	}
	l.endStream()
	if p.weLeft = true; p.unanswered {
		// §2.6.3: a refusal is an attach without our terminus, and then a detach.
		refusal := &wire.Attach{Name: l.Name(), Handle: l.handle, Role: !l.name.role, SenderSettleMode: wire.SendMixed}
		if fault := s.sendAttach(refusal); fault != nil {
			s.conn.Close(fault)
			return false
		}
	}
	if p.peerLeft {
		s.freeHandle(l)
	}
	return true
}

// SetCredit gives a link that is passed on the given credit, which may be less than it has.
func (l *Inbound) SetCredit(n int, drain bool) {
	p, credit := l.passage, uint32(n)
	if credit < l.credit {
		p.revoked += l.credit - credit
	} else {
		p.revoked -= min(p.revoked, credit-l.credit)
	}
	l.setCredit(credit)
	l.draining = drain
	l.sendFlow(drain)
}

// useRevoked reports whether a message that came without credit may have been sent before that was taken back.
func (l *Inbound) useRevoked() bool {
	p := l.passage
	if p == nil || p.revoked == 0 {
		return false
	}
	p.revoked--
	l.deliveryCount++
	return true
}

// Forgone returns how much credit the peer has just given up. It is for [InboundHandler.CreditReturned].
func (l *Inbound) Forgone() int { return int(l.passage.forgone) }

// Tag returns the delivery tag of the message under way, and whether its length is valid.
func (l *Inbound) Tag() (tag []byte, valid bool) {
	return l.passage.tag, len(l.passage.tag) <= wire.MaxTagLength
}

func (p *passage) keepTag(fields wire.Value) {
	tag := wire.TransferTag(fields)
	p.tag = append(p.tag[:0], tag[:min(len(tag), wire.MaxTagLength+1)]...)
}

// Forgo gives up credit for the sender whose link is passed on, and tells the peer.
func (l *Outbound) Forgo(n int) {
	if n >= l.Credit() {
		l.advance(max(uint32(n), l.credit))
	} else {
		l.advance(uint32(n))
	}
	l.sendFlow(l.draining)
	l.draining = l.draining && l.credit > 0
}

// advance is spend for a link whose peer may have lowered its credit, and must then take what was under way (§2.6.7).
func (l *Outbound) advance(n uint32) {
	l.deliveryCount += n
	l.setCredit(l.credit - min(n, l.credit))
}

// IsDetached reports whether either end has detached a link that is passed on.
func (l *link) IsDetached() bool {
	return l.passage.weLeft || l.passage.peerLeft || l.state != attached
}

// IsCongested reports whether so much waits to be written that nothing should be added
// for a third party. If so, the waiter is [Delivery.Flushed] when that has changed.
func (s *Session) IsCongested(waiter Delivery) bool {
	out := &s.conn.out
	congested := out.size() >= outboxCongested
	if congested && waiter != nil {
		out.notify(waiter)
	}
	return congested
}
