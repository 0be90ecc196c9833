package core_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/fanout"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// Trains are only a cheaper way to do the same. So a random story is told twice: once in plain frames, and
// once in frames that mean the same but take the general way. No client and no listing may tell the two apart.
func TestTrainsFareAsSingleMessagesDo(t *testing.T) {
	for seed := range uint64(150) {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			plain, general := newRailway(t, seed, true), newRailway(t, seed, false)
			for step := range 50 {
				plain.step()
				general.step()
				require.Equal(t, general.observe(), plain.observe(), "after step %d", step)
			}
		})
	}
}

func TestOutcomesOfARowLeaveTogether(t *testing.T) {
	r := coretest.New(t)
	consumer, sender := r.Consumer("orders").Credit(plenty), r.Sender("orders")
	var sent []*coretest.Sent
	r.Batch(func() { sent = sendEach(sender, "1", "2", "3", "4") })
	got := consumer.WantMessages("they arrived in one read", "1", "2", "3", "4")

	got[2].Release()
	sent[2].WantReleased("each message of a row has an outcome of its own")
	sent[1].WantUnsettled("its consumer still has it")

	consumer.Session.Write(&wire.Disposition{Role: wire.Receiver, First: got[0].ID, Last: got[3].ID, Settled: true, State: wire.Accepted})
	for _, i := range []int{0, 1, 3} {
		sent[i].WantAccepted("the range covers what was left")
	}
}

func TestPresettledRowIsCountedLostIfItsWriteFails(t *testing.T) {
	r := coretest.New(t)
	consumer, sender := r.Consumer("orders").Credit(plenty), r.Sender("orders")
	consumer.Peer.StopReading()
	r.Batch(func() {
		for range 3 {
			sender.SendMessage(coretest.Message{Presettled: true})
		}
	})
	consumer.Peer.HangUp()
	r.Do(func(c *core.Core, _ time.Time) {
		require.Equal(t, core.Counts{In: 3, Out: 3, Lost: 3}, c.Addresses(core.Page{Limit: 1}, nil)[0].Counts)
	})
}

// A railway is a router whose clients act at random.
type railway struct {
	*coretest.Router
	*rand.Rand
	plain     bool
	sessions  []*coretest.Session // of the consumers
	consumers []*coretest.Consumer
	senders   []*coretest.Sender
	sent      []*coretest.Sent
}

var railwayAddresses = []string{"east", "west"}

func newRailway(t *testing.T, seed uint64, plain bool) *railway {
	random := rand.New(rand.NewPCG(seed, 1))
	mode := fanout.Mode{Fanout: fanout.Fanout(random.IntN(3)), Bias: fanout.Bias(random.IntN(int(fanout.Sorted) + 1))}
	r := &railway{Router: coretest.New(t, withMode(mode), coretest.LinkCapacity(200)), Rand: random, plain: plain}
	r.sessions = []*coretest.Session{r.Connect().Begin(), r.Connect().Begin(coretest.Window(150))}
	for range 3 {
		r.attachConsumer()
	}
	r.attachSender()
	return r
}

func drawn[T any](r *railway, choices ...T) T { return choices[r.IntN(len(choices))] }

func (r *railway) attachConsumer() {
	modes := coretest.SettleModes(drawn(r, wire.SendMixed, wire.SendMixed, wire.SendUnsettled, wire.SendSettled), wire.SettleFirst)
	address := drawn(r, "east", "east", "east?group=g", "west")
	r.consumers = append(r.consumers, drawn(r, r.sessions...).Consumer(address, modes).Credit(r.IntN(400)))
}

func (r *railway) attachSender() {
	modes := coretest.SettleModes(wire.SendMixed, drawn(r, wire.SettleFirst, wire.SettleFirst, wire.SettleSecond))
	r.senders = append(r.senders, r.Connect().Begin().Sender(drawn(r, "east", "east", ""), modes))
}

