package dq

import (
	"fmt"
	"time"
)

// A Status sums up a queue.
type Status struct {
	Waiting  int // messages, with those that pause or are set aside
	Running  int // messages
	Pausing  int // messages
	SetAside int // messages

	Lanes       int // the new number, during a switch
	Switch      SwitchStatus
	StopEntries int

	ParkedKeys  int // with those that are stopped
	BlockedKeys int
	HeldKeys    int // those that have a message
}

// Status returns the queue's counts, in constant time.
func (s *Scheduler) Status() Status {
	status := Status{
		Waiting: s.tasks.len() - s.running, Running: s.running,
		Pausing: s.pauses.len(), SetAside: s.setAside,
		Lanes:      len(s.lanes.lanes),
		ParkedKeys: s.parkedOrStopped, BlockedKeys: s.conditions[KeyBlocked].Len(), HeldKeys: s.conditions[KeyHeld].Len(),
	}
	if s.oldLanes != nil {
		status.Switch, status.StopEntries = Active, s.oldLanes.keys.Len()
	}
	return status
}

// A LaneInfo describes a lane. A numbered lane does not count the keys that are set aside.
type LaneInfo struct {
	Lane    int  // -1 where each key is its own lane
	Old     bool // it belongs to the set that a switch retires
	Keys    int
	Waiting int      // messages
	Running int      // messages
	Member  MemberID // zero unless something is running
	Key     string   // the lane's only key, where each key is its own lane
}

// Lanes lists at most limit lanes, those of an old set last. Where each key is
// its own lane, it lists the keys that have messages.
func (s *Scheduler) Lanes(limit int) []LaneInfo {
	infos := s.lanes.describe(nil, limit, false)
	if s.oldLanes != nil {
		infos = s.oldLanes.describe(infos, limit, true)
	}
	return infos
}

// describe appends lanes to infos, until that has limit.
func (set *laneSet) describe(infos []LaneInfo, limit int, old bool) []LaneInfo {
	add := func(number int, t tally, m MemberID, key string) {
		if t.running == 0 {
			m = MemberID{}
		}
		infos = append(infos, LaneInfo{Lane: number, Old: old, Keys: t.keys, Waiting: t.waiting, Running: t.running, Member: m, Key: key})
	}
	if len(set.lanes) == 0 {
		for n := set.keys.Front(); n != nil && len(infos) < limit; n = n.Next() {
			add(-1, n.Value.share.tally, n.Value.member, n.Value.name)
		}
	}
	for i := 0; i < len(set.lanes) && len(infos) < limit; i++ {
		add(i, set.lanes[i].tally, set.lanes[i].member, "")
	}
	return infos
}

// A KeyState says what holds a key up.
type KeyState uint8

// The values of [KeyState].
const (
	// KeyParked means that its messages line up behind one that has failed.
	KeyParked KeyState = iota
	// KeyBlocked means that its new messages are refused.
	KeyBlocked
	// KeyHeld means that an operator's hold matches it.
	KeyHeld
	// KeyStopped means that an operator has deleted its stop entry.
	KeyStopped

	keyStates = iota
)

// String returns the state as a lower-case word.
func (s KeyState) String() string {
	if s >= keyStates {
		return fmt.Sprintf("KeyState(%d)", uint8(s))
	}
	return [keyStates]string{"parked", "blocked", "held", "stopped"}[s]
}

// A KeyInfo describes a key that is held up.
type KeyInfo struct {
	Key      string
	State    KeyState
	Cause    string // for a held key, it names the hold
	Head     TaskID // the task that parked or blocked it, or else its first waiting one, if any
	Messages int    // waiting and running
	Since    time.Duration
}

// Keys lists at most limit keys: the parked, the stopped, the blocked, and then
// the held. A key in several states shows once for each. A hold that has no key
// yet shows with its pattern as the key.
func (s *Scheduler) Keys(limit int) []KeyInfo {
	var infos []KeyInfo
	for _, state := range []KeyState{KeyParked, KeyStopped, KeyBlocked, KeyHeld} {
		for n := s.conditions[state].Front(); n != nil && len(infos) < limit; n = n.Next() {
			infos = append(infos, n.Value.describe(state))
		}
	}
	for n := s.holds.list.Front(); n != nil && len(infos) < limit; n = n.Next() {
		if h := n.Value; h.keys == 0 {
			infos = append(infos, KeyInfo{Key: h.pattern, State: KeyHeld, Cause: h.cause(), Since: h.since})
		}
	}
	return infos
}

func (c *condition) describe(state KeyState) KeyInfo {
	info := KeyInfo{Key: c.key.name, State: state, Cause: c.cause, Head: c.task, Messages: c.key.messages, Since: c.since}
	if state == KeyHeld {
		info.Cause, info.Since = c.holds[0].cause(), c.holds[0].since
	}
	if first := c.key.waiting.first(); first != nil && (state == KeyHeld || state == KeyStopped) {
		info.Head = first.id
	}
	return info
}

func (h *hold) cause() string { return fmt.Sprintf("the hold %q", h.pattern) }
