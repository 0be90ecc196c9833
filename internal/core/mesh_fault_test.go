package core_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/fanout"
)

func TestMeshLossOfATransitRouterIsInvisible(t *testing.T) {
	const prompt = 250 * time.Millisecond
	for name, fault := range map[string]struct {
		do  func(*coretest.Router)
		gap time.Duration
	}{
		"killed":    {(*coretest.Router).Crash, prompt},
		"shut down": {(*coretest.Router).Shutdown, prompt},
		"frozen":    {(*coretest.Router).Freeze, coretest.DefaultLinkTimeout + time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			r, cables := triangle(t)
			c, s := startAcceptor(r[2], "orders"), newTrickle(r[0], "orders")
			setAll(cables, coretest.Delay(7*time.Millisecond))
			s.run(200 * time.Millisecond)
			require.Equal(t, "R2", r[0].Route("R3").NextHop)
			fault.do(r[1])
			s.run(4 * time.Second)
			s.wantAllAt(t, c)
			assert.Less(t, c.gap, fault.gap)
			assert.Equal(t, "R3", r[0].Route("R3").NextHop)
		})
	}
}

func TestMeshKeepsOrderWhenTheNewPathOvertakesTheOld(t *testing.T) {
	r, cables := triangle(t)
	c, s := startAcceptor(r[2], "orders"), newTrickle(r[0], "orders")
	cables[2].Set(coretest.Delay(80 * time.Millisecond))
	for range 3 {
		cables[1].Cut()
		s.run(400 * time.Millisecond)
		require.Equal(t, "R3", r[0].Route("R3").NextHop)
		cables[1].Restore()
		s.run(400 * time.Millisecond)
		require.Equal(t, "R2", r[0].Route("R3").NextHop)
	}
	s.wantAllAt(t, c)
}

func TestMeshLargeMessageThatIsCutOffArrivesByAnotherPath(t *testing.T) {
	r, cables := triangle(t)
	c := r[2].Consumer("orders").Credit(plenty)
	cables[1].Set(coretest.Bandwidth(mib))
	sent := sendNumbered(r[0].Sender("orders"), coretest.Message{Size: mib}, 1, 2)
	r[0].Sleep(500 * time.Millisecond)
	cables[1].Cut()
	r[0].Sleep(250 * time.Millisecond)
	acceptEach(c.WantMessages("they were sent again", "1", "2"))
	sent[1].WantAccepted("the consumer accepted")
}

func TestMeshBriefCutOfTheOnlyPathIsInvisible(t *testing.T) {
	r, cables := chain(t, 3)
	c, s := startAcceptor(r[2], "orders"), newTrickle(r[0], "orders")
	setAll(cables, coretest.Delay(7*time.Millisecond))
	s.run(100 * time.Millisecond)
	cables[1].Cut()
	s.run(leaveAfter / 2)
	assert.False(t, s.Draining())
	cables[1].Restore()
	s.run(200 * time.Millisecond)
	s.wantAllAt(t, c)
}

func TestMeshDeathOfTheConsumersRouterLeavesNoMessageWithoutAnOutcome(t *testing.T) {
	r, _ := chain(t, 3)
	r[2].Consumer("orders").Credit(2)
	rejecting, releasing := r[0].Sender("orders"), r[0].Sender("orders?undelivered=release")
	had := []*coretest.Sent{rejecting.Send("1"), releasing.Send("2")}
	r[2].Crash()
	r[0].Converge()
	unsent := []*coretest.Sent{rejecting.Send("3"), releasing.Send("4")}
	had[0].WantUnsettled("the router may yet come back in reach")

	r[0].Sleep(leaveAfter)
	had[0].WantRejected("the consumer may have had it", inDoubtCondition)
	assert.True(t, had[1].WantModified("the consumer may have had it").DeliveryFailed)
	assert.True(t, rejecting.Draining(), "the address has no consumer")
	wantLogged(t, r[0], "router left", "peer=R3")

	unsent[0].WantUnsettled("it lingers")
	r[0].Sleep(coretest.DefaultLinger)
	unsent[0].WantRejected("it never left", undeliveredCondition)
	unsent[1].WantReleased("it never left")
}

