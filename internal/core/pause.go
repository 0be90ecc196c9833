package core

import (
	"time"

	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/wire"
)

const (
	// holdUpLimit is how long one link may hold up others for want of memory.
	holdUpLimit = 5 * time.Second

	// socketBuffers is about what can lie between a client and the router. Once that
	// much has been taken, whatever the client wrote before is no longer held up.
	socketBuffers = 4 << 20

	// maxConnReservations bounds the messages that a connection may interleave on reservations.
	maxConnReservations = 4
)

// A demand is a sender's wish for memory.
type demand struct {
	size    int
	whole   bool     // for a message, rather than a piece of one
	address *address // of a whole message
}

// pause is the state of a sender that has sent more than memory admits, with
// credit that it already held. Its connection is not read until there is room.
type pause struct {
	paused    bool
	changedAt time.Duration // when it was last paused, or went on

	// A consumer that takes a little now and then ends each pause, but not the hold-up.
	heldUp time.Duration // by earlier pauses, less the time between them
	taken  int           // bytes, since heldUp began to count

	wants demand
	waiting
}

// admit reports whether there is room for d. If there is not, the sender is paused.
func (s *sender) admit(d demand) bool {
	if s.secure(d) {
		return true
	}
	if now := s.core.now(); !s.paused {
		if s.heldUp -= now - s.changedAt; s.heldUp <= 0 || s.taken >= socketBuffers {
			s.heldUp, s.taken = 0, 0
		}
		s.paused, s.changedAt = true, now
		s.core.timers.Arm(&s.timer, s, s.heldUpSince()+holdUpLimit)
	}
	s.wants = d
	s.awaitRoom()
	s.markStale()
	return false
}

func (p *pause) heldUpSince() time.Duration { return p.changedAt - p.heldUp }

// goOn ends a pause, as the sender's next n bytes have been taken.
func (s *sender) goOn(n int) {
	s.taken = min(s.taken+n, socketBuffers)
	if s.paused {
		now := s.core.now()
		s.paused, s.heldUp, s.changedAt = false, now-s.heldUpSince(), now
		s.markStale()
	}
}

// secure reports whether there is room for d, and reserves it if need be.
func (s *sender) secure(d demand) bool {
	memory := &s.core.memory
	if d.whole {
		return memory.admitsWhole(&d.address.account, d.size)
	}
	return s.hasReserve || memory.withinShare(s.account, d.size+maxExcess) || s.reserve()
}

func (s *sender) awaitRoom() {
	if s.wants.whole {
		s.core.memory.await(&s.wants.address.account, s)
	} else {
		s.core.memory.await(s.account, s)
	}
}

// retry is called when there may be more room for the sender.
func (s *sender) retry() {
	switch d := s.wants; {
	case s.gone:
		return
	case !s.paused:
	case s.secure(d), d.whole && (!d.address.hasConsumer() && !d.address.lingers() || s.isAnonymous() && d.address.isStuck()):
		s.link.Resume() // to be admitted, or else to be refused
		s.conn.resumedAt = s.core.now()
	default:
		s.awaitRoom()
	}
	s.markStale()
}

// reserve sets memory aside for the rest of the message under way.
func (s *sender) reserve() bool {
	memory, rest := &s.core.memory, s.core.settings.MaxMessageSize+maxExcess
	if s.partial != nil {
		rest -= s.partial.Footprint()
	}
	// Senders take turns, so a newcomer goes behind those that wait. But a
	// message that has a reservation cannot complete while another of its
	// connection is paused, so that one need not wait its turn.
	itsTurn := s.account.reservations == 0 && (s.paused || len(s.account.waiters) == 0) || s.conn.reservations > 0
	if !itsTurn || s.conn.reservations >= maxConnReservations || !memory.admitsReservation(s.account, rest) {
		return false
	}
	s.hasReserve, s.reserved, s.lastPieceAt = true, rest, s.core.now()
	s.account.reservations++
	s.conn.reservations++
	memory.used += rest
	s.core.timers.Arm(&s.timer, s, s.lastPieceAt+holdUpLimit)
	return true
}

func (s *sender) endReservation() {
	if s.hasReserve {
		s.core.memory.used -= s.reserved
		s.core.memory.ease(s.account)
		s.hasReserve, s.reserved = false, 0
		s.account.reservations--
		s.conn.reservations--
	}
}

// chargePartial changes what the message under way costs, drawing first on its reservation.
func (s *sender) chargePartial(n int) {
	memory := &s.core.memory
	s.account.partial += n
	if n < 0 {
		memory.refund(s.account, -n)
		return
	}
	drawn := min(n, s.reserved)
	s.reserved -= drawn
	memory.used -= drawn
	memory.charge(s.account, n)
}

// evictIfDue detaches a sender that has held others up for too long.
func (s *sender) evictIfDue() {
	c := s.core
	switch {
	case s.paused:
		if s.conn.endpoint.Links() > 1 && c.isDue(&s.timer, s, s.heldUpSince()+holdUpLimit) {
			s.link.Detach(wire.Errorf(wire.ResourceLimitExceeded,
				"the address has used its share of the memory_limit, and the link held up its connection for %v", holdUpLimit))
		}
	case s.hasReserve:
		if len(c.memory.starved) == 0 || s.conn.Status() == endpoint.Paused {
			s.lastPieceAt = c.now() // nobody waits for it, or the silence is of our making
		}
		if c.isDue(&s.timer, s, max(s.lastPieceAt, s.conn.resumedAt)+holdUpLimit) {
			s.link.Detach(wire.Errorf(wire.ResourceLimitExceeded,
				"a message was left half sent for %v while others waited for room under the memory_limit", holdUpLimit))
		}
	}
}
