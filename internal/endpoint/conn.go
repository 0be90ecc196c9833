package endpoint

import (
	"cmp"
	"time"

	"github.com/signalbox-router/signalbox/internal/wire"
)

type phase uint8

const (
	awaitingHeader phase = iota
	awaitingSASLInit
	authenticating
	awaitingAMQPHeader // after SASL
	awaitingOpen
	opened
	closed
)

// A Conn is one connection.
type Conn struct {
	host           *Host
	handler        Handler
	options        *Options // shared, so never changed in place
	maxMessageSize int
	phase          phase
	dialled        bool // by the router, which therefore speaks first

	// What the peer's open asked for.
	frameSize  int // of the frames that we send
	channelMax int
	heartbeat  time.Duration // 0: none

	sessions    map[uint16]*session // by the peer's channel
	channels    slots[*session]     // by ours
	lastSession *session            // spares most frames the map
	named       map[linkName]roleLink
	handles     int      // in use, those of links that await the peer's detach included
	peerLinks   [2]int32 // of named, those that the peer attached: its senders and its receivers
	lastTwin    uint32   // of a linkName

	payload payload
	out     outbox
	pending settlement
	blocked waitlist[*session] // for room in the outbox

	phaseBegan, lastHeard, lastSent, lastBusy time.Duration
	overdue                                   bool
}

// NewConn returns a connection that awaits its protocol header. Its peer connected at the given time.
// The options must never change.
func (h *Host) NewConn(options *Options, handler Handler, connected time.Duration) *Conn {
	return &Conn{
		host: h, handler: handler, options: options, maxMessageSize: h.MaxMessageSize,
		frameSize:  wire.MinMaxFrameSize,
		out:        outbox{host: h, handler: handler},
		phaseBegan: connected,
	}
}

// A Status tells the owner of a connection's socket what to do with it.
type Status uint8

// The statuses.
const (
	// Reading: feed it what arrives.
	Reading Status = iota
	// Paused: read nothing. Once it is Reading again, feed it the bytes that
	// it did not consume, even if there are none.
	Paused
	// Finished: its last byte has been written. Close the sending half, and
	// discard input until the peer closes too; closing with input unread would
	// reset the connection, and the peer might never see our close.
	Finished
	// Overdue: it was closed some time ago. Close the socket.
	Overdue
)

// Status returns what should be done with the socket.
func (c *Conn) Status() Status {
	switch {
	case c.overdue:
		return Overdue
	case c.phase == closed && c.out.isEmpty():
		return Finished
	case c.isPaused():
		return Paused
	}
	return Reading
}

func (c *Conn) isPaused() bool {
	return c.phase != closed && (c.phase == authenticating || c.payload.refused || c.out.isOverflowing())
}

// Links returns the number of attached links.
func (c *Conn) Links() int { return len(c.named) }

// Feed handles the bytes that the peer sent, and returns how many it consumed.
// The rest are an incomplete frame, or wait because the connection is
// [Paused], and must start the next call. It keeps no reference to b.
func (c *Conn) Feed(b []byte) (consumed int) {
	c.lastHeard = c.host.Now
	rest := b
	for !c.isPaused() {
		var n int
		switch {
		case c.phase == closed:
			return len(b)
		case c.payload.expected, len(rest) < wire.FrameHeaderSize:
		case c.phase == opened:
			n = c.feedOpened(rest)
		default:
			n = c.feedHandshake(rest)
		}
		if rest = rest[n:]; c.payload.expected {
			if rest = rest[c.feedPayload(rest):]; c.payload.expected {
				break
			}
		} else if n == 0 && c.phase != closed {
			break
		}
	}
	return len(b) - len(rest)
}

// feedOpened handles the plain frames that start b, or else one frame.
func (c *Conn) feedOpened(b []byte) (consumed int) {
	if n := c.feedRun(b); n > 0 {
		return n
	}
	if n := c.feedAccepts(b); n > 0 {
		return n
	}
	return c.feedFrame(b)
}

// streamingThreshold is how much of a frame must have arrived before its
// payload is passed on in pieces. Smaller messages are thus always seen whole,
// while large ones are charged for as they arrive.
const streamingThreshold = 4 << 10

