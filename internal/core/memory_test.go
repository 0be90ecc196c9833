package core_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/coretest"
)

// A flood is a sender that sends its messages as soon as it has credit, without waiting to be read.
type flood struct {
	*coretest.Sender
	message coretest.Message
	name    string
	left    int
	sent    []*coretest.Sent
}

// startFlood has s send count messages like m. Their bodies are "name number".
func startFlood(r *coretest.Router, s *coretest.Sender, name string, m coretest.Message, count int) *flood {
	f := &flood{Sender: s, message: m, name: name, left: count}
	r.Add(f)
	r.Run()
	return f
}

func (f *flood) Deadline() (time.Time, bool) { return time.Time{}, false }

func (f *flood) Step() (moved bool) {
	for ; f.left > 0 && f.Credit() > 0; f.left-- {
		f.message.Body = fmt.Sprint(f.name, " ", len(f.sent))
		f.sent, moved = append(f.sent, f.SendMessage(f.message)), true
	}
	return moved
}

// consumeAll accepts all that comes until a second passes without a message, and returns the bodies.
func consumeAll(r *coretest.Router, consumers ...*coretest.Consumer) (bodies []string) {
	for rested := false; ; {
		before := len(bodies)
		for _, c := range consumers {
			bodies = append(bodies, acceptEach(c.Take())...)
		}
		switch {
		case len(bodies) > before:
			rested = false
		case rested:
			return bodies
		default:
			r.Sleep(time.Second)
			rested = true
		}
	}
}

// wantAllInOrder expects every message of each flood, once and in order, and accepted if it asked.
func wantAllInOrder(t *testing.T, bodies []string, floods ...*flood) {
	t.Helper()
	for _, f := range floods {
		require.Zero(t, f.left, "%s should have had credit for all its messages", f.name)
		var want []string
		for i, sent := range f.sent {
			want = append(want, fmt.Sprint(f.name, " ", i))
			if !f.message.Presettled {
				sent.WantAccepted("its consumer resumed")
			}
		}
		require.Equal(t, want, slices.DeleteFunc(slices.Clone(bodies), func(body string) bool { return !strings.HasPrefix(body, f.name+" ") }))
	}
}

// wantFlowing expects messages of each size to pass through the address without delay.
func wantFlowing(r *coretest.Router, address string, sizes ...int) {
	c, s := r.Consumer(address).Credit(plenty), r.Sender(address)
	for _, size := range sizes {
		for _, body := range numbers(1, 3) {
			sent := s.SendMessage(coretest.Message{Body: body, Size: size})
			c.WantMessage("a healthy address flows", body).Accept()
			sent.WantAccepted("a healthy address flows")
		}
	}
	s.Peer.HangUp()
	c.Peer.HangUp()
}

func TestManySendersToAStalledConsumer(t *testing.T) {
	for name, m := range map[string]coretest.Message{
		"large": {Size: 300 * kib}, "large, pre-settled": {Size: 300 * kib, Presettled: true}, "one frame": {Size: 33 * kib},
	} {
		t.Run(name, func(t *testing.T) {
			r := newLimitedRouter(t, 4*mib)
			stalled := r.Consumer("stalled")
			var floods []*flood
			for i := range 8 {
				floods = append(floods, startFlood(r, r.Sender("stalled"), strconv.Itoa(i), m, max(2, 2*mib/8/m.Size)))
			}
			r.Sleep(time.Minute)
			assert.InDelta(t, mib, addressInfo(t, r, "stalled").Memory, 400*kib, "a stalled address stops at about a quarter of the limit")
			wantFlowing(r, "healthy", 100, 500*kib)

			wantAllInOrder(t, consumeAll(r, stalled.Credit(plenty)), floods...)
			assert.Zero(t, r.Info().MemoryUsed)
		})
	}
}

func TestConsumerThatNeverReads(t *testing.T) {
	for _, size := range []int{3 * kib, 200 * kib} {
		t.Run(strconv.Itoa(size), func(t *testing.T) {
			r := newLimitedRouter(t, 2*mib)
			deaf := r.Consumer("stalled").Credit(plenty)
			deaf.Peer.StopReading()
			f := startFlood(r, r.Sender("stalled"), "f", coretest.Message{Size: size, Presettled: true}, 3*mib/size)
			r.Sleep(time.Minute)
			wantFlowing(r, "healthy", 100, 200*kib)

			deaf.Peer.ResumeReading()
			wantAllInOrder(t, consumeAll(r, deaf), f)
		})
	}
}

