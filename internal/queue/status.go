package queue

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/internal/dq"
)

// The most that a flooded status lists, and that the scheduler's own router does.
const (
	floodedLanes = 1024
	floodedKeys  = 256
	listedRows   = 10_000 // the core is locked while they are copied
)

// A Status is what only the leader knows of a queue.
type Status struct {
	dq.Status       // Waiting includes stored tasks that the scheduler has not been offered yet
	Recovering bool // it waits for reports
	NoQuorum   bool
	Partial    bool // Lanes or Keys is cut short

	Stored, Failed int // in all ledgers; Stored includes the failed
	StoredBytes    int64

	Lanes []dq.LaneInfo
	Keys  []KeyInfo
	loads []load
}

// A KeyInfo describes a key that is held up, or a stored task that has failed.
type KeyInfo struct {
	Key, State, Cause string
	Task              string // the id of the first message
	Messages          int
	Since             time.Duration // since the Unix epoch
	Label                           // of the first message, if this router has that in memory
}

// StateFailed is the State of a [KeyInfo] that describes a task.
const StateFailed = "failed"

type load struct {
	member                 dq.MemberID
	running, slots, credit int
	available              bool
}

// lastKnown is the last status that was heard.
type lastKnown struct {
	epoch  int64
	status *Status
	at     time.Duration
}

func (k *lastKnown) keep(epoch int64, s *Status, now time.Duration) {
	// What a new leader has gathered so far says less than its predecessor's last word.
	if s.Recovering && k.status != nil {
		former := *k.status
		former.Recovering, s = true, &former
	}
	*k = lastKnown{epoch, s, now}
}

// summary returns the status without its lists.
func (l *leader) summary() *Status {
	s := &Status{Status: l.scheduler.Status(), Recovering: l.recoverBy != 0, NoQuorum: !l.hasQuorum}
	for _, p := range l.peers {
		if p.session != nil {
			t := &p.session.tally
			s.Stored, s.Failed, s.StoredBytes = s.Stored+t.tasks, s.Failed+t.shelved, s.StoredBytes+t.bytes
			s.Waiting += t.unoffered
		}
	}
	return s
}

func (l *leader) status() *Status {
	s := l.summary()
	s.Lanes, s.Keys, s.loads = l.scheduler.Lanes(floodedLanes), l.keys(floodedKeys), l.loads()
	s.Partial = len(s.Lanes) == floodedLanes || len(s.Keys) == floodedKeys
	return s
}

func (l *leader) loads() (loads []load) {
	for _, p := range l.peers {
		if p.session == nil {
			continue
		}
		for _, link := range slices.Sorted(maps.Keys(p.session.members)) {
			r, id := p.session.members[link], dq.MemberID{Router: p.ID, Link: link}
			running := l.scheduler.Running(id)
			loads = append(loads, load{id, running, r.capacity.Tasks, r.credit, running < min(r.capacity.Tasks, r.capacity.Messages)})
		}
	}
	return loads
}

func (l *leader) keys(limit int) (keys []KeyInfo) {
	for _, k := range l.scheduler.Keys(limit) {
		info := KeyInfo{Key: k.Key, State: k.State.String(), Cause: k.Cause, Task: l.taskID(k.Head), Messages: k.Messages, Since: k.Since}
		if k.State == dq.KeyBlocked {
			info.Task = l.marks.byName[markName{dq.Blocked, k.Key}].task
		}
		keys = append(keys, info)
	}
	for id, t := range l.shelves {
		if len(keys) >= limit {
			break
		}
		keys = append(keys, KeyInfo{Key: t.key, State: StateFailed, Cause: t.cause, Task: l.taskID(id), Messages: 1, Since: t.since})
	}
	return keys
}

// shelves yields the shelved tasks that the origins have offered.
func (l *leader) shelves(yield func(dq.TaskID, shelvedTask) bool) {
	for _, p := range l.peers {
		if p.session == nil {
			continue
		}
		for _, position := range slices.Sorted(maps.Keys(p.session.shelf)) {
			if !yield(dq.TaskID{Origin: p.ID, Position: position}, p.session.shelf[position]) {
				return
			}
		}
	}
}

func (s *Status) walk(c *codec) {
	for _, n := range []*int{
		&s.Waiting, &s.Running, &s.Pausing, &s.SetAside, &s.Status.Lanes, &s.StopEntries,
		&s.ParkedKeys, &s.BlockedKeys, &s.HeldKeys, &s.Stored, &s.Failed,
	} {
		number(c, n)
	}
	number(c, &s.StoredBytes)
	number(c, &s.Switch)
	c.require(s.Switch <= dq.Active, "a switch's status")
	c.flags(&s.Recovering, &s.NoQuorum, &s.Partial)
	list(c, &s.Lanes, func(c *codec, l *dq.LaneInfo) {
		lane := l.Lane + 1
		number(c, &lane)
		c.require(lane <= math.MaxInt32, "a lane")
		l.Lane = lane - 1
		c.flags(&l.Old)
		number(c, &l.Keys)
		number(c, &l.Waiting)
		number(c, &l.Running)
		walkMember(c, &l.Member)
		c.text(&l.Key)
	})
	list(c, &s.Keys, func(c *codec, k *KeyInfo) {
		c.text(&k.Key)
		c.text(&k.State)
		c.text(&k.Cause)
		c.text(&k.Task)
		number(c, &k.Messages)
		moment(c, &k.Since)
	})
	list(c, &s.loads, func(c *codec, l *load) {
		walkMember(c, &l.member)
		number(c, &l.running)
		number(c, &l.slots)
		number(c, &l.credit)
		c.flags(&l.available)
	})
}
