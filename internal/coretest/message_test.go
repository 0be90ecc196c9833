package coretest

import (
	"testing"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/wire"
)

func TestConsumerSeesWhatAMessageWasGiven(t *testing.T) {
	r := New(t)
	c, s := r.Consumer("out").Credit(2), r.Sender("out")
	sent := s.SendMessage(Message{
		Body: "one", ID: uint64(7), CorrelationID: "six", UserID: "ann", GroupID: "key",
		Annotations: amqp.Annotations{"x-opt-note": "n"}, ApplicationProperties: map[string]any{"action": "start"},
	})
	m := c.WantMessage("it has credit", "one")
	require.Equal(t, &amqp.MessageProperties{MessageID: uint64(7), CorrelationID: "six", UserID: []byte("ann"), GroupID: new("key")}, m.Message().Properties)
	require.Equal(t, map[string]any{"action": "start"}, m.Message().ApplicationProperties)
	require.Equal(t, "n", m.Annotation("x-opt-note"))
	require.Zero(t, m.DeliveryCount())
	require.Nil(t, c.ReplyProperties())

	m.Progress()
	sent.WantUnsettled("received is no outcome")
	info, start := wire.BeginMap(nil)
	info = wire.EndCompound(wire.AppendLong(wire.AppendSymbol(info, "attempts"), 3), start)
	m.Settle(wire.Rejected(&wire.Error{Condition: wire.NotAllowed, Info: info}))
	require.Equal(t, map[string]any{"attempts": int64(3)}, DecodeMap(t, sent.WantRejected("the consumer did", wire.NotAllowed).Info))

	s.SendMessage(Message{Raw: Composite(wire.CodeHeader, nil, nil, nil, nil, wire.AppendUint(nil, 2))})
	require.Equal(t, 2, c.WantAny("it has credit").DeliveryCount())
}