func TestSendersThatConnectSendAndCloseInALoop(t *testing.T) {
	r := newLimitedRouter(t, 2*mib)
	stalled := r.Consumer("stalled")
	var want []string
	for _, body := range numbers(1, 200) {
		s := r.Sender("stalled")
		if s.Credit() > 0 {
			s.SendMessage(coretest.Message{Body: body, Size: 30 * kib, Presettled: true})
			want = append(want, body)
		}
		s.Peer.Close()
		s.Peer.HangUp()
	}
	assert.InDelta(t, 16, len(want), 2, "credit ends at the share, which the messages of those who left still fill")
	wantFlowing(r, "healthy", 100, 200*kib)
	assert.Equal(t, want, consumeAll(r, stalled.Credit(plenty)))
}

func TestManyStalledAddresses(t *testing.T) {
	r := newLimitedRouter(t, 4*mib)
	var consumers []*coretest.Consumer
	var floods []*flood
	for _, address := range numbers(1, 15) {
		consumers = append(consumers, r.Consumer(address))
		floods = append(floods, startFlood(r, r.Sender(address), address, coretest.Message{Size: 3 * kib}, 300))
	}
	r.Sleep(time.Second)
	assert.InDelta(t, 4*mib/4, addressInfo(t, r, "1").Memory, 16*kib)
	assert.InDelta(t, 4*mib/6, addressInfo(t, r, "2").Memory, 16*kib)
	assert.InDelta(t, 64*kib, addressInfo(t, r, "15").Memory, 16*kib, "any address may hold a little")
	wantFlowing(r, "healthy", 100, 100*kib)

	for _, c := range consumers {
		c.Credit(plenty)
	}
	wantAllInOrder(t, consumeAll(r, consumers...), floods...)
}

func TestStalledAddressesCannotPassTheLimit(t *testing.T) {
	// Just over a power of two, a message's buffer is nearly twice its size.
	for _, size := range []int{17 * kib, 33 * kib, 65 * kib, 127 * kib} {
		t.Run(strconv.Itoa(size), func(t *testing.T) {
			r := newLimitedRouter(t, mib)
			var consumers []*coretest.Consumer
			var senders []*coretest.Sender
			for _, address := range numbers(1, 40) {
				consumers, senders = append(consumers, r.Consumer(address)), append(senders, r.Sender(address))
			}
			var floods []*flood
			for i, s := range senders {
				floods = append(floods, startFlood(r, s, strconv.Itoa(i), coretest.Message{Size: size}, 1))
			}
			assert.Greater(t, r.Info().MemoryUsed, mib/4*3)

			for _, c := range consumers {
				c.Credit(plenty)
			}
			wantAllInOrder(t, consumeAll(r, consumers...), floods...)
		})
	}
}

func TestCreditShrinksToWhatTheAddressCanHold(t *testing.T) {
	r := newLimitedRouter(t, 4*mib, coretest.LinkCapacity(100))
	c, s := r.Consumer("orders").Credit(100), r.Sender("orders")
	for _, body := range numbers(1, 100) {
		s.SendMessage(coretest.Message{Body: body, Size: 100 * kib})
		c.WantMessage("it keeps up", body).Accept()
	}
	assert.InDelta(t, 10, s.Credit(), 1, "so many messages like those fill a quarter of the limit")
}

func TestCopiesForManyConsumersDoNotMultiplyPastTheLimit(t *testing.T) {
	r := newLimitedRouter(t, mib)
	var consumers []*coretest.Consumer
	for range 300 {
		c := r.Consumer("news").Credit(plenty)
		c.Peer.StopReading()
		consumers = append(consumers, c)
	}
	startFlood(r, r.Sender("news"), "f", coretest.Message{Size: 4000, Presettled: true}, 5)
	for _, c := range consumers {
		c.Peer.ResumeReading()
	}
	assert.Len(t, consumeAll(r, consumers...), 5*len(consumers))
}

func TestOrphanedBacklogDoesNotMultiplyPastTheLimit(t *testing.T) {
	r := newLimitedRouter(t, mib)
	old := r.Consumer("news")
	f := startFlood(r, r.Sender("news"), "f", coretest.Message{}, 500)
	var successors []*coretest.Consumer
	for range 20 {
		successors = append(successors, r.Consumer("news"))
	}

	old.Detach()
	for _, c := range successors {
		c.Credit(plenty)
	}
	consumeAll(r, successors...)
	for _, sent := range f.sent {
		sent.WantAccepted("at least one successor got it")
	}
}

func TestRejectionsKeptForOtherCopiesStayUnderTheLimit(t *testing.T) {
	r := newLimitedRouter(t, mib)
	critic, slow := r.Consumer("orders").Credit(plenty), r.Consumer("orders").Credit(plenty)
	sent := sendEach(r.Sender("orders"), numbers(1, 100)...)
	complaint := strings.Repeat("x", 30*kib)
	for _, m := range critic.Take() {
		m.Reject("shop:no", complaint)
	}

	acceptEach(slow.Take())
	assert.Len(t, sent[0].WantRejected("there was room for this error", "shop:no").Description, len(complaint))
	assert.Less(t, len(sent[99].WantRejected("this one was cut short", "shop:no").Description), 128)
}
