package core_test

import (
	"testing"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/fanout"
)

// The leaf's adverts are from before the restart, and only the hub can bring it later ones.
func TestMeshRestartedRouterIsNoTwinOfItsFormerRun(t *testing.T) {
	w := coretest.NewWorld(t)
	r, _ := w.Chain(2)
	hub, leaf := w.NewRouter(coretest.Interior()), w.NewRouter(coretest.Interior())
	options := []coretest.CableOption{coretest.Delay(10 * time.Millisecond), coretest.Redial(100 * time.Millisecond)}
	w.Join(hub, r[0], options...)
	other := w.Join(hub, r[1], options...)
	toLeaf := w.Join(leaf, hub, options...)
	w.Sleep(time.Second)

	hub.Crash()
	other.Cut()
	w.Sleep(2 * time.Second)
	hub.Restart()
	w.Sleep(500 * time.Millisecond)
	assert.True(t, toLeaf.Up())
	assert.True(t, leaf.Route("R2").Reachable)
}

func TestMeshRoutersThatAreFullOfMessagesForEachOtherGoOn(t *testing.T) {
	const count = 10
	w := coretest.NewWorld(t)
	r, cables := w.Chain(2, coretest.MemoryLimit(mib))
	cables[0].Set(coretest.Delay(time.Millisecond))
	consumers := []*acceptor{startAcceptor(r[0], "news"), startAcceptor(r[1], "news")}
	w.Converge()
	for _, router := range r {
		startFlood(router, router.Sender("news"), router.Config.ID, coretest.Message{Size: 100 * kib}, count)
	}
	w.Sleep(time.Second)
	for _, c := range consumers {
		assert.Len(t, c.bodies, 2*count)
	}
}

func TestMeshRecallKeepsOrderAroundAMessageThatMayBeDropped(t *testing.T) {
	r, _ := coretest.NewWorld(t).Chain(2, coretest.Rule("work", func(rule *core.Rule) {
		rule.Mode, rule.DropForSlowConsumer = fanout.Mode{Fanout: fanout.Single, Bias: fanout.Sorted}, true
	}))
	slow, s := r[1].Consumer("work?name=b").Credit(1), r[0].Sender("work")
	s.Send("taken")
	s.SendMessage(coretest.Message{Body: "first", Annotations: amqp.Annotations{"x-opt-lb-mode": "none"}})
	s.SendMessage(presettled("second"))
	s.Send("recalled")
	better := r[0].Consumer("work?name=a").Credit(plenty)
	r[0].Sleep(time.Second)
	better.WantMessages("it sorts first", "recalled")
	slow.Credit(plenty).WantMessages("they were always meant for it", "taken", "first", "second")
}
