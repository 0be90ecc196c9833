package core_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/fanout"
)

// roamingBiases pass over a link without credit for another at any cost.
var roamingBiases = []fanout.Bias{fanout.Spread, fanout.Balanced, fanout.Latency, fanout.Weighted}

// star returns a hub, and after it three routers that are joined to it alone.
func star(t *testing.T, options ...coretest.Option) []*coretest.Router {
	t.Helper()
	r, _ := chain(t, 2, options...)
	for range 2 {
		spoke, _ := branch(r[0], options...)
		r = append(r, spoke)
	}
	return r
}

func forEachBias(t *testing.T, biases []fanout.Bias, test func(*testing.T, fanout.Bias)) {
	t.Helper()
	for _, bias := range biases {
		t.Run(bias.String(), func(t *testing.T) { test(t, bias) })
	}
}

func TestMeshEqualLinksTakeTurns(t *testing.T) {
	forEachBias(t, append([]fanout.Bias{fanout.RoundRobin}, eagerBiases...), func(t *testing.T, bias fanout.Bias) {
		r := star(t, withBias(bias))
		consumers := oneOnEach("work", r[1:]...)
		sendNumbered(r[0].Sender("work"), presettled(""), 1, 30)
		assert.Equal(t, []int{10, 10, 10}, shares(consumers))
	})
}

func TestMeshClosestGoesByPathCost(t *testing.T) {
	r, cables := triangle(t, withBias(fanout.Closest))
	aside := r[0].NewRouter(coretest.Interior())
	r[0].Join(aside, r[0], coretest.Cost(3))
	r[0].Converge()
	consumers, s := oneOnEach("work", r[2], aside), r[0].Sender("work")
	four := func() []int {
		r[0].Converge()
		sendNumbered(s, presettled(""), 1, 4)
		return shares(consumers)
	}
	assert.Equal(t, []int{4, 0}, four(), "two hops cost 2, and the one hop 3")
	cables[1].Cut()
	assert.Equal(t, []int{0, 4}, four(), "the way round costs 5")
	cables[1].Set(coretest.Cost(2))
	cables[1].Restore()
	assert.Equal(t, []int{2, 2}, four(), "equals take turns")
	r[0].Consumer("work").Credit(plenty)
	assert.Equal(t, []int{0, 0}, four(), "a local link costs nothing")
}

func TestMeshClosestWaitsUntilCostsChange(t *testing.T) {
	r, cables := triangle(t, withBias(fanout.Closest))
	near, far := r[1].Consumer("work").Credit(1), r[2].Consumer("work").Credit(plenty)
	sendEach(r[0].Sender("work"), "1", "2", "3")
	r[0].Sleep(time.Minute)
	far.WantIdle("the closest link is waited for")
	near.WantMessages("it had credit for one", "1")

	cables[0].Cut()
	r[0].Sleep(time.Second)
	far.WantMessages("it is the closest now", "2", "3")
}

func TestMeshBalancedAddsCostToLoad(t *testing.T) {
	r, _ := chain(t, 3, withBias(fanout.Balanced))
	consumers, s := oneOnEach("work", r...), r[0].Sender("work")
	sendEach(s, numbers(1, 9)...)
	assert.Equal(t, []int{4, 3, 2}, shares(consumers))
}

func TestMeshWeightedGoesByLoadAlone(t *testing.T) {
	r, _ := chain(t, 3, withBias(fanout.Weighted))
	consumers, s := oneOnEach("work", r[0], r[2]), r[0].Sender("work")
	sendEach(s, numbers(1, 8)...)
	require.Len(t, consumers[0].Take(), 4)
	acceptEach(consumers[1].Take())
	sendEach(s, numbers(9, 12)...)
	assert.Equal(t, []int{0, 4}, shares(consumers), "the near one has four unsettled, and the far one none")
}

func TestMeshLatencyCountsTheWayAndTheWork(t *testing.T) {
	r, cables := chain(t, 3, withBias(fanout.Latency))
	near, far, s := newPacedWorker(r[0], 100*time.Millisecond), newPacedWorker(r[2], time.Millisecond), r[0].Sender("work")
	assert.LessOrEqual(t, runPaced(r[0], s, coretest.Message{}, 100, near, far)[0], 2, "the slow link is tried, and then avoided")

	near.delay = 5 * time.Millisecond
	setAll(cables, coretest.Delay(100*time.Millisecond))
	runPaced(r[0], s, coretest.Message{}, 400, near, far)
	assert.LessOrEqual(t, runPaced(r[0], s, coretest.Message{}, 100, near, far)[1], 5, "the way has become slow")
}

