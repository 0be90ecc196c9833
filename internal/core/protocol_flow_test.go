package core_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/wire"
)

func wantDrained(t *testing.T, p *coretest.Peer, count uint32) {
	t.Helper()
	flow := coretest.Want[*wire.Flow](p, "a drain is answered")
	require.True(t, flow.Drain)
	require.Equal(t, wire.Some(0), flow.LinkCredit)
	require.Equal(t, wire.Some(count), flow.DeliveryCount)
	p.WantSilence("it is answered once")
}

func TestDrainSendsWhatWaitsAndUsesUpTheRest(t *testing.T) {
	r := coretest.New(t)
	c := r.Consumer("orders")
	s := r.Sender("orders")
	for round := range uint32(5) {
		sendSequence(s, 3)
		c.WantIdle("a drain leaves no credit")
		c.Peer.Watch()
		c.Drain(10)
		for range 3 {
			coretest.Want[*wire.Transfer](c.Peer, "three messages wait")
		}
		wantDrained(t, c.Peer, 10*(round+1))
		c.WantMessages("they waited", "0", "1", "2")
	}
	c.Credit(1)
	s.Send("after")
	c.WantMessage("delivery resumes", "after")
}

// go-amqp drains with a credit of 0, and counts only the messages that it receives.
func TestDrainWithoutCreditIsAnswered(t *testing.T) {
	r := coretest.New(t)
	c := r.Consumer("orders")
	s := r.Sender("orders")
	s.Send("waits")
	for received := range uint32(5) {
		c.Peer.Watch()
		c.Drain(0)
		wantDrained(t, c.Peer, received)
		c.Credit(10)
		c.WantMessages("delivery resumes", "waits")
		c.Drain(0)
		s.Send("waits")
	}
}

func TestDrainIsAnsweredAfterTheLastFrameOfItsMessages(t *testing.T) {
	r := coretest.New(t)
	c := r.Connect(coretest.MaxFrameSize(512)).Begin(coretest.Window(1)).Consumer("orders")
	r.Sender("orders").SendMessage(coretest.Message{Body: "two frames", Size: 600})
	c.Peer.Watch()
	c.Drain(10)
	coretest.Want[*wire.Transfer](c.Peer, "the window is 1")
	c.Peer.WantSilence("the message is incomplete")
	c.Session.OpenWindow(1)
	coretest.Want[*wire.Transfer](c.Peer, "the window is open again")
	wantDrained(t, c.Peer, 10)
}

func TestWholeWindowReturnsWhenTheConsumerRestarts(t *testing.T) {
	const window = 10
	for _, presettled := range []bool{false, true} {
		for _, spent := range []int{0, 4, window} {
			t.Run(fmt.Sprintf("presettled=%v,spent=%d", presettled, spent), func(t *testing.T) {
				r := coretest.New(t, coretest.LinkCapacity(window))
				c := r.Consumer("orders")
				s := r.Sender("orders")
				for range spent {
					s.SendMessage(coretest.Message{Presettled: presettled})
				}
				c.Peer.HangUp()
				require.Equal(t, spent < window, s.Draining(), "the router asks for what credit is left")
				s.GiveUpCredit()
				s.WantCredit("there is no consumer", 0)

				c = r.Consumer("orders").Credit(window)
				for range spent {
					c.WantAny("it lingered").Accept()
				}
				r.Sleep(time.Second)
				s.WantCredit("the consumer is back", window)
				require.False(t, s.Draining())
			})
		}
	}
}

func TestCreditGivenUpLateIsGrantedAgain(t *testing.T) {
	r := coretest.New(t, coretest.LinkCapacity(10))
	c := r.Consumer("orders")
	s := r.Sender("orders")
	c.Detach()
	r.Consumer("orders")
	s.GiveUpCredit()
	s.WantCredit("its answer to the drain crossed the consumer's return", 10)
}

func TestSenderMayAskForAnEcho(t *testing.T) {
	s := coretest.New(t).Sender("")
	flow := s.Session.Flow()
	flow.Handle, flow.Echo = wire.Some(s.Handle()), true
	s.Peer.Watch()
	s.Session.Write(flow)
	require.Equal(t, wire.Some(1000), coretest.Want[*wire.Flow](s.Peer, "it asked").LinkCredit)
}

func TestAnonymousMessagesToNowhereLeakNoCredit(t *testing.T) {
	const window = 50
	r := coretest.New(t, coretest.LinkCapacity(window))
	c, s := r.Consumer("orders").Credit(1), r.Sender("")
	for round := range 10 {
		var sent []*coretest.Sent
		r.Batch(func() {
			for i := range window {
				sent = append(sent, s.SendMessage(coretest.Message{To: fmt.Sprint("nowhere.", round, ".", i)}))
			}
		})
		for _, m := range sent {
			m.WantRejected("nobody consumes there", "signalbox:undelivered")
		}
	}
	s.SendMessage(coretest.Message{Body: "good", To: "orders"})
	c.WantMessage("the link still has credit", "good")
}

func TestStaleDeliveryCountNeverYieldsExtraCredit(t *testing.T) {
	r := coretest.New(t)
	c := r.Consumer("orders")
	sendSequence(r.Sender("orders"), 20)
	staleFlow := func(count uint32, credit int) {
		flow := c.Flow(credit)
		flow.DeliveryCount, flow.Echo = wire.Some(count), true
		c.Session.Write(flow)
	}
	c.Credit(5).WantMessages("the credit is 5", sequenceBodies(5)...)
	staleFlow(2, 5)
	c.WantMessages("2 and 5 make 7", "5", "6")

	c.Peer.Watch()
	staleFlow(1, 3)
	require.Equal(t, wire.Some(0), coretest.Want[*wire.Flow](c.Peer, "an echo was asked for").LinkCredit, "a negative credit is 0")
	c.WantIdle("1 and 3 make fewer than were sent")
	c.Credit(1).WantMessages("a current flow counts in full", "7")
}

