package core_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/fanout"
	"github.com/signalbox-router/signalbox/internal/record"
	"github.com/signalbox-router/signalbox/internal/wire"
)

var (
	says, settles = coretest.Says, coretest.Settles

	relaying = coretest.Rule("#", func(r *core.Rule) { r.RelaysSettlement, r.ReleaseUndelivered, r.Linger = true, true, 0 })
	failed   = &wire.State{Kind: wire.CodeModified, DeliveryFailed: true}
)

// inTransaction returns a transactional state (§4.5.8).
func inTransaction(id []byte) *wire.State {
	const code = wire.CodeTransactional
	return &wire.State{Kind: code, Encoded: wire.Value(coretest.Composite(code, wire.AppendBinary(nil, id)))}
}

func relayedSession(r *coretest.Router) *coretest.Session { return r.Connect().Begin().Relayed() }

// A relayPair is a sender and a consumer whose settlement is relayed.
type relayPair struct {
	*coretest.World
	routers []*coretest.Router
	s       *coretest.Sender
	c       *coretest.Consumer
}

func (p relayPair) send() (*coretest.Sent, *coretest.Received) {
	return p.s.Send("one"), p.c.Credit(1).WantAny("it has credit")
}

func (p relayPair) wantNothingHeld(t *testing.T) {
	t.Helper()
	for _, r := range p.routers {
		assert.Zero(t, r.Info().MemoryUsed, "%s holds a message", r.Config.ID)
	}
}

// overEachWay runs a test for each way by which a delivery reaches its consumer.
func overEachWay(t *testing.T, test func(*testing.T, relayPair)) {
	t.Helper()
	for _, way := range []struct {
		name    string
		routers int
		address string
	}{{"on one router", 1, "orders"}, {"across the mesh", 3, "orders"}, {"to a homed address", 3, "_topo/0/R3/orders"}} {
		t.Run(way.name, func(t *testing.T) {
			w := coretest.NewWorld(t)
			r, _ := w.Chain(way.routers, relaying)
			c := relayedSession(r[len(r)-1]).Consumer(way.address)
			w.Converge()
			test(t, relayPair{w, r, relayedSession(r[0]).Sender(way.address), c})
		})
	}
}

func TestRelayPassesWhateverAConsumerSettlesWith(t *testing.T) {
	overEachWay(t, func(t *testing.T, p relayPair) {
		for _, state := range []*wire.State{
			wire.Accepted, wire.Released, failed, wire.Rejected(wire.Errorf("app:failed", "no")), nil, wire.Received, inTransaction([]byte("t1")),
		} {
			sent, got := p.send()
			got.Give(settles(state))
			sent.WantUpdates("the state passes as it is", settles(state))
			got.WantUpdates("the consumer has settled")
		}
		p.wantNothingHeld(t)
	})
}

func TestRelayLetsTheSenderSettleBeforeItsConsumer(t *testing.T) {
	overEachWay(t, func(t *testing.T, p relayPair) {
		sent, got := p.send()
		got.Give(says(wire.Received))
		got.Give(says(wire.Accepted))
		sent.WantUpdates("the consumer has not settled", says(wire.Received), says(wire.Accepted))
		got.WantUpdates("the router does not settle for the sender")

		sent.Give(settles(wire.Accepted))
		got.WantUpdates("the sender has settled", settles(wire.Accepted))
		sent.WantUpdates("it wants to hear no more")
		p.wantNothingHeld(t)
	})
}

func TestRelayedOutcomeStandsWhateverFollows(t *testing.T) {
	refusal := wire.Rejected(wire.Errorf("app:failed", "no"))
	overEachWay(t, func(t *testing.T, p relayPair) {
		for _, end := range []func(*coretest.Received){
			func(m *coretest.Received) { m.Give(settles(nil)) },
			func(m *coretest.Received) { m.Give(says(wire.Accepted)); m.Give(settles(wire.Accepted)) },
			func(m *coretest.Received) { m.Consumer.Peer.HangUp() },
		} {
			sent, got := p.send()
			got.Give(says(refusal))
			end(got)
			sent.WantUpdates("an outcome is final", says(refusal), settles(refusal))
		}
		p.wantNothingHeld(t)
	})
}

func TestRelayedMessageFailsIfItsConsumerLeavesWithoutAnOutcome(t *testing.T) {
	overEachWay(t, func(_ *testing.T, p relayPair) {
		sent, got := p.send()
		waiting := p.s.Send("two")
		got.Give(says(wire.Received))
		p.c.Detach()
		sent.WantUpdates("it was handed over", says(wire.Received), settles(failed))
		waiting.WantUpdates("no consumer had it", settles(wire.Released))
	})
}

