package core_test

import (
	"maps"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/wire"
)

const holdUpLimit = 5 * time.Second

// overshoot sends with credit that s holds until its connection is paused.
func overshoot(s *coretest.Sender) (sent []*coretest.Sent) {
	for !s.Peer.Paused() {
		sent = append(sent, s.SendMessage(coretest.Message{Body: strconv.Itoa(len(sent) + 1), Size: 3 * kib}))
	}
	return sent
}

// halfSend writes the first frames of a message, and returns the others.
func halfSend(s *coretest.Sender, body string, size, firstFrames int) (rest []coretest.Frame) {
	frames := s.Frames(coretest.Message{Body: body, Size: size}, 32*kib)
	s.Peer.WriteFrames(frames[:firstFrames]...)
	return frames[firstFrames:]
}

// hogShare fills the share of "orders", under a limit of 2 MiB, with half-sent messages that need no reservation.
func hogShare(r *coretest.Router) {
	for range 16 {
		halfSend(r.Sender("orders"), "hog", 100*kib, 1)
	}
}

func TestOnlyLinkOfAConnectionMayStayPaused(t *testing.T) {
	r := newLimitedRouter(t, 2*mib)
	c, s := r.Consumer("stalled"), r.Sender("stalled", coretest.LinkName("sender"))
	sent := overshoot(s)
	r.Sleep(time.Minute)
	s.WantAttached("it holds up no other link")
	assert.Equal(t, time.Minute, linkInfo(t, r, s.Link).PausedFor)

	s.Peer.Close()
	assert.Equal(t, numbers(1, len(sent)), consumeAll(r, c.Credit(plenty)), "what it wrote before closing is delivered")
}

func TestPausedLinkHoldsUpItsConnectionForFiveSeconds(t *testing.T) {
	r := newLimitedRouter(t, 2*mib)
	stalled, healthy := r.Consumer("stalled"), r.Consumer("healthy").Credit(plenty)
	session := r.Connect().Begin()
	greedy, other := session.Sender("stalled"), session.Sender("healthy")
	sent := overshoot(greedy)
	other.Send("behind")

	r.Sleep(holdUpLimit - instant)
	greedy.WantAttached("five seconds have not passed")
	healthy.WantIdle("the connection is not read")

	r.Sleep(instant)
	greedy.WantDetached("five seconds have passed", wire.ResourceLimitExceeded)
	healthy.WantMessages("the connection goes on", "behind")
	admitted := sent[:len(sent)-1]
	sent[len(admitted)].WantRejected("it was never admitted", wire.ResourceLimitExceeded)
	for _, m := range admitted {
		m.WantRejected("it is still on its way", inDoubtCondition)
	}
	assert.Equal(t, numbers(1, len(admitted)), consumeAll(r, stalled.Credit(plenty)))
}

func TestPauseThatEndsInTimeCostsNothing(t *testing.T) {
	r := newLimitedRouter(t, 2*mib)
	c, session := r.Consumer("stalled"), r.Connect().Begin()
	session.Consumer("other")
	s := session.Sender("stalled")
	sent := overshoot(s)

	r.Sleep(holdUpLimit - instant)
	assert.Equal(t, numbers(1, len(sent)), consumeAll(r, c.Credit(plenty)))
	r.Sleep(time.Minute)
	s.WantAttached("room was made in time")
}

func TestPauseEndsWhenTheLingerTimeDoes(t *testing.T) {
	r := newLimitedRouter(t, 2*mib)
	c, s := r.Consumer("stalled"), r.Sender("stalled")
	sent := overshoot(s)
	c.Detach()
	r.Sleep(coretest.DefaultLinger)
	for _, m := range sent {
		m.WantRejected("no consumer came", undeliveredCondition)
	}
}

func TestHalfSentMessagesCannotKeepEachOtherFromCompleting(t *testing.T) {
	for name, address := range map[string]func(int) string{
		"on one address":    func(int) string { return "orders" },
		"on many addresses": strconv.Itoa,
	} {
		t.Run(name, func(t *testing.T) {
			r := newLimitedRouter(t, mib)
			consumers := map[string]*coretest.Consumer{}
			senders, rests := make([]*coretest.Sender, 30), make([][]coretest.Frame, 30)
			for i := range senders {
				if consumers[address(i)] == nil {
					consumers[address(i)] = r.Consumer(address(i)).Credit(plenty)
				}
				senders[i] = r.Sender(address(i))
			}
			for i, s := range senders {
				rests[i] = halfSend(s, strconv.Itoa(i), 127*kib, 2)
			}
			wantFlowing(r, address(0)+".healthy", 100)

			for i, s := range slices.Backward(senders) {
				s.Peer.WriteFrames(rests[i]...)
			}
			assert.ElementsMatch(t, numbers(0, len(senders)-1), consumeAll(r, slices.Collect(maps.Values(consumers))...))
		})
	}
}

