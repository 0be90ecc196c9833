package core_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/fanout"
	"github.com/signalbox-router/signalbox/internal/wire"
)

const (
	drainTimeout = 20 * time.Second
	// drainPoll is how soon a draining router notices that nothing is left.
	drainPoll = 20 * time.Millisecond
	lastWords = 250 * time.Millisecond

	// beyondReviewPage is more addresses, connections or links than are reviewed in one go.
	beyondReviewPage = 1100
)

// wantDrainEnds expects a drain to have nothing left to wait for, and then stops the router as its owner would.
func wantDrainEnds(t *testing.T, r *coretest.Router, why string) {
	t.Helper()
	r.Sleep(drainPoll + lastWords)
	require.True(t, r.Core.IsDrained(), "%s should have been drained: %s", r.Config.ID, why)
	r.Shutdown()
	r.Crash()
}

func wantDrainWaits(t *testing.T, r *coretest.Router, why string) {
	t.Helper()
	r.Sleep(time.Second)
	require.False(t, r.Core.IsDrained(), "%s should still be draining: %s", r.Config.ID, why)
}

// fromNearAndFar tells a story with the sender on the router that has the consumers, and then on another.
func fromNearAndFar(t *testing.T, story func(t *testing.T, origin, host *coretest.Router), options ...coretest.Option) {
	t.Helper()
	t.Run("one router", func(t *testing.T) {
		r := coretest.New(t, options...)
		story(t, r, r)
	})
	t.Run("apart", func(t *testing.T) {
		r, _ := chain(t, 2, options...)
		story(t, r[0], r[1])
	})
}

func TestDrainOfAnUnusedRouterEndsAtOnce(t *testing.T) {
	r := coretest.New(t)
	r.Drain(drainTimeout)
	require.True(t, r.Core.IsDrained())
}

func TestDrainRefusesNewConnectionsAndClosesTheOthers(t *testing.T) {
	r := coretest.New(t)
	idle, handshaking := r.Connect(), r.Dial()
	r.Drain(drainTimeout)
	require.True(t, r.Info().Draining)

	handshaking.Open()
	handshaking.WantClosed("it had not opened when the drain began", wire.ConnectionForced)
	r.Connect().WantClosed("it is new", wire.ConnectionForced)

	r.Sleep(lastWords - instant)
	idle.WantOpen("clients get time to read the last outcomes")
	r.Sleep(instant)
	idle.WantClosed("the drain is over", wire.ConnectionForced)
	require.Empty(t, r.TakeLog(), "no client is at fault")
}

func TestDrainWaitsForOutcomesAndGivesConsumersNothingNew(t *testing.T) {
	fromNearAndFar(t, func(t *testing.T, origin, host *coretest.Router) {
		c, s := host.Consumer("orders").Credit(2), origin.Sender("orders")
		sent := sendEach(s, "1", "2", "3")
		held := c.WantMessages("it has credit for two", "1", "2")

		host.Drain(drainTimeout)
		c.Credit(plenty).WantIdle("it gets nothing new")
		held[0].Accept()
		sent[0].WantAccepted("a consumer may still settle")
		wantDrainWaits(t, host, "one outcome is missing")
		c.WantAttached("it has yet to settle")

		held[1].Reject(poisonCondition, "no")
		sent[1].WantRejected("its outcome is passed on", poisonCondition)
		wantDrainEnds(t, host, "all outcomes are in")
		origin.Sleep(coretest.DefaultLinger)
		sent[2].WantRejected("no consumer ever had it", undeliveredCondition)
		c.Peer.WantClosed("the drain is over", wire.ConnectionForced)
	})
}

