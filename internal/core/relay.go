package core

import (
	"time"

	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// Under settlement = "relay", a message's sender and its consumers hear each
// other's states, and each settles when it likes. Otherwise the router reduces
// all that to one outcome. The part that lies between routers is in relay_mesh.go.

// maxSenderState bounds a sender's state. It is kept with the message, and must
// fit beside a transfer in the smallest frame that a consumer may ask for.
const maxSenderState = 256

// relayedMessage is the part of a message that only relayed settlement uses.
type relayedMessage struct {
	copies      *delivery   // those that are followed
	senderState *wire.State // for the copies that have yet to be handed over
	decided     int32       // open deliveries that have an outcome, but are not settled

	relayed       bool // never if it is pre-settled
	senderSettled bool
	told          bool // its outcome has gone to the sender, unsettled
}

// relayedDelivery is the same for a delivery.
type relayedDelivery struct {
	serial   int64   // while it is followed: its id in its consumer's session, or its number as a target
	pace     pace    // of the states that it sends to another router
	decision verdict // that its consumer gave without settling; superseded: none
	followed bool    // it is in its message's copies: handed over, and its settlement awaited
}

// startRelay has a message that has just been adopted pass states both ways.
func (s *sender) startRelay(m *message, state *wire.State) {
	m.keepSenderState(state)
	if !m.presettled {
		m.relayed = true
		s.link.Follow(m.receipt, senderSide{m})
	}
}

func checkSenderState(state *wire.State) *wire.Error {
	if state.Size() <= maxSenderState {
		return nil
	}
	return wire.Errorf(wire.InvalidField, "the transfer's state has about %d bytes, but the limit is %d", state.Size(), maxSenderState)
}

func (m *message) keepSenderState(state *wire.State) {
	if state == nil {
		return
	}
	if m.senderState == nil {
		m.resultCost += maxSenderState
		m.core.memory.charge(m.account, maxSenderState)
	}
	m.senderState = state.Abridged(maxSenderState)
}

// senderSide is a message as its sender's endpoint sees it.
type senderSide struct{ *message }

// Updated implements [endpoint.Follower].
func (m senderSide) Updated(state *wire.State, settled bool) {
	m.hearSender(state, settled)
	m.eachCopy(func(d *delivery) { d.update(state, settled) })
}

func (m *message) hearSender(state *wire.State, settled bool) {
	m.keepSenderState(state)
	m.senderSettled = m.senderSettled || settled
}

// eachCopy calls do for the deliveries that are followed. Do may conclude its own, and so end the message.
func (m *message) eachCopy(do func(*delivery)) {
	for d := m.copies; d != nil; {
		next := d.next
		do(d)
		d = next
	}
}

// follow lists a delivery that has been handed over. It is in no backlog, so its links are free.
func (d *delivery) follow(serial int64) {
	m := d.message
	if d.next = m.copies; d.next != nil {
		d.next.prev = d
	}
	m.copies, d.serial, d.followed = d, serial, true
}

// unfollow undoes follow, for a delivery that is concluded or has come back.
func (d *delivery) unfollow() {
	if !d.followed {
		return
	}
	m := d.message
	if d.prev == nil {
		m.copies = d.next
	} else {
		d.prev.next = d.next
	}
	if d.next != nil {
		d.next.prev = d.prev
	}
	if d.decision != superseded {
		m.decided--
	}
	d.prev, d.next, d.relayedDelivery = nil, nil, relayedDelivery{}
}

// update gives the consumer of a followed delivery what its sender has said.
func (d *delivery) update(state *wire.State, settled bool) {
	switch {
	case state == nil && !settled:
	case d.target != nil:
		d.sendUpdate(state, settled) // its router settles it, and sends the result
	default:
		d.consumer.way.(*localConsumer).outlet.link.Update(endpoint.Serial(d.serial), state, settled)
		if settled {
			d.settle(result{accepted, nil})
		}
	}
}

// consumerSide is a followed delivery as its consumer's endpoint sees it.
type consumerSide struct{ *delivery }

// Updated implements [endpoint.Follower].
func (d consumerSide) Updated(state *wire.State, settled bool) {
	if settled {
		d.settle(relayedResult(state))
	} else {
		d.advance(state)
	}
}

// relayedResult classifies a state with which a consumer settled. One that is no outcome counts as accepting.
func relayedResult(state *wire.State) result {
	if state.IsOutcome() {
		return consumerResult(state)
	}
	return result{accepted, state}
}

// final returns the result of a delivery that ends with r. An outcome stands, whatever follows it (§3.4).
func (d *delivery) final(r result) result {
	if d.decision != superseded {
		return result{verdict: d.decision} // its message has weighed the state
	}
	return r
}

// advance takes a state that the consumer of a followed delivery gave without settling.
func (d *delivery) advance(state *wire.State) {
	m := d.message
	switch {
	case state == nil || d.decision != superseded:
	case state.IsOutcome():
		d.decide(consumerResult(state))
	case m.intake != nil && !d.pace.admits(m.core.now()):
	case d.pinned:
		m.intake.advance(d.number, state)
	case m.open == 1 && m.handedOver == 1: // the states of several consumers would make no sense as one's
		m.advance(state)
	}
}

func (d *delivery) decide(r result) {
	m := d.message
	d.decision = r.verdict
	m.decided++
	m.weigh(r)
	if d.pinned {
		m.intake.advance(d.number, r.state)
	}
	m.tellIfDecided()
	if m.from == nil && (m.intake == nil || m.intake.closed) {
		d.update(nil, true) // for a sender that has gone
	}
}

// tellIfDecided gives the sender the outcome once every copy has one, though some are not settled.
func (m *message) tellIfDecided() {
	if m.decided == m.open && !m.told {
		m.told = true
		r := m.outcome()
		if m.from != nil {
			r.state = r.forSender(m.from.releases(m.address.rule))
		}
		m.advance(r.state)
	}
}

// advance gives the sender a state without settling.
func (m *message) advance(state *wire.State) {
	switch {
	case m.senderSettled:
	case m.from != nil:
		m.from.link.Update(m.receipt, state, false)
	case m.intake != nil:
		m.intake.advance(m.number, state)
	}
}

// settleDecided settles in place of a sender that has gone, or its consumers would wait for ever.
func (m *message) settleDecided() {
	m.eachCopy(func(d *delivery) {
		if d.decision != superseded {
			d.update(nil, true)
		}
	})
}

// A pace bounds how often one delivery's states cross the mesh, which would buffer any
// number that a client gave. It is the tick at which the bucket will be empty again.
type pace uint32

func (p *pace) admits(now time.Duration) bool {
	const tick, burst = 100 * time.Millisecond, 8
	ticks := pace(now / tick)
	if *p >= ticks+burst {
		return false
	}
	*p = max(*p, ticks) + 1
	return true
}
