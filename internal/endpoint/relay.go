package endpoint

import (
	"math"

	"github.com/signalbox-router/signalbox/internal/idlist"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// This file lets a handler pass states and settlement from one peer to another
// as they come. The rest of the package reduces them to one outcome.

// A Follower hears every disposition that the peer gives for one delivery.
type Follower interface {
	// Updated gives the peer's state, which may be nil. Once the peer has
	// settled, the endpoint has forgotten the delivery.
	Updated(state *wire.State, settled bool)
}

// relayState is what a session has once one of its deliveries has been followed.
type relayState struct {
	received  idlist.List[Follower] // by delivery id
	overdraft int                   // unsettled states, sent since the outbox last had room for them
}

func (s *session) relaying() *relayState {
	if s.relay == nil {
		s.relay = &relayState{}
	}
	return s.relay
}

// trim gives back the memory in which an idle session tracked its deliveries.
func (s *session) trim() {
	if s.unsettled.Trim(); s.relay != nil {
		s.relay.received.Trim()
	}
}

// A Serial names a delivery that was sent, within its session.
type Serial int64

// Follow must come right after a message has begun whose outcome is wanted, and
// whose [Delivery] is also a [Follower]. The endpoint then neither interprets
// nor answers the peer's dispositions for it, and calls [Delivery.Settled] only
// if the link ends first, with nil.
func (l *Outbound) Follow() Serial {
	l.session.relaying()
	return Serial(l.session.nextDelivery - 1)
}

// Update gives the peer a state of a followed delivery, unless that is settled
// already. After settling, its Delivery hears of nothing but its bytes.
func (l *Outbound) Update(serial Serial, state *wire.State, settled bool) {
	s, id := l.session, int64(serial)
	if _, ok := s.unsettled.Get(id); !ok {
		return
	}
	if settled {
		s.unsettled.Remove(id)
		l.unsettled--
		if t := &s.sending.transfer; s.sending.link == l && t.DeliveryID.Value == uint32(id) {
			t.Settled = true // §2.7.5: no later frame may take that back
		}
	}
	if l.state == attached {
		s.update(wire.Sender, uint32(id), state, settled)
	}
}

// Follow has f hear the peer's dispositions for a delivery that arrived, until
// either end settles it. The handler must [Inbound.Unfollow] those that are left when the link ends.
func (l *Inbound) Follow(r Receipt, f Follower) {
	if !r.settled {
		l.session.relaying().received.Put(int64(r.id), f)
	}
}

// Unfollow undoes [Inbound.Follow].
func (l *Inbound) Unfollow(r Receipt) {
	if relay := l.session.relay; relay != nil {
		relay.received.Remove(int64(r.id))
	}
}

// Update gives the peer any state of a delivery, nil included, if it wants one
// and can still hear it. Settling unfollows the delivery.
func (l *Inbound) Update(r Receipt, state *wire.State, settled bool) {
	if settled {
		l.Unfollow(r)
	}
	if !r.settled && (l.state == attached || l.state == faulted) {
		l.session.update(wire.Receiver, r.id, state, settled)
	}
}

func (s *session) update(role wire.Role, id uint32, state *wire.State, settled bool) {
	if settled || s.admitsState() {
		s.queueDisposition(role, id, state, settled)
	}
}

// admitsState bounds the unsettled states that pile up for a peer that does not
// read, since another peer can give any number. It lets a few by for each delivery.
func (s *session) admitsState() bool {
	const perDelivery = 4
	relay := s.relaying()
	if s.conn.out.size() < outboxExcess {
		relay.overdraft = 0
		return true
	}
	if relay.overdraft >= perDelivery*(relay.received.Len()+s.unsettled.Len()) {
		return false
	}
	relay.overdraft++
	return true
}

// tellFollowers hands a receiver's disposition to the followers in its range,
// and the ids between them to [session.conclude].
func (s *session) tellFollowers(d *wire.Disposition, first, last int64) {
	last = min(last, s.nextDelivery-1) // a follower may send more, which the peer cannot mean
	for id, u := range s.unsettled.From(first) {
		if id > last {
			break
		}
		f, ok := u.delivery.(Follower)
		if !ok {
			continue
		}
		if d.Settled {
			s.unsettled.Remove(id)
			u.link.unsettled--
		}
		f.Updated(d.State, d.Settled)
		if id > first {
			s.conclude(d, first, id-1)
		}
		first = id + 1
	}
	if first <= last {
		s.conclude(d, first, last)
	}
}

// onSenderDisposition tells the followers of the deliveries that we received.
func (r *relayState) onSenderDisposition(d *wire.Disposition) {
	first := int64(d.First)
	last := first + span(d)
	r.tell(d, first, last)
	if last > math.MaxUint32 {
		r.tell(d, 0, last&math.MaxUint32)
	}
}

func (r *relayState) tell(d *wire.Disposition, first, last int64) {
	for id, f := range r.received.From(first) {
		if id > last {
			return
		}
		if d.Settled {
			r.received.Remove(id)
		}
		f.Updated(d.State, d.Settled)
	}
}