func TestMeshNoMessageWaitsWhileAnotherLinkCanTakeIt(t *testing.T) {
	for _, firstCredit := range []int{0, 1, 3} {
		for _, m := range []coretest.Message{{}, {Presettled: true}, {Size: 100 * kib}} {
			t.Run(fmt.Sprintf("credit %d, size %d, presettled %t", firstCredit, m.Size, m.Presettled), func(t *testing.T) {
				forEachBias(t, eagerBiases, func(t *testing.T, bias fanout.Bias) {
					r := star(t, withBias(bias))
					slow := r[1].Consumer("work").Credit(firstCredit)
					sendNumbered(r[0].Sender("work"), m, 1, 8)
					slow.WantMessages("it has that much credit", numbers(1, firstCredit)...)

					able := r[2].Consumer("work").Credit(2)
					r[0].Sleep(time.Second)
					able.WantMessages("it has had credit for a second", numbers(firstCredit+1, firstCredit+2)...)

					slow.Credit(plenty)
					r[0].Sleep(time.Second)
					slow.WantMessages("the rest waited for whichever was ready first", numbers(firstCredit+3, 8)...)
				})
			})
		}
	}
}

// Each router is told of the same credit, and all but one of them in vain.
func TestMeshRoutersThatCountOnTheSameCreditGoElsewhere(t *testing.T) {
	forEachBias(t, roamingBiases, func(t *testing.T, bias fanout.Bias) {
		r := star(t, withBias(bias))
		scarce, able := r[0].Consumer("work").Credit(2), r[3].Consumer("work").Credit(plenty)
		for _, from := range r[:3] {
			sendEach(from.Sender("work"), numbers(1, 10)...)
		}
		r[0].Sleep(time.Second)
		assert.Equal(t, []int{2, 28}, shares([]*coretest.Consumer{scarce, able}))
	})
}

func TestMeshPassesOverALinkWhoseConnectionFillsUp(t *testing.T) {
	forEachBias(t, eagerBiases, func(t *testing.T, bias fanout.Bias) {
		r := star(t, withBias(bias))
		cramped := r[1].Connect().Begin(coretest.Window(1)).Consumer("work").Credit(plenty)
		roomy := r[2].Consumer("work").Credit(plenty)
		sendNumbered(r[0].Sender("work"), presettled(""), 1, 10)
		r[0].Sleep(time.Second)
		assert.Equal(t, []int{1, 9}, shares([]*coretest.Consumer{cramped, roomy}))
	})
}

func TestMeshSendersShareASlowConsumerFairly(t *testing.T) { testFairShares(t, "work?name=a") }

// testFairShares attaches links to one router, of which only the first takes anything.
func testFairShares(t *testing.T, addresses ...string) {
	t.Helper()
	forEachBias(t, everyBias, func(t *testing.T, bias fanout.Bias) {
		r, _ := chain(t, 3, withBias(bias), coretest.LinkCapacity(10))
		c := r[0].Consumer(addresses[0]).Credit(1)
		for _, address := range addresses[1:] {
			r[0].Consumer(address)
		}
		for _, from := range r {
			startFlood(from, from.Sender("work"), from.Config.ID, coretest.Message{}, 1000)
		}
		got := map[string]int{}
		for range 300 {
			r[0].Sleep(10 * time.Millisecond)
			m := c.WantAny("messages wait for it")
			got[m.Body()[:2]]++
			m.Accept()
			c.Credit(1)
		}
		for _, from := range r {
			assert.InDelta(t, 100, got[from.Config.ID], 50, "the shares are %v", got)
		}
	})
}

func TestMeshRoundRobinLinkEntersWithItsFirstCredit(t *testing.T) {
	r, _ := chain(t, 3, withBias(fanout.RoundRobin))
	late, early, s := r[2].Consumer("work"), r[1].Consumer("work").Credit(plenty), r[0].Sender("work")
	sendEach(s, "1", "2")
	early.WantMessages("the other has not entered the circle", "1", "2")

	late.Credit(plenty)
	sendEach(s, "3", "4", "5")
	late.WantMessages("it follows those who entered before", "3", "5")
	early.WantMessages("they alternate", "4")
}