func TestRelayPassesTheSendersStates(t *testing.T) {
	overEachWay(t, func(t *testing.T, p relayPair) {
		first, second := inTransaction([]byte("t1")), inTransaction([]byte("t2"))
		for _, size := range []int{10, 300 * kib} {
			sent := sendWithState(p.s, coretest.Message{Body: "one", Size: size}, first)
			got := p.c.Credit(1).WantMessage("it has credit", "one")
			assert.Equal(t, first, got.State)
			sent.Give(says(second))
			sent.Give(settles(nil))
			got.WantUpdates("each passes", says(second), settles(nil))
		}
		sendWithState(p.s, coretest.Message{Presettled: true}, first)
		assert.Equal(t, first, p.c.Credit(1).WantAny("it has credit").State)
		p.wantNothingHeld(t)
	})
}

func sendWithState(s *coretest.Sender, m coretest.Message, state *wire.State) *coretest.Sent {
	frames := s.Frames(m, 64*kib)
	frames[0].Body.(*wire.Transfer).State = state
	s.Peer.WriteFrames(frames...)
	return s.Latest()
}

func TestRelayRejectsAStateThatIsTooLargeToKeep(t *testing.T) {
	r := coretest.New(t, relaying)
	c := r.Consumer("orders").Credit(1)
	sent := sendWithState(r.Sender("orders"), coretest.Message{}, inTransaction(bytes.Repeat([]byte("t"), 300)))
	assert.Contains(t, sent.WantRejected("it could not be passed on whole", wire.InvalidField).Description, "the limit is 256")
	c.WantIdle("it was rejected")
}

func TestMessageThatIsSettledWhileItWaitsArrivesSettled(t *testing.T) {
	overEachWay(t, func(t *testing.T, p relayPair) {
		sent := p.s.Send("one")
		sent.Give(settles(nil))
		assert.True(t, p.c.Credit(1).WantMessage("settling withdraws nothing", "one").Presettled)
		sent.WantUpdates("it wants no outcome")
		p.wantNothingHeld(t)
	})
}

func TestRouterSettlesInPlaceOfASenderThatHasGone(t *testing.T) {
	overEachWay(t, func(t *testing.T, p relayPair) {
		_, early := p.send()
		_, late := p.send()
		early.Give(says(wire.Accepted))
		p.s.Peer.HangUp()
		early.WantUpdates("nobody else would settle it", settles(nil))
		late.WantUpdates("its consumer is still at work")
		late.Give(says(wire.Accepted))
		late.WantUpdates("it has its outcome", settles(nil))
		p.wantNothingHeld(t)
	})
}

func TestRouterSettlesForASenderWhoseRouterHasGone(t *testing.T) {
	w := coretest.NewWorld(t)
	r, _ := w.Chain(2, relaying)
	p := relayPair{w, r[1:], relayedSession(r[0]).Sender("orders"), relayedSession(r[1]).Consumer("orders")}
	_, early := p.send()
	_, late := p.send()
	early.Give(says(wire.Accepted))
	r[0].Crash()
	w.Sleep(5 * time.Second)
	late.Give(says(wire.Accepted))
	early.WantUpdates("nobody else would settle it", settles(nil))
	late.WantUpdates("nor this one", settles(nil))
	p.wantNothingHeld(t)
}

func TestRelayedCopiesGiveOneOutcomeOnceAllHaveOne(t *testing.T) {
	refusal := wire.Rejected(nil)
	w := coretest.NewWorld(t)
	r, _ := w.Chain(2, relaying)
	consumers := []*coretest.Consumer{relayedSession(r[0]).Consumer("news"), relayedSession(r[1]).Consumer("news"), relayedSession(r[1]).Consumer("news")}
	s := relayedSession(r[0]).Sender("news")
	for _, c := range []struct {
		given [3]*wire.State
		want  *wire.State
	}{
		{[3]*wire.State{wire.Accepted, refusal, failed}, refusal},
		{[3]*wire.State{failed, wire.Released, wire.Accepted}, wire.Accepted},
		{[3]*wire.State{wire.Released, failed, wire.Released}, failed},
		{[3]*wire.State{wire.Released, wire.Released, wire.Released}, wire.Released},
	} {
		sent := s.Send("one")
		var copies []*coretest.Received
		for i, consumer := range consumers {
			sent.WantUpdates("a copy has no outcome yet")
			copies = append(copies, consumer.Credit(1).WantAny("it has credit"))
			copies[i].Give(says(wire.Received))
			copies[i].Give(coretest.Update{State: c.given[i], Settled: i == 2})
		}
		sent.WantUpdates("all have an outcome, but two are unsettled", says(c.want))
		sent.Give(settles(nil))
		copies[0].WantUpdates("the sender has settled", settles(nil))
		copies[1].WantUpdates("the sender has settled", settles(nil))
		copies[2].WantUpdates("it had settled already")
	}
	relayPair{routers: r}.wantNothingHeld(t)
}

