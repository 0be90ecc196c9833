package endpoint

import (
	"github.com/signalbox-router/signalbox/internal/buffer"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// A Delivery learns what becomes of a message that was sent. None of its
// methods is called from within the call that sends it.
type Delivery interface {
	// Flushed says that the endpoint needs the message's bytes no more, and
	// whether they were written. It is called once.
	Flushed(written bool)
	// Abandoned says that the link ended before the message's last frame.
	// It comes before Flushed.
	Abandoned()
	// Settled gives the peer's outcome, or nil if there will be none that we understand.
	// It is called once, before or after Flushed, if the message was sent with
	// wantOutcome. That must be false on a link that [Outbound.SendsSettled].
	Settled(outcome *wire.State)
}

// MaxCopiedSize is the size of the largest message that is cheaper to copy than to share.
const MaxCopiedSize = 4 << 10

// minSplicedSize is the size below which a piece of a shared message costs less than a reference to it.
const minSplicedSize = 256

// A transmission is a message of which frames are still to be sent. A session
// has one at a time, since not every client can put interleaved ones together.
type transmission struct {
	link     *Outbound // nil: none
	delivery Delivery
	transfer wire.Transfer
	body     buffer.Cursor
}

// CanCopy reports whether a message of the given size and format may go through [Outbound.SendCopy].
func (l *Outbound) CanCopy(size int, format uint32) bool {
	return format == 0 && size <= MaxCopiedSize && size+wire.PlainTransferSize <= l.session.conn.frameSize
}

// SendCopy sends a copy of a small message. The link must be [Outbound.Ready].
func (l *Outbound) SendCopy(d Delivery, message []byte, wantOutcome bool) {
	s := l.session
	id, settled := l.begin(d, wantOutcome)
	s.countTransfer()
	out := &s.conn.out
	frame := out.extend(wire.PlainTransferSize + len(message))
	wire.PutPlainTransfer((*[wire.PlainTransferSize]byte)(frame), s.channel, l.handle, id, settled, len(message))
	copy(frame[wire.PlainTransferSize:], message)
	out.notify(d)
}

// SendShared sends a message whose body must live until [Delivery.Flushed].
// The link must be [Outbound.Ready].
func (l *Outbound) SendShared(d Delivery, body *buffer.Body, format uint32, wantOutcome bool) {
	s := l.session
	id, settled := l.begin(d, wantOutcome)
	s.sending = transmission{
		link: l, delivery: d, body: body.Cursor(),
		transfer: wire.Transfer{Handle: l.handle, DeliveryID: wire.Some(id), Format: format, Settled: settled},
	}
	s.transmit()
}

// begin uses a credit and a delivery id. A message whose outcome is not wanted
// is sent settled where the link's mode allows.
func (l *Outbound) begin(d Delivery, wantOutcome bool) (wireID uint32, settled bool) {
	s := l.session
	id := s.nextDelivery
	s.nextDelivery++
	l.spend(1)
	if wantOutcome {
		if l.unsettled++; l.unsettled == 1 {
			l.oldestUnsettled = id
		}
		s.unsettled.Append(id, unsettledDelivery{l, d})
	}
	return uint32(id), !wantOutcome && l.settleMode != wire.SendUnsettled
}

// countTransfer counts a frame against the peer's window.
func (s *session) countTransfer() {
	s.nextOutgoing++
	s.window--
}

// transmit sends frames of the message under way while there is room for them.
func (s *session) transmit() {
	m, out := &s.sending, &s.conn.out
	for m.link != nil && s.hasRoom() {
		size := min(m.body.Left(), s.conn.frameSize-wire.MaxTransferOverhead)
		m.transfer.More = size < m.body.Left()
		out.reserve(wire.MaxTransferOverhead)
		s.countTransfer()
		b, start := wire.BeginFrame(out.tail, wire.FrameAMQP, s.channel)
		out.tail = wire.EndFrame(m.transfer.Append(b), start, size)
		for size > 0 {
			piece := m.body.Next(size)
			size -= len(piece)
			if len(piece) < minSplicedSize {
				out.write(piece)
			} else {
				out.splice(piece)
			}
		}
		if !m.transfer.More {
			out.notify(m.delivery)
			*m = transmission{}
		}
	}
	s.awaitRoom()
}

func (s *session) hasRoom() bool { return s.window > 0 && s.conn.out.hasRoom() }
func (s *session) canSend() bool { return s.hasRoom() && s.sending.link == nil }

// awaitRoom has a session with something to send resumed after the next write.
// One that waits for its window needs none of that: the peer's flow resumes it.
func (s *session) awaitRoom() {
	if s.window > 0 && !s.ended && (s.sending.link != nil || !s.blocked.isEmpty()) {
		s.conn.blocked.join(s, &s.ticket)
	}
}

// resume goes on with the message under way, and then gives the blocked links their turns.
func (s *session) resume() {
	if l := s.sending.link; l != nil {
		if s.transmit(); l.draining && s.sending.link == nil {
			l.supply() // the answer to a drain needs no window, so it waits for no turn
		}
	}
	for s.canSend() {
		l, ok := s.blocked.pop()
		if !ok {
			return
		}
		l.ticket = 0
		l.supply()
	}
	s.awaitRoom()
}
