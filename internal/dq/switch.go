package dq

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// A SwitchStatus says how far a change in the number of lanes has come.
type SwitchStatus uint8

// The values of [SwitchStatus].
const (
	// Inactive means that there is one set of lanes.
	Inactive SwitchStatus = iota
	// Started means that the new set and the stop entries are being made.
	Started
	// Active means that new messages enter the new set, while the old one drains.
	Active
)

// String returns the status as a lower-case word.
func (s SwitchStatus) String() string {
	switch s {
	case Inactive:
		return "inactive"
	case Started:
		return "started"
	case Active:
		return "active"
	}
	return fmt.Sprintf("SwitchStatus(%d)", uint8(s))
}

// A LaneChange is a way to change the number of lanes.
type LaneChange uint8

// The values of [LaneChange].
const (
	// BySwitch lets each key finish its messages on its old lane before it moves.
	BySwitch LaneChange = iota
	// Direct changes at once, and is refused while the queue holds messages.
	Direct
	// Forced changes at once whatever the queue holds, and ends any switch.
	Forced
)

// A stopEntry keeps a key in the old lane set until its old messages have gone.
//
// Invariant: a key is in Scheduler.oldLanes if and only if left is not 0.
type stopEntry struct {
	last TaskID // messages up to this one are old
	left int    // how many of those there are
}

func (e *stopEntry) covers(t *task) bool  { return e.left > 0 && t.id.Compare(e.last) <= 0 }
func (e *stopEntry) detains(t *task) bool { return e.left > 0 && t.id.Compare(e.last) > 0 }

// SetLanes changes the number of lanes, and decides Marked for the [LaneCount] and
// Switched for each change of status. The present number needs no switch.
func (s *Scheduler) SetLanes(n int, how LaneChange, now time.Duration) error {
	s.now = now
	switch {
	case !s.settings.Ordered:
		return errNotOrdered
	case n < 0 || n > MaxLanes:
		return fmt.Errorf("the number of lanes must be from 0 to %d, not %d", MaxLanes, n)
	case how > Forced:
		return fmt.Errorf("%d is not a way to change the number of lanes", how)
	case how == BySwitch && s.oldLanes != nil:
		return fmt.Errorf("the switch from %d to %d lanes is still active (stop entries: %d); wait for it to end, or use clear-stops",
			len(s.oldLanes.lanes), len(s.lanes.lanes), s.oldLanes.keys.Len())
	case how == Direct && s.tasks.len() > 0:
		return fmt.Errorf("a direct change needs an empty queue (messages: %d); use a switch, or force it", s.tasks.len())
	}
	s.announce(Marked, Mark{Kind: LaneCount, Value: int64(n), Since: now})
	if how == BySwitch && n != len(s.lanes.lanes) {
		s.startSwitch(n)
	} else {
		s.changeLanesDirectly(n)
	}
	s.reviewTouched()
	s.endSwitchIfDone()
	return nil
}

// ClearStops deletes the stop entries, which ends the switch. Their keys are marked
// [Stopped] and set aside until [Scheduler.RetryKeys]. It returns their number.
func (s *Scheduler) ClearStops(now time.Duration) (keys int, err error) {
	s.now = now
	switch {
	case !s.settings.Ordered:
		return 0, errNotOrdered
	case s.oldLanes == nil:
		return 0, errors.New("no switch is active, so there are no stop entries")
	case s.marks()+s.oldLanes.keys.Len() > maxMarks:
		return 0, fmt.Errorf("stopping %d keys would exceed the limit of %d holds, blocked keys and stopped keys; wait for the switch, or force a direct change",
			s.oldLanes.keys.Len(), maxMarks)
	}
	keys = s.oldLanes.keys.Len()
	for k := range s.oldLanes.keys.All() {
		s.dropStopEntry(k)
		c := s.setCondition(k, KeyStopped, condition{cause: "its stop entry was deleted by hand during a switch", since: now})
		s.announce(Marked, c.mark(Stopped))
		s.screenAll(k)
	}
	s.reviewTouched()
	return keys, nil
}

func (s *Scheduler) startSwitch(lanes int) {
	s.decided.push(Decision{Kind: Switched, Switch: Started})
	s.oldLanes, s.lanes = s.lanes, newLaneSet(lanes)
	for k := range s.oldLanes.keys.All() {
		k.stop = stopEntry{last: k.newest, left: k.messages}
		if k.aside() {
			s.touch(k)
		}
	}
	s.decided.push(Decision{Kind: Switched, Switch: Active})
}

func (s *Scheduler) dropStopEntry(k *key) {
	k.stop = stopEntry{}
	k.moveTo(s.lanes)
	s.touch(k)
}

func (s *Scheduler) endSwitchIfDone() {
	if s.oldLanes != nil && s.oldLanes.keys.Len() == 0 {
		s.oldLanes = nil
		s.decided.push(Decision{Kind: Switched, Switch: Inactive})
	}
}

// changeLanesDirectly moves every key at once. What is running keeps its key's new lane busy.
func (s *Scheduler) changeLanesDirectly(lanes int) {
	if s.oldLanes == nil && lanes == len(s.lanes.lanes) {
		return
	}
	keys := s.keysWithMessages()
	s.lanes = newLaneSet(lanes)
	for _, k := range keys {
		s.dropStopEntry(k)
	}
}

func (s *Scheduler) keysWithMessages() []*key {
	keys := slices.Collect(s.lanes.keys.All())
	if s.oldLanes != nil {
		keys = slices.AppendSeq(keys, s.oldLanes.keys.All())
	}
	return keys
}
