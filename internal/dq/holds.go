package dq

import (
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/internal/linked"
)

// A hold sets aside the keys that match a pattern.
type hold struct {
	listed  linked.Node[*hold]
	pattern string
	since   time.Duration
	keys    int // those that match and have a message
}

func (h *hold) mark() Mark { return Mark{Kind: Held, Name: h.pattern, Since: h.since} }

// A holdSet is a queue's holds.
//
// Invariant: a key is KeyHeld if and only if it has a message and a hold matches it.
type holdSet struct {
	list      linked.List[*hold]
	byPattern map[string]*hold
	wildcards []*hold // those that are not literal
}

// matching returns the holds that match a key.
func (hs *holdSet) matching(name string) []*hold {
	var found []*hold
	if h := hs.byPattern[name]; h != nil {
		found = append(found, h)
	}
	for _, h := range hs.wildcards {
		if h.pattern != name && Matches(h.pattern, name) {
			found = append(found, h)
		}
	}
	return found
}

// addHold returns the hold with that pattern, which it makes and applies if need be.
func (s *Scheduler) addHold(pattern string, since time.Duration) *hold {
	if h := s.holds.byPattern[pattern]; h != nil {
		return h
	}
	h := &hold{pattern: pattern, since: since}
	h.listed.Value = h
	s.holds.list.PushBack(&h.listed)
	s.holds.byPattern[pattern] = h
	if isLiteral(pattern) {
		if k := s.keys[pattern]; k != nil && k.messages > 0 {
			s.holdKey(k, h)
		}
		return h
	}
	s.holds.wildcards = append(s.holds.wildcards, h)
	for _, k := range s.keysWithMessages() {
		if Matches(pattern, k.name) {
			s.holdKey(k, h)
		}
	}
	return h
}

func (s *Scheduler) holdKey(k *key, h *hold) {
	if !k.is(KeyHeld) {
		s.setCondition(k, KeyHeld, condition{})
		s.screenAll(k)
	}
	c := k.conditions[KeyHeld]
	c.holds = append(c.holds, h)
	h.keys++
}

// applyHolds is for a key that is getting its first message.
func (s *Scheduler) applyHolds(k *key) {
	if s.holds.list.Len() == 0 {
		return
	}
	for _, h := range s.holds.matching(k.name) {
		s.holdKey(k, h)
	}
}

// releaseHolds is for a key that has lost its last message.
func (s *Scheduler) releaseHolds(k *key) {
	if c := k.conditions[KeyHeld]; c != nil {
		for _, h := range c.holds {
			h.keys--
		}
		s.clearCondition(k, KeyHeld)
	}
}

// liftHold removes h, and touches the keys that no hold is left on.
func (s *Scheduler) liftHold(h *hold) {
	isLifted := func(other *hold) bool { return other == h }
	s.holds.list.Remove(&h.listed)
	delete(s.holds.byPattern, h.pattern)
	s.holds.wildcards = slices.DeleteFunc(s.holds.wildcards, isLifted)
	if h.keys == 0 {
		return
	}
	for _, c := range s.matching(KeyHeld, h.pattern) {
		if c.holds = slices.DeleteFunc(c.holds, isLifted); len(c.holds) == 0 {
			s.clearCondition(c.key, KeyHeld)
		}
	}
}
