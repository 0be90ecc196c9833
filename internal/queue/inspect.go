package queue

import (
	"maps"
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/dq"
)

// Info describes a queue in the whole mesh, as far as this router knows.
type Info struct {
	Settings        dq.Settings
	Scheduler       string // the member's name; empty during a failover, or with no member
	SchedulerRouter string
	Epoch           int64 // the last that is known
	Members         int
	LingerLeft      time.Duration // if there is no member

	// From the scheduler, without its lists. With no member, only this router's tasks are counted.
	Status
	Age time.Duration // of the Status

	// Of this router's ledger.
	IsStored         bool
	Full             bool // it has reached max_stored
	AwaitsOtherCrews bool // after a restart, to hear which of its tasks still run
}

// Info describes the queue.
func (q *Queue) Info() Info {
	info := Info{Settings: q.settings, Epoch: q.settingsEpoch, Members: len(q.members), IsStored: q.options.Stored}
	if claim, ok := q.election.Scheduler(); ok && q.members[claim.Member] != nil {
		info.Scheduler, info.SchedulerRouter, info.Epoch = q.memberName(claim.Member), q.byID[claim.Member.Router].Name, claim.Epoch
	}
	if q.lingers() {
		info.LingerLeft = q.lingerUntil - q.now()
	}
	if s := q.origin.stock; s != nil {
		space, stores := q.Space()
		info.Full, info.AwaitsOtherCrews = stores && space <= 0, s.recoverBy != 0
	}
	switch {
	case q.isLeading():
		info.Status = *q.leader.summary()
	case len(q.members) == 0 && q.self.entry != 0:
		info.Status = q.ownStatus()
	case q.last.status != nil:
		info.Status, info.Age = *q.last.status, q.now()-q.last.at
		info.Status.Lanes, info.Keys, info.loads = nil, nil, nil
	default:
		info.Status.Status.Lanes = q.settings.Lanes
	}
	return info
}

// isLeading reports whether this router knows the queue's state at first hand.
func (q *Queue) isLeading() bool {
	return q.leader != nil && (q.leader.recoverBy == 0 || q.last.status == nil)
}

// ownStatus stands in for the leader's while there is no member.
func (q *Queue) ownStatus() (s Status) {
	if q.last.status != nil {
		s.ParkedKeys, s.HeldKeys = q.last.status.ParkedKeys, q.last.status.HeldKeys
	}
	s.Status.Lanes, s.Waiting = q.settings.Lanes, q.origin.tasks.Len()
	for _, m := range q.marks.byName {
		if m.Kind == dq.LaneCount {
			s.Status.Lanes = int(m.Value)
		} else if m.Kind == dq.Blocked && !m.cleared {
			s.BlockedKeys++
		}
	}
	if k := q.origin.stock; k != nil {
		s.Stored, s.Failed, s.StoredBytes = k.count, k.shelved, k.bytes
		s.Waiting = k.count - k.shelved
	}
	return s
}

// MemberInfo describes a member.
type MemberInfo struct {
	ID           dq.MemberID
	Name, Router string
	Container    string
	Settings     dq.MemberSettings
	IsScheduler  bool

	// As the scheduler last said, if Known.
	Known     bool
	Running   int // tasks, a package being one
	Overdue   int // slots that are taken by tasks which have timed out, or whose sender's router was lost
	Credit    int // its link's, with the messages that it holds, up to its task limit; 0 if it is leaving
	Available bool
}

// Members lists the members, on all routers.
func (q *Queue) Members() []MemberInfo {
	var loads []load
	if q.isLeading() {
		loads = q.leader.loads()
	} else if q.last.status != nil {
		loads = q.last.status.loads
	}
	byMember := make(map[dq.MemberID]load, len(loads))
	for _, l := range loads {
		byMember[l.member] = l
	}
	claim, _ := q.election.Scheduler()
	infos := make([]MemberInfo, 0, len(q.members))
	for _, id := range slices.SortedFunc(maps.Keys(q.members), dq.MemberID.Compare) {
		m := q.members[id]
		info := MemberInfo{
			ID: id, Name: q.memberName(id), Router: q.byID[id.Router].Name, Container: m.container, Settings: m.settings, IsScheduler: id == claim.Member,
		}
		if l, ok := byMember[id]; ok {
			info.Known, info.Running, info.Overdue, info.Credit, info.Available = true, l.running, m.settings.Tasks-l.slots, l.credit, l.available
		}
		infos = append(infos, info)
	}
	return infos
}

