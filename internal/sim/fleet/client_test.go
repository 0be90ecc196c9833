package fleet

import (
	"math"
	"slices"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/wire"
)

const maxFrameSize = 16 << 10

// A client is a router's one connection. Link 0 is an anonymous sender, and the others are consumers.
type client struct {
	router    *router
	conn      *core.Conn
	woken     bool
	addresses []string // that it consumes from
	sent      uint32
}

// Wake implements [core.Transport].
func (c *client) Wake() { c.woken = true }

func (r *router) newClient() *client {
	c := &client{router: r}
	r.do(func(_ *core.Core, now time.Time) {
		c.conn = r.core.Accept(c, &core.Listener{
			Options: endpoint.Options{MaxFrameSize: maxFrameSize}, LinkCapacity: 1000, Mechanisms: []core.Mechanism{core.Anonymous},
		}, core.Arrival{Remote: "client"}, now)
	})
	c.write([]byte(wire.HeaderAMQP))
	target := wire.Terminus{Kind: wire.CodeTarget}
	c.perform(
		&wire.Open{ContainerID: "client-of-" + r.ID, MaxFrameSize: maxFrameSize},
		&wire.Begin{IncomingWindow: math.MaxUint32, HandleMax: math.MaxUint32},
		&wire.Attach{Name: "sender", SenderSettleMode: wire.SendSettled, Target: target.Encode()},
	)
	return c
}

func (c *client) write(b []byte) {
	c.router.do(func(_ *core.Core, now time.Time) { c.conn.Feed(b, now) })
}

func (c *client) perform(frames ...wire.Performative) {
	var b []byte
	for _, frame := range frames {
		b = wire.AppendFrame(b, wire.FrameAMQP, 0, frame)
	}
	c.write(b)
}

func (c *client) consume(address string) {
	c.addresses = append(c.addresses, address)
	handle, source := uint32(len(c.addresses)), wire.Terminus{Kind: wire.CodeSource, Address: address}
	c.perform(
		&wire.Attach{Name: address, Handle: handle, Role: wire.Receiver, SenderSettleMode: wire.SendMixed, Source: source.Encode()},
		&wire.Flow{
			IncomingWindow: math.MaxUint32, NextOutgoingID: c.sent,
			Handle: wire.Some(handle), DeliveryCount: wire.Some(0), LinkCredit: wire.Some(10_000),
		},
	)
}

// send sends a message that no other is like to the other router's latest consumer.
func (c *client) send(to *router) {
	m, start := wire.BeginComposite(nil, wire.CodeProperties)
	m = wire.AppendNull(wire.AppendUint(m, c.sent))
	m = wire.EndComposite(wire.AppendString(m, to.client.addresses[len(to.client.addresses)-1]), start)
	m = wire.AppendBinary(wire.AppendDescriptor(m, wire.CodeData), []byte(c.router.ID))
	c.router.do(func(*core.Core, time.Time) { c.router.fleet.expected[string(m)] = to.ID })

	b, start := wire.BeginFrame(nil, wire.FrameAMQP, 0)
	b = (&wire.Transfer{DeliveryID: wire.Some(c.sent), Settled: true}).Append(b)
	c.sent++
	c.write(wire.EndFrame(append(b, m...), start, 0))
}

// flush reads what the router has written, and ticks off the messages in it.
func (c *client) flush(now time.Time) {
	for c.woken {
		c.woken = false
		if segments, ok := c.conn.TakeOutput(); ok {
			c.read(slices.Concat(segments...))
			c.conn.Written(true, now)
		}
	}
}

func (c *client) read(b []byte) {
	f := c.router.fleet
	for len(b) > 0 {
		if string(b[:len(wire.HeaderAMQP)]) == wire.HeaderAMQP {
			b = b[len(wire.HeaderAMQP):]
			continue
		}
		h, fault := wire.ParseFrameHeader(b, maxFrameSize)
		if !assert.Nil(f.t, fault) {
			return
		}
		if code, _, message, err := wire.CutDescribed(b[h.Offset:h.Size]); err == nil && code == wire.CodeTransfer {
			assert.Equal(f.t, f.expected[string(message)], c.router.ID, "it has a message twice, or one for another: %q", message)
			delete(f.expected, string(message))
		}
		b = b[h.Size:]
	}
}
