package endpoint

import (
	"math"

	"github.com/signalbox-router/signalbox/internal/idlist"
	"github.com/signalbox-router/signalbox/internal/wire"
)

const (
	// IncomingWindow is our session window by default, in frames. It is renewed as frames
	// are consumed and holds nobody back: link credit and pausing do that.
	IncomingWindow = 1 << 16

	outgoingWindow = math.MaxInt32
)

// A session numbers transfers and deliveries for its links (§2.5). Our own
// numbers start at 0, which is what a peer that has not yet seen them assumes.
type session struct {
	conn                 *Conn
	channel, peerChannel uint16
	handleMax            uint32
	isOurs               bool // the router began it
	unanswered           bool // we began it, and the peer's begin has not come
	ended                bool // by us; frames are discarded until the peer's end

	links       handleTable     // by the peer's handle
	handles     slots[roleLink] // by ours
	lastInbound *Inbound        // spares most transfers the table

	peerError *wire.Error // of the detach or end that is being handled

	nextIncoming uint32 // the next transfer's number
	sinceFlow    uint32 // transfers since we last renewed the window

	nextOutgoing uint32
	window       uint32 // transfers that the peer will still take
	nextDelivery int64  // never wraps; its low 32 bits go on the wire
	unsettled    idlist.List[unsettledDelivery]
	relay        *relayState // nil until a delivery is followed
	sending      transmission
	stream       stream
	blocked      waitlist[*Outbound]
	ticket       ticket // on conn.blocked
}

func (c *Conn) onBegin(peerChannel uint16, fields wire.Value) error {
	var begin wire.Begin
	if err := begin.Decode(fields); err != nil {
		return err
	}
	channel := c.channels.next()
	switch outOfRange := c.checkChannel(peerChannel); {
	case outOfRange != nil:
		c.refuseSession(outOfRange)
	case c.sessions[peerChannel] != nil:
		c.Close(wire.Errorf(wire.IllegalState, "channel %d already has a session", peerChannel))
	case begin.RemoteChannel.Set:
		c.onBegun(peerChannel, &begin)
	case channel > c.channelMax:
		c.Close(wire.Errorf(wire.ResourceLimitExceeded, "the client's channel-max of %d leaves no channel for another session", c.channelMax))
	default:
		s := &session{
			conn: c, channel: uint16(channel), peerChannel: peerChannel, handleMax: begin.HandleMax,
			nextIncoming: begin.NextOutgoingID, window: begin.IncomingWindow,
		}
		c.sessions[peerChannel] = s
		c.channels.add(s)
		s.sendBegin(wire.Some(uint32(peerChannel)))
	}
	return nil
}

func (s *session) sendBegin(answers wire.Optional) {
	s.send(&wire.Begin{RemoteChannel: answers, IncomingWindow: s.conn.options.sessionWindow(), OutgoingWindow: outgoingWindow, HandleMax: math.MaxUint32})
}

func (s *session) send(p wire.Performative) { s.conn.send(s.channel, p) }

func (s *session) dispatch(code wire.Code, fields wire.Value) error {
	if s.ended && code != wire.CodeEnd {
		return nil
	}
	switch code {
	case wire.CodeTransfer:
		return s.onTransfer(fields)
	case wire.CodeDisposition:
		return s.onDisposition(fields)
	case wire.CodeFlow:
		return s.onFlow(fields)
	case wire.CodeAttach:
		return s.onAttach(fields)
	case wire.CodeDetach:
		return s.onDetach(fields)
	default:
		return s.onEnd(fields)
	}
}

// link returns the link with the peer's handle. If there is none it ends the session.
func (s *session) link(handle uint32, usedBy wire.Code) roleLink {
	l := s.links.get(handle)
	if l == nil {
		s.end(wire.Errorf(wire.UnattachedHandle, "%v names handle %d, which has no link", usedBy, handle))
	}
	return l
}

func (s *session) onFlow(fields wire.Value) error {
	var flow wire.Flow
	if err := flow.Decode(fields); err != nil {
		return err
	}
	s.window = remaining(flow.NextIncomingID.Value, flow.IncomingWindow, s.nextOutgoing)
	switch {
	case flow.Handle.Set && s.links.mayHaveHad(flow.Handle.Value):
		// go-amqp may give credit after its own detach, which must not cost it its session.
	case flow.Handle.Set:
		if l := s.link(flow.Handle.Value, wire.CodeFlow); l != nil && l.base().state == attached {
			l.onFlow(flow)
		}
	case flow.Echo:
		s.sendFlow(wire.Flow{})
	}
	s.resume()
	return nil
}

// remaining returns what is left of a grant that the peer made when it had
// seen our count at seen, now that the count is at ours (§2.5.6, §2.6.7).
func remaining(seen, granted, ours uint32) uint32 {
	underWay := uint32(max(int32(ours-seen), 0))
	return granted - min(underWay, granted)
}

// sendFlow sends the session's state with whatever the flow holds of a link's.
func (s *session) sendFlow(flow wire.Flow) {
	flow.NextIncomingID, flow.IncomingWindow = wire.Some(s.nextIncoming), s.conn.options.sessionWindow()
	flow.NextOutgoingID, flow.OutgoingWindow = s.nextOutgoing, outgoingWindow
	s.sinceFlow = 0

	// Encoded here, since an interface would move the flow to the heap.
	c := s.conn
	c.flushSettlement()
	b, start := wire.BeginFrame(c.host.scratch[:0], wire.FrameAMQP, s.channel)
	c.host.scratch = wire.EndFrame(flow.Append(b), start, 0)
	c.out.write(c.host.scratch)
}

func (s *session) onEnd(fields wire.Value) error {
	var end wire.End
	if err := end.Decode(fields); err != nil {
		return err
	}
	s.peerError = end.Error
	s.end(nil)
	c := s.conn
	delete(c.sessions, s.peerChannel)
	c.channels.remove(int(s.channel))
	c.lastSession = nil
	return nil
}

// end ends the session and tells the peer why. A nil cause answers the peer's own end.
func (s *session) end(cause *wire.Error) {
	if s.ended {
		return
	}
	s.stopLinks(cause)
	s.releaseLinks(cause)
	s.send(&wire.End{Error: cause.Within(s.conn.errorRoom())})
	if cause != nil {
		s.conn.handler.Faulted("session", cause)
	}
}

func (s *session) stopLinks(cause *wire.Error) {
	s.ended = true
	for l := range s.handles.all() {
		l.base().stop(cause)
	}
}

// releaseLinks tells the handlers of the links that stopLinks stopped.
func (s *session) releaseLinks(cause *wire.Error) {
	s.loseUnsettled(0, nil)
	for l := range s.handles.all() {
		release(l, cause)
		s.conn.handles--
	}
	s.conn.blocked.leave(&s.ticket)
	s.links, s.handles, s.lastInbound = handleTable{}, slots[roleLink]{}, nil
}
