package dq

import (
	"time"

	"github.com/signalbox-router/signalbox/internal/linked"
)

// A MarkKind says what a [Mark] records.
type MarkKind uint8

// The values of [MarkKind].
const (
	// Held is an operator's hold on the keys that match a pattern.
	Held MarkKind = iota + 1
	// Blocked is a key whose messages are refused from a position on.
	Blocked
	// Stopped is a key whose stop entry an operator has deleted.
	Stopped
	// LaneCount is the latest change to the number of lanes.
	LaneCount
)

// A Mark is a fact that must survive a failover: the caller keeps those that a
// [Scheduler] decides, and sets them on the next. Kind and Name identify one.
type Mark struct {
	Kind  MarkKind
	Name  string // Held: the pattern; Blocked, Stopped: the key; LaneCount: empty
	Value int64  // Blocked: the position from which messages are refused; LaneCount: the count
	Cause string // Blocked, Stopped
	Task  TaskID // Blocked: the one that failed, or that found no room to park
	Since time.Duration
}

// The bounds on what a scheduler and its commands make. SetMark is exempt, since
// a mark that is dropped would let a key go on that must not.
const (
	maxMarks         = 10000
	maxWildcardHolds = 1000
)

// SetMark sets or replaces a mark, without a Marked decision. A [LaneCount] is a
// direct change, which ends any switch. A queue that is not ordered has no marks.
func (s *Scheduler) SetMark(m Mark, now time.Duration) {
	s.now = now
	if !s.settings.Ordered || m.Name == "" && m.Kind != LaneCount {
		return
	}
	c := condition{cause: m.Cause, task: m.Task, from: m.Value, since: m.Since}
	switch m.Kind {
	case Held:
		s.addHold(m.Name, m.Since)
	case Blocked:
		k := s.keyNamed(m.Name)
		known := k.is(KeyBlocked) && k.conditions[KeyBlocked].from == m.Value
		if s.setCondition(k, KeyBlocked, c); !known {
			s.rescreen(k)
		}
	case Stopped:
		k := s.keyNamed(m.Name)
		s.setCondition(k, KeyStopped, c)
		s.screenAll(k)
	case LaneCount:
		if 0 <= m.Value && m.Value <= MaxLanes {
			s.changeLanesDirectly(int(m.Value))
		}
	}
	s.reviewTouched()
}

// ClearMark clears a mark, without an Unmarked decision. The lane count stays as it is.
func (s *Scheduler) ClearMark(kind MarkKind, name string, now time.Duration) {
	s.now = now
	k, h := s.keys[name], s.holds.byPattern[name]
	switch {
	case kind == Held && h != nil:
		s.liftHold(h)
	case kind == Blocked && k != nil:
		s.clearCondition(k, KeyBlocked)
	case kind == Stopped && k != nil:
		s.clearCondition(k, KeyStopped)
	}
	s.reviewTouched()
}

// marks returns the number that count towards maxMarks.
func (s *Scheduler) marks() int {
	return s.holds.list.Len() + s.conditions[KeyBlocked].Len() + s.conditions[KeyStopped].Len()
}

func (s *Scheduler) announce(kind DecisionKind, m Mark) {
	s.decided.push(Decision{Kind: kind, Mark: &m})
}

// A condition records that a key is in a [KeyState], and why.
type condition struct {
	listed linked.Node[*condition] // in Scheduler.conditions
	key    *key
	cause  string
	since  time.Duration
	task   TaskID  // parked, blocked: the one that brought it about
	from   int64   // blocked: the position from which messages are refused
	holds  []*hold // held: those that match; never empty
}

func (c *condition) mark(kind MarkKind) Mark {
	return Mark{Kind: kind, Name: c.key.name, Value: c.from, Cause: c.cause, Task: c.task, Since: c.since}
}

// setCondition sets or replaces a condition of k.
func (s *Scheduler) setCondition(k *key, state KeyState, c condition) *condition {
	s.clearCondition(k, state)
	c.key, c.listed.Value = k, &c
	k.conditions[state] = &c
	s.conditions[state].PushBack(&c.listed)
	return &c
}

func (s *Scheduler) clearCondition(k *key, state KeyState) {
	s.touch(k)
	if c := k.conditions[state]; c != nil {
		s.conditions[state].Remove(&c.listed)
		k.conditions[state] = nil
	}
}

// matching returns the conditions of one state whose keys match a pattern.
func (s *Scheduler) matching(state KeyState, pattern string) []*condition {
	if isLiteral(pattern) {
		if k := s.keys[pattern]; k != nil && k.is(state) {
			return []*condition{k.conditions[state]}
		}
		return nil
	}
	var found []*condition
	for c := range s.conditions[state].All() {
		if Matches(pattern, c.key.name) {
			found = append(found, c)
		}
	}
	return found
}