func TestMeshPassesOverTheConsumersOfADeadRouterAtOnce(t *testing.T) {
	forEachBias(t, eagerBiases, func(t *testing.T, bias fanout.Bias) {
		r := star(t, withBias(bias))
		consumers, s := oneOnEach("work", r[1], r[2]), r[0].Sender("work")
		r[1].Crash()
		r[0].Converge()
		sendEach(s, numbers(1, 4)...)
		consumers[1].WantMessages("the other is out of reach", numbers(1, 4)...)
	})
}

func TestMeshDeathOfTheSendersRouterLeavesItsMessagesToTheConsumer(t *testing.T) {
	r, _ := chain(t, 3)
	c := r[2].Consumer("orders").Credit(1)
	sendEach(r[0].Sender("orders"), "1", "2")
	r[0].Crash()
	r[1].Sleep(2 * leaveAfter)
	acceptEach(c.Credit(1).WantMessages("they had arrived", "1", "2"))
	assert.Zero(t, r[2].Info().MemoryUsed)
}

func TestMeshPartitionHeals(t *testing.T) {
	for name, apart := range map[string]time.Duration{"soon": 5 * time.Second, "after they forgot each other": 3 * time.Minute} {
		t.Run(name, func(t *testing.T) {
			r, cables := chain(t, 4)
			stayer, leaver := r[3].Consumer("stays").Credit(plenty), r[3].Consumer("leaves")
			toStayer, toLeaver, toNewcomer := r[0].Sender("stays"), r[0].Sender("leaves"), r[0].Sender("new")
			doubtful := toStayer.Send("before")
			cables[1].BlackHole()
			r[0].Sleep(apart)
			doubtful.WantRejected("its consumer's router is out of reach", inDoubtCondition)
			wantPath(r[0], r[1], "each side serves its own")
			wantPath(r[3], r[2], "each side serves its own")
			leaver.Detach()
			newcomer := r[3].Consumer("new").Credit(1)

			cables[1].Restore()
			r[0].Converge()
			sent := toStayer.Send("after")
			arrived := stayer.WantMessages("it gets nothing twice", "before", "after")
			arrived[0].Reject("app:late", "")
			sent.WantUnsettled("the outcome of an old message is not taken for that of a new one")
			arrived[1].Accept()
			sent.WantAccepted("the consumer accepted")
			assert.True(t, toLeaver.Draining(), "its consumer left meanwhile")
			toNewcomer.Send("one")
			newcomer.WantMessage("it came meanwhile", "one")
		})
	}
}

// The sender's router never gives up on the other, so only that one can tell it that its messages were forgotten.
func TestMeshPartitionThatOnlyOneSideNoticesLeavesNoMessageWithoutAnOutcome(t *testing.T) {
	for _, patient := range []int{0, 1} {
		timeouts := []coretest.Option{coretest.LinkTimeout(time.Second), coretest.LinkTimeout(time.Second)}
		timeouts[patient] = coretest.LinkTimeout(time.Minute)
		a, b, cable := pair(t, timeouts[0], timeouts[1])
		c := b.Consumer("orders").Credit(1)
		sent := a.Sender("orders").Send("one")
		a.Sleep(time.Second)
		cable.BlackHole()
		a.Sleep(3 * time.Second)
		cable.Restore()
		a.Sleep(time.Second)
		c.WantMessage("it arrived before", "one").Accept()
		sent.WantRejected("one router gave up on the other", inDoubtCondition)
		wantPath(a, b, "they agree again")
	}
}

func TestMeshRestartedRouterIsANewOne(t *testing.T) {
	r, cables := chain(t, 3)
	r[2].Consumer("orders").Credit(1)
	s := r[0].Sender("orders")
	doubtful := s.Send("old")
	r[2].Restart()
	c := r[2].Consumer("other").Credit(1)
	cables[1].Restore()
	r[0].Converge()
	require.NoError(t, cables[1].Refusal)
	doubtful.WantRejected("the old run will never tell", inDoubtCondition)
	assert.Equal(t, r[2].Config.Mesh.Boot, r[0].Route("R3").Boot)

	sent := s.Send("new")
	c.WantIdle("it only has the old consumer's link id")
	r[2].Consumer("orders").Credit(1).WantMessage("it lingered", "new").Accept()
	sent.WantAccepted("the consumer accepted")
	wantPath(r[2], r[0], "the new run knows the mesh")
}

