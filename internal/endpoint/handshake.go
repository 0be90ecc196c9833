package endpoint

import "github.com/signalbox-router/signalbox/internal/wire"

const (
	anonymousRelay = "ANONYMOUS-RELAY"

	// maxSentFrameSize applies where the peer allows more, so that other frames
	// never wait long behind one of a large message.
	maxSentFrameSize = 128 << 10
)

// SkipSASL is for a new connection whose peer has authenticated before it.
func (c *Conn) SkipSASL() { c.phase = awaitingAMQPHeader }

// Open is for a new connection that the router has dialled, and logged in to if need be. It sends the header and the open.
func (c *Conn) Open() {
	c.dialled, c.phase = true, awaitingAMQPHeader
	c.out.write([]byte(wire.HeaderAMQP))
	c.sendOpen()
}

// feedHandshake handles the protocol header or the frame that starts b.
func (c *Conn) feedHandshake(b []byte) (consumed int) {
	if c.phase == awaitingHeader || c.phase == awaitingAMQPHeader {
		c.onHeader(string(b[:len(wire.HeaderAMQP)]))
		return len(wire.HeaderAMQP)
	}
	h, fault := wire.ParseFrameHeader(b, maxHandshakeFrameSize)
	if fault == nil && len(b) < h.Size {
		return 0
	}
	if fault == nil && h.Offset < h.Size {
		fault = c.onHandshakeFrame(h.Type, b[h.Offset:h.Size])
	}
	if fault != nil {
		c.Close(fault)
	}
	return h.Size
}

func (c *Conn) onHeader(header string) {
	switch {
	case c.dialled && header == wire.HeaderAMQP:
		c.phase = awaitingOpen
	case c.dialled:
		c.Close(wire.Errorf(wire.FramingError, "the server answered the AMQP header with %q", header))
	case header == wire.HeaderAMQP:
		if c.phase == awaitingHeader {
			if refusal := c.handler.WithoutSASL(); refusal != nil {
				c.out.write([]byte(wire.HeaderSASL)) // §2.2: the layer that we insist on
				c.Close(refusal)
				return
			}
		}
		c.out.write([]byte(wire.HeaderAMQP))
		c.phase = awaitingOpen
	case header == wire.HeaderSASL && c.phase == awaitingHeader:
		c.beginSASL()
	default:
		// §2.2: answer with a header that we do speak, of the same layer if we can, and close.
		const layer = len("AMQP") + 1
		if c.phase == awaitingHeader && header[:layer] == wire.HeaderSASL[:layer] {
			c.out.write([]byte(wire.HeaderSASL))
		} else {
			c.out.write([]byte(wire.HeaderAMQP))
		}
		c.Close(wire.Errorf(wire.FramingError, "the client does not speak AMQP 1.0 here: it began with %q", header))
	}
}

func (c *Conn) onHandshakeFrame(t wire.FrameType, body []byte) *wire.Error {
	wantType, wantCode := wire.FrameAMQP, wire.CodeOpen
	if c.phase == awaitingSASLInit {
		wantType, wantCode = wire.FrameSASL, wire.CodeSASLInit
	}
	code, fields, _, err := wire.CutDescribed(body)
	switch {
	case t != wantType:
		return wire.Errorf(wire.FramingError, "a frame of type %d arrived in place of %v", t, wantCode)
	case err != nil:
		return wire.Errorf(wire.DecodeError, "a frame does not start with a performative: %v", err)
	case code != wantCode:
		return wire.Errorf(wire.IllegalState, "%v arrived in place of %v", code, wantCode)
	case code == wire.CodeSASLInit:
		c.onSASLInit(fields)
		return nil
	}
	return c.onOpen(fields)
}

func (c *Conn) onOpen(fields wire.Value) *wire.Error {
	var open wire.Open
	switch err := open.Decode(fields); {
	case err != nil:
		return wire.Errorf(wire.DecodeError, "open: %v", err)
	case open.MaxFrameSize < wire.MinMaxFrameSize:
		return wire.Errorf(wire.InvalidField, "max-frame-size is %d, but must be at least %d", open.MaxFrameSize, wire.MinMaxFrameSize)
	case open.IdleTimeout > 0 && open.IdleTimeout < minPeerIdleTimeout:
		return wire.Errorf(wire.InvalidField, "idle-time-out is %v, but must be at least %v", open.IdleTimeout, minPeerIdleTimeout)
	case len(open.ContainerID) > MaxNameLength:
		return wire.Errorf(wire.InvalidField, "the container id has %d bytes, but the limit is %d", len(open.ContainerID), MaxNameLength)
	}
	c.frameSize = int(min(open.MaxFrameSize, maxSentFrameSize))
	c.channelMax = int(open.ChannelMax)
	if open.IdleTimeout > 0 {
		c.heartbeat = max(open.IdleTimeout/2, minHeartbeat)
	}
	if refusal := c.handler.Opened(&open); refusal != nil {
		return refusal
	}
	c.sessions, c.named = map[uint16]*session{}, map[linkName]roleLink{}
	if !c.dialled {
		c.sendOpen()
	}
	c.enter(opened)
	return nil
}

func (c *Conn) sendOpen() {
	open := &wire.Open{
		ContainerID:  c.host.ContainerID,
		MaxFrameSize: uint32(c.options.MaxFrameSize),
		ChannelMax:   uint16(c.options.maxSessions() - 1),
		// §2.4.5: advertise half, so that a peer that beats just in time is not cut off.
		IdleTimeout:         c.options.IdleTimeout / 2,
		OfferedCapabilities: []string{anonymousRelay},
		Properties:          c.host.Properties,
	}
	c.handler.Introduce(open)
	// A server's limit is not known yet, and those in use take a first frame of any likely size.
	if !c.dialled && len(c.encode(0, open)) > c.frameSize {
		open.Properties = c.host.Properties
	}
	c.send(0, open)
}
