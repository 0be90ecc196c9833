package dq

import (
	"errors"
	"fmt"
	"time"
)

// These are an operator's commands on keys. Each takes a pattern for [Matches].
// An error is a sentence for the operator, and means that nothing has changed.

var errNotOrdered = errors.New("the queue is not ordered, so it has no keys or lanes")

// Hold sets aside the keys that match a pattern, now or later, until
// [Scheduler.Resume]. Running messages finish. It returns how many match now.
func (s *Scheduler) Hold(pattern string, now time.Duration) (keys int, err error) {
	if err := s.beginCommand(pattern, now); err != nil {
		return 0, err
	}
	switch h := s.holds.byPattern[pattern]; {
	case h != nil:
		return h.keys, nil
	case s.marks() >= maxMarks:
		return 0, fmt.Errorf("the queue is at its limit of %d holds, blocked keys and stopped keys; resume some first", maxMarks)
	case !isLiteral(pattern) && len(s.holds.wildcards) >= maxWildcardHolds:
		return 0, fmt.Errorf("the queue is at its limit of %d holds with wildcards; resume some first", maxWildcardHolds)
	}
	s.announce(Marked, Mark{Kind: Held, Name: pattern, Since: now})
	keys = s.addHold(pattern, now).keys
	s.reviewTouched()
	return keys, nil
}

// Resume lifts the holds whose text matches a pattern, and unblocks the keys that
// match it. It returns how many keys are no longer held, or no longer blocked.
func (s *Scheduler) Resume(pattern string, now time.Duration) (keys int, err error) {
	if err := s.beginCommand(pattern, now); err != nil {
		return 0, err
	}
	before := s.marks()
	for h := range s.holds.list.All() {
		if Matches(pattern, h.pattern) {
			s.announce(Unmarked, h.mark())
			s.liftHold(h)
		}
	}
	for _, c := range s.matching(KeyBlocked, pattern) {
		s.announce(Unmarked, c.mark(Blocked))
		s.clearCondition(c.key, KeyBlocked)
	}
	if s.marks() == before {
		return 0, s.noMatch("hold or blocked key", pattern)
	}
	return s.endCommand(), nil
}

// RetryKeys revives the failed message of each parked key that matches a pattern,
// and starts the stopped keys that match it. It returns the number of keys.
func (s *Scheduler) RetryKeys(pattern string, now time.Duration) (keys int, err error) {
	if err := s.beginCommand(pattern, now); err != nil {
		return 0, err
	}
	for _, c := range s.matching(KeyParked, pattern) {
		t := s.tasks.find(c.task)
		t.failure, t.alone = nil, true
		s.decided.push(Decision{Kind: Revive, Task: t.id, Key: c.key.name})
		s.unpark(c.key)
	}
	for _, c := range s.matching(KeyStopped, pattern) {
		s.announce(Unmarked, c.mark(Stopped))
		s.clearCondition(c.key, KeyStopped)
	}
	if keys = s.endCommand(); keys == 0 {
		return 0, s.noMatch("parked or stopped key", pattern)
	}
	return keys, nil
}

// SkipKeys discards the failed message of each parked key that matches a pattern,
// so that the key goes on. It returns the number of keys.
func (s *Scheduler) SkipKeys(pattern string, now time.Duration) (keys int, err error) {
	if err := s.beginCommand(pattern, now); err != nil {
		return 0, err
	}
	for _, c := range s.matching(KeyParked, pattern) {
		s.discard(s.tasks.find(c.task))
	}
	if keys = s.endCommand(); keys == 0 {
		return 0, s.noMatch("parked key", pattern)
	}
	return keys, nil
}

func (s *Scheduler) beginCommand(pattern string, now time.Duration) error {
	s.now = now
	switch {
	case !s.settings.Ordered:
		return errNotOrdered
	case pattern == "":
		return errors.New("the key is empty; give a key or a pattern")
	}
	return nil
}

// endCommand returns the number of keys that the command has changed.
func (s *Scheduler) endCommand() (keys int) {
	keys = len(s.touched)
	s.reviewTouched()
	return keys
}

// noMatch says that a command found nothing to act on, and which command would, if any.
func (s *Scheduler) noMatch(wanted, pattern string) error {
	nothing := fmt.Sprintf("no %s matches %q", wanted, pattern)
	for _, remedy := range []struct {
		state    KeyState
		commands string
	}{{KeyParked, "retry or skip"}, {KeyStopped, "retry"}, {KeyBlocked, "resume"}} {
		if found := s.matching(remedy.state, pattern); len(found) > 0 {
			return fmt.Errorf("%s; key %q is %s: use %s", nothing, found[0].key.name, remedy.state, remedy.commands)
		}
	}
	name := pattern
	if found := s.matching(KeyHeld, pattern); len(found) > 0 {
		name = found[0].key.name
	}
	if holds := s.holds.matching(name); len(holds) > 0 {
		return fmt.Errorf("%s; key %q is under the hold %q: resume that", nothing, name, holds[0].pattern)
	}
	return errors.New(nothing)
}
