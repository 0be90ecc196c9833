package dq

import (
	"time"

	"github.com/signalbox-router/signalbox/internal/buffer"
	"github.com/signalbox-router/signalbox/internal/linked"
)

// A Scheduler decides which member of a queue gets which task, and when.
//
// Its methods only change its state: every effect comes out of [Scheduler.Next].
// The same calls give the same decisions. A call that names an unknown task or
// member does nothing, since notices may cross. It is not safe for concurrent use.
type Scheduler struct {
	settings  Settings
	now       time.Duration // the latest that it was told
	suspended bool
	horizon   int64
	decided   decisionQueue

	members     memberPool
	relieved    *member // its review is put off, since its tasks mostly end in runs
	tasks       taskIndex
	running     int // messages
	lastHandOut int64
	adopted     map[adoption]*handOut

	// The next hand-out starts with the older of the first in plain and the first in offers.
	plain     line[task] // by age: those without a key that may go now
	offers    line[key]  // by age: each free lane's key with the oldest message that may go now
	gathering line[key]  // by time: offers put off until their package is full
	pauses    line[task] // by time
	stranded  strandedTasks
	parcel    []*task // scratch: the tasks of the hand-out being made

	keys     map[string]*key
	touched  []*key            // changed by the call in progress; empty between calls
	deferred map[*key]struct{} // their errors and refusals wait for the end of the suspension
	lanes    *laneSet
	oldLanes *laneSet // nil unless a switch is active

	conditions      [keyStates]linked.List[*condition]
	holds           holdSet
	parkedOrStopped int // keys
	setAside        int // the waiting messages of keys that are set aside
	parkedMessages  int // those that count towards MaxParked

	freeTasks    buffer.FreeList[task]
	freeRetries  buffer.FreeList[retryState]
	freeHandOuts buffer.FreeList[handOut]
	freeKeys     buffer.FreeList[key]
	freeFeeds    buffer.FreeList[feed]
}

// NewScheduler returns a scheduler without members or tasks.
func NewScheduler(settings Settings) *Scheduler {
	s := &Scheduler{
		settings: Settings{Ordered: settings.Ordered},
		members:  memberPool{byID: map[MemberID]*member{}},
		adopted:  map[adoption]*handOut{},
		stranded: strandedTasks{groups: map[string]*strandedGroup{}, excludedBy: map[MemberID]int{}},
		keys:     map[string]*key{},
		deferred: map[*key]struct{}{},
		lanes:    newLaneSet(0),
		holds:    holdSet{byPattern: map[string]*hold{}},
	}
	if settings.Ordered {
		s.lanes = newLaneSet(min(max(settings.Lanes, 0), MaxLanes))
	}
	s.Configure(settings)
	return s
}

// Configure applies reloaded settings, except for Ordered and Lanes.
func (s *Scheduler) Configure(settings Settings) {
	settings.Ordered = s.settings.Ordered
	s.settings = settings
	for k := range s.gathering.all() {
		s.touch(k)
	}
	s.reviewTouched()
}

// SetHorizon keeps tasks at or beyond a position from being handed out, because
// older ones are still on a disk. 0 means none. Only an ordered queue heeds it.
func (s *Scheduler) SetHorizon(position int64) {
	if s.settings.Ordered {
		s.horizon = position
	}
}

func (s *Scheduler) beyondHorizon(t *task) bool {
	return s.horizon != 0 && t.id.Position >= s.horizon
}

// Suspend stops or restarts assignment, as for a recovery or a lost quorum.
// Parking, blocking and refusals wait too, since earlier tasks may yet be added.
func (s *Scheduler) Suspend(suspended bool) {
	s.suspended = suspended
	if !suspended && len(s.deferred) > 0 {
		s.catchUp()
	}
}

// Next fills d with the next decision, and reports whether there was one. Call it
// until it reports false after any other call, and at the [Scheduler.Deadline].
// Other methods may be called between two decisions, but not within a package's run.
func (s *Scheduler) Next(d *Decision, now time.Duration) bool {
	s.now = now
	if s.decided.pop(d) {
		return true
	}
	s.expire()
	return s.assign(d)
}

// Deadline returns the time at which [Scheduler.Next] may have something new, if there is one.
func (s *Scheduler) Deadline() (time.Duration, bool) {
	pause, offer := s.pauses.front(), s.gathering.front()
	switch {
	case pause != nil && (offer == nil || pause.rank.before(offer.rank)):
		return pause.rank.time(), true
	case offer != nil:
		return offer.rank.time(), true
	}
	return 0, false
}

// expire ends the pauses and the waits for packages whose time has come.
func (s *Scheduler) expire() {
	for s.pauses.len() > 0 {
		t := s.pauses.due(s.now)
		if t == nil {
			break
		}
		s.endDelay(t)
		s.reconsider(t)
	}
	for s.gathering.len() > 0 {
		k := s.gathering.due(s.now)
		if k == nil {
			break
		}
		s.offer(k)
	}
	s.reviewTouched()
}
