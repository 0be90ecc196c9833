package core_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/coretest"
)

func TestDrainSteersTransitAway(t *testing.T) {
	r, cables := triangle(t)
	setAll(cables, coretest.Delay(3*time.Millisecond))
	c := startAcceptor(r[2], "orders")
	r[0].Converge()
	s := newTrickle(r[0], "orders")
	s.run(100 * time.Millisecond)
	require.Equal(t, "R2", r[0].Route("R3").NextHop)

	r[1].Drain(drainTimeout)
	s.run(100 * time.Millisecond)
	require.True(t, r[0].Route("R2").Draining)
	require.Equal(t, "R3", r[0].Route("R3").NextHop, "the dearer way avoids it")
	require.Equal(t, 5, r[0].Route("R3").Cost)
	require.Equal(t, 1, r[0].Route("R2").Cost, "the way to it is as it was")

	s.run(lastWords)
	wantDrainEnds(t, r[1], "transit does not hold it up")
	s.run(100 * time.Millisecond)
	s.wantAllAt(t, c)

	r[1].Restart()
	cables[0].Restore()
	cables[1].Restore()
	r[0].Converge()
	require.Equal(t, "R2", r[0].Route("R3").NextHop, "its next run is not draining")
}

func TestDrainingRouterCarriesTransitThatHasNoOtherWay(t *testing.T) {
	r, _ := chain(t, 3)
	r[1].Consumer("busy").Credit(1)
	r[1].Sender("busy").Send("1")
	r[1].Drain(drainTimeout)
	wantDrainWaits(t, r[1], "an outcome is missing")
	wantPath(r[0], r[2], "it is the only way")
	wantPath(r[2], r[0], "it is the only way")
}

func TestEdgeOutlivesTheDrainOfItsUplink(t *testing.T) {
	r, _ := triangle(t)
	edge := r[0].NewRouter(coretest.Edge())
	edge.Join(edge, r[1])
	edge.Join(edge, r[0], coretest.Cost(3))
	edge.Sleep(2 * time.Second)
	c, s := startAcceptor(r[2], "orders"), newTrickle(edge, "orders")
	require.Equal(t, "R2", edge.Route("R3").NextHop)

	r[1].Drain(drainTimeout)
	s.run(100 * time.Millisecond)
	require.Equal(t, "R1", edge.Route("R3").NextHop, "it leaves in good time, though the other link is dearer")
	s.run(lastWords)
	wantDrainEnds(t, r[1], "transit does not hold it up")
	s.run(100 * time.Millisecond)
	s.wantAllAt(t, c)
}

func TestTwoDrainingRoutersExchangeTheirOutcomes(t *testing.T) {
	r, _ := chain(t, 2)
	consumers := []*coretest.Consumer{r[0].Consumer("a").Credit(1), r[1].Consumer("b").Credit(1)}
	toA, toB := sendEach(r[1].Sender("a"), "1", "2"), sendEach(r[0].Sender("b"), "1", "2")
	r[0].Drain(drainTimeout)
	r[1].Drain(drainTimeout)
	wantDrainWaits(t, r[0], "each has an outcome to give, and one to get")

	consumers[0].WantMessage("it had credit", "1").Accept()
	wantDrainWaits(t, r[0], "it has an outcome to get")
	consumers[1].WantMessage("it had credit", "1").Accept()
	for _, sent := range [][]*coretest.Sent{toA, toB} {
		sent[0].WantAccepted("its consumer accepted")
		sent[1].WantRejected("no consumer is left", undeliveredCondition)
	}
	wantDrainEnds(t, r[0], "all outcomes are in")
	wantDrainEnds(t, r[1], "all outcomes are in")
}
