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

func TestMeshSlowConsumerLosesNothingUnlessItsOwnRouterDrops(t *testing.T) {
	a, b, _ := pair(t, func(c *coretest.Config) { everywhere(dropForSlowConsumer)(c); c.LinkCapacity = 5 }, asIs)
	slow, s := b.Consumer("prices"), a.Sender("prices")
	sendNumbered(s, presettled(""), 1, 5)
	a.Sleep(time.Minute)
	s.WantCredit("its consumer takes nothing", 0)
	slow.Credit(plenty).WantMessages("it lost nothing", numbers(1, 5)...)
	s.WantCredit("the messages were written", 5)
}

func TestMeshDropFollowsTheRuleAtTheConsumersRouter(t *testing.T) {
	for _, mode := range []string{"none", "spread", "sorted"} {
		t.Run(mode, func(t *testing.T) {
			a, b, _ := pair(t, coretest.LinkCapacity(10), everywhere(dropForSlowConsumer))
			slow, s := b.Consumer("prices").Credit(1), a.Sender("prices?lb-mode="+mode)
			s.Send("taken")
			slow.WantMessage("it has credit", "taken").Accept()
			unsettled := s.Send("1")
			sendNumbered(s, presettled(""), 2, 1003)
			assert.EqualValues(t, 3, addressInfo(t, a, "prices").Lost+addressInfo(t, b, "prices").Lost)
			acceptEach(slow.Credit(plenty).WantMessages("unsettled messages are never dropped", append([]string{"1"}, numbers(5, 1003)...)...))
			unsettled.WantAccepted("the consumer accepted")
		})
	}
}

func TestMeshStallTimeoutFollowsTheRuleAtTheConsumersRouter(t *testing.T) {
	for _, mode := range []string{"none", "spread", "sorted"} {
		t.Run(mode, func(t *testing.T) {
			a, b, _ := pair(t, asIs, everywhere(withStallTimeout))
			strict, lenient := b.Consumer("there"), a.Consumer("here")
			there, here := a.Sender("there?lb-mode="+mode), b.Sender("here?lb-mode="+mode)
			a.Sleep(time.Minute)
			there.Send("one")
			here.Send("one")

			a.Sleep(stallTimeout - instant)
			strict.WantAttached("the timeout has not passed")
			a.Sleep(instant)
			strict.WantDetached("the timeout has passed", stalledCondition)
			a.Consumer("there").Credit(1).WantMessage("it lingered", "one")
			a.Sleep(time.Minute)
			lenient.WantAttached("its own router has no timeout")
		})
	}
}

func TestMeshStallTimeoutDetachesAConsumerThatHoldsASendersWholeWindow(t *testing.T) {
	a, b, _ := pair(t, coretest.LinkCapacity(3), everywhere(withStallTimeout))
	stalled, healthy, s := b.Consumer("orders").Credit(plenty), startAcceptor(b, "orders"), a.Sender("orders")
	sendEach(s, "1", "2", "3")
	a.Sleep(stallTimeout - instant)
	s.WantCredit("the timeout has not passed", 0)
	a.Sleep(instant)
	stalled.WantDetached("the sender's next messages waited for it", stalledCondition)
	healthy.WantAttached("it held nothing")
	s.WantCredit("its window is free", 3)
}

func TestMeshStuckClientHoldsUpAnAnonymousSenderForASecond(t *testing.T) {
	for name, option := range map[string][]coretest.LinkOption{"named": nil, "dynamic": {coretest.Dynamic()}} {
		t.Run(name, func(t *testing.T) {
			r, _ := chain(t, 3, coretest.LinkCapacity(4))
			address := "stuck"
			if option != nil {
				address = ""
			}
			stuck, slow, s := r[2].Consumer(address, option...).Credit(1), r[2].Consumer("slow"), r[0].Sender("")
			forStuck := sendNumbered(s, addressedTo(stuck.Address(), ""), 1, 2)
			r[0].Sleep(time.Minute)
			forStuck[1].WantUnsettled("the window is not full")

			forSlow := sendNumbered(s, addressedTo("slow", ""), 1, 2)
			r[0].Sleep(time.Second / 2)
			slow.Credit(1)
			r[0].Sleep(time.Second/2 - instant)
			s.WantCredit("the window has been full for less than a second", 0)

			r[0].Sleep(instant)
			forStuck[1].WantRejected("its address took nothing in that second", undeliveredCondition)
			forStuck[0].WantUnsettled("the consumer has it")
			forSlow[1].WantUnsettled("its address took something in that second")
			assert.GreaterOrEqual(t, s.Credit(), 2, "the stuck address holds no place any more")

			stuck.WantMessage("it had credit for one", "1").Accept()
			forStuck[0].WantAccepted("it still gets its outcome")
		})
	}
}