func TestDrainGrantsNoMoreCredit(t *testing.T) {
	r, _ := chain(t, 2, coretest.LinkCapacity(3))
	c, named, anonymous := r[1].Consumer("orders").Credit(plenty), r[0].Sender("orders"), r[0].Sender("")
	first := named.Send("1")
	r[0].Drain(drainTimeout)

	later := []*coretest.Sent{named.Send("2"), anonymous.SendMessage(coretest.Message{Body: "3", To: "orders"})}
	held := c.WantMessages("credit that was granted may be used", "1", "2", "3")
	acceptEach(held[1:])
	wantAllAccepted(later, "their consumer is elsewhere")
	wantDrainWaits(t, r[0], "its sender awaits an outcome from another router")
	named.WantCredit("none is granted, and none taken back", 1)
	anonymous.WantCredit("none is granted, and none taken back", 2)
	named.Session.Sender("orders").WantCredit("it is new", 0)

	held[0].Accept()
	first.WantAccepted("its consumer accepted")
	r[0].Sleep(drainPoll)
	named.Send("4").WantRejected("the router is about to close", undeliveredCondition)
	c.WantIdle("what is undelivered is safe to send again")
	wantDrainEnds(t, r[0], "all outcomes are in")
}

func TestBusySenderCannotKeepADrainGoing(t *testing.T) {
	r, _ := chain(t, 2)
	c, s := r[1].Consumer("orders").Credit(plenty), r[0].Sender("orders")
	first := s.Send("1")
	r[0].Drain(drainTimeout)
	r[0].Sleep(drainTimeout/2 - instant)
	second := s.Send("2")
	r[0].Sleep(instant)
	s.Send("3").WantRejected("it might have no outcome in time", undeliveredCondition)
	s.SendMessage(presettled("4"))

	acceptEach(c.WantMessages("nobody would send a pre-settled one again", "1", "2", "4"))
	wantAllAccepted([]*coretest.Sent{first, second}, "they came in time")
	wantDrainEnds(t, r[0], "all outcomes are in")
}

func TestDrainTimeoutSettlesTheRest(t *testing.T) {
	fromNearAndFar(t, func(t *testing.T, origin, host *coretest.Router) {
		c := host.Consumer("orders").Credit(2)
		rejected, released := origin.Sender("orders").Send("1"), origin.Sender("orders?undelivered=release").Send("2")
		c.WantMessages("it has credit", "1", "2")
		host.Drain(drainTimeout)

		host.Sleep(drainTimeout - instant)
		rejected.WantUnsettled("its consumer still has time")
		require.NotContains(t, fmt.Sprint(host.TakeLog()), "drain_timeout has passed")
		host.Sleep(instant + lastWords)
		rejected.WantRejected("its consumer had it", inDoubtCondition)
		require.True(t, released.WantModified("its consumer had it").DeliveryFailed)
		require.Contains(t, fmt.Sprint(host.TakeLog()), "drain_timeout has passed")
		c.Peer.WantClosed("the time is up", wire.ConnectionForced)
	})
}

func TestDrainTimeoutOfZeroWaitsForNothing(t *testing.T) {
	r := coretest.New(t)
	r.Consumer("orders").Credit(1)
	sent := sendEach(r.Sender("orders"), "1", "2")
	r.Drain(0)
	sent[1].WantRejected("no consumer had it", undeliveredCondition)
	wantDrainEnds(t, r, "it has no time")
	sent[0].WantRejected("its consumer had it", inDoubtCondition)
}

func TestSecondDrainKeepsTheFirstDeadline(t *testing.T) {
	r := coretest.New(t)
	r.Consumer("orders").Credit(1)
	r.Sender("orders").Send("1")
	r.Drain(drainTimeout)
	r.Sleep(drainTimeout / 2)
	r.Drain(drainTimeout)
	r.Sleep(drainTimeout / 2)
	wantDrainEnds(t, r, "the first timeout has passed")
}

