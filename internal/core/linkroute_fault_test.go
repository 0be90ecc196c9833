package core_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/signalbox-router/signalbox/internal/coretest"
	_ "github.com/signalbox-router/signalbox/internal/rapidseed"
	"github.com/signalbox-router/signalbox/internal/wire"
)

const smallMemory = 4 << 20

func TestStalledRoutedConsumerStopsCreditAndHoldsUpNobody(t *testing.T) {
	onEveryPath(t, func(t *testing.T, w *routedWorld) {
		stalled, source := w.consumer(w.session(coretest.Window(0)), "q.a")
		stalled.Credit(1_000_000)
		sent := 0
		for ; source.Credit() > 0; sent++ {
			require.Less(t, sent, 10_000, "credit should have stopped")
			source.SendMessage(coretest.Message{Size: 900, Presettled: true})
		}
		assert.False(t, w.broker.Paused(), "what had credit fits")
		assert.Less(t, w.near.Info().MemoryUsed, smallMemory/2)
		assert.Less(t, w.far.Info().MemoryUsed, smallMemory/2)

		healthy, other := w.consumer(w.session(), "q.b")
		healthy.Credit(1)
		other.Send("one")
		healthy.WantMessage("it has a tunnel of its own", "one")

		stalled.Session.OpenWindow(1_000_000)
		assert.Len(t, stalled.Take(), sent)
		assert.Positive(t, source.Credit())
	}, coretest.MemoryLimit(smallMemory))
}

func TestRoutedLinkThatHoldsUpItsContainerIsDetached(t *testing.T) {
	onEveryPath(t, func(t *testing.T, w *routedWorld) {
		stalled, source := w.consumer(w.session(coretest.Window(0)), "q.a")
		healthy, other := w.consumer(w.session(), "q.b")
		stalled.Credit(100)
		healthy.Credit(1)
		for !w.broker.Paused() {
			source.SendMessage(coretest.Message{Size: 400_000})
		}
		assert.Less(t, w.far.Info().MemoryUsed, smallMemory/2)
		other.Send("one")
		healthy.WantIdle("the container is not read")

		w.Sleep(5 * time.Second)
		source.WantDetached("it has held up others for too long", wire.ResourceLimitExceeded)
		source.Latest().WantUpdates("the container keeps what it was sending")
		healthy.WantMessage("the container is read again", "one")
	}, coretest.MemoryLimit(smallMemory))
}

func TestFloodOfStatesForAStalledPartyIsBounded(t *testing.T) {
	w := newRoutedWorld(t, nil, coretest.MemoryLimit(smallMemory))
	client, broker := w.consumer(w.session(), "q.a")
	client.Credit(1)
	broker.Send("one")
	m := client.WantAny("it has credit")
	w.broker.StopReading()
	state := &wire.State{Kind: wire.CodeRejected, Error: wire.Errorf(wire.NotAllowed, "%20000s", "")}
	for !client.Ended {
		require.Less(t, w.near.Info().MemoryUsed, smallMemory*3/4)
		m.Give(coretest.Says(state))
	}
	client.WantDetached("nothing else can stop it", wire.ResourceLimitExceeded)
}

func TestRoutedLinkSurvivesTheLossOfARouterOnTheWay(t *testing.T) {
	world := coretest.NewWorld(t)
	chain, cables := world.Chain(3, brokerRoutes())
	spare := world.NewRouter(coretest.Interior())
	world.Join(chain[0], spare, coretest.Cost(5))
	world.Join(spare, chain[2])
	w := &routedWorld{World: world, near: chain[0], far: chain[2], broker: chain[2].Container("broker")}
	w.Converge()
	client, broker := w.sender(w.session(), "q.a")
	broker.Credit(3)
	first := client.Send("one")

	cables[1].BlackHole()
	broker.WantAny("it has credit").Accept()
	client.Send("two")
	chain[1].Crash()
	w.Sleep(5 * time.Second)
	client.Send("three")
	first.WantUpdates("the outcome takes the other way", coretest.Settles(wire.Accepted))
	broker.WantMessages("once each, and in order", "two", "three")
}

func TestRoutedLinkEndsWithTheRouterAtItsOtherEnd(t *testing.T) {
	roles := []coretest.Option{coretest.Interior(), coretest.Interior(), coretest.Interior()}
	for _, clientsGoes := range []bool{false, true} {
		w := newRoutedWorld(t, roles)
		s := w.session()
		sender, queue := w.sender(s, "q.a")
		consumer, source := w.consumer(s, "q.b")
		queue.Credit(1)
		consumer.Credit(1)
		gone, left := w.far, sender.Send("one")
		if other := source.Send("two"); clientsGoes {
			gone, left = w.near, other
		}
		gone.Crash()
		w.Sleep(2 * time.Second)
		left.Sender.WantDetached("the other router has left", wire.DetachForced)
		left.WantUpdates("nobody has said what became of it")
	}
}

