package core_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/fanout"
)

func TestMeshFanoutDecidesWhoGetsAMessage(t *testing.T) {
	for kind, want := range map[fanout.Fanout][]int{
		fanout.Multiple: {10, 10, 5, 5, 10},
		fanout.Group:    {5, 5, 5, 5, 10},
		fanout.Single:   {2, 2, 2, 2, 2},
	} {
		t.Run(kind.String(), func(t *testing.T) {
			r, _ := chain(t, 3, withMode(fanout.Mode{Fanout: kind, Bias: fanout.Spread}))
			consumers := oneOnEach("orders", r[0], r[2])
			consumers = append(consumers, oneOnEach("orders?group=billing", r[1], r[2])...)
			consumers = append(consumers, oneOnEach("orders?group=audit", r[2])...)
			sendEach(r[0].Sender("orders"), numbers(1, 10)...)
			assert.Equal(t, want, shares(consumers))
		})
	}
}

func TestMeshFollowsTheModeAtTheSendersRouter(t *testing.T) {
	bySubject := everywhere(func(r *core.Rule) { r.ModeBySubject = map[string]fanout.Mode{"job": singleMode(fanout.RoundRobin)} })
	a, b, _ := pair(t, bySubject, withBias(fanout.Sorted))
	consumers := consumersOf(b, "orders?name=a", "orders?name=b")
	two := func(s *coretest.Sender, m coretest.Message) []int {
		sendNumbered(s, m, 1, 2)
		return shares(consumers)
	}
	plain, withOption := a.Sender("orders"), a.Sender("orders?lb-mode=sorted")
	assert.Equal(t, asMultiple, two(plain, coretest.Message{}), "the consumers' router has no say")
	assert.Equal(t, asRoundRobin, two(plain, coretest.Message{Subject: "job"}))
	assert.Equal(t, asSorted, two(withOption, coretest.Message{Subject: "job"}))
	assert.Equal(t, asMultiple, two(withOption, inMode("none", "")))
}

func TestMeshKeepsASendersOrderAcrossModes(t *testing.T) {
	for name, firstCredit := range map[string]int{"no credit yet": 0, "credit runs out": 1} {
		t.Run(name, func(t *testing.T) {
			r, _ := chain(t, 3)
			r[1].Consumer("orders?name=z")
			c, s := r[2].Consumer("orders?name=a").Credit(firstCredit), r[0].Sender("orders")
			modes := []string{"none", "spread", "sorted", "balanced", "none", "round_robin", "sorted", "weighted", "none"}
			for i, body := range numbers(1, len(modes)) {
				s.SendMessage(inMode(modes[i], body))
			}
			for range modes {
				r[0].Sleep(300 * time.Millisecond)
				c.Credit(1)
			}
			c.WantMessages("the other never had credit", numbers(1, len(modes))...)
		})
	}
}

func TestMeshSlowConsumerDoesNotDelayTheOthersCopies(t *testing.T) {
	r, _ := chain(t, 3)
	slow, others := r[2].Consumer("orders"), oneOnEach("orders", r...)
	sent := sendEach(r[0].Sender("orders"), "1", "2")
	for _, c := range others {
		acceptEach(c.WantMessages("it has credit", "1", "2"))
	}
	r[2].Consumer("orders").Credit(plenty).WantIdle("it came after the messages")
	r[0].Sleep(time.Minute)
	sent[0].WantUnsettled("one copy is not settled")
	acceptEach(slow.Credit(plenty).WantMessages("its copies waited", "1", "2"))
	sent[1].WantAccepted("all accepted")
}

func TestMeshGroupKeepsItsCopiesWhileItHasALink(t *testing.T) {
	r, _ := chain(t, 3)
	first, other := r[1].Consumer("orders?group=billing").Credit(1), r[0].Consumer("orders").Credit(plenty)
	sent := sendEach(r[0].Sender("orders"), "1", "2", "3")
	acceptEach(other.Take())
	acceptEach(first.WantMessages("it has credit for one", "1"))

	second := r[2].Consumer("orders?group=billing")
	first.Detach()
	acceptEach(second.Credit(1).WantMessages("the copies are the group's", "2"))
	sent[1].WantAccepted("both consumers accepted")

	sent[2].WantUnsettled("the group has not taken it")
	second.Detach()
	sent[2].WantAccepted("the group is no consumer any more")
}

