// Package sim runs a whole mesh and its clients from one seed, in synthetic
// time, and checks what the clients were promised against their own records.
//
// A seed draws a graph (graph.go), faults (fault.go), drains and reloads (upkeep.go) and each
// [workload]. When the faults are over, the mesh must converge (truth.go), finish its
// work, carry fresh traffic between every pair (probe.go), and hold nothing once the
// clients have gone. The same seed always gives the same run.
//
// [Run] has plain senders and receivers (traffic.go, promise.go), and [RunQueues]
// has distributed queues (jobs.go, taskpromise.go, keypromise.go).
package sim

import (
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/signalbox-router/signalbox/internal/coretest"
)

// A class is a kind of run. The gentler it is, the more its clients are promised.
type class string

const (
	// In a calm run nothing fails and nobody waits for credit, so no message crosses a link twice.
	calm class = "calm"
	// In a sheltered run faults spare the routers with clients and leave a path between them. Clients notice nothing.
	sheltered class = "sheltered"
	// In a stormy run anything fails, and clients stall, refuse and leave.
	stormy class = "stormy"
	// In a targeted run one router crashes at the worst moment. With no other fault, little can be excused.
	targeted class = "targeted"
	// In a rolling run routers are drained and restarted, one at a time, and leave a path between the others.
	rolling class = "rolling"
)

const (
	// warmUp is ample for news to cross any mesh that is drawn.
	warmUp = 700 * time.Millisecond
	// spanBegins is when the routers, and then the first clients, are known everywhere.
	spanBegins = 2 * warmUp
	// healTime is how soon routes must be right after the last fault.
	healTime = 2 * time.Second
	// settleTime is how soon all work must be done after that.
	settleTime = time.Minute
)

// A workload is a kind of client, and the invariants that it is owed.
type workload interface {
	// rules returns what a router is to be configured with.
	rules() []coretest.Option
	// reloadedRules returns others, which change nothing that the invariants go by.
	reloadedRules() []coretest.Option
	// start is called once the mesh has converged. It puts the clients' doings on the agenda.
	start()
	// step has the clients react to what has arrived, and reports whether they did anything.
	step() bool
	// checkDrained runs as a router closes whose drain has ended in time.
	checkDrained(r *coretest.Router)
	// ease makes every client that is left prompt and willing.
	ease()
	// pending describes work that should yet be finished, or returns "".
	pending() string
	// backlog counts the tasks on disk.
	backlog() int
	// check runs once nothing is pending, and the mesh is at rest.
	check()
}

// A run is the simulation of one seed.
type run struct {
	*rand.Rand
	world  *coretest.World
	began  time.Time
	trace  io.Writer // may be nil
	agenda agenda

	class class
	span  time.Duration // in which clients act and faults begin
	roomy bool          // no router is short of memory

	routers []*coretest.Router
	hosts   []*coretest.Router // those that may have clients
	cables  []*cable
	load    workload

	faults    []*fault // that have begun and are not yet forgotten
	disturbed bool     // a fault has begun that clients may notice
	history   history
	crossings map[crossing]int
}

// Run simulates a seed with plain senders and receivers, and returns the first
// invariant that it finds broken. If trace is not nil, all that happens is written there.
func Run(seed uint64, trace io.Writer) error {
	return simulate(seed, trace, []class{calm, sheltered, sheltered, stormy, stormy, stormy, rolling}, func(s *run) {
		s.play(newTraffic(s))
		s.settle()
		s.probe()
	})
}

// RunQueues is [Run] for distributed queues.
func RunQueues(seed uint64, trace io.Writer) error {
	return simulate(seed, trace, []class{calm, sheltered, stormy, stormy, stormy, targeted, targeted, targeted, rolling, rolling}, func(s *run) {
		j := newJobs(s)
		s.play(j)
		s.settle()
		j.windDown()
	})
}

func simulate(seed uint64, trace io.Writer, classes []class, script func(*run)) (err error) {
	t := &tester{}
	s := &run{Rand: rand.New(rand.NewPCG(seed, 0)), world: coretest.NewWorld(t), trace: trace, crossings: map[crossing]int{}}
	s.began = s.world.Now()
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case violation:
			err = fmt.Errorf("at %v of a %s run: %s", s.now(), s.class, cause)
		default:
			err = fmt.Errorf("at %v of a %s run: panic: %v\n%s", s.now(), s.class, cause, debug.Stack())
		}
	}()
	s.world.Seed(seed)
	s.draw(classes)
	script(s)
	t.cleanUp()
	return nil
}

