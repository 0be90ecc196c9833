package coretest

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/stored"
)

// The errors of a [Ledger].
var (
	ErrDiskFull   = errors.New("no space left on the test's disk")
	ErrDiskBroken = errors.New("the test's disk has failed")
)

// A Ledger stands in for a router's ledger, and for the goroutines that work on it.
// It outlives a crash with what it had committed. Its zero settings are a sound disk that takes no time.
// A change to them takes effect when the world next runs.
type Ledger struct {
	CommitDelay time.Duration // of each commit, with the scans that follow it
	ReadDelay   time.Duration // of each batch of messages

	Full       bool // commits fail if they add a task, or have no writes
	Broken     bool // all commits fail
	Unreadable bool // scans and reads of messages fail

	// SyncsAtCrash lets the commit that is under way at a crash reach the disk, though nobody hears of that.
	SyncsAtCrash bool

	router *Router
	store  store
	held   bool

	work     *core.LedgerWork
	workDue  time.Time
	loads    []core.Load
	loadsDue time.Time
}

// Hold lets no commit or scan end until [Ledger.Release]. Messages are still read.
func (l *Ledger) Hold() { l.held = true }

// Release undoes Hold.
func (l *Ledger) Release() {
	l.held = false
	l.router.Run()
}

// Tasks returns a queue's committed tasks, in the order of their positions.
func (l *Ledger) Tasks(address, queue string) (tasks []stored.Task) {
	if q := l.store[stored.Queue{Address: address, Name: queue}]; q != nil {
		for _, position := range slices.Sorted(maps.Keys(q.tasks)) {
			tasks = append(tasks, q.tasks[position].Task)
		}
	}
	return tasks
}

// Len returns how many tasks are committed, in all queues.
func (l *Ledger) Len() (n int) {
	for _, q := range l.store {
		n += len(q.tasks)
	}
	return n
}

func (l *Ledger) open() {
	r := l.router
	require.NoError(r.t, r.Core.Recover(l.store.inventories(r.clock()), r.clock()))
}

func (l *Ledger) crash() {
	if l.work != nil && l.SyncsAtCrash && l.failure() == nil {
		l.commit()
	}
	l.work, l.loads = nil, nil
}

// deadline returns the world's time at which the next work ends.
func (l *Ledger) deadline() (due time.Time, ok bool) {
	if len(l.loads) > 0 {
		due, ok = l.loadsDue, true
	}
	if l.work != nil && !l.held && (!ok || l.workDue.Before(due)) {
		return l.workDue, true
	}
	return due, ok
}

func (l *Ledger) stepWriter() (moved bool) {
	r := l.router
	if l.work == nil {
		l.work, moved = r.Core.TakeLedgerWork()
		l.workDue = r.now.Add(l.CommitDelay)
		return moved // what else is due gets its turn first, as it may beside a goroutine
	}
	if l.held || l.workDue.After(r.now) {
		return false
	}
	work, err := l.work, l.failure()
	if err == nil {
		l.commit()
		l.scan()
	}
	l.work = nil
	r.Core.LedgerDone(work, err, r.clock())
	return true
}

// failure returns why the commit that is under way cannot succeed.
func (l *Ledger) failure() error {
	switch writes := l.work.Writes; {
	case !l.work.Commit:
	case l.Broken:
		return ErrDiskBroken
	case l.Full && (len(writes) == 0 || slices.ContainsFunc(writes, func(w stored.Write) bool { return w.Op == stored.Add })):
		return ErrDiskFull
	}
	return nil
}

// commit reads the messages only now, which shows up any that were recycled too early.
func (l *Ledger) commit() {
	for i := range l.work.Writes {
		if err := l.store.apply(&l.work.Writes[i]); err != nil {
			require.FailNow(l.router.t, "the router broke the ledger's contract", err.Error())
		}
	}
}

func (l *Ledger) scan() {
	for i := range l.work.Scans {
		if s := &l.work.Scans[i]; l.Unreadable {
			s.Err = ErrDiskBroken
		} else {
			l.store.scan(&s.Scan)
		}
	}
}

func (l *Ledger) stepReader() (moved bool) {
	r := l.router
	if len(l.loads) == 0 {
		l.loads, l.loadsDue = r.Core.TakeLoads(), r.now.Add(l.ReadDelay)
		return len(l.loads) > 0
	}
	if l.loadsDue.After(r.now) {
		return false
	}
	loads := l.loads
	l.loads = nil
	for i := range loads {
		if load := &loads[i]; l.Unreadable {
			load.Err = ErrDiskBroken
		} else {
			load.Message, load.Err = l.store.message(load.Queue, load.Position)
		}
	}
	r.Core.Loaded(loads, r.clock())
	for i := range loads {
		clear(loads[i].Message) // the core may keep no reference to it
	}
	return true
}
