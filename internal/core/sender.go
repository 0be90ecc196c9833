package core

import (
	"time"

	"github.com/signalbox-router/signalbox/internal/buffer"
	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/idlist"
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

	messages messageList         // that have no outcome yet
	trains   idlist.List[*train] // that have a car without one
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

// releases reports whether the sender hears of a lost message as released or modified, not rejected.
func (s *sender) releases(rule *Rule) bool {
	if s.options.HasUndelivered {
		return s.options.Release
	}
	return rule.ReleaseUndelivered
}

// settle gives the sender m's outcome, and makes it forget m.
func (s *sender) settle(m *message, r result) {
	if s.isAuto && r.verdict == refused && r.state.Error.Condition == wire.MessageSizeExceeded {
		r = result{modified, deliveryFailed} // a broker would discard it, though another consumer may take it
	}
	s.countOutcomes(m.address, 1, r.verdict, m.presettled, m.receivedAt)
	if m.relayed {
		s.answer(m, r)
	} else {
		s.link.Settle(m.receipt, r.forSender(s.releases(m.address.rule)))
	}
	s.vacate(m)
	s.messages.remove(m)
	m.from = nil
}

func (s *sender) countOutcomes(a *address, n int, v verdict, presettled bool, receivedAt time.Duration) {
	if s.counts.addMany(n, v, presettled); !presettled {
		a.metrics.addMany(n, v, false)
		a.metrics.Settlement.observe(n, s.core.now()-receivedAt)
	}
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
	for _, t := range s.trains.From(0) {
		t.orphan(cause != nil)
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
