package fanout_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/signalbox-router/signalbox/internal/fanout"
)

const (
	fast = 5 * time.Millisecond
	slow = 100 * time.Millisecond
	hung = 1000 * time.Hour

	workerCredit = 10
)

// A worker does one task at a time, and returns a credit for each.
type worker struct {
	link  *fanout.Link[*worker]
	takes time.Duration
	fails bool
	tasks []task
	got   int // in the latest run
}

type task struct{ arrived, sent, done time.Duration }

// A farm is a discrete-event simulation of workers under Latency.
type farm struct {
	set     fanout.Set[*worker]
	workers []*worker
	random  *rand.Rand
	now     time.Duration
	jitter  time.Duration   // the mean of a random delay added to each task
	waiting []time.Duration // arrival times of messages for which nobody had credit
	times   []time.Duration // from arrival to settlement, in the latest run
}

func newFarm(seed uint64, workers int, takes time.Duration) *farm {
	f := &farm{random: rand.New(rand.NewPCG(seed, 0))}
	for range workers {
		f.hire(takes)
	}
	return f
}

func (f *farm) hire(takes time.Duration) *worker {
	w := &worker{takes: takes}
	w.link = f.set.Add(w, fanout.LinkOptions{})
	w.link.SetReady(true)
	f.workers = append(f.workers, w)
	return w
}

// run offers Poisson arrivals for a while, and returns their number.
func (f *farm) run(perSecond float64, length time.Duration) (arrivals int) {
	f.times = nil
	for _, w := range f.workers {
		w.got = 0
	}
	for end := f.now + length; ; arrivals++ {
		next := f.now + time.Duration(f.random.ExpFloat64()/perSecond*float64(time.Second))
		f.advanceTo(min(next, end))
		if next > end {
			return arrivals
		}
		f.waiting = append(f.waiting, f.now)
		f.dispatch()
	}
}

func (f *farm) advanceTo(end time.Duration) {
	for {
		var first *worker
		for _, w := range f.workers {
			if len(w.tasks) > 0 && w.tasks[0].done <= end && (first == nil || w.tasks[0].done < first.tasks[0].done) {
				first = w
			}
		}
		if first == nil {
			f.now = end
			return
		}
		done := first.tasks[0]
		f.now, first.tasks = done.done, first.tasks[1:]
		f.times = append(f.times, f.now-done.arrived)
		first.link.Settled(done.sent, f.now, !first.fails)
		first.link.SetReady(true)
		f.dispatch()
	}
}

func (f *farm) dispatch() {
	for ; len(f.waiting) > 0; f.waiting = f.waiting[1:] {
		choice := f.set.Choose(nil, single(fanout.Latency), f.now)[0]
		if choice.Open {
			return
		}
		w, start := choice.Link.Value, f.now
		if len(w.tasks) > 0 {
			start = w.tasks[len(w.tasks)-1].done
		}
		takes := w.takes + time.Duration(f.random.ExpFloat64()*float64(f.jitter))
		w.tasks = append(w.tasks, task{arrived: f.waiting[0], sent: f.now, done: start + takes})
		w.got++
		w.link.Sent(f.now)
		w.link.SetReady(len(w.tasks) < workerCredit)
	}
}

func (f *farm) percentile99() time.Duration {
	slices.Sort(f.times)
	return f.times[len(f.times)*99/100]
}

func TestLatencyKeepsSlowWorkerOutOfTheTail(t *testing.T) {
	const halfLoad = (7/0.005 + 1/0.1) / 2
	for _, jitter := range []time.Duration{0, time.Millisecond} {
		for seed := range uint64(10) {
			f := newFarm(seed, 7, fast)
			f.jitter = jitter
			laggard := f.hire(slow)
			f.run(halfLoad, time.Second)
			arrivals := f.run(halfLoad, 8*time.Second)

			t.Logf("seed %d: 99th percentile %v; %d of %d to the slow worker", seed, f.percentile99(), laggard.got, arrivals)
			assert.LessOrEqual(t, f.percentile99(), 25*time.Millisecond)
			assert.Less(t, laggard.got, arrivals/400)
		}
	}
}

