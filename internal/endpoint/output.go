package endpoint

import "github.com/signalbox-router/signalbox/internal/wire"

// TakeOutput returns the bytes to write next. It reports false if there are
// none, or if the last ones are still being written. Otherwise the caller owns
// the list of segments, and may read them without the lock, until it calls
// [Conn.Written].
func (c *Conn) TakeOutput() (segments [][]byte, ok bool) {
	if c.out.writing != nil || c.out.gathering == nil {
		return nil, false
	}
	c.flushSettlement()
	c.out.take()
	c.lastSent = c.host.Now
	if len(c.out.writing.deliveries) > 0 {
		c.lastBusy = c.host.Now
	}
	if c.out.broken {
		return nil, true
	}
	return c.out.writing.segments, true
}

// Written reports whether all that [Conn.TakeOutput] returned was written.
// After a failure, output is discarded but input is still handled, so that
// nothing is lost of what a peer sent before it hung up.
func (c *Conn) Written(ok bool) {
	if c.out.isOverflowing() {
		c.lastHeard = c.host.Now // we were not listening, but the peer is there
	}
	c.out.finish(ok && !c.out.broken)
	c.resumeSessions()
	c.handler.Wake()
}

func (c *Conn) resumeSessions() {
	for c.out.hasRoom() {
		s, ok := c.blocked.pop()
		if !ok {
			return
		}
		s.ticket = 0
		s.resume()
	}
}

// send sends a performative that is sure to fit the peer's frames, or a heartbeat for nil.
func (c *Conn) send(channel uint16, p wire.Performative) {
	c.out.write(c.encode(channel, p))
}

// encode returns a frame that is valid until the next is encoded.
func (c *Conn) encode(channel uint16, p wire.Performative) []byte {
	c.flushSettlement() // outcomes never fall behind the frames that end their link
	c.host.scratch = wire.AppendFrame(c.host.scratch[:0], wire.FrameAMQP, channel, p)
	return c.host.scratch
}
