package endpoint

import "github.com/signalbox-router/signalbox/internal/wire"

// This file sends the messages of links that are passed on, piece by piece as they come.

// A Streamer feeds some links of a session. While one of its messages is
// incomplete nobody else sends there, so a peer sees messages interleaved only
// where their origin has done that.
type Streamer interface {
	// Resume says that the session may have room for the streamer.
	Resume()
}

// A stream is a session's turn that a streamer has.
type stream struct {
	streamer Streamer // nil: none
	open     int      // incomplete messages
}

// A Piece is a part of a message, as [Outbound.Stream] takes it.
type Piece struct {
	Bytes         []byte
	State         *wire.State // its sender's, if that is news
	Settled       bool
	Last, Aborted bool
}

// CanStream reports whether a frame can be sent now. After a no, the streamer
// is resumed, or the link's handler asked to supply, when that may have changed.
// Credit plays no part: the message's origin has had that from the peer.
func (l *Outbound) CanStream(by Streamer) bool {
	s := l.session
	switch {
	case s.canSend(), s.stream.streamer == by && s.hasRoom():
		return true
	case s.stream.streamer != by:
		s.blocked.join(l, &l.ticket)
	}
	s.awaitRoom()
	return false
}

// IsStreaming reports whether a message has been begun, and is incomplete.
func (l *link) IsStreaming() bool { return l.passage != nil && l.passage.streaming }

// BeginStream begins a message, whose first piece must follow at once. Unless that
// is settled, it needs a [Delivery] that is a [Follower], as for [Outbound.Follow].
func (l *Outbound) BeginStream(by Streamer, d Delivery, tag []byte, format uint32) Serial {
	s, p := l.session, l.passage
	p.serial = Serial(s.nextDelivery)
	s.nextDelivery++
	l.advance(1)
	if d != nil {
		l.await(int64(p.serial), d)
		s.relaying()
	}
	p.streaming, p.tag = true, append(p.tag[:0], tag...)
	p.transfer = wire.Transfer{Handle: l.handle, DeliveryID: wire.Some(uint32(p.serial)), Format: format}
	s.stream = stream{by, s.stream.open + 1}
	return p.serial
}

// FitsTransfer reports whether the peer's frames have room for a transfer with the given state.
func (l *Outbound) FitsTransfer(state *wire.State) bool {
	return wire.MaxTaggedOverhead+state.Size() < l.session.conn.frameSize
}

// Stream sends one frame of the message under way, with as much of the piece as fits,
// and returns how many bytes that was. It needs [Outbound.CanStream] and [Outbound.FitsTransfer].
func (l *Outbound) Stream(piece *Piece) (sent int) {
	s, p := l.session, l.passage
	overhead := wire.MaxTaggedOverhead + piece.State.Size()
	sent = min(len(piece.Bytes), s.conn.frameSize-overhead)
	t := &p.transfer
	t.More = !piece.Aborted && (!piece.Last || sent < len(piece.Bytes))
	t.Aborted, t.State = piece.Aborted, piece.State
	if t.Settled = t.Settled || piece.Settled || piece.Aborted; t.Settled && l.unsettled > 0 {
		if _, _, ok := s.unsettled.Take(int64(p.serial), int64(p.serial)); ok {
			l.unsettled--
		}
	}

	c := s.conn
	c.flushSettlement() // a transaction's discharge must not overtake the outcomes that it covers
	s.countTransfer()
	b, start := wire.BeginFrame(c.host.scratch[:0], wire.FrameAMQP, s.channel)
	c.host.scratch = wire.EndFrame(t.AppendTagged(b, p.tag), start, sent)
	c.out.write(c.host.scratch)
	c.out.write(piece.Bytes[:sent])
	if t.State = nil; !t.More {
		l.endStream()
		l.endDrainIfSpent()
	}
	return sent
}

// endStream gives up the session's turn for the message under way, if there is one.
func (l *link) endStream() {
	if s := l.session; l.IsStreaming() {
		l.passage.streaming = false
		if s.stream.open--; s.stream.open == 0 {
			s.stream.streamer = nil
			s.awaitRoom()
		}
	}
}

func (l *Outbound) endDrainIfSpent() {
	if l.draining && l.credit == 0 {
		l.Forgo(0)
	}
}