func (r *railway) step() {
	consumer, session := drawn(r, r.consumers...), drawn(r, r.sessions...)
	drawn(r, r.send, r.send, r.send, r.send, r.settle, r.settle, r.settle, r.settle, r.settle, r.attachConsumer, r.attachSender,
		func() { session.OpenWindow(uint32(r.IntN(500))) },
		func() { r.Sleep(time.Duration(r.IntN(1500)) * time.Millisecond) },
		func() {
			if !consumer.Gone() {
				drawn(r, consumer.Detach, func() { consumer.Credit(200) }, func() { consumer.Credit(3) })()
			}
		},
		func() {
			// A transfer without an id has the router end the link.
			if sender := drawn(r, r.senders...); sender.Credit() > 0 {
				drawn(r, sender.Detach, func() { sender.Session.Write(&wire.Transfer{Handle: sender.Handle()}) })()
			}
		},
	)()
}

func (r *railway) send() {
	sender, presettled := drawn(r, r.senders...), r.IntN(5) == 0
	to := drawn(r, railwayAddresses...)
	r.Batch(func() {
		for range min(r.IntN(90), sender.Credit()) {
			if r.IntN(20) == 0 {
				to = drawn(r, railwayAddresses...)
			}
			message := coretest.Message{Body: strconv.Itoa(len(r.sent)), To: to, Presettled: presettled != (r.IntN(30) == 0)}
			frame := sender.Frames(message, 1<<10)[0]
			if !r.plain {
				frame.Body.(*wire.Transfer).ReceiverSettleMode = wire.Some(uint32(sender.Request.ReceiverSettleMode))
			}
			sender.Peer.WriteFrames(frame)
			r.sent = append(r.sent, sender.Latest())
		}
	})
}

// settle gives some ranges, which may follow each other, overlap, or have been settled before.
func (r *railway) settle() {
	session := drawn(r, r.sessions...)
	first := uint32(r.IntN(int(session.Flow().NextIncomingID.Value) + 1))
	r.Batch(func() {
		for range r.IntN(8) {
			last := first + uint32(drawn(r, 0, 0, r.IntN(10), r.IntN(100)))
			state := drawn(r, wire.Accepted, wire.Accepted, wire.Accepted, wire.Released,
				wire.Rejected(&wire.Error{Condition: "no", Description: fmt.Sprint(first)}), &wire.State{Kind: wire.CodeModified})
			if state == wire.Accepted && !r.plain {
				state = nil
			}
			session.Write(&wire.Disposition{Role: wire.Receiver, First: first, Last: last, Settled: true, State: state})
			first = last + uint32(drawn(r, 1, 1, 1, 0, 3))
		}
	})
}

// An observation is what the clients and the listings show.
type observation struct {
	Received  [][]string
	Outcomes  []string
	Links     []core.LinkInfo
	Addresses []core.Counts
	Rules     []core.Counts
	Settled   [][len(core.SettlementBounds) + 1]uint64
	Traffic   core.Traffic
}

func (r *railway) observe() (o observation) {
	for _, c := range r.consumers {
		var got []string
		for _, m := range c.Take() {
			got = append(got, fmt.Sprint(m.ID, m.Presettled, string(m.Bytes)))
		}
		o.Received = append(o.Received, got)
	}
	for i, s := range r.sent {
		if s.Outcome != nil {
			o.Outcomes = append(o.Outcomes, fmt.Sprint(i, s.Outcome.Kind, s.Outcome.Error, s.Settled))
			s.Outcome = nil
		}
	}
	r.Do(func(c *core.Core, _ time.Time) {
		for id := range c.LinkIDs() {
			link, _ := c.Link(id)
			o.Links = append(o.Links, link)
		}
		for _, a := range c.Addresses(core.Page{Limit: len(railwayAddresses)}, nil) {
			o.Addresses = append(o.Addresses, a.Counts)
		}
		for _, rule := range c.Metrics().Rules {
			o.Rules, o.Settled = append(o.Rules, rule.Counts), append(o.Settled, rule.Settlement.Buckets)
		}
		o.Traffic = c.Traffic()
	})
	return o
}
