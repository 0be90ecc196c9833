package queue

import (
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/idlist"
	"github.com/signalbox-router/signalbox/internal/idtable"
	"github.com/signalbox-router/signalbox/internal/stored"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// The origin keeps the tasks of this router's senders.
type origin struct {
	*Queue
	tasks   idtable.Table[Task] // by position
	inOrder idlist.List[*Task]  // by serial
	stock   *stock              // nil unless tasks are or were stored

	refusals       idlist.List[*Task] // that some member will not take; by the serial of the first refusal
	membersChanged bool
	lastFailure    time.Duration // each is later than the last, so that a command can tell those before it
}

// A Task is a message that one of the queue's members must complete.
type Task struct {
	indexed idtable.Entry[Task]
	origin  *origin
	serial  int64
	message Message // nil while it is only on disk
	sender  int64
	last    turn
	outcome *wire.State // the first from any attempt, or why it failed

	stage    stage
	isAside  bool // its sender has had the credit back
	adopted  bool // it was found running, and its member's crew counts it
	inDoubt  bool // an attempt has ended without an outcome
	shelving      // if it is stored

	record  stored.Task   // as the ledger has it, if it is stored
	debtors []dq.RouterID // that keep a result of it for us, until the ledger has that
	*delays               // nil until it is stored, may expire, or has had to wait again
}

// A turn is an attempt, as its task's origin knows it.
type turn struct {
	member        dq.MemberID
	epoch, number int64 // of its hand-out
	count         int   // from 1; 0 if there has been none
}

func (t *turn) id() attemptID { return attemptID{t.member.Link, t.epoch, t.number} }

// delays are what few tasks have. Kept apart, they leave room in the processor's cache for more that do not.
type delays struct {
	timer     timer
	notBefore time.Duration

	refused      []dq.MemberID
	refusal      int64         // its id in origin.refusals
	refusedSince time.Duration // by every member; 0 if some may take it

	lettersInVain int // its dead letters that no consumer accepted
}

func (t *Task) needDelays() {
	if t.delays == nil {
		t.delays = t.origin.pool.delays.Get()
	}
}

// A stage is where a task stands at its origin.
type stage uint8

const (
	waiting stage = iota
	running
	failed  // for good; its key's on_error decides what follows
	shelved // stored, failed, and out of the line
	storing // on its way to the ledger, and not yet accepted
	leaving // out of the line: it awaits its dead letter's outcome, or its removal from the ledger
)

// A Submission is a message for the queue.
type Submission struct {
	Message    Message
	Sender     int64 // tells its link from others
	Key        string
	Identity   stored.Identity
	Expires    time.Duration // 0: never
	Size       int
	Format     uint32
	DeadLetter bool // the message is one
}

// Needs reports what a [Submission] must have. While no scheduler is known, that is both.
func (q *Queue) Needs() (key, identity bool) {
	unknown := q.settingsEpoch == 0
	return unknown || q.settings.Ordered || q.options.Settings.Ordered, unknown || q.settings.DedupeWindow > 0
}

// IsIdle reports whether no task of this router's senders is in memory.
func (q *Queue) IsIdle() bool { return q.origin.tasks.Len() == 0 }

// IsOrdered reports whether the queue keeps the order of each key.
func (q *Queue) IsOrdered() bool { return q.settings.Ordered }

// Submit makes a task of a message. The queue must be open.
func (q *Queue) Submit(s *Submission) {
	o := &q.origin
	o.pool.lastPosition = max(o.pool.lastPosition+1, int64(q.clock()))
	t := o.newTask(o.pool.lastPosition)
	r := &t.record
	r.Expires, r.Size, r.Format, r.DeadLetter = int64(s.Expires), s.Size, s.Format, s.DeadLetter
	needsKey, needsIdentity := q.Needs()
	if needsKey {
		r.Key = s.Key
	}
	if needsIdentity {
		r.Identity = s.Identity
	}
	t.message, t.sender = s.Message, s.Sender
	if q.options.Stored {
		o.stock.add(t)
	} else {
		o.enter(t)
	}
}

func (o *origin) newTask(position int64) *Task {
	t := o.pool.tasks.Get()
	o.pool.serial++
	t.record.Position, t.origin, t.serial = position, o, o.pool.serial
	o.tasks.Add(&t.indexed, position, t)
	o.inOrder.Append(t.serial, t)
	o.wake()
	return t
}

// enter puts a task in the line.
func (o *origin) enter(t *Task) {
	o.offer(t)
	if t.record.Expires != 0 {
		t.needDelays()
		t.armTimer()
	}
}

// forget ends a task's life in memory.
func (o *origin) forget(t *Task) {
	if t.delays != nil {
		o.timers.Disarm(&t.timer)
		o.clearRefusals(t)
		*t.delays = delays{}
		o.pool.delays.Put(t.delays)
	}
	o.tasks.Remove(&t.indexed)
	o.inOrder.Remove(t.serial)
	t.dropMessage()
	debtors := t.debtors[:0]
	*t = Task{}
	t.debtors = debtors
	o.pool.tasks.Put(t)
	o.wake()
}

func (t *Task) dropMessage() {
	if t.message != nil {
		t.message.Release()
		t.message = nil
	}
}

func (o *origin) isEmpty() bool { return o.tasks.Len() == 0 && (o.stock == nil || o.stock.isEmpty()) }

// isOrdered reports whether other tasks may depend on t.
func (t *Task) isOrdered() bool { return t.record.Key != "" && t.origin.settings.Ordered }

func (t *Task) id() string { return taskID(t.origin.self.Name, t.record.Position) }

// offer tells the leader of a task as it stands.
func (o *origin) offer(t *Task) {
	leader, r := o.follower.leader, &t.record
	if leader == nil {
		return
	}
	n := &o.pool.offer
	n.position, n.key, n.size, n.identity, n.stored = r.Position, r.Key, r.Size, r.Identity, t.isStored
	n.stage, n.untried, n.member = t.stage, t.stage == waiting && t.last.count == 0 && r.Attempts == 0, dq.MemberID{}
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
	o.tell(leader, n)
	if t.stage == waiting && t.delays != nil && (t.notBefore > o.now() || len(t.refused) > 0) {
		o.tellRetry(t, false)
	}
}

// ended returns a notice for the caller to fill in and tell.
func (o *origin) ended(t *Task, next next) *ended {
	n := &o.pool.ended
	n.position, n.next, n.state = t.record.Position, next, nil
	return n
}

func (q *Queue) toLeader(n notice) {
	if leader := q.follower.leader; leader != nil {
		q.tell(leader, n)
	}
}

func (o *origin) tellRetry(t *Task, othersAtOnce bool) {
	n := o.ended(t, nextRetry)
	n.pause, n.avoid, n.othersAtOnce, n.refused = t.notBefore-o.now(), t.last.member, othersAtOnce, t.refused
	o.toLeader(n)
}

// tellGone says that a task has left the line.
func (o *origin) tellGone(t *Task) {
	n := o.ended(t, nextGone)
	if t.record.Identity != (stored.Identity{}) {
		n.state = t.outcome.Within(maxCause)
	}
	o.toLeader(n)
}

func (n *assign) apply(q *Queue, from *peer) {
	o := &q.origin
	if from != q.follower.leader {
		return
	}
	// A task that no longer waits has been reported already. The rest of its package goes back.
	whole := !n.isPackage || !slices.ContainsFunc(n.positions, func(position int64) bool {
		t := o.tasks.Get(position)
		return t == nil || t.stage != waiting || t.hasExpired() || t.isWithheld()
	})
	for i, position := range n.positions {
		switch t := o.tasks.Get(position); {
		case t == nil || t.stage != waiting:
		case t.isWithheld():
			t.needDelays()
			t.notBefore = q.now() + withheldPause
			o.tellRetry(t, false)
		case whole && !t.hasExpired():
			o.dispatch(t, n, i)
		default:
			t.needDelays()
			t.notBefore = q.now() + returnPause
			o.retry(t, false)
		}
	}
}

func (o *origin) dispatch(t *Task, n *assign, index int) {
	r := &t.record
	t.stage, t.adopted = running, false
	h := &o.pool.handout
	if n.isPackage {
		h.Number, h.Index, h.Size = n.number, index, len(n.positions)
	} else {
		h.Number, h.Index, h.Size = n.number+int64(index), 0, 1
	}
	t.last = turn{n.member, o.follower.term.Epoch, h.Number, r.Attempts + 1}
	h.Origin, h.Position, h.Stored, h.DeadLetter = o.self.Router, r.Position, t.isStored, r.DeadLetter
	h.Member, h.Term, h.Attempt, h.Key, h.Lane = n.member, o.follower.term, t.last.count, "", n.lane
	if t.isOrdered() {
		h.Key = r.Key
	}
	if t.isStored {
		o.stock.dispatch(t, h)
	} else {
		t.message.Dispatch(h)
	}
}

func (n *verdict) apply(q *Queue, from *peer) {
	o := &q.origin
	switch t := o.tasks.Get(n.position); {
	case from != q.follower.leader:
	case n.ruling == skipAll || n.ruling == reviveAll:
		if o.stock != nil {
			o.stock.sweep(n.ruling == reviveAll)
		}
	case t == nil:
	case t.holdsLine && (t.stage != failed || n.ruling != refuse): // a refusal has made the leader forget it
	case t.stage == shelved:
		o.stock.ruleOnShelved(t, n.ruling)
	case n.ruling == setAside && t.isStored:
		o.stock.setAside(t)
	case n.ruling == setAside:
		t.isAside = true
		t.message.SetAside()
	case t.stage == failed && n.ruling == revive:
		o.revive(t)
	case t.stage == failed && (n.ruling == discard || n.ruling == skip || n.ruling == refuse):
		o.discard(t, n.ruling == skip)
	case t.stage == waiting && n.ruling == refuse:
		t.noteFailure(n.state)
		o.discard(t, false)
	case t.stage == waiting && n.ruling == share:
		t.outcome = n.state
		o.retire(t)
	}
}

// retire ends a task that has its outcome, and needs no dead letter.
func (o *origin) retire(t *Task) {
	if t.isStored {
		o.stock.remove(t)
		return
	}
	t.settle()
	o.tellGone(t)
	o.release(t)
}

// settle gives the sender t's outcome.
func (t *Task) settle() {
	if t.outcome.Kind == wire.CodeAccepted {
		t.message.Settle(Outcome{Fate: Completed})
	} else {
		t.message.Settle(Outcome{Failed, t.outcome})
	}
}

// release forgets a task whose fate is safe, and has the crews forget it too.
func (o *origin) release(t *Task) {
	o.releaseDebtors(t)
	o.forget(t)
}

func (o *origin) releaseDebtors(t *Task) {
	for _, router := range t.debtors {
		o.tellForget(router, t.record.Position)
	}
	t.debtors = t.debtors[:0]
}

func (o *origin) tellForget(router dq.RouterID, position int64) {
	if p := o.byID[router]; p != nil {
		o.pool.forget.position = position
		o.tell(p, &o.pool.forget)
	}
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