func TestMeshTapsSeeEveryMessageAndAffectNone(t *testing.T) {
	r, _ := chain(t, 4)
	taps, s := oneOnEach("orders?tap=true", r[0], r[1], r[2], r[3], r[3]), r[0].Sender("orders")
	s.WantCredit("a tap is no consumer", 0)
	r[0].Sender("").SendMessage(addressedTo("orders", "not routed")).WantRejected("a tap is no consumer", undeliveredCondition)

	consumers := consumersOf(r[2], "orders?name=a", "orders?name=b")
	sent := s.SendMessage(inMode("sorted", "1"))
	s.SendMessage(inMode("none", "2"))
	s.SendMessage(coretest.Message{Body: "3", Size: 200 * kib, Presettled: true})
	for _, tap := range taps {
		for _, m := range tap.WantMessages("it gets one copy, whatever the mode", "1", "2", "3") {
			assert.True(t, m.Presettled)
		}
	}
	sent.WantUnsettled("the taps do not count")
	consumers[0].WantMessage("it sorts first", "1").Release()
	sent.WantReleased("the consumer does")
}

func TestMeshTapGetsARecalledMessageOnce(t *testing.T) {
	r, _ := chain(t, 3, withBias(fanout.Spread))
	tap, slow := r[2].Consumer("work?tap=true").Credit(plenty), r[1].Consumer("work").Credit(1)
	sendEach(r[0].Sender("work"), "1", "2", "3")
	able := r[2].Consumer("work").Credit(plenty)
	r[0].Sleep(time.Second)
	slow.WantMessages("it had credit for one", "1")
	able.WantMessages("it has credit", "2", "3")
	tap.WantMessages("each was routed once", "1", "2", "3")
}

func TestMeshTapOnAFrozenRouterSlowsNobody(t *testing.T) {
	r, _ := chain(t, 3, coretest.LinkCapacity(10))
	r[2].Consumer("orders?tap=true").Credit(plenty)
	c := startAcceptor(r[1], "orders")
	r[2].Freeze()
	f := startFlood(r[0], r[0].Sender("orders"), "a", coretest.Message{Size: kib}, 1500)
	wantAllInOrder(t, c.bodies, f)
	assert.Positive(t, addressInfo(t, r[0], "orders").Lost, "what the tap misses is counted")
}

func TestMeshLinkCarriesOneCopy(t *testing.T) { testOneCopy(t, "orders") }

// testOneCopy has consumers on three routers, the last of which attaches to the given address.
func testOneCopy(t *testing.T, lastAddress string) {
	t.Helper()
	for name, load := range map[string]struct {
		message coretest.Message
		count   int
		slow    bool
	}{
		"one":                   {coretest.Message{Size: 10 * kib}, 1, false},
		"many":                  {coretest.Message{Size: 4 * kib}, 500, false},
		"large":                 {coretest.Message{Size: 400 * kib}, 10, false},
		"saturated":             {coretest.Message{Size: 4 * kib}, 1500, true},
		"saturated, presettled": {coretest.Message{Size: 4 * kib, Presettled: true}, 1500, true},
		"saturated, large":      {coretest.Message{Size: 400 * kib}, 20, true},
	} {
		t.Run(name, func(t *testing.T) {
			// The routers' windows differ, so their grants do not come in step.
			r, cables := chain(t, 3, coretest.MemoryLimit(64*mib))
			small, toSmall := branch(r[1], coretest.MemoryLimit(4*mib))
			consumers := []*acceptor{
				startAcceptor(r[1], "orders"), startAcceptor(r[2], "orders"), startAcceptor(r[2], "orders"),
				startAcceptor(small, lastAddress),
			}
			r[2].Consumer("orders?tap=true")
			if load.slow {
				cables[0].Set(coretest.Bandwidth(8*mib), coretest.Delay(time.Millisecond))
				toSmall.Set(coretest.Bandwidth(4*mib), coretest.Delay(5*time.Millisecond))
			}
			f := startFlood(r[0], r[0].Sender("orders"), "a", load.message, load.count)
			r[0].Sleep(5 * time.Second)
			for _, c := range consumers {
				wantAllInOrder(t, c.bodies, f)
			}
			oneCopy, labels := load.count*load.message.Size, 150*load.count
			for _, crossed := range []int{cables[0].BytesFrom(r[0]), cables[1].BytesFrom(r[1]), toSmall.BytesFrom(r[1])} {
				assert.InDelta(t, oneCopy, crossed, float64(labels+load.message.Size/2), "no message is added to the labels")
			}
		})
	}
}

func TestMeshLinkCarriesOneCopyWithAGroup(t *testing.T) { testOneCopy(t, "orders?group=billing") }