// LaneInfo describes a lane.
type LaneInfo struct {
	dq.LaneInfo
	MemberName string // of the one that works on it
}

// Lanes lists the lanes of an ordered queue.
func (q *Queue) Lanes() []LaneInfo {
	var lanes []dq.LaneInfo
	if q.isLeading() {
		lanes = q.leader.scheduler.Lanes(listedRows)
	} else if q.last.status != nil {
		lanes = q.last.status.Lanes
	}
	infos := make([]LaneInfo, len(lanes))
	for i, l := range lanes {
		infos[i] = LaneInfo{l, q.memberName(l.Member)}
	}
	return infos
}

// Keys lists at most limit of the keys that are held up, and of the stored tasks that have failed.
func (q *Queue) Keys(limit int) []KeyInfo {
	switch {
	case q.isLeading():
		return q.leader.keys(limit)
	case len(q.members) == 0 && q.self.entry != 0:
		return q.ownKeys(limit)
	case q.last.status != nil:
		return slices.Clone(q.last.status.Keys[:min(limit, len(q.last.status.Keys))])
	}
	return nil
}

// ownKeys stands in for the leader's list while there is no member.
func (q *Queue) ownKeys(limit int) (keys []KeyInfo) {
	for _, t := range q.origin.inOrder.From(0) {
		if t.stage == failed || t.stage == shelved {
			k := KeyInfo{Key: t.record.Key, State: StateFailed, Cause: describe(t.outcome), Task: t.id(), Messages: 1, Since: time.Duration(t.record.Since)}
			if t.stage == failed {
				k.State = dq.KeyParked.String()
			}
			keys = append(keys, k)
		}
	}
	states := map[dq.MarkKind]dq.KeyState{dq.Held: dq.KeyHeld, dq.Blocked: dq.KeyBlocked, dq.Stopped: dq.KeyStopped}
	for _, m := range q.marks.sorted() {
		if state, ok := states[m.Kind]; ok && !m.cleared {
			keys = append(keys, KeyInfo{Key: m.Name, State: state.String(), Cause: m.Cause, Task: m.task, Since: m.Since})
		}
	}
	return keys[:min(limit, len(keys))]
}

// TaskInfo describes a task whose sender is on this router.
type TaskInfo struct {
	Serial    int64 // grows, among the tasks of all queues
	ID, Key   string
	State     string // storing, waiting, pausing, refused, running, failed or leaving
	Member    string // that has it, or had it last
	Attempts  int    // that it has used
	Size      int
	Stored    bool
	Age       time.Duration
	PauseLeft time.Duration
	Cause     string // of its failure
}

// Tasks lists those in memory whose serial is above the given one.
func (q *Queue) Tasks(after int64, limit int) (infos []TaskInfo) {
	for _, t := range q.origin.inOrder.From(after + 1) {
		if len(infos) >= limit {
			break
		}
		r := &t.record
		info := TaskInfo{
			Serial: t.serial, ID: t.id(), Key: r.Key, State: t.state(), Member: q.memberName(t.handout.Member), Attempts: r.Attempts,
			Size: r.Size, Stored: t.isStored, Age: max(q.clock()-time.Duration(r.Position), 0),
		}
		if t.stage == waiting {
			info.PauseLeft = max(t.notBefore-q.now(), 0)
		} else if t.stage == failed || t.stage == shelved {
			info.Cause = describe(t.outcome)
		}
		infos = append(infos, info)
	}
	return infos
}

func (t *Task) state() string {
	switch {
	case t.stage != waiting:
		return [...]string{running: "running", failed: StateFailed, shelved: StateFailed, storing: "storing", leaving: "leaving"}[t.stage]
	case t.refusedSince != 0:
		return "refused"
	case t.notBefore > t.origin.now():
		return "pausing"
	}
	return "waiting"
}