func TestDrainMovesWhatWaitsToOtherRouters(t *testing.T) {
	sources := map[string]string{"single": "orders", "group": "orders?group=g"}
	for name, source := range sources {
		for _, bias := range everyBias {
			mode := singleMode(bias)
			if name == "group" {
				mode.Fanout = fanout.Multiple
			}
			t.Run(fmt.Sprint(name, " ", bias), func(t *testing.T) {
				for origin := range 3 {
					r, _ := triangle(t, withMode(mode))
					leaving := r[1].Consumer(source).Credit(1)
					sent := sendEach(r[origin].Sender("orders"), numbers(1, 5)...)
					held := leaving.WantMessage("it is the only one", "1")
					staying := r[2].Consumer(source)

					r[1].Drain(drainTimeout)
					leaving.Credit(plenty).WantIdle("it gets nothing new")
					staying.Credit(plenty)
					r[1].Converge()
					acceptEach(staying.WantMessages("they go to the other, in order", numbers(2, 5)...))
					held.Accept()
					wantAllAccepted(sent, "no sender notices")
					wantDrainEnds(t, r[1], "all outcomes are in")
				}
			})
		}
	}
}

func TestDrainLeavesTheOtherCopiesAlone(t *testing.T) {
	r, _ := chain(t, 2)
	leaving, staying := r[1].Consumer("news"), r[0].Consumer("news").Credit(plenty)
	s := r[0].Sender("news")
	first := s.Send("1")
	r[1].Drain(drainTimeout)
	second := s.Send("2")
	acceptEach(staying.WantMessages("each comes once", "1", "2"))
	leaving.Credit(plenty).WantIdle("it gets nothing new")
	wantAllAccepted([]*coretest.Sent{first, second}, "one consumer accepted")
}

func TestDrainGivesAConsumerThePresettledMessagesThatOnlyItCanTake(t *testing.T) {
	for name, tt := range map[string]struct {
		source string
		mode   fanout.Mode
	}{
		"multiple": {"orders", fanout.Mode{}},
		"closest":  {"orders", singleMode(fanout.Closest)},
		"spread":   {"orders", singleMode(fanout.Spread)},
		"group":    {"orders?group=g", fanout.Mode{}},
	} {
		t.Run(name, func(t *testing.T) {
			fromNearAndFar(t, func(t *testing.T, origin, host *coretest.Router) {
				c := host.Consumer(tt.source).Credit(1)
				sendNumbered(origin.Sender("orders"), presettled(""), 1, 4)
				host.Drain(drainTimeout)
				wantDrainWaits(t, host, "nobody would send them again")
				c.Credit(1).WantMessages("they come as it has credit", "1", "2")
				c.Credit(plenty).WantMessages("they come as it has credit", "3", "4")
				wantDrainEnds(t, host, "nothing is left")
				require.Empty(t, reportedLosses(host))
			}, withMode(tt.mode))
		})
	}
}

func TestDrainCountsThePresettledMessagesThatWereNotTakenInTime(t *testing.T) {
	r := coretest.New(t)
	r.Consumer("orders")
	sendNumbered(r.Sender("orders"), presettled(""), 1, 3)
	r.Drain(drainTimeout)
	r.Sleep(drainTimeout)
	wantDrainEnds(t, r, "the time is up")
	lost := 0
	for _, n := range reportedLosses(r) {
		lost += n
	}
	require.Equal(t, 3, lost)
}

func TestRetiredConsumerThatDetachesLeavesItsRemainderToAnother(t *testing.T) {
	r, _ := chain(t, 2, withBias(fanout.Spread))
	leaving := r[0].Consumer("orders")
	sendNumbered(r[0].Sender("orders"), presettled(""), 1, 2)
	r[0].Drain(drainTimeout)
	other := r[1].Consumer("orders").Credit(plenty)
	leaving.Detach()
	other.WantMessages("there is another by now", "1", "2")
	wantDrainEnds(t, r[0], "nothing is left")
}

func TestDrainDoesNotWaitForAConsumerToCome(t *testing.T) {
	r := coretest.New(t)
	c := r.Consumer("orders")
	s := r.Sender("orders")
	sent := s.Send("1")
	c.Detach()
	sent.WantUnsettled("it lingers")

	r.Drain(drainTimeout)
	sent.WantRejected("its sender should try another router", undeliveredCondition)
	wantDrainEnds(t, r, "no consumer can come")
}

