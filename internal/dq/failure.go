package dq

import (
	"maps"
	"slices"
	"strings"
	"time"
)

// A failure says why a task failed for good, and when.
type failure struct {
	cause string
	since time.Duration
}

// Fail says that a task, running or waiting, has failed for good, now or earlier.
// A plain task is discarded at once, and so is any under [Skip]. Otherwise OnError takes effect
// once the task is the first of its key, and nothing of the key is running:
//
//   - [Park] decides Parked, and SetAside for the task and each later one.
//   - [Block] decides Marked, Discard, and Refuse for each later one.
//
// If the key is blocked already, from that position or an earlier one, there is only a Discard.
func (s *Scheduler) Fail(id TaskID, cause string, since time.Duration) {
	s.now = max(s.now, since)
	t := s.tasks.find(id)
	if t == nil || t.failure != nil {
		return
	}
	t.failure = &failure{cause, since}
	if t.key == nil || s.settings.OnError == Skip {
		s.discard(t)
	} else {
		if t.isRunning() {
			s.stopRunning(t)
			s.startWaiting(t)
		}
		s.dropRetryState(t)
		s.touch(t.key)
		s.screen(t)
	}
	s.reviewTouched()
}

func (s *Scheduler) discard(t *task) {
	d := Decision{Kind: Discard, Task: t.id, Cause: t.failure.cause}
	if t.key != nil {
		d.Key = t.key.name
	}
	s.decided.push(d)
	s.forget(t)
}

// applyOnError deals with failed messages that have come to the front of k.
func (s *Scheduler) applyOnError(k *key) {
	for k.running == 0 && !k.is(KeyParked) {
		t := k.waiting.first()
		switch {
		case t == nil || t.failure == nil:
			return
		case s.suspended:
			s.deferred[k] = struct{}{}
			return
		case s.settings.OnError == Skip:
			s.discard(t)
		case s.settings.OnError == Park && s.roomToPark(t), !s.roomToBlock(k):
			s.park(t)
		default:
			if !k.blocks(t) { // it does if t was spared
				s.block(t, t.failure.cause)
			}
			s.rescreen(k)
		}
	}
}

func (s *Scheduler) roomToPark(t *task) bool {
	return t.stored || s.parkedMessages < s.settings.MaxParked
}

func (s *Scheduler) roomToBlock(k *key) bool {
	return k.is(KeyBlocked) || s.marks() < maxMarks
}

// park lines up the messages of a key behind its first, which has failed.
func (s *Scheduler) park(failed *task) {
	k := failed.key
	s.setCondition(k, KeyParked, condition{cause: failed.failure.cause, task: failed.id, since: failed.failure.since})
	s.decided.push(Decision{Kind: Parked, Task: failed.id, Key: k.name, Cause: failed.failure.cause})
	for t := range k.waiting.all() {
		s.putAside(t)
	}
}

func (s *Scheduler) unpark(k *key) {
	s.clearCondition(k, KeyParked)
	for t := range k.waiting.all() {
		s.setLinedUp(t, false)
	}
}

func (k *key) blocks(t *task) bool {
	return k.is(KeyBlocked) && t.id.Position >= k.conditions[KeyBlocked].from
}

// block marks t's key as blocked from t on.
func (s *Scheduler) block(t *task, cause string) {
	c := s.setCondition(t.key, KeyBlocked, condition{cause: cause, task: t.id, from: t.id.Position, since: s.now})
	s.announce(Marked, c.mark(Blocked))
}

// blockForLackOfRoom blocks a parked key from t on, so that refusing t opens no gap.
func (s *Scheduler) blockForLackOfRoom(t *task) {
	k := t.key
	s.block(t, "max_parked was reached while the key was parked: "+k.conditions[KeyParked].cause)
	for earlier := range k.waiting.all() {
		earlier.spared = earlier.linedUp
	}
}

// screen refuses a waiting task, or sets it aside, if the conditions of its key call for that.
func (s *Scheduler) screen(t *task) {
	k := t.key
	if k == nil {
		return
	}
	blocked := k.blocks(t) && !t.spared
	overflows := !blocked && k.is(KeyParked) && !t.linedUp && !s.roomToPark(t) && s.roomToBlock(k)
	switch {
	case !blocked && !overflows:
		if k.aside() {
			s.putAside(t)
		}
	case s.suspended:
		s.deferred[k] = struct{}{}
	default:
		if !k.blocks(t) {
			s.blockForLackOfRoom(t)
		}
		s.refuse(t)
	}
}

func (s *Scheduler) screenAll(k *key) {
	s.touch(k)
	for t := range k.waiting.all() {
		s.screen(t)
	}
}

// rescreen applies a new block to k, which spares none of its messages.
func (s *Scheduler) rescreen(k *key) {
	for t := range k.waiting.all() {
		t.spared = false
	}
	s.screenAll(k)
}

// refuse gives up a waiting task of a blocked key.
func (s *Scheduler) refuse(t *task) {
	if t.failure != nil {
		s.discard(t)
		return
	}
	s.decided.push(Decision{Kind: Refuse, Task: t.id, Key: t.key.name, Cause: t.key.conditions[KeyBlocked].cause})
	s.forget(t)
}

func (s *Scheduler) putAside(t *task) {
	s.setLinedUp(t, t.key.is(KeyParked))
	if !t.announced {
		t.announced = true
		s.decided.push(Decision{Kind: SetAside, Task: t.id, Key: t.key.name})
	}
}

func (s *Scheduler) setLinedUp(t *task, linedUp bool) {
	switch {
	case t.stored || t.linedUp == linedUp:
	case linedUp:
		s.parkedMessages++
	default:
		s.parkedMessages--
	}
	t.linedUp = linedUp
}

// catchUp does what a suspension has put off.
func (s *Scheduler) catchUp() {
	keys := slices.SortedFunc(maps.Keys(s.deferred), func(a, b *key) int { return strings.Compare(a.name, b.name) })
	clear(s.deferred)
	for _, k := range keys {
		s.screenAll(k)
		s.reviewTouched()
	}
}
