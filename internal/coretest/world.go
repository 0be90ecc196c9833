// Package coretest drives routers' cores from tests, frame by frame and in
// synthetic time, with no goroutine or socket.
//
// A [World] is a clock, and whatever moves on it. A [Router] is one core in it.
// A [Peer] is a client's connection: it writes any frames or bytes, and fails
// the test when the router breaks the protocol. A [Sender] and a [Consumer] are
// its links.
//
//	r := coretest.New(t)
//	c := r.Consumer("orders")
//	c.Credit(1)
//	sent := r.Sender("orders").Send("one")
//	sent.WantUnsettled("no consumer has settled it")
//	c.WantMessage("it has credit", "one").Accept()
//	sent.WantAccepted("the consumer accepted")
//
// Every action runs the world until it is at rest, unless it is part of a
// [World.Batch]. Methods named Want take the reason for the expectation, and
// fail the test if it is not met. The others only report, so that a simulator
// can use them.
//
// Routers with the option [Interior] or [Edge] make a mesh, once [Cable]s join them:
//
//	w := coretest.NewWorld(t)
//	a, b := w.NewRouter(coretest.Interior()), w.NewRouter(coretest.Interior())
//	cable := w.Join(a, b, coretest.Delay(time.Millisecond))
//	w.Converge()
//	cable.Cut()
//
// Each router has a [Ledger] for its stored queues, which outlives [Router.Restart].
//
// When the test ends, every peer hangs up, and each core that has not crashed must then hold nothing
// but its stored tasks, and the queues that have those, keys that are held up, or a lane count.
package coretest

import (
	"math/rand/v2"
	"time"

	"github.com/stretchr/testify/require"
)

// T is what is needed of a *testing.T or a *rapid.T.
type T interface {
	require.TestingT
	Helper()
	Cleanup(func())
	Failed() bool
}

// An Actor is anything that moves in a [World]: a router, or a cable between two.
type Actor interface {
	// Step does what is due by the world's time, and reports whether it did anything.
	Step() (moved bool)
	// Deadline returns when Step next has work to do of its own accord, if ever.
	Deadline() (time.Time, bool)
}

// A World is a synthetic clock, and the actors that share it.
type World struct {
	t       T
	now     time.Time
	actors  []Actor
	routers []*Router
	cables  []*Cable
	boots   *rand.Rand
	resized []string // the addresses of the queues whose lanes were changed
	holds   int      // while above 0, nothing moves
}

// NewWorld returns a world with nothing in it.
func NewWorld(t T) *World {
	w := &World{t: t, now: time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)}
	w.Seed(0)
	t.Cleanup(w.windDown)
	return w
}

// Seed decides the boot ids of the routers that start from now on, and so which of two equal paths they take.
func (w *World) Seed(seed uint64) { w.boots = rand.New(rand.NewPCG(seed, 0xb007)) }

// Add adds an actor. Actors take their steps in the order of their adding.
func (w *World) Add(a Actor) { w.actors = append(w.actors, a) }

// Now returns the time.
func (w *World) Now() time.Time { return w.now }

// maxRounds is where a world that does not come to rest is taken to be in a loop.
const maxRounds = 1_000_000

// Run moves everything that can move without time passing. A test needs it only
// after calling a core directly.
func (w *World) Run() {
	if w.holds > 0 {
		return
	}
	w.holds++
	defer func() { w.holds-- }()
	for range maxRounds {
		moved := false
		for _, a := range w.actors {
			moved = a.Step() || moved
		}
		if !moved {
			return
		}
	}
	require.FailNow(w.t, "the world does not come to rest")
}

// Batch lets nothing move until f returns, so all that a peer writes in f arrives as one write.
func (w *World) Batch(f func()) {
	w.holds++
	f()
	w.holds--
	w.Run()
}

// Sleep lets time pass. Each timer fires at its very deadline.
func (w *World) Sleep(d time.Duration) {
	w.t.Helper()
	require.Zero(w.t, w.holds, "time cannot pass within a batch")
	end := w.now.Add(d)
	for w.stepUntil(end) {
		continue
	}
	w.now = end
	w.Run()
}

// stepUntil goes to the next deadline, and reports false if there is none by end.
func (w *World) stepUntil(end time.Time) bool {
	w.Run()
	next, found := end, false
	for _, a := range w.actors {
		if due, ok := a.Deadline(); ok && !due.After(next) {
			next, found = due, true
		}
	}
	if found {
		if !next.After(w.now) {
			require.FailNow(w.t, "an actor at rest has a deadline that has passed")
		}
		w.now = next
	}
	return found
}

// windDownTime is how long messages may linger once every peer has gone.
const windDownTime = 24 * time.Hour

func (w *World) windDown() {
	if w.t.Failed() || w.holds > 0 {
		return
	}
	for _, r := range w.routers {
		r.hangUpAll()
	}
	end := w.now.Add(windDownTime)
	for _, r := range w.routers {
		if r.crashed {
			continue
		}
		for r.leftovers() != (holdings{}) && w.stepUntil(end) {
			continue
		}
		r.wantNoLeftovers()
	}
}