func TestConsumerThatAttachesDuringADrainGetsNothing(t *testing.T) {
	r, _ := chain(t, 2)
	busy := r[1].Consumer("busy").Credit(1)
	r[0].Sender("busy").Send("1")
	r[1].Drain(drainTimeout)

	late := busy.Session.Consumer("orders").Credit(plenty)
	late.WantAttached("a refusal could end a client that only has to wait for the close")
	r[0].Sender("orders").WantCredit("it is no consumer of the address", 0)
	require.Zero(t, addressInfo(t, r[1], "orders").Consumers)
}

func TestRepliesTapsAndEventsGoOnDuringADrain(t *testing.T) {
	r, _ := chain(t, 2)
	near, far := r[0], r[1]
	nearServer, farServer := near.Consumer("near").Credit(1), far.Consumer("far").Credit(plenty)
	nearReplies, farReplies := near.Consumer("", coretest.Dynamic()).Credit(1), far.Consumer("", coretest.Dynamic()).Credit(1)
	tap, events := near.Consumer("far?tap=true").Credit(plenty), near.Consumer(core.EventsAddress).Credit(plenty)
	request := far.Sender("near").Send("request")
	near.Drain(drainTimeout)

	far.Sender(nearReplies.Address()).Send("for near")
	nearReplies.WantMessage("a reply can go nowhere else", "for near").Accept()
	far.Sender("far").Send("watched")
	farServer.WantMessage("its router is not draining", "watched").Accept()
	tap.WantMessage("a tap holds nothing up", "watched")
	branch(far)
	require.Len(t, takeEvents(t, events, "router-joined"), 1)

	nearServer.Session.Sender(farReplies.Address()).Send("for far")
	farReplies.WantMessage("a server must be able to answer the request that it holds", "for far").Accept()
	nearServer.WantMessage("it came before the drain", "request").Accept()
	request.WantAccepted("it was answered")
	wantDrainEnds(t, near, "all outcomes are in")
}

func TestUnreadTapsAndEventsDoNotHoldADrainUp(t *testing.T) {
	r, _ := chain(t, 2)
	r[0].Consumer("orders?tap=true")
	r[0].Consumer(core.EventsAddress)
	startAcceptor(r[1], "orders")
	r[0].Sender("orders").Send("1").WantAccepted("its consumer accepted")
	branch(r[1])
	r[0].Drain(drainTimeout)
	wantDrainEnds(t, r[0], "nobody waits for what they would get")
}

func TestManagementGoesOnDuringADrain(t *testing.T) {
	r := coretest.New(t)
	c := r.Consumer("orders").Credit(1)
	r.Sender("orders").Send("1")
	r.Drain(drainTimeout)

	replies := c.Session.Consumer("", coretest.Dynamic()).Credit(1)
	sent := c.Session.Sender(core.ManagementAddress).Send("request")
	r.Do(func(router *core.Core, now time.Time) {
		request, ok := router.NextRequest()
		require.True(t, ok)
		router.Answer(request, replies.Address(), coretest.Message{Body: "reply"}.Bytes(), now)
	})
	sent.WantAccepted("it was answered")
	replies.WantMessage("it was answered", "reply")
}

func TestDrainReachesEveryConsumer(t *testing.T) {
	r, _ := chain(t, 2)
	session := r[1].Connect().Begin()
	r[1].Batch(func() {
		for _, n := range numbers(1, beyondReviewPage) {
			session.Consumer("orders." + n)
		}
	})
	last := r[0].Sender(fmt.Sprint("orders.", beyondReviewPage))
	r[1].Drain(drainTimeout)
	require.True(t, r[1].Core.IsReviewing(), "others get the lock in between")
	r[1].Converge()
	require.True(t, last.Draining(), "its address has lost its consumer")
	wantDrainEnds(t, r[1], "nothing is under way")
}