func TestLatencyRationsProbesAmongManySlowWorkers(t *testing.T) {
	f := newFarm(1, 40, slow)
	for range 7 {
		f.hire(fast)
	}
	f.run(700, 2*time.Second)
	f.run(700, 30*time.Second)
	assert.LessOrEqual(t, f.percentile99(), 25*time.Millisecond)
	for _, w := range f.workers {
		assert.Positive(t, w.got, "each has its turn to be probed")
	}
}

func TestLatencyReturnsToRecoveredWorker(t *testing.T) {
	for name, c := range map[string]struct {
		perSecond float64
		fails     bool
		within    time.Duration
	}{
		"was slow":                  {700, false, 2 * time.Second},
		"was failing":               {700, true, 2 * time.Second},
		"was slow in light traffic": {20, false, 5 * time.Second},
	} {
		for seed := range uint64(5) {
			f := newFarm(seed, 7, fast)
			patient := f.hire(slow)
			patient.fails = c.fails
			f.run(c.perSecond, 20*time.Second)

			patient.takes, patient.fails = fast, false
			f.run(c.perSecond, c.within)
			arrivals := f.run(c.perSecond, 2*time.Second)
			assert.Greater(t, patient.got, arrivals/16, "%s: at least half of a fair share", name)
		}
	}
}

func TestLatencyTriesNewWorkerSoonButGently(t *testing.T) {
	f := newFarm(1, 7, fast)
	f.run(700, 5*time.Second)

	stuck, good := f.hire(hung), f.hire(fast)
	f.run(700, 50*time.Millisecond)
	assert.Equal(t, 1, stuck.got)
	assert.Positive(t, good.got)

	arrivals := f.run(700, 5*time.Second)
	assert.Zero(t, stuck.got, "it has not settled its first")
	assert.Greater(t, good.got, arrivals/16)
}

func TestLatencyNoticesHangWithoutASettlement(t *testing.T) {
	for seed := range uint64(10) {
		f := newFarm(seed, 7, fast)
		victim := f.hire(fast / 5)
		arrivals := f.run(700, 2*time.Second)
		assert.Greater(t, victim.got, arrivals/2, "the fastest is the favourite")

		victim.takes = hung
		f.run(700, 20*time.Second)
		assert.LessOrEqual(t, victim.got, workerCredit/2, "it is dropped long before its credit runs out")
	}
}

func TestLatencyShunsWorkerThatFailsFast(t *testing.T) {
	for _, takes := range []time.Duration{fast, 10 * time.Second} {
		f := newFarm(1, 7, takes)
		broken := f.hire(time.Microsecond)
		broken.fails = true
		halfLoad := 3.5 / takes.Seconds()
		arrivals := f.run(halfLoad, 1000*takes)
		if takes == fast {
			assert.Less(t, broken.got, arrivals/400)
		} else {
			assert.Less(t, broken.got, arrivals/18, "light traffic affords more probes")
		}
	}
}

func TestLatencyUsesSlowWorkerWhenOthersHaveNoCredit(t *testing.T) {
	f := newFarm(1, 1, fast)
	laggard := f.hire(slow)
	f.run(1000, time.Second)
	assert.Len(t, laggard.tasks, workerCredit)
}

func TestLatencyWithPresettledMessages(t *testing.T) {
	set, links := readySet(3)
	assert.Equal(t, []int{0, 1, 2, 0, 1, 2}, nextLinks(set, fanout.Latency, 6, 0), "nothing is known, so they spread")

	links[0].Sent(0)
	links[0].Settled(0, fast, true)
	assert.ElementsMatch(t, []int{0, 1, 2, 0, 1, 2}, nextLinks(set, fanout.Latency, 6, fast), "the others may be as fast")

	links[1].Sent(0)
	links[1].Settled(0, slow, true)
	links[2].Sent(0)
	links[2].Settled(0, slow, true)
	assert.Equal(t, []int{0, 0, 0, 0}, nextLinks(set, fanout.Latency, 4, slow), "they follow what is known")
}
