package coretest

import (
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/wire"
)

// A Sender is a link on which a peer sends.
type Sender struct {
	*Link
	count, limit uint32 // its credit is the difference
	draining     bool
	latest       *Sent
	incomplete   bool // latest lacks its last frame
}

// Sender sends an attach for a sender; one without an address is anonymous. It does not demand success.
func (s *Session) Sender(address string, options ...LinkOption) *Sender {
	return s.attach(wire.Sender, address, options).role.(*Sender)
}

// Credit returns how many messages the sender may start.
func (s *Sender) Credit() int {
	if s.Gone() {
		return 0
	}
	return int(max(int32(s.limit-s.count), 0))
}

// WantCredit expects the sender to have exactly n.
func (s *Sender) WantCredit(why string, n int) {
	s.t.Helper()
	s.WantAttached(why)
	require.Equal(s.t, n, s.Credit(), "the sender's credit: %s", why)
}

// Draining reports whether the router's latest flow asked for the credit back.
func (s *Sender) Draining() bool { return s.draining }

// GiveUpCredit answers a request to drain.
func (s *Sender) GiveUpCredit() {
	flow := s.flow(s.count+uint32(s.Credit()), 0)
	flow.Drain = true
	s.Session.Write(flow)
}

// Send sends an unsettled message. The sender must have credit.
func (s *Sender) Send(body string) *Sent {
	s.t.Helper()
	return s.SendMessage(Message{Body: body})
}

// SendMessage sends a message in one write. The sender must have credit.
func (s *Sender) SendMessage(m Message) *Sent {
	s.t.Helper()
	require.Positive(s.t, s.Credit(), "the sender needs credit for %q (the link's error is %v)", m.Body, s.Error)
	s.Peer.WriteFrames(s.Frames(m, int(s.Peer.Reply.MaxFrameSize)-wire.MaxTransferOverhead)...)
	return s.latest
}

// Frames returns the transfers of the session's next delivery, each with at most
// pieceSize bytes of m, for the caller to change and to write.
func (s *Sender) Frames(m Message, pieceSize int) (frames []Frame) {
	for rest := m.Bytes(); len(rest) > 0 || len(frames) == 0; {
		n := min(len(rest), pieceSize)
		frames = append(frames, Frame{Channel: s.Session.Channel, Payload: rest[:n], Body: &wire.Transfer{
			Handle: s.Handle(), DeliveryID: wire.Some(s.Session.nextDelivery), Format: m.Format,
			Settled: m.Presettled || s.Request.SenderSettleMode == wire.SendSettled, More: n < len(rest),
		}})
		rest = rest[n:]
	}
	return frames
}

// Latest returns the delivery whose first frame was written last.
func (s *Sender) Latest() *Sent { return s.latest }

// Abort gives up the message under way.
func (s *Sender) Abort() { s.Session.Write(&wire.Transfer{Handle: s.Handle(), Aborted: true}) }

func (s *Sender) noteTransfer(t *wire.Transfer) {
	if !s.incomplete {
		s.count++
		s.latest = &Sent{Sender: s, ID: t.DeliveryID.Value}
		s.Session.nextDelivery = s.latest.ID + 1
		if !t.Settled {
			s.Session.unsettled[s.latest.ID] = s.latest
		}
	}
	s.incomplete = t.More && !t.Aborted
}

func (s *Sender) noteFlowSent(flow *wire.Flow) { s.count = flow.DeliveryCount.Or(s.count) }

func (s *Sender) noteFlowReceived(f Frame, flow *wire.Flow) {
	limit := flow.DeliveryCount.Value + flow.LinkCredit.Value
	s.Peer.police(int32(limit-s.limit) >= 0 || s.Session.routed, f, "credit is never lowered")
	s.limit, s.draining = limit, flow.Drain
}

// Sent is a delivery that a peer has sent.
type Sent struct {
	Sender  *Sender
	ID      uint32
	Outcome *wire.State // nil until it arrives
	Settled bool        // the router settled with the outcome
}

// WantUnsettled expects that no outcome has arrived.
func (s *Sent) WantUnsettled(why string) {
	s.Sender.t.Helper()
	if s.Outcome != nil {
		require.FailNow(s.Sender.t, "the delivery should have no outcome", "%s, but it is %v (%v)", why, s.Outcome.Kind, s.Outcome.Error)
	}
}

func (s *Sent) want(why string, kind wire.Code) *wire.State {
	t := s.Sender.t
	t.Helper()
	require.NotNil(t, s.Outcome, "the delivery has no outcome, but should be %v: %s", kind, why)
	require.Equal(t, kind.String(), s.Outcome.Kind.String(), "%s (the error is %v)", why, s.Outcome.Error)
	return s.Outcome
}

// WantAccepted expects the outcome accepted.
func (s *Sent) WantAccepted(why string) {
	s.Sender.t.Helper()
	s.want(why, wire.CodeAccepted)
}

// WantRejected expects a rejection with the given condition, or with no error for "".
func (s *Sent) WantRejected(why string, condition wire.Condition) wire.Error {
	s.Sender.t.Helper()
	return Ending{true, s.want(why, wire.CodeRejected).Error}.want(s.Sender.t, "delivery", why, condition)
}

// WantReleased expects the outcome released.
func (s *Sent) WantReleased(why string) {
	s.Sender.t.Helper()
	s.want(why, wire.CodeReleased)
}

// WantModified expects the outcome modified, and returns it.
func (s *Sent) WantModified(why string) *wire.State {
	s.Sender.t.Helper()
	return s.want(why, wire.CodeModified)
}