func TestMeshShutdownOfTheConsumersRouterGivesBackWhatNobodyHad(t *testing.T) {
	r, _ := chain(t, 3, withBias(fanout.Sorted))
	primary, backup := r[2].Consumer("work?name=a").Credit(2), r[1].Consumer("work?name=b").Credit(plenty)
	sent := sendEach(r[0].Sender("work"), numbers(1, 4)...)
	primary.WantMessage("it sorts first", "1").Accept()
	r[1].TakeLog()

	r[2].Shutdown()
	sent[0].WantAccepted("the consumer accepted")
	sent[1].WantRejected("the consumer had it", inDoubtCondition)
	acceptEach(backup.WantMessages("they came back at once", "3", "4"))
	sent[3].WantAccepted("the backup accepted")
	wantLogged(t, r[1], "mesh link down", "INFO", "peer=R3", "shutting down")
}

func TestMeshShutdownOfTheSendersRouterGivesEveryOutcome(t *testing.T) {
	r, _ := chain(t, 2)
	c := r[1].Consumer("orders").Credit(1)
	r[1].Consumer("idle")
	away, here := r[0].Sender("orders").Send("one"), r[0].Sender("idle?lb-mode=spread").Send("two")
	r[0].Shutdown()
	away.WantRejected("the consumer has it", inDoubtCondition)
	here.WantRejected("it never left", undeliveredCondition)
	c.WantMessage("it had credit", "one").Accept()
}

func TestMeshGarbledRecordClosesOnlyThatLink(t *testing.T) {
	for name, junk := range map[string]string{
		"unknown kind":     "\xff\x00\x00\x00",
		"huge frame":       "\x03\xff\xff\xff",
		"short advert":     "\x03\x00\x00\x01x",
		"unasked snapshot": "\x07\x00\x00\x0a12345678\x01\x00",
		"packet":           "\x02\x00\x00\x13" + string(make([]byte, 19)),
	} {
		t.Run(name, func(t *testing.T) {
			r, cables := triangle(t)
			c, s := startAcceptor(r[2], "orders"), newTrickle(r[0], "orders")
			s.run(50 * time.Millisecond)
			cables[0].Inject(r[0], []byte(junk))
			s.run(100 * time.Millisecond)
			s.wantAllAt(t, c)
			assert.Equal(t, []bool{false, true, true}, []bool{cables[0].Up(), cables[1].Up(), cables[2].Up()})
			wantLogged(t, r[1], "mesh link down", "ERROR", "peer=R1", "garbled", "check that")
			wantLogged(t, r[0], "mesh link down", "peer=R2", "the peer closed it", "garbled")
		})
	}
}

func TestMeshLinkOutlivesAStallOfBothEnds(t *testing.T) {
	a, b, cable := pair(t, asIs, asIs)
	a.Freeze()
	b.Freeze()
	a.Sleep(3 * coretest.DefaultLinkTimeout)
	a.Batch(func() {
		a.Thaw()
		b.Thaw()
	})
	require.True(t, cable.Up(), "neither was listening, so neither has heard silence")

	cable.BlackHole()
	a.Sleep(coretest.DefaultLinkTimeout)
	wantLogged(t, a, "mesh link down", "link_timeout")
}

func TestMeshSilentLinkClosesAfterItsTimeoutAndAnIdleOneNever(t *testing.T) {
	a, b, cable := pair(t, coretest.LinkTimeout(time.Minute), coretest.LinkTimeout(100*time.Millisecond))
	a.Sleep(2 * time.Minute)
	require.True(t, cable.Up(), "each end's heartbeats meet the other's timeout")
	cable.BlackHole()
	a.Sleep(110 * time.Millisecond)
	wantLogged(t, b, "mesh link down", "peer=R1", "link_timeout of 100ms")
	assert.True(t, a.Route("R2").Reachable, "its own timeout is longer")
}
