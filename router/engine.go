package router

import (
	"context"
	"crypto/rand"
	"log/slog"
	mathrand "math/rand/v2"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/management"
	"github.com/signalbox-router/signalbox/internal/membership"
	"github.com/signalbox-router/signalbox/internal/password"
)

// An engine drives the core with sockets, goroutines and the clock.
//
//	socket → its reader → [ lock: the core fills outboxes ] → the same goroutine writes them
//
// Whoever has called into the core unlocks with [engine.flush], and so does the
// work that the call left behind. No message is handed to another goroutine
// unless a socket is full.
type engine struct {
	log       slog.Handler // never blocks
	buffers   *readBuffers
	passwords *password.Checker
	node      management.Node
	answer    func(net.Conn, *core.Call) // takes over a router that has logged in; nil without a mesh
	running   sync.WaitGroup             // each socket, and each goroutine

	mu       sync.Mutex // guards the core, the fields below, and those of sockets that say so
	core     *core.Core
	sockets  map[*socket]struct{}
	woken    []*socket
	timer    *time.Timer
	timerDue time.Time // zero if the timer is not running
	managing bool      // a goroutine is answering management requests
	stopped  bool
	waits    []wait

	membership *membership.Membership // nil unless it is an interior router
	clerk      *clerk                 // nil without a ledger
}

func newEngine(settings core.Settings, log slog.Handler) *engine {
	// The core may make no system call, so it gets a generator with a secret seed.
	var seed [32]byte
	rand.Read(seed[:])
	e := &engine{
		log:       log,
		passwords: password.NewChecker(),
		buffers:   newReadBuffers(settings.MemoryLimit),
		core:      core.New(settings, mathrand.NewChaCha8(seed), time.Now()),
		sockets:   map[*socket]struct{}{},
	}
	e.timer = time.AfterFunc(time.Hour, e.onTimer)
	e.timer.Stop()
	return e
}

// adopt takes over a connection, which add gives to the locked core. It closes
// it and reports false if the engine has stopped.
func (e *engine) adopt(conn net.Conn, add func(s *socket, now time.Time) peerConn) bool {
	s := newSocket(e, conn)
	e.mu.Lock()
	if e.stopped {
		e.mu.Unlock()
		closeAtOnce(conn)
		return false
	}
	s.conn = add(s, time.Now())
	e.sockets[s] = struct{}{}
	e.running.Add(1)
	e.running.Go(s.readLoop)
	e.flush(nil)
	return true
}

// do runs f on the core, which it has brought up to date.
func (e *engine) do(f func(c *core.Core, now time.Time)) {
	e.mu.Lock()
	// Flushing may start goroutines, which must be counted before the count can
	// reach zero. Once the last socket has gone, there is nothing to flush to.
	done := e.isDone()
	if !done {
		e.running.Add(1)
		defer e.running.Done()
	}
	now := time.Now()
	e.core.Advance(now)
	if f(e.core, now); done {
		e.mu.Unlock()
	} else {
		e.flush(nil)
	}
}

// inspect is do for a function that has no use for the time.
func (e *engine) inspect(look func(*core.Core)) {
	e.do(func(c *core.Core, _ time.Time) { look(c) })
}

// A wait is for a state of the core.
type wait struct {
	until func(*core.Core) bool
	over  chan struct{}
}

// when returns a channel that is closed once a condition holds, or the engine has stopped.
func (e *engine) when(condition func(*core.Core) bool) <-chan struct{} {
	w := wait{condition, make(chan struct{})}
	e.inspect(func(*core.Core) {
		e.waits = append(e.waits, w)
		e.endWaits()
	})
	return w.over
}

func (e *engine) endWaits() {
	e.waits = slices.DeleteFunc(e.waits, func(w wait) bool {
		over := e.stopped || w.until(e.core)
		if over {
			close(w.over)
		}
		return over
	})
}

func (e *engine) onTimer() {
	e.do(func(*core.Core, time.Time) { e.timerDue = time.Time{} })
}

// maxFlushRounds keeps a reader from writing other connections' output for so
// long that it neglects its own input.
const maxFlushRounds = 4

// flush unlocks the engine, and does what the core has left to do. Writing may
// free memory and credit, and so leave more. It returns its scratch list, for use again.
func (e *engine) flush(jobs []job) []job {
	for round := 0; ; round++ {
		if round == maxFlushRounds && len(e.woken) > 0 {
			e.running.Go(func() { e.do(func(*core.Core, time.Time) {}) })
			e.mu.Unlock()
			return jobs
		}
		jobs = e.collect(jobs)
		records := e.core.TakeLog()
		e.mu.Unlock()

		written := jobs[:0]
		for _, j := range jobs {
			if j.run() {
				written = append(written, j)
			}
		}
		e.writeLog(records)
		if len(written) > 0 {
			e.mu.Lock()
			now := time.Now()
			for _, j := range written {
				j.socket.conn.Written(true, now)
			}
		}
		clear(jobs)
		if jobs = jobs[:0]; len(written) == 0 {
			return jobs
		}
	}
}

// collect appends the jobs of the sockets that were woken, and sees to the
// core's other wishes. The engine must be locked.
func (e *engine) collect(jobs []job) []job {
	for i, s := range e.woken {
		e.woken[i], s.woken = nil, false
		jobs = s.appendJobs(jobs)
	}
	e.woken = e.woken[:0]

	// A timer that is early costs one idle call, which is less than moving it for every read.
	if due, ok := e.core.Deadline(); ok && (e.timerDue.IsZero() || due.Before(e.timerDue)) && !e.isDone() {
		e.timerDue = due
		e.timer.Reset(time.Until(due))
	}
	if e.membership != nil {
		e.membership.Poll(e.core)
	}
	if e.clerk != nil {
		e.clerk.poll()
	}
	e.checkLogins()
	if len(e.waits) > 0 {
		e.endWaits()
	}
	if !e.managing && e.core.HasRequest() {
		e.managing = true
		e.running.Go(e.manage)
	}
	return jobs
}

func (e *engine) isDone() bool { return e.stopped && len(e.sockets) == 0 }

func (e *engine) writeLog(records []slog.Record) {
	ctx := context.Background()
	for _, record := range records {
		if e.log.Enabled(ctx, record.Level) {
			_ = e.log.Handle(ctx, record) // it only queues
		}
	}
}

// stop closes every connection.
func (e *engine) stop() {
	e.do(func(c *core.Core, now time.Time) {
		e.stopped = true
		c.Shutdown(now)
	})
}

// wait waits for the sockets of a stopped engine to close, and closes them itself once ctx is done.
func (e *engine) wait(ctx context.Context) error {
	cutOff := context.AfterFunc(ctx, func() {
		e.do(func(*core.Core, time.Time) {
			for s := range e.sockets {
				s.cutOff = true
				s.Wake()
			}
		})
	})
	e.running.Wait()
	e.timer.Stop()
	if e.clerk != nil {
		e.clerk.close()
	}
	if !cutOff() {
		return ctx.Err()
	}
	return nil
}