func TestMeshFullAddressDoesNotStarveAnAnonymousSendersOthers(t *testing.T) {
	r := limitedChain(t, 3, 2*mib)
	r[2].Consumer("stuck")
	healthy, s := r[2].Consumer("healthy").Credit(plenty), r[0].Sender("")
	f := startFlood(r[0], s, "a", coretest.Message{To: "stuck", Size: 20 * kib}, 200)
	r[0].Sleep(5 * time.Second)
	f.sent[199].WantRejected("its address is full, and takes nothing", undeliveredCondition)
	s.SendMessage(addressedTo("healthy", "reply"))
	healthy.WantMessages("the link flows", "reply")
}

// limitedChain returns a chain of routers that must never be over the given memory limit.
func limitedChain(t *testing.T, n, limit int, options ...coretest.Option) []*coretest.Router {
	t.Helper()
	routers, _ := chain(t, n, append(options, coretest.MemoryLimit(limit))...)
	for _, r := range routers {
		r.Add(memoryWatch{t, r})
	}
	return routers
}

func TestMeshStalledAddressBlocksNoOther(t *testing.T) {
	for _, size := range []int{2 * kib, 300 * kib} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			r := limitedChain(t, 3, 4*mib)
			stalled := r[2].Consumer("stalled")
			f := startFlood(r[0], r[0].Sender("stalled"), "a", coretest.Message{Size: size}, 3*mib/size)
			r[0].Sleep(time.Second)
			require.Positive(t, f.left+f.Peer.Unread(), "the sender is held back")

			healthy := startAcceptor(r[2], "healthy")
			other := startFlood(r[0], r[0].Sender("healthy"), "b", coretest.Message{Size: size}, 20)
			wantAllInOrder(t, healthy.bodies, other)
			wantAllInOrder(t, consumeAll(r[0], stalled.Credit(plenty)), f)
		})
	}
}

func TestMeshFanInStaysUnderTheMemoryLimit(t *testing.T) {
	testFanIn(t, coretest.Message{Size: 4 * kib})
	testFanIn(t, coretest.Message{Size: 30 * kib, Presettled: true})
}

// testFanIn has eight routers send a consumer four times the memory of its own, while it takes nothing.
func testFanIn(t *testing.T, m coretest.Message) {
	t.Helper()
	for _, mode := range []fanout.Mode{{Fanout: fanout.Multiple}, singleMode(fanout.Spread)} {
		t.Run(fmt.Sprint(mode, " ", m.Size), func(t *testing.T) {
			r := limitedChain(t, 2, 2*mib)
			transit, sink := r[0], r[1]
			stalled := sink.Consumer("orders").Credit(1)
			var senders []*coretest.Sender
			for range 8 {
				source, _ := branch(transit, withMode(mode))
				senders = append(senders, source.Sender("orders"))
			}
			var floods []*flood
			sink.Batch(func() {
				for i, s := range senders {
					floods = append(floods, startFlood(sink, s, fmt.Sprint("s", i), m, mib/m.Size))
				}
			})
			sink.Sleep(10 * time.Second)
			wantPath(transit, sink, "a healthy address flows")
			wantAllInOrder(t, consumeAll(sink, stalled.Credit(plenty)), floods...)
		})
	}
}

// Every flow starts with a small window that nobody granted, and many of them add up.
func TestMeshManyStalledAddressesStayUnderTheMemoryLimit(t *testing.T) {
	a, b, _ := pair(t, asIs, coretest.MemoryLimit(mib))
	a.Add(memoryWatch{t, b})
	var consumers []*coretest.Consumer
	var floods []*flood
	for _, name := range numbers(1, 60) {
		consumers = append(consumers, b.Consumer(name))
		floods = append(floods, startFlood(a, a.Sender(name), name, coretest.Message{Size: 10 * kib}, 6))
	}
	a.Sleep(10 * time.Second)
	for _, c := range consumers {
		c.Credit(plenty)
	}
	wantAllInOrder(t, consumeAll(a, consumers...), floods...)
}

func TestMeshHugeMessageOnASlowLinkHoldsUpNoControlRecord(t *testing.T) {
	r, cables := chain(t, 2)
	c, waiting := r[1].Consumer("bulk").Credit(1), r[1].Sender("news")
	cables[0].Set(coretest.Bandwidth(mib))
	r[1].TakeLog()
	sent := r[0].Sender("bulk").SendMessage(coretest.Message{Body: "huge", Size: 16*mib - kib})

	r[0].Sleep(5 * time.Second)
	r[0].Consumer("news")
	r[0].Sleep(time.Second)
	assert.Positive(t, waiting.Credit(), "the new consumer's announcement overtakes the message")
	c.WantIdle("the message takes 16 s")

	r[0].Sleep(11 * time.Second)
	c.WantMessage("it has had its time", "huge").Accept()
	r[0].Converge()
	sent.WantAccepted("the consumer accepted")
	assert.Empty(t, logged(r[1], "mesh link down"))
	assert.Less(t, cables[0].BytesFrom(r[0]), 16*mib+16*kib, "a slow path causes no repeat")
}

func TestMeshFanInOfTheLargestMessagesStaysUnderTheMemoryLimit(t *testing.T) {
	testFanIn(t, coretest.Message{Size: 250 * kib})
}
