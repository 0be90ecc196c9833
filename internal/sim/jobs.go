package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
)

const (
	jobsAddress = "jobs"
	deadAddress = "dead"
)

// jobs is the workload of distributed queues: producers send tasks to an address
// that has one queue or two, members work on them, and an operator steps in.
type jobs struct {
	*run
	rule   core.Rule
	keys   []string // that tasks may have
	heavy  bool     // many tasks are large
	aim    aim
	skewed bool // the routers' clocks differ

	queues      []*taskQueue
	producers   []*producer
	undertakers []*undertaker
	clients     []*client
	tasks       []*task // by number
	byKey       map[string][]*task

	eased bool
}

func newJobs(s *run) *jobs {
	j := &jobs{
		run: s, heavy: s.oneIn(10), skewed: s.oneIn(4), byKey: map[string][]*task{},
		rule: core.Rule{Linger: pick(s, 0, 300*time.Millisecond, 4*time.Second, 4*time.Second), FailWithoutConsumer: s.oneIn(10)},
		keys: []string{"k0", "k1", "k2", "k3", "k4", "k5", "k6", ""}[:pick(s, 1, 2, 4, 8)],
	}
	j.drawAim()
	declared := !s.oneIn(12)
	for _, name := range []string{"p", "q"}[:pick(s, 1, 1, 1, 2)] {
		q := j.addQueue(name, declared)
		if declared {
			j.rule.Queues = append(j.rule.Queues, q.QueueRule)
		}
	}
	s.tracef("the rule is %+v", j.rule)
	return j
}

func (j *jobs) rules() []coretest.Option {
	options := []coretest.Option{ruleOption("#", defaultRule), ruleOption(jobsAddress, j.rule)}
	if j.skewed {
		options = append(options, coretest.Skew(j.upTo(300*time.Millisecond)))
	}
	return options
}

func (j *jobs) reloadedRules() []coretest.Option {
	rule := j.rule
	rule.Queues = slices.Clone(rule.Queues)
	for i := range rule.Queues {
		j.queues[i].redraw(&rule.Queues[i].Settings)
	}
	return []coretest.Option{ruleOption("#", defaultRule), ruleOption(jobsAddress, rule)}
}

func (j *jobs) start() {
	for _, q := range j.queues {
		q.start()
	}
	for range 1 + j.IntN(3) {
		come := func() { j.withHost(func(r *coretest.Router) { j.addProducer(r).planBursts() }) }
		if j.oneIn(5) {
			j.sometime(come)
		} else {
			j.after(warmUp, come)
		}
	}
	if !j.oneIn(4) {
		j.after(0, func() { j.withHost(j.addUndertaker) })
	}
	if j.aim == atScheduler {
		j.sometime(j.strikeScheduler)
	}
	j.drawDisks()
}

// returnLater has a client that has lost its link come back, as real ones do.
func (j *jobs) returnLater(r *coretest.Router, attach func(*coretest.Router)) {
	j.after(j.upTo(time.Second), func() {
		switch {
		case j.eased:
		case takesClients(r) && (j.class == stormy || !j.history.restarts(r, j.now())):
			attach(r)
		default:
			j.returnLater(r, attach)
		}
	})
}

func (j *jobs) step() (moved bool) {
	for _, q := range j.queues {
		moved = q.step() || moved
	}
	for _, u := range j.undertakers {
		moved = u.step() || moved
	}
	for _, p := range j.producers {
		moved = p.step() || moved
	}
	return moved
}

func (j *jobs) checkDrained(r *coretest.Router) {
	for _, t := range j.tasks {
		for _, a := range slices.Concat(t.attempts[:]...) {
			if a.member.router == r && a.outcome == nil && a.member.wasClosedByDrain() {
				fail("a drain waits for outcomes: %v was closed during %v", a.member, a)
			}
		}
	}
}

func (j *jobs) ease() {
	j.eased = true
	j.after(0, func() {
		j.withHost(j.addUndertaker)
		for _, q := range j.queues {
			q.ease()
		}
	})
}

func (j *jobs) backlog() (n int) {
	for _, r := range j.routers {
		for _, q := range j.queues {
			if _, ok := r.Core.Queue(jobsAddress, q.Name); ok {
				n += len(r.Ledger.Tasks(jobsAddress, q.Name))
			}
		}
	}
	return n
}

func (j *jobs) pending() string {
	for _, p := range j.producers {
		if what := p.pending(); what != "" {
			return what
		}
	}
	for _, r := range j.routers {
		for _, q := range j.queues {
			if known, ok := r.Core.Queue(jobsAddress, q.Name); ok && len(r.Ledger.Tasks(jobsAddress, q.Name)) > 0 {
				return fmt.Sprintf("stored tasks are done: %s still has some of %v, and in memory %+v", r.Config.ID, q, known.Tasks(0, 3))
			}
		}
	}
	for _, q := range j.queues {
		if what := q.pending(); what != "" {
			return what
		}
	}
	return ""
}

func (j *jobs) check() {
	j.probe()
	for _, t := range j.tasks {
		if t.sent != nil {
			j.checkFate(t)
		}
	}
	for _, q := range j.queues {
		q.checkScheduler()
	}
}

// probe has every queue complete a fresh task from every router.
func (j *jobs) probe() {
	j.tracef("probing")
	var probes []*task
	j.after(0, func() {
		for _, q := range j.queues {
			if len(q.liveMembers()) == 0 {
				j.withHost(q.addMember)
			}
		}
	})
	j.after(warmUp, func() {
		for _, r := range j.routers {
			probes = append(probes, j.addProducer(r).queue(&task{key: "probe"}))
		}
	})
	j.world.Sleep(warmUp)
	j.await(j.run.pending)
	for _, t := range probes {
		for _, q := range j.queues {
			if !q.isCompleted(t) && !j.isRefusedForSpace(t) {
				fail("fresh tasks flow: %v has not completed %v, which is %s", q, t, describe(t.sent.Outcome))
			}
		}
	}
}

// windDown expects the queues to end once their clients have gone.
func (j *jobs) windDown() {
	j.world.Sleep(mendInterval + warmUp) // a block that is not lifted would keep its queue
	for _, c := range j.clients {
		c.leave()
	}
	// A number of lanes that an operator has set keeps its queue for as long as the routers run.
	if slices.ContainsFunc(j.queues, func(q *taskQueue) bool { return q.resized }) {
		for _, r := range j.routers {
			r.Crash()
		}
		return
	}
	j.await(func() string {
		for _, r := range j.routers {
			for _, q := range j.queues {
				if left, ok := r.Core.Queue(jobsAddress, q.Name); ok {
					return fmt.Sprintf("queues end: %s still has %v: %+v", r.Config.ID, q, left.Info())
				}
			}
		}
		return ""
	})
}
