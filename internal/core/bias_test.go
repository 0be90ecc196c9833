package core_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/fanout"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// eagerBiases never wait for one link while another has credit.
var eagerBiases = []fanout.Bias{fanout.Closest, fanout.Spread, fanout.Balanced, fanout.Latency, fanout.Weighted}

func TestEqualLinksTakeTurns(t *testing.T) {
	for _, bias := range append([]fanout.Bias{fanout.RoundRobin}, eagerBiases...) {
		t.Run(bias.String(), func(t *testing.T) {
			r := coretest.New(t, withBias(bias))
			consumers := consumersOf(r, "work", "work", "work")
			sendNumbered(r.Sender("work"), presettled(""), 1, 30)
			assert.Equal(t, []int{10, 10, 10}, shares(consumers))
		})
	}
}

func TestNoMessageWaitsWhileAnotherLinkCanTakeIt(t *testing.T) {
	for _, bias := range eagerBiases {
		t.Run(bias.String(), func(t *testing.T) {
			r := coretest.New(t, withBias(bias))
			idle, s := r.Consumer("work"), r.Sender("work")
			blocked := r.Connect().Begin(coretest.Window(0)).Consumer("work").Credit(plenty)
			able := r.Consumer("work").Credit(3)
			sendEach(s, numbers(1, 6)...)
			able.WantMessages("no other link can take them", "1", "2", "3")

			idle.Credit(2).WantMessages("the rest waited for whichever was ready first", "4", "5")
			blocked.Session.OpenWindow(10)
			blocked.WantMessages("its window has opened", "6")
		})
	}
}

func TestLinkWhoseConnectionFillsUpIsPassedOver(t *testing.T) {
	for _, bias := range eagerBiases {
		t.Run(bias.String(), func(t *testing.T) {
			r := coretest.New(t, withBias(bias))
			cramped := r.Connect().Begin(coretest.Window(1)).Consumer("work").Credit(plenty)
			roomy := r.Consumer("work").Credit(plenty)
			sendNumbered(r.Sender("work"), presettled(""), 1, 10)
			assert.Equal(t, []int{1, 9}, shares([]*coretest.Consumer{cramped, roomy}))
		})
	}
}

func TestLoadDecidesOnlyUnderSomeBiases(t *testing.T) {
	for bias, want := range map[fanout.Bias][]int{
		fanout.Balanced: {0, 4}, fanout.Weighted: {0, 4}, fanout.Closest: {2, 2}, fanout.Spread: {2, 2}, fanout.RoundRobin: {2, 2},
	} {
		t.Run(bias.String(), func(t *testing.T) {
			r := coretest.New(t, withBias(bias))
			consumers, s := consumersOf(r, "work", "work"), r.Sender("work")
			sendEach(s, numbers(1, 8)...)
			require.Len(t, consumers[0].Take(), 4)
			acceptEach(consumers[1].Take())

			sendEach(s, numbers(9, 12)...)
			assert.Equal(t, want, shares(consumers), "the first has four unsettled, and the second none")
		})
	}
}

func TestRoundRobinLinkEntersWithItsFirstCredit(t *testing.T) {
	r := coretest.New(t, withBias(fanout.RoundRobin))
	late, early, s := r.Consumer("work"), r.Consumer("work").Credit(plenty), r.Sender("work")
	sendEach(s, "1", "2")
	early.WantMessages("the other has not entered the circle", "1", "2")

	late.Credit(plenty)
	sendEach(s, "3", "4", "5")
	late.WantMessages("it follows those who entered before", "3", "5")
	early.WantMessages("they alternate", "4")
}

func TestRoundRobinWaitsFiveSecondsForALink(t *testing.T) {
	r := coretest.New(t, withBias(fanout.RoundRobin))
	slow, fast, s := r.Consumer("work").Credit(1), r.Consumer("work").Credit(plenty), r.Sender("work")
	sendEach(s, numbers(1, 6)...)
	slow.WantMessages("it had credit for one", "1")
	fast.WantMessages("its turns do not wait for the other's", "2", "4", "6")

	r.Sleep(5*time.Second - instant)
	slow.Credit(1).WantMessages("its turn was kept", "3")
	r.Sleep(5*time.Second - instant)
	fast.WantIdle("the other took something within five seconds")
	r.Sleep(instant)
	fast.WantMessages("the other is skipped", "5")

	sendEach(s, "7", "8")
	fast.WantMessages("the other stays skipped", "7", "8")
	slow.Credit(plenty)
	sendEach(s, "9", "10")
	slow.WantMessages("credit ends the skip", "9")
}

func TestRoundRobinPassesOnTheTurnsOfALinkThatLeaves(t *testing.T) {
	r := coretest.New(t, withBias(fanout.RoundRobin))
	leaver, stayer := r.Consumer("work").Credit(1), r.Consumer("work").Credit(plenty)
	sendEach(r.Sender("work"), numbers(1, 5)...)
	leaver.Detach()
	stayer.WantMessages("those first meant for another come late", "2", "4", "3", "5")
}

func TestTurnsThatArePassedOnKeepTheirPlaceInLine(t *testing.T) {
	r := coretest.New(t, withBias(fanout.RoundRobin))
	leaver, stayer := r.Consumer("work").Credit(1), r.Consumer("work").Credit(1)
	sendEach(r.Sender("work"), numbers(1, 7)...)
	leaver.Detach()
	stayer.Credit(plenty).WantMessages("its own turns were waiting too", numbers(2, 7)...)
}