func TestDrainWaitsForRoutedOutcomes(t *testing.T) {
	onEveryPath(t, func(_ *testing.T, w *routedWorld) {
		client, broker := w.consumer(w.session(), "q.a")
		client.Credit(1)
		sent := broker.Send("one")
		w.far.Drain(time.Minute)
		client.Credit(1)
		broker.WantCredit("nothing new is taken on", 0)
		w.Sleep(time.Second)
		client.WantAny("it had credit").Accept()
		w.Sleep(time.Second)
		sent.WantUpdates("the drain has waited for it", coretest.Settles(wire.Accepted))
		w.broker.WantClosed("nothing is left", wire.ConnectionForced)
	})
}

// A routedPair is both ends of a link in a random story, and what has passed between them.
type routedPair struct {
	sender   *coretest.Sender
	consumer *coretest.Consumer
	sent     []*coretest.Sent
	arrived  []*coretest.Received
	accepted int
}

func (p *routedPair) collect(t *rapid.T) {
	for _, m := range p.consumer.Take() {
		require.Equal(t, fmt.Sprint(len(p.arrived)), m.Body(), "once each, and in order")
		p.arrived = append(p.arrived, m)
	}
}

func (p *routedPair) acceptAll(t *rapid.T) {
	for p.collect(t); p.accepted < len(p.arrived) && !p.consumer.Gone(); p.accepted++ {
		p.arrived[p.accepted].Accept()
	}
}

func (p *routedPair) step(t *rapid.T) {
	if p.sender.Gone() || p.consumer.Gone() {
		return
	}
	switch rapid.SampledFrom([]string{"send", "send", "credit", "accept", "window", "drain"}).Draw(t, "action") {
	case "send":
		size := rapid.SampledFrom([]int{10, 5000, 70_000}).Draw(t, "size")
		for range min(p.sender.Credit(), 3) {
			p.sent = append(p.sent, p.sender.SendMessage(coretest.Message{Body: fmt.Sprint(len(p.sent)), Size: size}))
		}
	case "credit":
		p.consumer.Credit(rapid.IntRange(1, 5).Draw(t, "credit"))
	case "accept":
		p.acceptAll(t)
	case "window":
		p.consumer.Session.OpenWindow(rapid.Uint32Range(0, 40).Draw(t, "window"))
	default:
		p.consumer.Drain(p.consumer.CreditLeft())
		if p.sender.Draining() {
			p.sender.GiveUpCredit()
		}
		p.consumer.Session.OpenWindow(1 << 20) // the rig takes a late answer to a drain for a fault
	}
}

// Whatever the parties do, and whatever fails at the end, a sender is told accepted only of what its receiver accepted.
func TestRoutedLinksLoseNothingThatWasAccepted(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		roles := rapid.SampledFrom([][]coretest.Option{nil, {coretest.Edge(), coretest.Interior(), coretest.Interior()}}).Draw(t, "path")
		w := newRoutedWorld(t, roles, coretest.MemoryLimit(16<<20))
		s := w.near.Connect(coretest.MaxFrameSize(rapid.SampledFrom([]uint32{2048, 1 << 16}).Draw(t, "frame"))).Begin().Routed()
		pairs := make([]routedPair, 4)
		for i := range pairs {
			if p := &pairs[i]; i%2 == 0 {
				p.sender, p.consumer = w.sender(s, "q.a")
			} else {
				p.consumer, p.sender = w.consumer(s, "q.a")
			}
		}
		for range rapid.IntRange(1, 30).Draw(t, "steps") {
			pairs[rapid.IntRange(0, len(pairs)-1).Draw(t, "link")].step(t)
		}
		fault := rapid.SampledFrom([]func(){nil, w.broker.HangUp, s.Peer.HangUp, w.far.Crash, w.near.Crash}).Draw(t, "fault")
		if fault != nil {
			fault()
		}
		w.Sleep(2 * time.Second)
		for i := range pairs {
			p := &pairs[i]
			if fault == nil {
				p.consumer.Session.OpenWindow(1 << 20)
				p.acceptAll(t)
				require.Equal(t, len(p.sent), p.accepted, "with no fault, all arrive")
			}
			for n, sent := range p.sent {
				if n < p.accepted {
					sent.WantUpdates("its receiver accepted it", coretest.Settles(wire.Accepted))
				} else {
					sent.WantUpdates("its receiver did not")
				}
			}
		}
	})
}

func TestClientThatAttachesAgainAtOnceIsToldThatItsBrokerHasGone(t *testing.T) {
	w := newRoutedWorld(t, []coretest.Option{coretest.Interior(), coretest.Interior(), coretest.Interior()})
	session := w.session()
	client, _ := w.consumer(session, "q.a")
	require.NoError(t, w.far.Reload(coretest.LinkRoutes()))
	w.Sleep(time.Minute)
	session.Consumer("q.b").WantRefused("the route has gone, but a link on it has not", wire.NotFound)

	w.broker.HangUp()
	client.WantDetached("the broker has gone", wire.DetachForced)
	session.Consumer("q.a").WantRefused("an ordinary link would lead nowhere", wire.NotFound)
	session.Consumer("other").WantAttached("no route ever matched it")
	w.Sleep(2 * time.Second)
	session.Consumer("q.a").WantAttached("this router has no such route of its own")
}
