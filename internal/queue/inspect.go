package queue

import (
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// Info describes a queue in the whole mesh, as far as this router knows.
type Info struct {
	Settings        dq.Settings
	Scheduler       string // the member's name; empty during a failover, or with no member
	SchedulerRouter string
	OutOfReach      bool  // that router is, and has not been replaced yet; only the queue's owner can tell
	Epoch           int64 // the last that is known
	Members         int
	LingerLeft      time.Duration // if there is no member

	// From the scheduler, without its lists. With no member, only this router's tasks are counted.
	Status
	Age time.Duration // of the Status

	// Of this router's ledger.
	IsStored         bool
	OwnStored        int
	OwnStoredBytes   int64
	MaxStored        int64
	Full             bool // it has reached max_stored
	AwaitsOtherCrews bool // after a restart, to hear which of its tasks still run
}

// Info describes the queue.
func (q *Queue) Info() Info {
	info := Info{Settings: q.settings, Epoch: q.settingsEpoch, Members: len(q.members)}
	if claim, ok := q.election.Scheduler(); ok && q.members[claim.Member] != nil {
		info.Scheduler, info.SchedulerRouter, info.Epoch = q.memberName(claim.Member), q.byID[claim.Member.Router].Name, claim.Epoch
	}
	if q.lingers() {
		info.LingerLeft = q.lingerUntil - q.now()
	}
	if s := q.origin.stock; s != nil {
		space, stores := q.Space()
		info.IsStored, info.Full, info.AwaitsOtherCrews = stores, stores && space <= 0, s.recoverBy != 0
		info.OwnStored, info.OwnStoredBytes, info.MaxStored = s.count, s.bytes, q.options.MaxStored
	}
	switch {
	case q.isLeading():
		info.Status = *q.leader.summary()
	case len(q.members) == 0:
		info.Status = q.ownStatus()
	case q.last.status != nil:
		info.Status, info.Age = *q.last.status, q.now()-q.last.at
		info.Lanes, info.Keys, info.loads = nil, nil, nil
	default:
		info.Status.Status.Lanes = q.settings.Lanes
	}
	return info
}

// OtherRouters returns the ids of those that have a part in the queue: members, tasks or marks.
func (q *Queue) OtherRouters() (ids []string) {
	for _, p := range q.peers {
		if p != q.self && p.entry != 0 {
			ids = append(ids, p.Name)
		}
	}
	return ids
}

// Size returns, in constant time, the members in the whole mesh and the tasks of this router's senders.
func (q *Queue) Size() (members, tasks int) {
	if s := q.origin.stock; s != nil {
		return len(q.members), max(s.count, q.origin.inOrder.Len())
	}
	return len(q.members), q.origin.inOrder.Len()
}

// isLeading reports whether this router knows the queue's state at first hand.
func (q *Queue) isLeading() bool {
	return q.leader != nil && (q.leader.recoverBy == 0 || q.last.status == nil)
}

// ownStatus stands in for the leader's while there is no member.
func (q *Queue) ownStatus() (s Status) {
	s.Status.Lanes, s.Waiting = q.settings.Lanes, q.origin.inOrder.Len()
	if last := q.last.status; last != nil {
		s.Status.Lanes, s.HeldKeys = last.Status.Lanes, last.HeldKeys
	}
	for _, m := range q.marks.byName {
		switch {
		case m.cleared:
		case m.Kind == dq.LaneCount:
			s.Status.Lanes = int(m.Value)
		case m.Kind == dq.Blocked:
			s.BlockedKeys++
		case m.Kind == dq.Stopped:
			s.ParkedKeys++
		}
	}
	if q.settings.Ordered {
		for _, t := range q.origin.inOrder.From(0) {
			if t.stage == failed {
				s.ParkedKeys++
			}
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
	Leaving      bool // known only on its own router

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
		if own := q.crew.members.Get(id.Link); own != nil && id.Router == q.self.ID {
			info.Leaving = own.leaving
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
	} else if q.last.status != nil && len(q.members) > 0 {
		lanes = q.last.status.Lanes
	}
	infos := make([]LaneInfo, len(lanes))
	for i, l := range lanes {
		infos[i] = LaneInfo{l, q.memberName(l.Member)}
	}
	return infos
}

// HasMoreLanes reports whether a list from [Queue.Lanes], of the given length, is cut short.
func (q *Queue) HasMoreLanes(listed int) bool {
	last := q.last.status
	if q.isLeading() || last == nil || len(q.members) == 0 {
		return listed >= listedRows
	}
	return last.Partial && (listed >= floodedLanes || listed < last.Status.Lanes || last.Status.Lanes == 0 && listed > 0)
}

// Keys lists at most limit of the keys that are held up, and of the stored tasks that have failed.
func (q *Queue) Keys(limit int) (keys []KeyInfo) {
	switch limit = min(limit, listedRows); {
	case q.isLeading():
		keys = q.leader.keys(limit)
	case len(q.members) == 0:
		keys = q.ownKeys(limit)
	case q.last.status != nil:
		keys = slices.Clone(q.last.status.Keys[:min(limit, len(q.last.status.Keys))])
	}
	for i, k := range keys {
		if t := q.origin.taskWithID(k.Task); t != nil {
			keys[i].Label = t.label()
		}
	}
	return keys
}

func (o *origin) taskWithID(id string) *Task {
	if position, ok := positionOf(id); ok {
		if t := o.tasks.Get(position); t != nil && t.id() == id {
			return t
		}
	}
	return nil
}

// HasMoreKeys reports whether the longest list from [Queue.Keys], of the given length, is cut short.
func (q *Queue) HasMoreKeys(listed int) bool {
	info := q.Info()
	if info.Members == 0 {
		return listed >= listedRows || listed < info.Failed
	}
	return listed >= listedRows || info.Partial && listed >= floodedKeys || listed < info.ParkedKeys+info.BlockedKeys+info.HeldKeys+info.Failed
}

// ownKeys stands in for the leader's list while there is no member.
func (q *Queue) ownKeys(limit int) (keys []KeyInfo) {
	for _, t := range q.origin.inOrder.From(0) {
		if len(keys) >= limit {
			return keys
		}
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
			if m.Kind == dq.Held {
				m.Cause = holdCause + strconv.Quote(m.Name)
			}
			keys = append(keys, KeyInfo{Key: m.Name, State: state.String(), Cause: m.Cause, Task: m.task, Since: m.Since})
		}
	}
	return keys[:min(limit, len(keys))]
}

// holdCause, and the quoted pattern, is how the scheduler words the cause of a held key.
const holdCause = "the hold "

// Hold returns the pattern of the hold that k is under, if it is held.
func (k *KeyInfo) Hold() (pattern string, held bool) {
	pattern, err := strconv.Unquote(strings.TrimPrefix(k.Cause, holdCause))
	return pattern, err == nil && k.State == dq.KeyHeld.String()
}

// A Label is what a message's sender calls it. Each part is cut short, and empty if it is absent.
type Label struct{ MessageID, Subject string }

const maxLabel = 128

// label looks only at the first piece of the message, which holds any usual head.
func (t *Task) label() Label {
	if t.message == nil || t.record.Format != 0 {
		return Label{}
	}
	var head wire.Head
	pieces := t.message.Pieces()
	if len(pieces) == 0 || head.Parse(pieces[0], len(pieces) == 1) != nil {
		return Label{}
	}
	id, _, _, _ := head.Identity() // a malformed one is as good as none
	return Label{idText(id), string(head.Subject[:min(len(head.Subject), maxLabel)])}
}

// idText spells a message-id of any of the four types that AMQP 1.0 §3.2.4 allows.
func idText(id wire.Value) string {
	const uuidCode, uuidSize = 0x98, 16 // §1.6.18
	if text, ok := id.Text(); ok {
		return string(text[:min(len(text), maxLabel)])
	}
	if n, ok := id.Uint(); ok {
		return strconv.FormatUint(n, 10)
	}
	if data, ok := id.Binary(); ok {
		return hex.EncodeToString(data[:min(len(data), maxLabel/2)])
	}
	if len(id) == 1+uuidSize && id[0] == uuidCode {
		u := []byte(id[1:])
		return fmt.Sprintf("%x-%x-%x-%x-%x", u[:4], u[4:6], u[6:8], u[8:10], u[10:])
	}
	return ""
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
	Label
}

// Tasks lists those in memory whose serial is above the given one.
func (q *Queue) Tasks(after int64, limit int) (infos []TaskInfo) {
	for _, t := range q.origin.inOrder.From(after + 1) {
		if len(infos) >= limit {
			break
		}
		r := &t.record
		info := TaskInfo{
			Serial: t.serial, ID: t.id(), Key: r.Key, State: t.state(), Member: q.memberName(t.last.member), Attempts: r.Attempts,
			Size: r.Size, Stored: t.isStored, Age: max(q.clock()-time.Duration(r.Position), 0), Label: t.label(),
		}
		switch t.stage {
		case waiting:
			if t.delays != nil {
				info.PauseLeft = max(t.notBefore-q.now(), 0)
			}
		case failed, shelved:
			info.Cause = describe(t.outcome)
		default:
		}
		infos = append(infos, info)
	}
	return infos
}

// Refused counts the tasks of this router's senders that every member has refused, and names the first.
func (q *Queue) Refused() (n int, first string) {
	for _, t := range q.origin.refusals.From(0) {
		if t.stage == waiting && t.refusedSince != 0 {
			if n++; n == 1 {
				first = t.id()
			}
		}
	}
	return n, first
}

// StatePausing is the State of a [TaskInfo] between two attempts.
const StatePausing = "pausing"

func (t *Task) state() string {
	switch {
	case t.stage != waiting:
		return [...]string{running: "running", failed: StateFailed, shelved: StateFailed, storing: "storing", leaving: "leaving"}[t.stage]
	case t.delays == nil:
	case t.refusedSince != 0:
		return "refused"
	case t.notBefore > t.origin.now():
		return StatePausing
	}
	return "waiting"
}