func TestCountersWorkAcrossTheirWrap(t *testing.T) {
	const start = math.MaxUint32 - 2
	r := coretest.New(t, coretest.LinkCapacity(6))
	c := r.Consumer("orders").Credit(12)
	session := r.Connect().Begin(func(b *wire.Begin) { b.NextOutgoingID = start })
	s := session.Sender("orders", func(a *wire.Attach, _ *wire.Terminus) { a.InitialDeliveryCount = start })
	s.WantCredit("the limit lies beyond the wrap", 6)
	sendSequence(s, 6)
	c.WantMessages("all were within the credit", sequenceBodies(6)...)

	s.Peer.Watch()
	c.Session.Write(&wire.Disposition{Role: wire.Receiver, First: 0, Last: 5, Settled: true, State: wire.Accepted})
	for _, want := range [][2]uint32{{start, math.MaxUint32}, {0, 2}} {
		d := coretest.Want[*wire.Disposition](s.Peer, "the range is split at the wrap")
		require.Equal(t, want[0], d.First)
		require.Equal(t, want[1], d.Last)
	}
	flow := coretest.Want[*wire.Flow](s.Peer, "the window is free")
	require.Equal(t, wire.Some(3), flow.NextIncomingID)
	require.Equal(t, wire.Some(3), flow.DeliveryCount)
	sendSequence(s, 6)
	c.WantMessages("the link goes on", sequenceBodies(6)...)
}

func TestHugeDispositionRangeCostsOnlyWhatIsUnsettled(t *testing.T) {
	for _, first := range []uint32{0, 1<<31 + 3} {
		r := coretest.New(t)
		c := r.Consumer("orders").Credit(3)
		sent := sendSequence(r.Sender("orders"), 3)
		c.Peer.Watch()
		// Were the ids looped over, this would outlast the test's timeout.
		for range 10_000 {
			c.Session.Write(&wire.Disposition{Role: wire.Receiver, First: first, Last: first + 1<<31 - 1, State: wire.Accepted})
			d := coretest.Want[*wire.Disposition](c.Peer, "the consumer left the settling to the router")
			require.Equal(t, [2]uint32{0, 2}, [2]uint32{d.First, d.Last}, "clients do loop over a range")
		}
		for _, m := range sent {
			m.WantAccepted("it is in the range")
		}
	}
}

func TestReversedDispositionRangeSettlesItsFirstAlone(t *testing.T) {
	r := coretest.New(t)
	c := r.Consumer("orders").Credit(4)
	sent := sendSequence(r.Sender("orders"), 4)
	c.Session.Write(&wire.Disposition{Role: wire.Receiver, First: 2, Last: 0, Settled: true, State: wire.Accepted})
	sent[2].WantAccepted("it is the first")
	for _, i := range []int{0, 1, 3} {
		sent[i].WantUnsettled("it is not the first")
	}
}

func TestMessageOfMoreFramesThanOurWindowCompletes(t *testing.T) {
	r := coretest.New(t)
	c, s := r.Consumer("orders").Credit(1), r.Sender("orders")
	m := coretest.Message{Body: "long", Size: 2*endpoint.IncomingWindow + 100}
	frames := s.Frames(m, 1)
	s.Peer.Watch()
	for written, limit := 0, int(s.Session.Reply.IncomingWindow); written < len(frames); {
		require.Greater(t, limit, written, "the router must renew its window within a message")
		s.Peer.WriteFrames(frames[written:min(limit, len(frames))]...)
		written = limit
		for _, f := range s.Peer.TakeFrames() {
			flow := f.Body.(*wire.Flow)
			limit = int(flow.NextIncomingID.Value + flow.IncomingWindow)
		}
	}
	require.Equal(t, m.Bytes(), c.WantAny("every frame was sent").Bytes)
}

func TestTransfersPauseAndResumeWithThePeersWindow(t *testing.T) {
	r := coretest.New(t)
	c := r.Connect(coretest.MaxFrameSize(512)).Begin(coretest.Window(2)).Consumer("orders").Credit(2)
	s := r.Sender("orders")
	c.Peer.Watch()
	s.SendMessage(coretest.Message{Body: "seven frames", Size: 3000})
	s.Send("one frame")
	for range 4 {
		require.Len(t, c.Peer.TakeFrames(), 2, "the window is 2")
		c.Session.OpenWindow(2)
	}
	c.WantMessages("flows without a handle let them through", "seven frames", "one frame")
}

func TestCreditGivenWhileTheWindowIsClosedIsKept(t *testing.T) {
	r := coretest.New(t)
	c := r.Connect().Begin(coretest.Window(0)).Consumer("orders").Credit(2)
	sendSequence(r.Sender("orders"), 3)
	c.WantIdle("the window is 0")
	c.Session.OpenWindow(100)
	c.WantMessages("the credit was 2", "0", "1")
}

func TestLinksTakeTurnsInASmallWindow(t *testing.T) {
	r := coretest.New(t)
	session := r.Connect().Begin(coretest.Window(0))
	busy, quiet := session.Consumer("busy").Credit(10), session.Consumer("quiet").Credit(1)
	sendSequence(r.Sender("busy"), 10)
	r.Sender("quiet").Send("one")
	for range 2 {
		flow := busy.Flow(10)
		flow.IncomingWindow = 1
		session.Write(flow)
	}
	quiet.WantMessage("a window belongs to the session, whichever link's flow opens it", "one")
}