func TestAcceptanceOutweighsSettlingWithNoState(t *testing.T) {
	r := coretest.New(t, relaying)
	first, second := r.Consumer("news").Credit(1), r.Consumer("news").Credit(1)
	sent := r.Sender("news").Send("one")
	first.WantAny("it has credit").Settle(nil)
	second.WantAny("it has credit").Accept()
	sent.WantAccepted("one consumer said so")
}

func TestOneDispositionMayCoverRelayedDeliveriesAndOthers(t *testing.T) {
	r := coretest.New(t, coretest.Rule("relayed", func(r *core.Rule) { r.RelaysSettlement = true }))
	in, out := relayedSession(r), relayedSession(r)
	consumers := []*coretest.Consumer{out.Consumer("plain").Credit(2), out.Consumer("relayed").Credit(1)}
	plain, relayed := in.Sender("plain"), in.Sender("relayed")
	sent := []*coretest.Sent{plain.Send("1"), relayed.Send("2"), plain.Send("3")}

	out.Write(&wire.Disposition{Role: wire.Receiver, Last: 2, State: wire.Accepted})
	sent[0].WantUpdates("the router settles for its consumer", settles(wire.Accepted))
	sent[1].WantUpdates("it is relayed", says(wire.Accepted))
	sent[2].WantUpdates("the router settles for its consumer", settles(wire.Accepted))
	for _, m := range consumers[0].Take() {
		m.WantUpdates("the router confirms it", settles(wire.Accepted))
	}
	consumers[1].WantAny("it has credit").WantUpdates("that is for its sender to do")
}

func TestSenderMaySettleARangeAcrossTheWrapOfItsIds(t *testing.T) {
	r := coretest.New(t, relaying)
	c := relayedSession(r).Consumer("orders").Credit(4)
	in := r.Connect().Begin(func(b *wire.Begin) { b.NextOutgoingID = math.MaxUint32 - 1 }).Relayed()
	sendEach(in.Sender("orders"), "1", "2", "3", "4")
	in.Write(&wire.Disposition{Role: wire.Sender, First: math.MaxUint32, Last: 0, Settled: true})
	var updates []int
	for _, m := range c.Take() {
		updates = append(updates, len(m.TakeUpdates()))
	}
	assert.Equal(t, []int{0, 1, 1, 0}, updates)
}

func TestFloodOfStatesIsThinnedOutButNoOutcomeIsLost(t *testing.T) {
	const flood = 100
	w := coretest.NewWorld(t)
	r, _ := w.Chain(2, relaying)
	sent, got := relayPair{s: relayedSession(r[0]).Sender("orders"), c: relayedSession(r[1]).Consumer("orders")}.send()
	for range flood {
		got.Give(says(wire.Received))
		sent.Give(says(wire.Received))
	}
	assert.Len(t, sent.TakeUpdates(), 8)
	assert.Len(t, got.TakeUpdates(), 8)
	w.Sleep(time.Second)
	got.Give(says(wire.Received))
	sent.WantUpdates("time has passed", says(wire.Received))
	for range flood {
		got.Give(says(wire.Received))
	}
	sent.TakeUpdates()
	got.Give(says(wire.Accepted))
	sent.WantUpdates("an outcome always passes", says(wire.Accepted))
}

func TestStatesDoNotPileUpForASenderThatDoesNotRead(t *testing.T) {
	const flood = 400
	r := coretest.New(t, relaying)
	p := relayPair{s: relayedSession(r).Sender("orders"), c: relayedSession(r).Consumer("orders")}
	sent, got := p.send()
	p.s.Peer.StopReading()
	large := inTransaction(make([]byte, 32*kib))
	for range flood {
		got.Give(says(large))
	}
	got.Give(settles(wire.Accepted))
	p.s.Peer.ResumeReading()
	updates := sent.TakeUpdates()
	assert.Less(t, len(updates), flood)
	assert.Equal(t, settles(wire.Accepted), updates[len(updates)-1])
}

