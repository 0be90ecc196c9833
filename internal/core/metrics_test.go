package core_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/wire"
)

func ruleMetrics(r *coretest.Router, pattern string) core.RuleMetrics {
	for _, m := range r.Core.Metrics().Rules {
		if m.Rule == pattern {
			return m
		}
	}
	return core.RuleMetrics{}
}

func ordersRule() coretest.Option { return coretest.Rule("orders.#", failWithoutConsumer) }

func TestMetricsCountEachOutcomeUnderItsRule(t *testing.T) {
	r := coretest.New(t, staff(), ordersRule())
	c, s := r.As("receiver").Consumer("orders.eu").Credit(plenty), r.As("sender").Sender("orders.eu")
	m := coretest.Message{Size: 100}
	deliver := func() *coretest.Received {
		s.SendMessage(m)
		return c.WantAny("it has credit")
	}
	slow := deliver()
	r.Sleep(time.Second)
	slow.Accept()
	deliver().Reject("app:no", "no")
	deliver().Release()
	deliver().Modify(true, false)
	deliver()
	c.Detach()
	s.SendMessage(m).WantRejected("it has no consumer", "signalbox:undelivered")
	m.Presettled = true
	s.SendMessage(m)

	got := ruleMetrics(r, "orders.#")
	want := core.Counts{In: 7, Out: 5, Accepted: 1, Rejected: 1, Released: 1, Modified: 1, InDoubt: 1, Undelivered: 1, Lost: 1}
	assert.Equal(t, want, got.Counts)
	assert.Equal(t, want, r.Info().Counts, "there was no other traffic")
	assert.Equal(t, uint64(7*len(m.Bytes())), got.BytesIn)
	assert.Equal(t, [len(got.Settlement.Buckets)]uint64{0: 4, 8: 1}, got.Settlement.Buckets, "a bucket includes its bound")
	assert.InDelta(t, 1, got.Settlement.Seconds, 1e-9)
}

func TestMetricsCountARefusedMessageUnderItsAddressesRule(t *testing.T) {
	r := coretest.New(t, staff(), ordersRule())
	r.As("receiver").Consumer("orders.eu")
	r.TakeLog()
	relay := r.As("nobody").Sender("")
	for _, to := range []string{"orders.eu", "orders.absent", "$management"} {
		relay.SendMessage(coretest.Message{To: to, Presettled: true})
		relay.SendMessage(coretest.Message{To: to}).WantRejected("it may send nowhere", wire.UnauthorizedAccess)
	}
	assert.Contains(t, logText(r), "last_address=orders.eu")
	assert.Equal(t, core.Counts{In: 4, Rejected: 2, Lost: 2}, ruleMetrics(r, "orders.#").Counts)
	assert.Equal(t, core.Counts{In: 4, Rejected: 2, Lost: 2}, r.Info().Counts, "the built-in addresses are left out")
	relay.Session.Consumer("orders.eu").WantRefused("it may receive nothing", wire.UnauthorizedAccess)
	assert.Equal(t, uint64(7), r.Core.Metrics().Denials)
}

func TestMetricsAddUpOverAMesh(t *testing.T) {
	for name, address := range map[string]string{"a consumer": "orders", "a member": "orders?queue=q"} {
		t.Run(name, func(t *testing.T) {
			r, _ := coretest.NewWorld(t).Chain(3)
			c := r[2].Consumer(address).Credit(1)
			r[2].Converge()
			r[0].Sender("orders").Send("one")
			c.WantAny("it has credit").Accept()
			assert.Equal(t, core.Counts{In: 1, Accepted: 1}, r[0].Info().Counts)
			assert.Zero(t, r[1].Info().Counts)
			assert.Equal(t, core.Counts{Out: 1}, r[2].Info().Counts)

			first, middle := r[0].Core.Metrics().Neighbors, r[1].Core.Metrics().Neighbors
			require.Len(t, middle, 2)
			assert.Positive(t, first[0].BytesOut)
			assert.Equal(t, first[0].BytesOut, middle[0].BytesIn)
		})
	}
}

func TestMetricsOutlastAddressesAndRules(t *testing.T) {
	r := coretest.New(t, ordersRule())
	exchange := func() {
		s := r.Connect().Begin()
		c := s.Consumer("orders.eu").Credit(1)
		s.Sender("orders.eu").Send("one")
		c.WantAny("it has credit").Accept()
		s.Peer.HangUp()
	}
	once, twice := core.Counts{In: 1, Out: 1, Accepted: 1}, core.Counts{In: 2, Out: 2, Accepted: 2}
	exchange()
	require.Zero(t, r.Info().Addresses)
	require.NoError(t, r.Reload())
	exchange()
	assert.Equal(t, once, ruleMetrics(r, "orders.#").Counts, "the rule is gone, and its counts stay")
	assert.Equal(t, once, ruleMetrics(r, "#").Counts)
	assert.Equal(t, twice, r.Info().Counts)

	r.Core.ReloadRefused()
	assert.True(t, r.Core.Metrics().LastReloadRefused)
	require.NoError(t, r.Reload(ordersRule()))
	exchange()
	assert.Equal(t, twice, ruleMetrics(r, "orders.#").Counts, "the rule is back")
	m := r.Core.Metrics()
	assert.Equal(t, []any{uint64(2), uint64(1), false}, []any{m.Reloads, m.RefusedReloads, m.LastReloadRefused})
}
