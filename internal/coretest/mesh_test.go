package coretest_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/coretest"
)

func wantRoundTrip(s *coretest.Sender, c *coretest.Consumer, why string) {
	sent := s.Send("ping")
	c.WantMessage(why, "ping").Accept()
	sent.WantAccepted(why)
}

func TestMessageAndOutcomeCrossAChain(t *testing.T) {
	r, cables := coretest.NewWorld(t).Chain(3)
	c := r[2].Consumer("orders").Credit(1)
	sent := r[0].Sender("orders").SendMessage(coretest.Message{Body: "one", Size: 1 << 20})
	sent.WantUnsettled("no consumer has settled it")
	c.WantMessage("it has credit", "one").Accept()
	sent.WantAccepted("the consumer accepted")
	require.InDelta(t, 1<<20, cables[1].BytesFrom(r[1]), 1<<10)
	require.Less(t, cables[1].BytesFrom(r[2]), 1<<10)
}

func TestCableTakesItsTime(t *testing.T) {
	w := coretest.NewWorld(t)
	r, cables := w.Chain(2)
	c, s := r[1].Consumer("orders").Credit(1), r[0].Sender("orders")
	cables[0].Set(coretest.Delay(10*time.Millisecond), coretest.Bandwidth(100_000), coretest.Capacity(5000))
	s.SendMessage(coretest.Message{Body: "one", Size: 20_000})
	w.Sleep(210 * time.Millisecond)
	c.WantIdle("the bytes need 200 ms, and then the delay")
	w.Sleep(50 * time.Millisecond)
	c.WantMessage("the bytes have had their time", "one").Accept()
}

func TestEachFaultEndsTheRouteAndCanBeUndone(t *testing.T) {
	type action = func(*coretest.Cable)
	restart := func(c *coretest.Cable) { c.B.Restart() }
	nothing := func(*coretest.Cable) {}
	for name, fault := range map[string]struct {
		do, undo action
		silent   bool
	}{
		"cut":        {(*coretest.Cable).Cut, (*coretest.Cable).Restore, false},
		"black hole": {(*coretest.Cable).BlackHole, (*coretest.Cable).Restore, true},
		"freeze":     {func(c *coretest.Cable) { c.B.Freeze() }, func(c *coretest.Cable) { c.B.Thaw() }, true},
		"crash":      {func(c *coretest.Cable) { c.B.Crash() }, restart, false},
		"shutdown":   {func(c *coretest.Cable) { c.B.Shutdown() }, restart, false},
		"inject":     {func(c *coretest.Cable) { c.Inject(c.B, []byte("junk")) }, nothing, false},
		"corrupt": {func(c *coretest.Cable) {
			c.Corrupt(c.B, func(b []byte) { b[0] = 0xff })
			c.B.Consumer("news")
		}, nothing, false},
	} {
		t.Run(name, func(t *testing.T) {
			w := coretest.NewWorld(t)
			r, cables := w.Chain(3)
			for _, cable := range cables {
				cable.Set(coretest.Redial(time.Second))
			}
			c, s := r[2].Consumer("orders").Credit(2), r[0].Sender("orders")
			wantRoundTrip(s, c, "the chain is whole")

			fault.do(cables[0])
			w.Converge()
			if fault.silent {
				require.True(t, r[0].Route("R3").Reachable, "only the link timeout can tell")
				w.Sleep(coretest.DefaultLinkTimeout)
			}
			require.False(t, r[0].Route("R3").Reachable)

			fault.undo(cables[0])
			w.Sleep(2 * time.Second)
			require.True(t, cables[0].Up())
			wantRoundTrip(s, c, "the chain is whole again")
		})
	}
}
