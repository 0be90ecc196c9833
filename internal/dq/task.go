package dq

import (
	"math"
	"time"

	"github.com/signalbox-router/signalbox/internal/idtable"
)

// A Task is all that a [Scheduler] knows of a message.
type Task struct {
	ID     TaskID
	Key    string // ignored unless the queue is ordered; empty: a plain task
	Size   int    // in bytes
	Stored bool   // it does not count towards MaxParked, which therefore never refuses it
}

// A task is running if it has a member, and is otherwise waiting.
//
// Invariant: a waiting task with a key is in that key's line. A plain one is
// in Scheduler.plain unless it is delayed.
type task struct {
	indexed idtable.Entry[task]
	place   place[task]
	id      TaskID
	key     *key // nil for a plain task
	member  *member
	handOut *handOut    // nil unless it runs in a package, or was adopted
	retry   *retryState // nil until it is retried
	failure *failure    // nil until it has failed for good
	added   time.Duration
	size    int32

	stored    bool
	alone     bool // it goes in no package
	announced bool // its SetAside has been decided
	linedUp   bool // it waits in a parked key
	spared    bool // it had lined up when a lack of room blocked its key
}

func (t *task) isRunning() bool { return t.member != nil }

// Add adds a waiting task, unless its id is there already. Tasks may come in any
// order. One that is older than a running one of its key waits for that to end.
func (s *Scheduler) Add(t Task, now time.Duration) {
	s.now = now
	if s.tasks.find(t.ID) == nil {
		added := s.newTask(t)
		s.startWaiting(added)
		s.screen(added)
		s.reviewTouched()
	}
}

// AddRun is [Scheduler.Add] for each of an origin's tasks without a key.
func (s *Scheduler) AddRun(origin RouterID, positions []int64) {
	table := s.tasks.open(origin)
	for _, position := range positions {
		if table.Get(position) == nil {
			t := s.newPlainTask(table, position)
			s.plain.put(&t.place, byAge(t.id))
		}
	}
}

// Adopt adds a task that is running, or makes a waiting one run, unless that has
// failed. Those of one origin with the same member and handOut are one package. The
// member may be zero or unknown; one that is set later is counted as holding the
// task. Adoption may put several hand-outs on a lane or a key for a while.
func (s *Scheduler) Adopt(t Task, member MemberID, handOut int64) {
	s.reviewRelieved()
	adopted := s.tasks.find(t.ID)
	switch {
	case adopted == nil:
		adopted = s.newTask(t)
		s.startWaiting(adopted)
	case adopted.isRunning() || adopted.failure != nil:
		return
	}
	name := adoption{t.ID.Origin, member, handOut}
	h, m := s.adopted[name], s.members.get(member)
	if h == nil {
		m.handOuts++
		h = s.freeHandOuts.Get()
		h.adoption, h.adopted = name, true
		s.adopted[name] = h
	}
	h.running++
	s.start(adopted, m, h)
	s.reviewMember(m)
	s.reviewTouched()
}

// Remove forgets tasks in any state: they are complete, or their origin has given them
// up. Removing the task that parked a key lets the key go on.
func (s *Scheduler) Remove(origin RouterID, positions []int64, now time.Duration) {
	s.now = now
	table := s.tasks.open(origin)
	for _, position := range positions {
		if t := table.Get(position); t != nil {
			s.forget(t)
			s.reviewTouched()
		}
	}
}

// RemoveOrigin forgets all tasks of a router that has gone, and reports whether any with a key was running.
func (s *Scheduler) RemoveOrigin(origin RouterID, now time.Duration) (keysWereRunning bool) {
	s.now = now
	for _, t := range s.tasks.of(origin) {
		keysWereRunning = keysWereRunning || t.key != nil && t.isRunning()
		s.forget(t)
	}
	s.tasks.dropOrigin(origin)
	s.reviewTouched()
	return keysWereRunning
}

// newTask returns a task that is known, but neither waiting nor running yet.
func (s *Scheduler) newTask(from Task) *task {
	t := s.newPlainTask(s.tasks.open(from.ID.Origin), from.ID.Position)
	t.stored, t.added = from.Stored, s.now
	t.size = int32(min(max(from.Size, 0), math.MaxInt32))
	if s.settings.Ordered && from.Key != "" {
		t.key = s.keyNamed(from.Key)
		s.enterKey(t)
	}
	return t
}

func (s *Scheduler) newPlainTask(table *taskTable, position int64) *task {
	t := s.freeTasks.Get()
	t.id = TaskID{table.origin, position}
	t.place.belongTo(t)
	table.Add(&t.indexed, position, t)
	return t
}

// forget ends t's life. The caller must not use it again.
func (s *Scheduler) forget(t *task) {
	if t.isRunning() {
		s.stopRunning(t)
	} else {
		s.stopWaiting(t)
	}
	if t.key != nil {
		s.leaveKey(t)
	}
	s.dropRetryState(t)
	s.tasks.table(t.id.Origin).Remove(&t.indexed)
	*t = task{}
	s.freeTasks.Put(t)
}

// startWaiting puts t, which is neither waiting nor running, at its place.
func (s *Scheduler) startWaiting(t *task) {
	if k := t.key; k != nil {
		k.waiting.put(&t.place, byAge(t.id))
		k.bytes += int64(t.size)
	}
	s.reconsider(t)
}

// reconsider must follow every change to whether a waiting task is delayed.
func (s *Scheduler) reconsider(t *task) {
	switch {
	case t.key != nil:
		s.touch(t.key)
	case t.delayed():
		t.place.leave()
	default:
		s.plain.put(&t.place, byAge(t.id))
	}
}

// stopWaiting undoes startWaiting, and ends any delay.
func (s *Scheduler) stopWaiting(t *task) {
	t.place.leave()
	s.endDelay(t)
	if k := t.key; k != nil {
		k.bytes -= int64(t.size)
		s.setLinedUp(t, false)
		s.touch(k)
	}
}
