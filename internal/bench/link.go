package bench

import (
	"context"
	"fmt"
	"time"
)

// A link is what an attach frame asks for.
type link struct {
	name       string
	handle     uint32
	address    string // "" for an anonymous sender
	receive    bool
	presettled bool
}

func (l link) appendAttach(dst []byte) []byte {
	source, target, count := described(codeSource), described(codeTarget), uint4(0)
	switch {
	case l.receive:
		source, count = described(codeSource, text(l.address)), null
	case l.address != "":
		target = described(codeTarget, text(l.address))
	}
	var settleMode byte
	if l.presettled {
		settleMode = 1
	}
	return appendFrame(dst, frameAMQP, described(codeAttach, text(l.name), uint4(l.handle), boolean(l.receive),
		ubyte(settleMode), ubyte(0), source, target, null, null, count))
}

// awaitAttach reads the answer to an attach, and returns the peer's initial delivery count.
// A refusal surfaces later, as the detach that follows the answer.
func (c *conn) awaitAttach() (deliveryCount uint32, err error) {
	attach, err := c.await(codeAttach)
	if err != nil {
		return 0, err
	}
	return attach.number(9, 0), nil
}

// appendFlow appends a grant of credit, counted from deliveryCount.
func (c *conn) appendFlow(dst []byte, handle, deliveryCount uint32, credit int) []byte {
	return appendFrame(dst, frameAMQP, described(codeFlow, uint4(c.nextIncoming), uint4(wideWindow),
		uint4(0), uint4(wideWindow), uint4(handle), uint4(deliveryCount), uint4(uint32(credit))))
}

// dialLink opens a connection that carries traffic on one link.
func dialLink(ctx context.Context, at Endpoint, l link, patience time.Duration) (c *conn, deliveryCount uint32, err error) {
	if c, err = dial(ctx, at, l.name, patience); err != nil {
		return nil, 0, err
	}
	if err = c.write(l.appendAttach(nil)); err == nil {
		deliveryCount, err = c.awaitAttach()
	}
	if err != nil {
		c.hangUp()
		return nil, 0, fmt.Errorf("attaching to %q on %s: %w", l.address, at.HostPort, err)
	}
	c.reserve(2 * maxFrameSize)
	c.setDeadline(time.Time{})
	return c, deliveryCount, nil
}
