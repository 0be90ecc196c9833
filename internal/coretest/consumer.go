package coretest

import (
	"bytes"
	"slices"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/wire"
)

// A Consumer is a link on which a peer receives.
type Consumer struct {
	*Link
	credit  allowance
	Aborted int // messages that the router began and did not complete, as only a routed link may

	partial *Received
	arrived []*Received
}

// Consumer sends an attach for a receiver, which has no credit yet. It does not demand success.
func (s *Session) Consumer(address string, options ...LinkOption) *Consumer {
	return s.attach(wire.Receiver, address, options).role.(*Consumer)
}

// Flow returns a flow that sets the link's credit to n, for the caller to change and to write.
func (c *Consumer) Flow(n int) *wire.Flow { return c.flow(c.credit.count, uint32(n)) }

// Credit adds n to the credit that is left, and returns c.
func (c *Consumer) Credit(n int) *Consumer {
	c.Session.Write(c.Flow(c.CreditLeft() + n))
	return c
}

// Drain sets the credit to n, and asks the router to use it or give it back.
func (c *Consumer) Drain(n int) {
	flow := c.Flow(n)
	flow.Drain = true
	c.Session.Write(flow)
}

// CreditLeft returns how many more messages the consumer has asked for.
func (c *Consumer) CreditLeft() int { return int(c.credit.remaining()) }

// Take returns the whole messages that have arrived since they were last looked at.
func (c *Consumer) Take() []*Received {
	arrived := c.arrived
	c.arrived = nil
	return arrived
}

// WantMessage takes the next message, which must have the given body.
func (c *Consumer) WantMessage(why, body string) *Received {
	c.t.Helper()
	m := c.WantAny(why)
	require.Equal(c.t, body, m.Body(), why)
	return m
}

// WantAny takes the next message, whatever it holds.
func (c *Consumer) WantAny(why string) *Received {
	c.t.Helper()
	require.NotEmpty(c.t, c.arrived, "a message should have arrived: %s (the link's error is %v)", why, c.Error)
	m := c.arrived[0]
	c.arrived = c.arrived[1:]
	return m
}

// WantMessages takes all that has arrived, which must have exactly the given bodies.
func (c *Consumer) WantMessages(why string, bodies ...string) []*Received {
	c.t.Helper()
	arrived := c.Take()
	require.Equal(c.t, bodies, Bodies(arrived), why)
	return arrived
}

// WantIdle expects that no message has arrived, nor a part of one.
func (c *Consumer) WantIdle(why string) {
	c.t.Helper()
	require.Empty(c.t, Bodies(c.arrived), "no message should have arrived: %s", why)
	require.Nil(c.t, c.partial, "no part of a message should have arrived: %s", why)
}

func (c *Consumer) noteFlowSent(flow *wire.Flow) {
	if flow.LinkCredit.Set {
		c.credit.grant(flow.DeliveryCount.Value, flow.LinkCredit.Value, c.Peer.bindsAtOnce)
	}
}

func (c *Consumer) noteFlowReceived(f Frame, flow *wire.Flow) {
	unused := flow.DeliveryCount.Value - c.credit.count
	c.Peer.police(c.credit.use(unused) && (unused == 0 || flow.Drain), f, "only a drain advances the count, and by no more than the credit")
}

func (c *Consumer) noteTransfer(f Frame, t *wire.Transfer) {
	p, s, m := c.Peer, c.Session, c.partial
	if m == nil {
		mode := c.Reply.SenderSettleMode
		p.police(t.DeliveryID == wire.Some(s.nextIncomingID), f, "delivery ids are consecutive")
		p.police(c.credit.use(1), f, "a message needs link credit")
		p.police(mode == wire.SendMixed || t.Settled == (mode == wire.SendSettled), f, "the settle mode binds")
		m = &Received{Consumer: c, ID: t.DeliveryID.Value, Format: t.Format, Presettled: t.Settled, State: t.State}
		m.Tag = string(f.Tag)
		s.nextIncomingID++
	}
	if t.Aborted && s.routed {
		c.partial, c.Aborted = nil, c.Aborted+1
		return
	}
	p.police(t.DeliveryID.Or(m.ID) == m.ID && !t.Aborted, f, "a message that has begun is completed")
	m.Bytes = append(m.Bytes, f.Payload...)
	m.Frames++
	if c.partial = m; !t.More {
		c.partial, c.arrived = nil, append(c.arrived, m)
	}
}

// Received is a message that a consumer has received.
type Received struct {
	Consumer   *Consumer
	ID, Format uint32
	Bytes      []byte
	Tag        string
	Frames     int
	Presettled bool
	State      *wire.State // of its first transfer
	Confirmed  bool        // the router has settled it, after an outcome that left it unsettled
}

// Message decodes the message.
func (m *Received) Message() *amqp.Message {
	var decoded amqp.Message
	require.NoError(m.Consumer.t, decoded.UnmarshalBinary(m.Bytes))
	return &decoded
}

// Body returns the first data section, without its padding.
func (m *Received) Body() string { return string(bytes.TrimRight(m.Message().GetData(), "\x00")) }

// Annotation returns the message annotation with the given key, or nil.
func (m *Received) Annotation(key string) any { return m.Message().Annotations[key] }

// DeliveryCount returns that field of the message's header, or 0 if it has none.
func (m *Received) DeliveryCount() int {
	if header := m.Message().Header; header != nil {
		return int(header.DeliveryCount)
	}
	return 0
}

// Bodies returns the body of each message.
func Bodies(messages []*Received) (bodies []string) {
	for _, m := range messages {
		bodies = append(bodies, m.Body())
	}
	return bodies
}

// Settle sends a disposition with the given state, which may be nil. It
// settles, unless the link's receiver settle mode is second.
func (m *Received) Settle(state *wire.State) {
	s, first := m.Consumer.Session, m.Consumer.Request.ReceiverSettleMode == wire.SettleFirst
	if !first {
		s.awaitConfirmation = append(s.awaitConfirmation, m)
	}
	s.Write(&wire.Disposition{Role: wire.Receiver, First: m.ID, Last: m.ID, Settled: first, State: state})
}

// Progress gives the state received, and leaves the message unsettled.
func (m *Received) Progress() {
	m.Consumer.Session.Write(&wire.Disposition{Role: wire.Receiver, First: m.ID, Last: m.ID, State: wire.Received})
}

// Accept gives the outcome accepted.
func (m *Received) Accept() { m.Settle(wire.Accepted) }

// Reject gives the outcome rejected.
func (m *Received) Reject(condition wire.Condition, description string) {
	m.Settle(wire.Rejected(&wire.Error{Condition: condition, Description: description}))
}

// Release gives the outcome released.
func (m *Received) Release() { m.Settle(wire.Released) }

// Modify gives the outcome modified.
func (m *Received) Modify(deliveryFailed, undeliverableHere bool) {
	m.Settle(&wire.State{Kind: wire.CodeModified, DeliveryFailed: deliveryFailed, UndeliverableHere: undeliverableHere})
}

func (s *Session) confirm(d *wire.Disposition) {
	s.awaitConfirmation = slices.DeleteFunc(s.awaitConfirmation, func(m *Received) bool {
		m.Confirmed = d.First <= m.ID && m.ID <= d.Last
		return m.Confirmed
	})
}