func TestAbandonedHalvesDoNotStopTheirAddress(t *testing.T) {
	r := newLimitedRouter(t, 2*mib)
	c := r.Consumer("orders").Credit(plenty)
	hogShare(r)
	small := startFlood(r, r.Sender("orders"), "small", coretest.Message{Size: kib}, 100)
	large := startFlood(r, r.Sender("orders"), "large", coretest.Message{Size: 200 * kib}, 5)
	wantAllInOrder(t, consumeAll(r, c), small, large)
}

func TestSilentSenderLosesItsReservationAfterFiveSeconds(t *testing.T) {
	r := newLimitedRouter(t, 2*mib)
	c := r.Consumer("orders").Credit(plenty)
	hogShare(r)
	silent := r.Sender("orders")
	rest := halfSend(silent, "silent", 200*kib, 1)
	r.Sleep(time.Minute)
	silent.WantAttached("nobody waits for its room")

	silent.Peer.WriteFrames(rest[0])
	r.Sender("orders").SendMessage(coretest.Message{Body: "waiting", Size: 200 * kib})
	r.Sleep(holdUpLimit - instant)
	c.WantIdle("an address has one reservation at a time")
	r.Sleep(instant)
	silent.WantDetached("another has waited for five seconds of its silence", wire.ResourceLimitExceeded)
	c.WantMessages("the reservation has passed on", "waiting")
}

func TestSendersTakeTurnsAtAReservation(t *testing.T) {
	r := newLimitedRouter(t, 2*mib)
	c := r.Consumer("orders", coretest.SettleModes(wire.SendSettled, wire.SettleFirst)).Credit(plenty)
	busy, patient := r.Sender("orders"), r.Sender("orders")
	hogShare(r)
	rest := halfSend(busy, "busy 1", 40*kib, 1)
	patient.SendMessage(coretest.Message{Body: "patient", Size: 200 * kib})

	r.Batch(func() {
		busy.Peer.WriteFrames(rest...)
		rest = halfSend(busy, "busy 2", 40*kib, 1)
	})
	busy.Peer.WriteFrames(rest...)
	c.WantMessages("starting the next message in the same read does not keep the reservation", "busy 1", "patient", "busy 2")
}

// deafTransport belongs to a connection that a test feeds by hand.
type deafTransport struct{}

func (deafTransport) Wake() {}

// A transport may have read on by the time it offers refused bytes again, which the scripted peer's never has.
func TestReservationEndsThoughItsMessageComesBackWhole(t *testing.T) {
	r := newLimitedRouter(t, 2*mib)
	c, holder := r.Consumer("orders").Credit(plenty), r.Sender("orders")
	conn := r.Core.Accept(deafTransport{}, &r.Config.Listener, core.Arrival{Remote: "by hand"}, r.Now())
	target := wire.Terminus{Kind: wire.CodeTarget, Address: "orders"}
	opening := []byte(wire.HeaderAMQP)
	for _, p := range []wire.Performative{&wire.Open{ContainerID: "c", MaxFrameSize: kib}, &wire.Begin{}, &wire.Attach{Name: "l", Target: target.Encode()}} {
		opening = wire.AppendFrame(opening, wire.FrameAMQP, 0, p)
	}
	conn.Feed(opening, r.Now())
	hogShare(r)
	hogged := r.Info().MemoryUsed
	halfSend(holder, "holder", 100*kib, 1)

	frame := coretest.Frame{Body: &wire.Transfer{DeliveryID: wire.Some(0)}, Payload: coretest.Message{Body: "one", Size: 20 * kib}.Bytes()}.Bytes()
	consumed := conn.Feed(frame[:10*kib], r.Now())
	require.Less(t, consumed, kib, "the first piece is refused")
	holder.Abort()
	conn.Feed(frame[consumed:], r.Now())
	r.Run()
	c.WantMessage("it has the reservation now", "one").Accept()
	assert.Equal(t, hogged, r.Info().MemoryUsed)

	conn.InputEnded(r.Now())
	conn.Release()
}