func TestMeshRoundRobinWaitsFiveSecondsForALink(t *testing.T) {
	testRoundRobinPatience(t, (*coretest.Received).Accept)
}

func testRoundRobinPatience(t *testing.T, handle func(*coretest.Received)) {
	t.Helper()
	r, _ := chain(t, 3, withBias(fanout.RoundRobin))
	s := r[0].Sender("work")
	slow, fast := r[2].Consumer("work").Credit(1), r[1].Consumer("work").Credit(plenty)
	sendEach(s, numbers(1, 6)...)
	slow.WantMessages("it had credit for one", "1")
	fast.WantMessages("its turns do not wait for the other's", "2", "4", "6")

	r[0].Sleep(5*time.Second - instant)
	handle(slow.Credit(1).WantMessage("its turn was kept", "3"))
	r[0].Sleep(5*time.Second - instant)
	fast.WantIdle("the other took something within five seconds")
	r[0].Sleep(500 * time.Millisecond)
	fast.WantMessages("the other is skipped", "5")

	sendEach(s, "7", "8")
	fast.WantMessages("the other stays skipped", "7", "8")
	slow.Credit(plenty)
	sendEach(s, "9", "10")
	slow.WantMessages("credit ends the skip", "9")
}

func TestMeshRoundRobinPassesOnTheTurnsOfALinkThatLeaves(t *testing.T) {
	r, _ := chain(t, 3, withBias(fanout.RoundRobin))
	s := r[0].Sender("work")
	leaver, stayer := r[2].Consumer("work").Credit(1), r[1].Consumer("work").Credit(plenty)
	sendEach(s, numbers(1, 5)...)
	leaver.Detach()
	stayer.WantMessages("those first meant for another come late", "2", "4", "3", "5")
}

func TestMeshSortedChoosesTheLowestName(t *testing.T) {
	r, _ := chain(t, 3, withBias(fanout.Sorted))
	var consumers []*coretest.Consumer
	for i, address := range []string{"work", "work?name=b", "work", "work", "work?name=a10", "work?name=Z"} {
		consumers = append(consumers, r[2-i%3].Consumer(address).Credit(plenty))
		r[0].Sleep(time.Millisecond)
	}
	s := r[0].Sender("work")
	for _, next := range []int{5, 4, 1, 0, 2, 3} {
		sendEach(s, "1", "2")
		consumers[next].WantMessages("names sort bytewise, and then come the unnamed, oldest first", "1", "2")
		consumers[next].Detach()
	}
}

func TestMeshSortedWaitsForTheFirstLinkWhoeverThatIs(t *testing.T) {
	r, _ := chain(t, 3, withBias(fanout.Sorted))
	primary, backup := r[2].Consumer("work?name=b"), r[0].Consumer("work?name=c").Credit(plenty)
	sendEach(r[0].Sender("work"), "1", "2", "3")
	r[0].Sleep(time.Minute)
	backup.WantIdle("the first link is waited for")

	newcomer := r[1].Consumer("work?name=a")
	r[0].Sleep(time.Second)
	primary.Credit(1).WantIdle("it is no longer first")
	newcomer.Credit(1).WantMessages("it is first", "1")
	newcomer.Detach()
	primary.WantMessages("it is first again", "2")
	primary.Detach()
	backup.WantMessages("it is all that is left", "3")
}

func TestMeshPassesOverALinkWhoseRouterGrantsNothing(t *testing.T) {
	forEachBias(t, roamingBiases, func(t *testing.T, bias fanout.Bias) {
		a, b, _ := pair(t, withBias(bias), coretest.MemoryLimit(4*mib))
		b.Consumer("work?name=a").Credit(1)
		startFlood(b, b.Sender("work?lb-mode=sorted"), "local", coretest.Message{Size: 100 * kib}, 30)
		a.Sender("work").SendMessage(coretest.Message{Body: "one", Size: 100 * kib})

		able := a.Consumer("work").Credit(plenty)
		a.Sleep(time.Second)
		assert.Contains(t, coretest.Bodies(able.Take()), "one", "it has had credit for a second")
	})
}

// With another link to choose, routers send only on the credit that they are told of.
func TestMeshSendersShareASlowConsumerFairlyBesideAnIdleOne(t *testing.T) {
	testFairShares(t, "work?name=a", "work?name=b")
}

func TestMeshRoundRobinKeepsTheTurnOfALinkThatTakesWithoutSettling(t *testing.T) {
	testRoundRobinPatience(t, func(*coretest.Received) {})
}