func TestRelayedFatesOfAnOrdinaryMessageGiveItAnOutcome(t *testing.T) {
	r := coretest.New(t, coretest.Interior())
	x := newRogue(r, false)
	x.list(entryOf(1, "far", record.Receiver{FirstCredit: 1}))
	sent := r.Sender("far").Send("one")
	x.notes(r, resultNote(1, record.FateUnsettled, wire.Released))
	sent.WantUnsettled("its settlement is not relayed")
	x.notes(r, resultNote(1, record.FateNoOutcome, inTransaction([]byte("t"))))
	sent.WantAccepted("its sender expects an outcome")
}

// Whatever the clients say in whatever order, no router is left holding anything once they have gone.
func TestRelayLeavesNothingBehind(t *testing.T) {
	for seed := range uint64(24) {
		random := rand.New(rand.NewPCG(seed, 0))
		w := coretest.NewWorld(t)
		r, cables := w.Chain(3, coretest.Rule("#", func(r *core.Rule) {
			r.RelaysSettlement, r.Mode.Fanout = true, []fanout.Fanout{fanout.Multiple, fanout.Single}[seed%2]
		}))
		setAll(cables, coretest.Delay(5*time.Millisecond))
		crowd := &relayCrowd{random: random, routers: r, address: []string{"orders", "orders", "_topo/0/R3/orders"}[seed%3]}
		for range 300 {
			crowd.act()
			w.Sleep(time.Duration(random.IntN(8)) * time.Millisecond)
		}
		require.NotZero(t, crowd.received, "seed %d", seed)
		for _, peer := range crowd.peers {
			peer.HangUp()
		}
		w.Sleep(time.Minute)
		for _, router := range r {
			router.WantEmpty("all clients have gone")
		}
	}
}

type relayCrowd struct {
	random    *rand.Rand
	routers   []*coretest.Router
	address   string
	peers     []*coretest.Peer
	senders   []*coretest.Sender
	consumers []*coretest.Consumer
	give      []func(coretest.Update) // for each end of each delivery
	received  int
}

func anyOf[T any](c *relayCrowd, items []T) T { return items[c.random.IntN(len(items))] }

func (c *relayCrowd) session(r *coretest.Router) *coretest.Session {
	s := relayedSession(r)
	c.peers = append(c.peers, s.Peer)
	return s
}

func (c *relayCrowd) act() {
	switch n := c.random.IntN(40); {
	case n == 0 || len(c.senders) == 0:
		c.senders = append(c.senders, c.session(anyOf(c, c.routers)).Sender(c.address))
	case n <= 2 || len(c.consumers) == 0:
		r := c.routers[len(c.routers)-1]
		if c.address == "orders" {
			r = anyOf(c, c.routers)
		}
		c.consumers = append(c.consumers, c.session(r).Consumer(c.address))
	case n == 3:
		anyOf(c, c.peers).HangUp()
	case n < 14:
		if s := anyOf(c, c.senders); s.Credit() > 0 {
			c.offer(s.Peer, s.Send("one"))
		}
	case n < 22:
		if consumer := anyOf(c, c.consumers); !consumer.Gone() {
			for _, m := range consumer.Credit(2).Take() {
				c.received++
				c.offer(consumer.Peer, m)
			}
		}
	case len(c.give) > 0:
		states := []*wire.State{nil, wire.Received, wire.Accepted, wire.Rejected(nil), failed, inTransaction([]byte("t"))}
		anyOf(c, c.give[max(0, len(c.give)-10):])(coretest.Update{State: anyOf(c, states), Settled: c.random.IntN(3) == 0})
	}
}

type deliveryEnd interface {
	Give(coretest.Update)
	TakeUpdates() []coretest.Update
}

// offer lets one end of a delivery speak until it is settled.
func (c *relayCrowd) offer(peer *coretest.Peer, end deliveryEnd) {
	settled := false
	c.give = append(c.give, func(u coretest.Update) {
		settled = settled || slices.ContainsFunc(end.TakeUpdates(), func(heard coretest.Update) bool { return heard.Settled })
		if !settled && !peer.Gone() {
			end.Give(u)
			settled = u.Settled
		}
	})
}

func TestMaxBehindSetsWhereDroppingBegins(t *testing.T) {
	r := coretest.New(t, coretest.Rule("#", func(r *core.Rule) { r.DropForSlowConsumer, r.MaxBehind = true, 3 }))
	c, s := r.Consumer("prices"), r.Sender("prices")
	for _, body := range numbers(1, 5) {
		s.SendMessage(presettled(body))
	}
	c.Credit(plenty).WantMessages("the oldest were dropped", "3", "4", "5")
}