// interleave sends one message on each link, a frame of each in turn.
func interleave(senders []*coretest.Sender, size int) (sent []*coretest.Sent) {
	rests := make([][]coretest.Frame, len(senders))
	for i, s := range senders {
		rests[i] = halfSend(s, strconv.Itoa(i), size, 1)
		sent = append(sent, s.Latest())
	}
	for frame := range rests[0] {
		for i, s := range senders {
			s.Peer.WriteFrames(rests[i][frame])
		}
	}
	return sent
}

func sendersOfOneConnection(r *coretest.Router, address string, n int) (senders []*coretest.Sender) {
	session := r.Connect().Begin()
	for range n {
		senders = append(senders, session.Sender(address))
	}
	return senders
}

func TestFourMessagesMayBeInterleavedPastTheShare(t *testing.T) {
	r := newLimitedRouter(t, 2*mib)
	c := r.Consumer("orders").Credit(plenty)
	sent := interleave(sendersOfOneConnection(r, "orders", 4), 250*kib)
	acceptEach(c.WantMessages("each has a reservation", numbers(0, 3)...))
	for _, m := range sent {
		m.WantAccepted("the consumer accepted")
	}
}

func TestTooManyInterleavedMessagesCostOnlyTheExcessLinks(t *testing.T) {
	r := newLimitedRouter(t, 2*mib)
	c := r.Consumer("orders").Credit(plenty)
	senders := sendersOfOneConnection(r, "orders", 5)
	hogShare(r)
	sent := interleave(senders, 50*kib)
	wantFlowing(r, "healthy", 100)

	r.Sleep(holdUpLimit - instant)
	c.WantIdle("the fifth message holds up the rest of the others")
	r.Sleep(instant)
	senders[4].WantDetached("it held up its connection", wire.ResourceLimitExceeded)
	sent[4].WantRejected("it was never whole", wire.ResourceLimitExceeded)
	assert.Equal(t, numbers(0, 3), consumeAll(r, c), "their silence was the router's doing")
}

func TestPauseThatEndsWithinItsOwnReadStrandsNothing(t *testing.T) {
	r := newLimitedRouter(t, 2*mib)
	c := r.Consumer("orders")
	s, filler := r.Sender("orders"), r.Sender("orders")
	filler.SendMessage(coretest.Message{Body: "whole", Size: 100 * kib})
	// Half-sent messages fill the share, until a newcomer waits for credit.
	for hog := r.Sender("orders"); hog.Credit() > 0; hog = r.Sender("orders") {
		halfSend(hog, "hog", 100*kib, 1)
	}

	// Each of these pauses for its turn at a reservation, and gets it as the read ends.
	r.Batch(func() {
		for _, body := range numbers(1, 3) {
			s.Peer.WriteFrames(s.Frames(coretest.Message{Body: body, Size: 2 * kib, Presettled: true}, kib)...)
		}
		s.Peer.CloseWrite()
	})
	r.Sleep(time.Second)
	assert.Equal(t, append([]string{"whole"}, numbers(1, 3)...), consumeAll(r, c.Credit(plenty)))
}

func TestTrickleDoesNotExtendTheHoldUp(t *testing.T) {
	r := newLimitedRouter(t, 2*mib)
	slow, healthy := r.Consumer("slow"), r.Consumer("healthy").Credit(plenty)
	session := r.Connect().Begin()
	greedy, other := session.Sender("slow"), session.Sender("healthy")
	overshoot(greedy)
	for range 100 {
		greedy.SendMessage(coretest.Message{Size: 3 * kib})
	}
	other.Send("behind")

	for range 4 {
		r.Sleep(time.Second)
		acceptEach(slow.Credit(2).Take())
	}
	r.Sleep(time.Second - time.Nanosecond)
	healthy.WantIdle("its message is still behind the others")
	r.Sleep(time.Nanosecond)
	greedy.WantDetached("its pauses add up to the limit", wire.ResourceLimitExceeded)
	healthy.WantMessage("the connection goes on", "behind")
}

func TestBriskConsumerKeepsAPausedLinkAttached(t *testing.T) {
	r := newLimitedRouter(t, 2*mib)
	c := r.Consumer("orders")
	session := r.Connect().Begin()
	s := session.Sender("orders")
	session.Sender("idle")
	const messages = 160
	r.Batch(func() {
		for range messages {
			s.SendMessage(coretest.Message{Size: 100 * kib})
		}
	})

	for range messages {
		require.Len(t, acceptEach(c.Credit(1).Take()), 1)
		r.Sleep(50 * time.Millisecond)
	}
	s.WantAttached("at 2 MB a second, nothing behind its messages waits for long")
}
