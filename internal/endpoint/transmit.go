package endpoint

import (
	"bytes"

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

// A Run is a [Delivery] for up to [MaxRun] messages that were sent in a row; see [Outbound.Extend].
// Its Settled is for all that are still unsettled.
type Run interface {
	Delivery
	// SettledSome gives the outcome of some, after which others are still unsettled.
	// The highest bit of which stands for the last message, the next for the one before it, and so on.
	SettledSome(which uint64, outcome *wire.State)
}

// A ProgressWatcher is a [Delivery] that learns of the state received (§3.4.1).
type ProgressWatcher interface {
	// Progressed is called each time that the peer gives that state without
	// settling, until Settled is. It is no news for the message's sender: go-amqp
	// would take it for the outcome.
	Progressed()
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
	head     []byte // what is left of the bytes ahead of body
	body     buffer.Cursor
}

// CanCopy reports whether a message of the given size and format may go through [Outbound.SendCopy].
func (l *Outbound) CanCopy(size int, format uint32) bool {
	return format == 0 && size <= MaxCopiedSize && size+wire.PlainTransferSize <= l.session.conn.frameSize
}

// SendCopy sends a copy of a small message. The link must be [Outbound.Ready].
func (l *Outbound) SendCopy(d Delivery, message []byte, wantOutcome bool) {
	copy(l.sendPlain(d, len(message), wantOutcome), message)
}

// HasRoomFor reports whether the link would be [Outbound.Ready] for a message of format 0, and could
// copy it, even after other links of its session had been sent as many copies as are given.
func (l *Outbound) HasRoomFor(size, otherCopies int) bool {
	s, frame := l.session, size+wire.PlainTransferSize
	return l.credit > 0 && l.state == attached && s.canSend() && frame <= s.conn.frameSize &&
		(l.maxMessageSize == 0 || uint64(size) <= l.maxMessageSize) &&
		(otherCopies == 0 || uint64(s.window) > uint64(otherCopies) && s.conn.out.size()+otherCopies*frame < outboxFull)
}

// Next returns the serial that the session's next message will have.
func (l *Outbound) Next() Serial { return Serial(l.session.nextDelivery) }

// Extend is [Outbound.SendCopy] for a further message of a [Run]. That must be what the session
// sent last, on this link and with the same wantOutcome, within the same call into the endpoint.
func (l *Outbound) Extend(message []byte, wantOutcome bool) {
	s := l.session
	id := s.nextDelivery
	s.nextDelivery++
	l.spend(1)
	if wantOutcome {
		u := s.unsettled.RenumberLast(id)
		u.open = u.open>>1 | lastOfRun
	}
	s.countTransfer()
	frame := s.conn.out.extend(wire.PlainTransferSize + len(message))
	wire.PutPlainTransfer((*[wire.PlainTransferSize]byte)(frame), s.channel, l.handle, uint32(id), l.sendsSettled(wantOutcome), len(message))
	copy(frame[wire.PlainTransferSize:], message)
}

// SendCopyOf is [Outbound.SendCopy] for a message in two pieces.
func (l *Outbound) SendCopyOf(d Delivery, head, rest []byte, wantOutcome bool) {
	message := l.sendPlain(d, len(head)+len(rest), wantOutcome)
	copy(message[copy(message, head):], rest)
}

// sendPlain sends a message in one frame, and returns its bytes for the caller to fill in.
func (l *Outbound) sendPlain(d Delivery, size int, wantOutcome bool) []byte {
	s := l.session
	id, settled := l.begin(d, wantOutcome)
	s.countTransfer()
	out := &s.conn.out
	frame := out.extend(wire.PlainTransferSize + size)
	wire.PutPlainTransfer((*[wire.PlainTransferSize]byte)(frame), s.channel, l.handle, id, settled, size)
	out.notify(d)
	return frame[wire.PlainTransferSize:]
}

// SendShared sends a message whose body must live until [Delivery.Flushed].
// The link must be [Outbound.Ready].
func (l *Outbound) SendShared(d Delivery, body *buffer.Body, format uint32, wantOutcome bool) {
	l.beginTransmission(d, body, format, wantOutcome)
	l.session.transmit()
}

// SendStamped is [Outbound.SendShared] for a message of format 0 in which head
// stands in for the body's first skip bytes. The head is needed only during the call.
func (l *Outbound) SendStamped(d Delivery, head []byte, body *buffer.Body, skip int, wantOutcome bool) {
	l.SendAs(d, Outgoing{Head: head, Body: body, Skip: skip}, wantOutcome)
}

// An Outgoing is a message as [Outbound.SendAs] takes it.
type Outgoing struct {
	Head   []byte // stands in for the first Skip bytes of Body, and is needed only during the call
	Body   *buffer.Body
	Skip   int
	Format uint32
	State  *wire.State // for its first transfer; at most [MaxTransferState] bytes
}

// MaxTransferState is the size of the largest state that fits a transfer to any peer.
const MaxTransferState = wire.MinMaxFrameSize - wire.MaxTaggedOverhead - 1

// SendAs is the general form of [Outbound.SendShared].
func (l *Outbound) SendAs(d Delivery, o Outgoing, wantOutcome bool) {
	l.beginTransmission(d, o.Body, o.Format, wantOutcome)
	if o.State != nil && l.session.isOurs {
		o.State = conformTransfer(o.State)
	}
	m := &l.session.sending
	m.head, m.transfer.State = o.Head, o.State
	for o.Skip > 0 {
		o.Skip -= len(m.body.Next(o.Skip))
	}
	l.session.transmit()
	m.head = bytes.Clone(m.head) // empty, unless it is longer than a frame
}

func (l *Outbound) beginTransmission(d Delivery, body *buffer.Body, format uint32, wantOutcome bool) {
	id, settled := l.begin(d, wantOutcome)
	l.session.sending = transmission{
		link: l, delivery: d, body: body.Cursor(),
		transfer: wire.Transfer{Handle: l.handle, DeliveryID: wire.Some(id), Format: format, Settled: settled},
	}
}

// begin uses a credit and a delivery id.
func (l *Outbound) begin(d Delivery, wantOutcome bool) (wireID uint32, settled bool) {
	s := l.session
	id := s.nextDelivery
	s.nextDelivery++
	l.spend(1)
	if wantOutcome {
		l.await(id, d)
	}
	return uint32(id), l.sendsSettled(wantOutcome)
}

// sendsSettled has a message whose outcome is not wanted sent settled, where the link's mode allows.
func (l *Outbound) sendsSettled(wantOutcome bool) bool {
	return !wantOutcome && l.settleMode != wire.SendUnsettled
}

// await keeps a delivery until it is settled.
func (l *Outbound) await(id int64, d Delivery) {
	if l.unsettled++; l.unsettled == 1 {
		l.oldestUnsettled = id
	}
	l.session.unsettled.Append(id, unsettledDelivery{l, d, lastOfRun})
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
		left := len(m.head) + m.body.Left()
		overhead := wire.MaxTransferOverhead
		if m.transfer.State != nil {
			overhead = wire.MaxTaggedOverhead + m.transfer.State.Size()
		}
		size := min(left, s.conn.frameSize-overhead)
		m.transfer.More = size < left
		out.reserve(overhead)
		s.countTransfer()
		b, start := wire.BeginFrame(out.tail, wire.FrameAMQP, s.channel)
		out.tail = wire.EndFrame(m.transfer.Append(b), start, size)
		m.transfer.State = nil
		if n := min(size, len(m.head)); n > 0 {
			out.write(m.head[:n])
			m.head, size = m.head[n:], size-n
		}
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
func (s *session) canSend() bool { return s.hasRoom() && s.sending.link == nil && s.stream.open == 0 }

// awaitRoom has a session with something to send resumed after the next write.
// One that waits for its window needs none of that: the peer's flow resumes it.
func (s *session) awaitRoom() {
	waits := s.sending.link != nil || !s.blocked.isEmpty()
	if s.stream.open > 0 {
		waits = !s.conn.out.hasRoom() // else it waits for its streamer
	}
	if waits && s.window > 0 && !s.ended {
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
	if s.stream.open > 0 && s.hasRoom() {
		s.stream.streamer.Resume()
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
