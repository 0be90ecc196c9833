package dq_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/signalbox-router/signalbox/internal/dq"
)

// A treadmill keeps a scheduler in a steady state: each step adds a task, and
// completes the one that has run longest.
type treadmill struct {
	scheduler *dq.Scheduler
	keys      []string // drawn at random; none for plain tasks
	random    *rand.PCG
	position  int64
	running   [1 << 16]dq.TaskID // a ring
	started   uint16
	completed uint16
	decision  dq.Decision
}

type workload struct {
	members, tasks  int
	distinctWeights bool
	keys, lanes     int
	packageMessages int
	backlog         int // tasks in the queue, waiting or running
}

func newTreadmill(w workload) *treadmill {
	settings := dq.DefaultSettings()
	settings.Ordered, settings.Lanes, settings.PackageMessages = w.keys > 0, w.lanes, max(w.packageMessages, 1)
	m := &treadmill{scheduler: dq.NewScheduler(settings), random: rand.NewPCG(1, 2)}
	for i := range w.members {
		c := dq.Capacity{Weight: 1, Tasks: w.tasks, Messages: w.tasks * settings.PackageMessages}
		if w.distinctWeights {
			c.Weight = uint32(i)
		}
		m.scheduler.SetMember(dq.MemberID{Router: 1, Link: int64(i)}, c)
	}
	for i := range w.keys {
		m.keys = append(m.keys, fmt.Sprint("order-", i))
	}
	for range w.backlog {
		m.add()
	}
	for range 3 * max(w.backlog, 1000) {
		m.step()
	}
	return m
}

func (m *treadmill) add() {
	m.position += 1000
	t := dq.Task{ID: dq.TaskID{Origin: 1, Position: m.position}, Size: 100}
	if len(m.keys) > 0 {
		t.Key = m.keys[m.random.Uint64()%uint64(len(m.keys))]
	}
	m.scheduler.Add(t, 0)
}

func (m *treadmill) step() {
	m.add()
	for m.scheduler.Next(&m.decision, 0) {
		m.running[m.started] = m.decision.Task
		m.started++
	}
	m.scheduler.RemoveOne(m.running[m.completed], 0)
	m.completed++
}

func benchmarkWorkload(b *testing.B, name string, w workload) {
	b.Run(name, func(b *testing.B) {
		m := newTreadmill(w)
		b.ReportAllocs()
		for b.Loop() {
			m.step()
		}
		assert.Equal(b, w.backlog, m.scheduler.Status().Waiting+m.scheduler.Status().Running, "each step completes a task")
	})
}

// BenchmarkSchedulerMembers has 5,000 tasks running, which fill half of the members' room.
func BenchmarkSchedulerMembers(b *testing.B) {
	for _, weights := range []string{"equal", "distinct"} {
		for _, members := range []int{10, 1000} {
			w := workload{members: members, tasks: 10000 / members, distinctWeights: weights == "distinct", backlog: 5000}
			benchmarkWorkload(b, fmt.Sprintf("weights=%s/members=%d", weights, members), w)
		}
	}
}

// BenchmarkSchedulerKeys has a short backlog, where most of 100,000 keys come and
// go with each message, and a long one, where most of them are in the queue at once.
func BenchmarkSchedulerKeys(b *testing.B) {
	for _, backlog := range []int{2000, 200000} {
		for _, lanes := range []int{0, 64} {
			for _, keys := range []int{1000, 100000} {
				w := workload{members: 10, tasks: 10, keys: keys, lanes: lanes, backlog: backlog}
				benchmarkWorkload(b, fmt.Sprintf("backlog=%d/lanes=%d/keys=%d", backlog, lanes, keys), w)
			}
		}
	}
}

func BenchmarkSchedulerPackages(b *testing.B) {
	for _, size := range []int{1, 50} {
		w := workload{members: 10, tasks: 1, keys: 1000, lanes: 8, packageMessages: size, backlog: 2000}
		benchmarkWorkload(b, fmt.Sprint("messages=", size), w)
	}
}

// BenchmarkSchedulerStranded shows that tasks which every member has refused cost the others nothing.
func BenchmarkSchedulerStranded(b *testing.B) {
	for _, stranded := range []int64{0, 100000} {
		b.Run(fmt.Sprint("tasks=", stranded), func(b *testing.B) {
			m := newTreadmill(workload{members: 2, tasks: 1, backlog: 10})
			for i := range stranded {
				id := dq.TaskID{Origin: 2, Position: -i}
				m.scheduler.Add(dq.Task{ID: id}, 0)
				m.scheduler.Retry(id, dq.Retry{Refused: []dq.MemberID{{Router: 1}, {Router: 1, Link: 1}}}, 0)
			}
			m.step()
			for b.Loop() {
				m.step()
			}
		})
	}
}

// BenchmarkSchedulerRecovery merges two origins' backlogs of 100,000 tasks, and works them off.
func BenchmarkSchedulerRecovery(b *testing.B) {
	const backlog = 100000
	for name, key := range map[string]string{"plain": "", "key": "k"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				s := dq.NewScheduler(dq.Settings{Ordered: true})
				for i := range int64(2 * backlog) {
					s.Add(dq.Task{ID: dq.TaskID{Origin: dq.RouterID(1 + i/backlog), Position: i % backlog}, Key: key}, 0)
				}
				s.SetMember(dq.MemberID{Router: 1}, dq.Capacity{Tasks: 1, Messages: 1})
				for d := (dq.Decision{}); s.Next(&d, 0); {
					s.RemoveOne(d.Task, 0)
				}
				assert.Zero(b, s.Status().Waiting)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*2*backlog), "ns/task")
		})
	}
}

func TestSchedulerAllocatesNothingInTheSteadyState(t *testing.T) {
	for name, w := range map[string]workload{
		"plain":    {members: 10, tasks: 10, backlog: 500},
		"weights":  {members: 10, tasks: 10, distinctWeights: true, backlog: 50},
		"keys":     {members: 10, tasks: 10, keys: 5000, backlog: 500},
		"packages": {members: 10, tasks: 1, keys: 5000, lanes: 4, packageMessages: 10, backlog: 500},
	} {
		m := newTreadmill(w)
		// AllocsPerRun rounds down, which forgives a free list or a table that still grows now and then.
		allocations := testing.AllocsPerRun(100, func() {
			for range 100 {
				m.step()
			}
		})
		assert.Zero(t, allocations, name)
	}
}