// feedFrame handles the frame that starts b, up to its payload.
func (c *Conn) feedFrame(b []byte) (consumed int) {
	h, fault := wire.ParseFrameHeader(b, uint32(c.options.MaxFrameSize))
	if fault == nil && h.Type != wire.FrameAMQP {
		fault = wire.Errorf(wire.FramingError, "a frame of type %d arrived on an open connection", h.Type)
	}
	whole := len(b) >= h.Size
	switch {
	case fault != nil:
		c.Close(fault)
		return 0
	case !whole && len(b) < streamingThreshold:
		return 0
	case whole && h.Offset == h.Size:
		return h.Size // a heartbeat
	case whole:
		b = b[:h.Size]
	}

	code, fields, rest, err := wire.CutDescribed(b[h.Offset:])
	switch {
	case !whole && (err != nil || code != wire.CodeTransfer):
		return 0
	case err != nil:
		c.Close(wire.Errorf(wire.DecodeError, "a frame does not start with a performative: %v", err))
		return 0
	case code == wire.CodeTransfer:
		consumed = len(b) - len(rest)
		c.payload = payload{expected: true, left: h.Size - consumed}
	default:
		consumed = h.Size
	}
	if err := c.dispatch(h.Channel, code, fields); err != nil {
		c.Close(wire.Errorf(wire.DecodeError, "%v: %v", code, err))
	}
	return consumed
}

// dispatch acts on a performative. It returns only errors in decoding it.
func (c *Conn) dispatch(channel uint16, code wire.Code, fields wire.Value) error {
	switch code {
	case wire.CodeTransfer, wire.CodeDisposition, wire.CodeFlow, wire.CodeAttach, wire.CodeDetach, wire.CodeEnd:
		s := c.session(channel)
		if s != nil {
			return s.dispatch(code, fields)
		}
		c.Close(cmp.Or(c.checkChannel(channel), wire.Errorf(wire.IllegalState, "%v arrived on channel %d, which has no session", code, channel)))
	case wire.CodeBegin:
		return c.onBegin(channel, fields)
	case wire.CodeClose:
		return c.onClose(fields)
	case wire.CodeOpen:
		c.Close(wire.Errorf(wire.IllegalState, "the connection is already open"))
	default:
		c.Close(wire.Errorf(wire.DecodeError, "%v is not a performative", code))
	}
	return nil
}

func (c *Conn) session(channel uint16) *session {
	if c.lastSession == nil || c.lastSession.peerChannel != channel {
		c.lastSession = c.sessions[channel]
	}
	return c.lastSession
}

func (c *Conn) onClose(fields wire.Value) error {
	var p wire.Close
	if err := p.Decode(fields); err != nil {
		return err
	}
	if p.Error != nil {
		c.handler.Dismissed(p.Error)
	}
	c.Close(nil)
	return nil
}

// Close closes the connection and tells the peer why. A nil cause answers the peer's own close.
func (c *Conn) Close(cause *wire.Error) {
	was := c.phase
	if !c.shut(cause) {
		return
	}
	if was == awaitingOpen && !c.dialled {
		c.sendOpen() // §2.4.5: no close without an open
	}
	if was == authenticating {
		c.sendSASL(&wire.SASLOutcome{Code: wire.SASLTemporary})
	}
	if was >= awaitingOpen || c.dialled {
		c.send(0, &wire.Close{Error: cause.Within(c.errorRoom())})
	}
}

// InputEnded closes a connection whose peer will send no more.
func (c *Conn) InputEnded() { c.shut(nil) }

// shut detaches every link. It reports whether the connection was still to be closed.
func (c *Conn) shut(cause *wire.Error) bool {
	if c.phase == closed {
		return false
	}
	c.enter(closed)
	// No link may be handed a message that another one gives up below.
	for s := range c.channels.all() {
		s.stopLinks(cause)
	}
	for s := range c.channels.all() {
		s.releaseLinks(cause)
	}
	c.flushSettlement()
	c.sessions, c.channels, c.lastSession, c.payload = nil, slots[*session]{}, nil, payload{}
	if cause != nil {
		c.handler.Faulted("connection", cause)
	}
	c.handler.Closed()
	c.handler.Wake()
	return true
}

func (c *Conn) enter(p phase) { c.phase, c.phaseBegan = p, c.host.Now }

// errorRoom returns how long an error may be in a close, end or detach.
func (c *Conn) errorRoom() int {
	const overhead = 32 // the frame's header, and the performative's other fields
	return c.frameSize - overhead
}
