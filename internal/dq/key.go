package dq

import (
	"time"

	"github.com/signalbox-router/signalbox/internal/linked"
)

// A key orders the messages that share a name. It exists only while it has a
// message, a condition, a pin or a stall.
//
// Whatever changes a key touches it, and each call to the Scheduler ends by
// reviewing the keys that it touched. Only a review moves a key between lanes and
// lines, or frees it, so no other code has to think of those.
//
// Invariant: nothing of a key is handed out while any of it is running.
type key struct {
	name     string
	hash     uint64
	messages int        // waiting and running
	waiting  line[task] // by age
	bytes    int64      // of those waiting
	running  int
	member   MemberID // the latest to be given any; stale when running is 0
	newest   TaskID   // no message is newer; stale when messages is 0
	touched  bool

	pins       int
	stalls     int // its entries in handOut.stalled
	conditions [keyStates]*condition
	stop       stopEntry

	set    *laneSet          // nil when messages is 0
	inSet  linked.Node[*key] // in set.keys
	share  share
	inFeed place[key] // in share.feed.keys
	offer  place[key] // in Scheduler.offers or Scheduler.gathering, while it leads its lane
}

// Pin keeps a key from being handed out until as many calls of [Scheduler.Unpin],
// because some member still works on it. The other keys of its lane go on.
func (s *Scheduler) Pin(key string) {
	if s.settings.Ordered && key != "" {
		k := s.keyNamed(key)
		k.pins++
		s.touch(k)
		s.reviewTouched()
	}
}

// Unpin undoes one [Scheduler.Pin].
func (s *Scheduler) Unpin(key string, now time.Duration) {
	s.now = now
	if k := s.keys[key]; k != nil && k.pins > 0 {
		k.pins--
		s.touch(k)
		s.reviewTouched()
	}
}

// keyNamed returns a key, which it makes if need be. The caller must touch it.
func (s *Scheduler) keyNamed(name string) *key {
	k := s.keys[name]
	if k == nil {
		k = s.freeKeys.Get()
		k.name, k.hash = name, hashKey(name)
		k.inSet.Value = k
		k.inFeed.belongTo(k)
		k.offer.belongTo(k)
		s.keys[name] = k
	}
	return k
}

// enterKey counts a new task among its key's messages.
func (s *Scheduler) enterKey(t *task) {
	k := t.key
	k.messages++
	if k.messages == 1 {
		k.newest = t.id
		k.moveTo(s.lanes)
		s.applyHolds(k)
	} else if t.id.Compare(k.newest) > 0 {
		k.newest = t.id
	}
	if k.stop.covers(t) {
		k.stop.left++
	}
}

// leaveKey undoes enterKey.
func (s *Scheduler) leaveKey(t *task) {
	k := t.key
	if parked := k.conditions[KeyParked]; parked != nil && parked.task == t.id {
		s.unpark(k)
	}
	if k.stop.covers(t) {
		if k.stop.left--; k.stop.left == 0 {
			k.moveTo(s.lanes)
		}
	}
	if k.messages--; k.messages == 0 {
		k.moveTo(nil)
		s.releaseHolds(k)
	}
}

func (k *key) is(state KeyState) bool { return k.conditions[state] != nil }

// aside reports whether k waits for an operator.
func (k *key) aside() bool { return k.is(KeyParked) || k.is(KeyStopped) || k.is(KeyHeld) }

// ready returns the message that k could hand out if its lane were free, or nil.
func (k *key) ready() *task {
	if k.running > 0 || k.pins > 0 || k.stalls > 0 || k.aside() {
		return nil
	}
	if t := k.waiting.first(); t != nil && t.failure == nil && !t.delayed() {
		return t
	}
	return nil
}

func (s *Scheduler) touch(k *key) {
	if !k.touched {
		k.touched = true
		s.touched = append(s.touched, k)
	}
}

func (s *Scheduler) reviewTouched() {
	if len(s.touched) > 0 {
		s.reviewAll()
	}
}

func (s *Scheduler) reviewAll() {
	// A review touches no key but its own, which is still flagged.
	for i, k := range s.touched {
		s.touched[i] = nil
		s.review(k)
	}
	s.touched = s.touched[:0]
	s.endSwitchIfDone()
}

// review draws the consequences of whatever has changed in k.
func (s *Scheduler) review(k *key) {
	s.applyOnError(k)
	if k.stop.left > 0 && k.running == 0 && k.aside() {
		s.dropStopEntry(k) // else the switch would wait for an operator
	}
	s.seat(k)
	k.touched = false
	if k.messages == 0 && k.pins == 0 && k.stalls == 0 && k.conditions == [keyStates]*condition{} {
		delete(s.keys, k.name)
		delete(s.deferred, k)
		*k = key{}
		s.freeKeys.Put(k)
	}
}