func (s *run) draw(classes []class) {
	s.class = pick(s, classes...)
	s.span, s.roomy = pick(s, 300*time.Millisecond, 2*time.Second, 6*time.Second), s.oneIn(2)
	s.tracef("a %s run of %v", s.class, s.span)
}

func (s *run) play(load workload) {
	s.load = load
	s.world.Add(s)
	s.drawGraph()
	s.world.Sleep(warmUp)
	s.checkRoutes()
	s.load.start()
	s.drawFaults()
	s.drawReloads()
	s.world.Sleep(warmUp + s.span)
	for slices.ContainsFunc(s.faults, func(f *fault) bool { return !f.healed }) {
		s.world.Sleep(100 * time.Millisecond)
	}
}

func (s *run) settle() {
	s.tracef("all is healed")
	s.load.ease()
	s.world.Sleep(healTime)
	s.checkRoutes()
	s.await(s.pending)
	s.world.Sleep(warmUp)
	s.load.check()
}

func (s *run) pending() string {
	if what := s.load.pending(); what != "" {
		return what
	}
	for _, r := range s.routers {
		if used := r.Info().MemoryUsed; used != 0 {
			return fmt.Sprintf("nothing left over: %s still holds %d bytes", r.Config.ID, used)
		}
	}
	return ""
}

// await lets time pass until pending has nothing to say. A backlog that shrinks may take long: one key of large tasks on a slow cable does.
func (s *run) await(pending func() string) {
	const interval = 200 * time.Millisecond
	for end, least := s.now()+settleTime, s.load.backlog(); pending() != ""; s.world.Sleep(interval) {
		if left := s.load.backlog(); left < least {
			end, least = s.now()+settleTime, left
		}
		if s.now() >= end {
			fail("%s", pending())
		}
	}
}

// Step implements [coretest.Actor].
func (s *run) Step() (moved bool) {
	for _, r := range s.routers {
		s.watch(r)
	}
	moved = s.agenda.doDue(s.now())
	return s.load.step() || moved
}

// Deadline implements [coretest.Actor].
func (s *run) Deadline() (time.Time, bool) {
	next, ok := s.agenda.next()
	return s.began.Add(next), ok
}

// watch checks what must be true of a router at every moment.
func (s *run) watch(r *coretest.Router) {
	if info := r.Core.Router(); info.MemoryUsed > info.MemoryLimit {
		fail("bounded memory: %s holds %d bytes, but its limit is %d", info.ID, info.MemoryUsed, info.MemoryLimit)
	}
	for _, record := range r.TakeLog() {
		line := record.Message
		record.Attrs(func(a slog.Attr) bool {
			line += " " + a.String()
			return true
		})
		if s.tracef("%s logs: %s", r.Config.ID, line); strings.Contains(line, "garbled") {
			fail("routers understand each other: %s logs: %s", r.Config.ID, line)
		}
		if strings.HasPrefix(line, "drain_timeout has passed") {
			s.noteLateDrain(r)
		}
	}
}

func (s *run) now() time.Duration { return s.world.Now().Sub(s.began) }

func (s *run) after(d time.Duration, do func()) { s.agenda.add(s.now()+d, do) }

// sometime does something in what is left of the span, if any is.
func (s *run) sometime(do func()) {
	from, end := max(s.now(), spanBegins), spanBegins+s.span
	s.agenda.add(from+s.upTo(max(end-from, 0)), do)
}

// inSpan reports whether clients still act, and faults still begin.
func (s *run) inSpan() bool { return s.now() < spanBegins+s.span }

func (s *run) tracef(format string, args ...any) {
	if s.trace != nil {
		fmt.Fprintf(s.trace, "%11.6f %s\n", s.now().Seconds(), fmt.Sprintf(format, args...))
	}
}

func pick[T any](s *run, choices ...T) T { return choices[s.IntN(len(choices))] }

func (s *run) oneIn(n int) bool { return s.IntN(n) == 0 }

// hidesFaults reports whether the clients must notice nothing.
func (s *run) hidesFaults() bool { return s.class == calm || s.class == sheltered }

// inStorm is oneIn for what happens only in stormy runs.
func (s *run) inStorm(n int) bool { return s.class == stormy && s.oneIn(n) }

func (s *run) upTo(d time.Duration) time.Duration { return time.Duration(s.Int64N(int64(d) + 1)) }