func TestSkippedLinkThatGetsItsTurnsBackGetsThemInOrder(t *testing.T) {
	r := coretest.New(t, withBias(fanout.RoundRobin))
	c, s := r.Consumer("work").Credit(1), r.Sender("work")
	sendEach(s, "1", "2")
	s.SendMessage(inMode("spread", "3"))
	r.Sleep(5 * time.Second)
	c.Credit(plenty).WantMessages("none was meant for another", "1", "2", "3")
}

func TestSortedChoosesTheLowestName(t *testing.T) {
	r := coretest.New(t, withBias(fanout.Sorted))
	consumers := consumersOf(r, "work", "work?name=b", "work?name=a9", "work", "work?name=a10", "work?name=Z")
	s := r.Sender("work")
	for _, next := range []int{5, 4, 2, 1, 0, 3} {
		sendEach(s, "1", "2")
		consumers[next].WantMessages("names sort bytewise, and then come the unnamed, oldest first", "1", "2")
		consumers[next].Detach()
	}
}

func TestSortedWaitsForTheFirstLinkWhoeverThatIs(t *testing.T) {
	r := coretest.New(t, withBias(fanout.Sorted))
	primary, backup := r.Consumer("work?name=b"), r.Consumer("work?name=c").Credit(plenty)
	sendEach(r.Sender("work"), "1", "2", "3")
	r.Sleep(time.Hour)
	backup.WantIdle("the first link is waited for")

	newcomer := r.Consumer("work?name=a")
	primary.Credit(1).WantIdle("it is no longer first")
	newcomer.Credit(1).WantMessages("it is first", "1")
	newcomer.Detach()
	primary.WantMessages("it is first again", "2")
	primary.Detach()
	backup.WantMessages("it is all that is left", "3")
}

// A pacedWorker settles each message after a delay.
type pacedWorker struct {
	*coretest.Consumer
	delay   time.Duration
	outcome *wire.State
	due     map[time.Time][]*coretest.Received
}

func newPacedWorker(r *coretest.Router, delay time.Duration) *pacedWorker {
	return &pacedWorker{r.Consumer("work").Credit(plenty), delay, wire.Accepted, map[time.Time][]*coretest.Received{}}
}

// runPaced sends a message every 10 ms, and returns how many each worker got.
func runPaced(r *coretest.Router, s *coretest.Sender, m coretest.Message, count int, workers ...*pacedWorker) []int {
	got := make([]int, len(workers))
	for tick := range 10 * count {
		if tick%10 == 0 {
			s.SendMessage(m)
		}
		for i, w := range workers {
			arrived, due := w.Take(), r.Now().Add(w.delay)
			got[i] += len(arrived)
			w.due[due] = append(w.due[due], arrived...)
			for _, received := range w.due[r.Now()] {
				received.Settle(w.outcome)
			}
			delete(w.due, r.Now())
		}
		r.Sleep(time.Millisecond)
	}
	return got
}

func TestLatencyFollowsTheFastestLink(t *testing.T) {
	r := coretest.New(t, withBias(fanout.Latency))
	slow, fast, s := newPacedWorker(r, 100*time.Millisecond), newPacedWorker(r, time.Millisecond), r.Sender("work")
	run := func(m coretest.Message, count int) []int { return runPaced(r, s, m, count, slow, fast) }
	assert.LessOrEqual(t, run(coretest.Message{}, 100)[0], 2, "the slow link is tried, and then avoided")
	assert.LessOrEqual(t, run(presettled(""), 50)[0], 1, "pre-settled messages follow what is known")

	fast.delay = time.Hour
	assert.LessOrEqual(t, run(coretest.Message{}, 100)[1], 10, "a hang is noticed from the messages outstanding")
}

func TestLatencyTriesRecoveredAndNewLinks(t *testing.T) {
	r := coretest.New(t, withBias(fanout.Latency))
	recovering, steady, s := newPacedWorker(r, 500*time.Millisecond), newPacedWorker(r, 8*time.Millisecond), r.Sender("work")
	runPaced(r, s, coretest.Message{}, 100, recovering, steady)

	recovering.delay = 2 * time.Millisecond
	runPaced(r, s, coretest.Message{}, 400, recovering, steady)
	assert.GreaterOrEqual(t, runPaced(r, s, coretest.Message{}, 100, recovering, steady)[0], 90, "its recovery was found within four seconds")

	newcomer := newPacedWorker(r, 0)
	assert.GreaterOrEqual(t, runPaced(r, s, coretest.Message{}, 100, recovering, steady, newcomer)[2], 90, "it is tried at once")
}

func TestLatencyAvoidsALinkThatFailsFast(t *testing.T) {
	for _, outcome := range []*wire.State{wire.Rejected(nil), wire.Released, {Kind: wire.CodeModified}} {
		t.Run(outcome.Kind.String(), func(t *testing.T) {
			r := coretest.New(t, withBias(fanout.Latency))
			failing, sound := newPacedWorker(r, 0), newPacedWorker(r, 5*time.Millisecond)
			failing.outcome = outcome
			assert.LessOrEqual(t, runPaced(r, r.Sender("work"), coretest.Message{}, 100, failing, sound)[0], 2)
		})
	}
}
