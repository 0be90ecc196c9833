package queue

import (
	"time"

	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/idlist"
	"github.com/signalbox-router/signalbox/internal/idtable"
	"github.com/signalbox-router/signalbox/internal/stored"
)

// The origin keeps the tasks of this router's senders.
type origin struct {
	*Queue
	tasks   idtable.Table[Task] // by position
	inOrder idlist.List[*Task]  // by serial
	stock   *stock              // nil unless tasks are or were stored

	run run // that the leader has yet to be told: before any other notice, and within the batch

	refusals       idlist.List[*Task] // that some member will not take; by the serial of the first refusal
	membersChanged bool
	lastFailure    time.Duration // each is later than the last, so that a command can tell those before it
}

// A Submission is what the queue must know of a message.
type Submission struct {
	Sender     int64 // tells its link from others
	Key        string
	Identity   stored.Identity
	Expires    time.Duration // 0: never
	Size       int
	Format     uint32
	DeadLetter bool // the message is one
}

// Needs is a set of the fields of a [Submission] that take work to fill in.
type Needs uint8

// The needs.
const (
	NeedsKey Needs = 1 << iota
	NeedsIdentity
)

// Needs returns what a [Submission] must have. While no scheduler is known, that is all.
func (q *Queue) Needs() (needs Needs) {
	if q.settingsEpoch == 0 {
		return NeedsKey | NeedsIdentity
	}
	if q.settings.Ordered || q.options.Settings.Ordered {
		needs |= NeedsKey
	}
	if q.settings.DedupeWindow > 0 {
		needs |= NeedsIdentity
	}
	return needs
}

// IsIdle reports whether no task of this router's senders is in memory.
func (q *Queue) IsIdle() bool { return q.origin.tasks.Len() == 0 }

// IsOrdered reports whether the queue keeps the order of each key.
func (q *Queue) IsOrdered() bool { return q.settings.Ordered }

// Submit makes a task of a message. The queue must be open.
func (q *Queue) Submit(message Message, s *Submission) {
	o := &q.origin
	o.pool.lastPosition = max(o.pool.lastPosition+1, int64(q.clock()))
	t := o.newTask(o.pool.lastPosition)
	r := &t.record
	r.Expires, r.Size, r.Format, r.DeadLetter = int64(s.Expires), s.Size, s.Format, s.DeadLetter
	needs := q.Needs()
	if needs&NeedsKey != 0 {
		r.Key = s.Key
	}
	if needs&NeedsIdentity != 0 {
		r.Identity = s.Identity
	}
	t.message, t.sender = message, s.Sender
	if q.options.Stored {
		o.stock.add(t)
	} else {
		o.enter(t)
	}
}

// enter puts a task in the line.
func (o *origin) enter(t *Task) {
	o.offer(t)
	if t.record.Expires != 0 {
		t.needDelays()
		t.armTimer()
	}
}

func (o *origin) isEmpty() bool { return o.tasks.Len() == 0 && (o.stock == nil || o.stock.isEmpty()) }

// offer tells the leader of a task as it stands.
func (o *origin) offer(t *Task) {
	if t.stage == waiting && !t.holdsLine && t.isPlain() {
		o.gather(t, false)
	} else {
		o.tellOffer(t)
	}
	if t.stage == waiting && t.delays != nil && (t.notBefore > o.now() || len(t.refused) > 0) {
		o.tellRetry(t, false)
	}
}

func (o *origin) tellOffer(t *Task) {
	n, r := &o.pool.offer, &t.record
	n.position, n.key, n.size, n.identity, n.stored = r.Position, r.Key, r.Size, r.Identity, t.isStored
	n.stage, n.untried, n.member = t.stage, t.stage == waiting && t.last.count == 0 && r.Attempts == 0, dq.MemberID{}
	n.isRepeat = r.Identity != stored.Identity{} && o.acceptedIDs.has(r.Identity, o.now())
	switch {
	case t.stage == storing || t.stage == leaving && !t.holdsLine:
		return
	case t.holdsLine: // its key must wait, as if it still ran
		n.stage, n.number = running, t.serial
	case t.stage == running && t.adopted:
		n.number = t.last.number
	case t.stage == running:
		n.member, n.number = t.last.member, t.last.number
	case t.stage != waiting:
		n.cause, n.since = describe(t.outcome), time.Duration(r.Since)
	}
	o.toLeader(n)
}

// maxRun keeps the notice of a run short.
const maxRun = 1000

// gather adds a plain task to the run, which spares it a notice of its own.
func (o *origin) gather(t *Task, gone bool) {
	if o.run.gone != gone || len(o.run.positions) == maxRun {
		o.tellRun()
	}
	o.run.gone, o.run.positions = gone, append(o.run.positions, t.record.Position)
	o.wake()
}

func (o *origin) tellRun() {
	if len(o.run.positions) > 0 && o.follower.leader != nil {
		o.tell(o.follower.leader, &o.run)
	}
	o.run.positions = o.run.positions[:0]
}

// ended returns a notice for the caller to fill in and tell.
func (o *origin) ended(t *Task, next next) *ended {
	n := &o.pool.ended
	n.position, n.next, n.state = t.record.Position, next, nil
	return n
}

func (o *origin) tellRetry(t *Task, othersAtOnce bool) {
	n := o.ended(t, nextRetry)
	n.pause, n.avoid, n.othersAtOnce, n.refused = t.notBefore-o.now(), t.last.member, othersAtOnce, t.refused
	o.toLeader(n)
}

// tellGone says that a task has left the line.
func (o *origin) tellGone(t *Task) {
	if t.isPlain() {
		o.gather(t, true)
		return
	}
	n := o.ended(t, nextGone)
	if t.record.Identity != (stored.Identity{}) {
		n.state = t.outcome.Within(maxCause)
	}
	o.toLeader(n)
}

func (o *origin) tellFailed(t *Task) {
	n := o.ended(t, nextFailed)
	n.cause = describe(t.outcome)
	o.toLeader(n)
}

func (o *origin) flush() {
	if o.membersChanged {
		o.membersChanged = false
		for _, t := range o.refusals.From(0) {
			o.reviewRefusals(t)
		}
	}
	if o.stock != nil {
		o.stock.flush()
	}
}
