package core_test

import (
	"testing"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/wire"
)

const (
	ingressKey = "x-opt-route-ingress"
	traceKey   = "x-opt-route-trace"
	toKey      = "x-opt-route-to"
	phaseKey   = "x-opt-route-phase"
)

func keepTrace(in, out bool) coretest.Option {
	return func(c *coretest.Config) { c.Traced, c.KeepsTraceIn, c.KeepsTraceOut = true, in, out }
}

func TestKeepTraceDecidesWhichAnnotationsArrive(t *testing.T) {
	given := amqp.Annotations{ingressKey: "far", traceKey: []any{"far"}, phaseKey: int32(7), "mine": "kept"}
	for name, c := range map[string]struct {
		option coretest.Option
		want   amqp.Annotations
	}{
		"unset": {func(*coretest.Config) {}, given},
		"none":  {keepTrace(false, false), amqp.Annotations{"mine": "kept"}},
		"in":    {keepTrace(true, false), amqp.Annotations{"mine": "kept"}},
		"out":   {keepTrace(false, true), amqp.Annotations{ingressKey: "R1", traceKey: []any{"R1", "R2", "R3"}, toKey: "orders", "mine": "kept"}},
		"both":  {keepTrace(true, true), amqp.Annotations{ingressKey: "far", traceKey: []any{"far", "R1", "R2", "R3"}, toKey: "orders", "mine": "kept"}},
	} {
		t.Run(name, func(t *testing.T) {
			r, _ := coretest.NewWorld(t).Chain(3, c.option)
			consumer := r[2].Consumer("orders").Credit(2)
			for _, size := range []int{10, 300 * kib} {
				r[0].Sender("orders").SendMessage(coretest.Message{Body: "one", Size: size, Subject: "s", Annotations: given})
				m := consumer.WantMessage("it has credit", "one").Message()
				assert.Equal(t, c.want, m.Annotations)
				assert.Equal(t, "s", *m.Properties.Subject)
				assert.Len(t, m.GetData(), size)
			}
		})
	}
}

func TestEachConsumerGetsTheTraceThatItsListenerAsksFor(t *testing.T) {
	r := coretest.New(t, keepTrace(true, false))
	bare := r.Consumer("news").Credit(1)
	r.Config.KeepsTraceOut = true
	traced := r.Consumer("news").Credit(1)
	r.Sender("news").SendMessage(coretest.Message{Annotations: amqp.Annotations{traceKey: []any{"far"}}})
	assert.Empty(t, bare.WantAny("it has credit").Message().Annotations)
	assert.Equal(t, amqp.Annotations{ingressKey: "R1", traceKey: []any{"far", "R1"}, toKey: "news"}, traced.WantAny("it has credit").Message().Annotations)
}

func TestTraceLeavesEdgesOut(t *testing.T) {
	w := coretest.NewWorld(t)
	interior, edge := w.NewRouter(coretest.Interior(), keepTrace(true, true)), w.NewRouter(coretest.Edge(), keepTrace(true, true))
	w.Join(edge, interior)
	w.Converge()
	near, far := edge.Consumer("news").Credit(1), interior.Consumer("news").Credit(1)
	edge.Sender("news").Send("one")
	assert.Equal(t, amqp.Annotations{toKey: "news"}, near.WantAny("it has credit").Message().Annotations)
	assert.Equal(t, amqp.Annotations{ingressKey: "R1", traceKey: []any{"R1"}, toKey: "news"}, far.WantAny("it has credit").Message().Annotations)
}

func TestAnonymousSenderMayOverrideItsMessagesAddress(t *testing.T) {
	r := coretest.New(t, keepTrace(true, true))
	c, s := r.Consumer("orders").Credit(2), r.Sender("")
	s.SendMessage(coretest.Message{To: "elsewhere", Annotations: amqp.Annotations{toKey: "orders"}})
	assert.Equal(t, "orders", c.WantAny("the annotation counts").Annotation(toKey))
	s.SendMessage(coretest.Message{To: "orders"})
	assert.Nil(t, c.WantAny("it has credit").Annotation(toKey), "the message says itself where it was bound")
}

func TestTraceNamesThePhase(t *testing.T) {
	r := coretest.New(t, keepTrace(false, true), coretest.Rule("#", func(r *core.Rule) { r.SendPhase, r.ReceivePhase = 2, 2 }))
	c := r.Consumer("orders").Credit(1)
	r.Sender("orders").Send("one")
	m := c.WantAny("it has credit")
	assert.Equal(t, int32(2), m.Annotation(phaseKey))
	assert.Equal(t, "orders", m.Annotation(toKey))
}

func TestTraceOfTheWrongTypeIsRejectedOnlyWhereItCounts(t *testing.T) {
	for _, bad := range []amqp.Annotations{
		{toKey: 3.5}, {traceKey: "one"}, {traceKey: []any{"one", 2}}, {ingressKey: []any{"one"}}, {phaseKey: "one"},
	} {
		r := coretest.New(t, keepTrace(true, true))
		c := r.Consumer("orders").Credit(1)
		r.Sender("orders").SendMessage(coretest.Message{Annotations: bad}).WantRejected("it would be passed on", wire.InvalidField)
		r.Config.KeepsTraceIn = false
		r.Sender("orders").SendMessage(coretest.Message{Annotations: bad})
		assert.Equal(t, amqp.Annotations{ingressKey: "R1", traceKey: []any{"R1"}, toKey: "orders"}, c.WantAny("it is discarded").Message().Annotations)
	}
}

func TestTraceCountsTowardsAConsumersMaxMessageSize(t *testing.T) {
	m := coretest.Message{Size: 100}
	r := coretest.New(t, keepTrace(false, true))
	r.Consumer("orders", func(a *wire.Attach, _ *wire.Terminus) { a.MaxMessageSize = uint64(len(m.Bytes())) }).Credit(1)
	r.Sender("orders").SendMessage(m).WantRejected("it fits only without its trace", wire.MessageSizeExceeded)
}
