package coretest

import (
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/wire"
)

// An Update is what one disposition says of one delivery.
type Update struct {
	State   *wire.State
	Settled bool
}

// Says returns an update that leaves a delivery unsettled.
func Says(state *wire.State) Update { return Update{State: state} }

// Settles returns an update that settles a delivery.
func Settles(state *wire.State) Update { return Update{state, true} }

// A hearing is what the router has said of one delivery.
type hearing struct {
	updates []Update // that have not been looked at
	settled bool
}

// A deliveryKey tells the two directions' ids apart by the role that the router has.
type deliveryKey struct {
	role wire.Role
	id   uint32
}

// Relayed has the session bear any dispositions up to a delivery's settlement, and
// keep them for TakeUpdates, in place of [Sent.Outcome] and [Received.Confirmed]. It returns s.
func (s *Session) Relayed() *Session {
	s.heard = map[deliveryKey]hearing{}
	return s
}

func (s *Session) noteUpdates(f Frame, d *wire.Disposition) {
	for id := d.First; ; id++ {
		key := deliveryKey{d.Role, id}
		h := s.heard[key]
		known := d.Role == wire.Sender && id < s.nextIncomingID || d.Role == wire.Receiver && s.unsettled[id] != nil
		if !s.Peer.police(known && !h.settled, f, "only an unsettled delivery has a disposition") {
			return
		}
		if s.heard[key] = (hearing{append(h.updates, Update{d.State, d.Settled}), d.Settled}); id == d.Last {
			return
		}
	}
}

func (s *Session) takeUpdates(key deliveryKey) []Update {
	h := s.heard[key]
	s.heard[key] = hearing{settled: h.settled}
	return h.updates
}

// Give sends a disposition.
func (s *Sent) Give(u Update) {
	s.Sender.Session.Write(&wire.Disposition{Role: wire.Sender, First: s.ID, Last: s.ID, Settled: u.Settled, State: u.State})
}

// TakeUpdates returns what the router has said since it was last looked at. See [Session.Relayed].
func (s *Sent) TakeUpdates() []Update {
	return s.Sender.Session.takeUpdates(deliveryKey{wire.Receiver, s.ID})
}

// WantUpdates takes the updates, which must be exactly the given ones.
func (s *Sent) WantUpdates(why string, updates ...Update) {
	s.Sender.t.Helper()
	require.Equal(s.Sender.t, updates, s.TakeUpdates(), why)
}

// Give sends a disposition.
func (m *Received) Give(u Update) {
	m.Consumer.Session.Write(&wire.Disposition{Role: wire.Receiver, First: m.ID, Last: m.ID, Settled: u.Settled, State: u.State})
}

// TakeUpdates returns what the router has said since it was last looked at. See [Session.Relayed].
func (m *Received) TakeUpdates() []Update {
	return m.Consumer.Session.takeUpdates(deliveryKey{wire.Sender, m.ID})
}

// WantUpdates takes the updates, which must be exactly the given ones.
func (m *Received) WantUpdates(why string, updates ...Update) {
	m.Consumer.t.Helper()
	require.Equal(m.Consumer.t, updates, m.TakeUpdates(), why)
}
