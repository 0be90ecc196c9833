package queue

import (
	"time"

	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/idtable"
	"github.com/signalbox-router/signalbox/internal/stored"
	"github.com/signalbox-router/signalbox/internal/wire"
)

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

	record  stored.Task // as the ledger has it, if it is stored
	*delays             // nil until it is stored, may expire, or has had to wait again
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

	followsGap bool // it was running as an earlier one of its key was given up

	refused      []dq.MemberID
	refusal      int64         // its id in origin.refusals
	refusedSince time.Duration // by every member; 0 if some may take it

	debtors       []dq.RouterID // that keep a result of it for us, until the ledger has that
	lettersInVain int           // its dead letters that no consumer accepted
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

func (o *origin) newTask(position int64) *Task {
	t := o.pool.tasks.Get()
	o.pool.serial++
	t.record.Position, t.origin, t.serial = position, o, o.pool.serial
	o.tasks.Add(&t.indexed, position, t)
	o.inOrder.Append(t.serial, t)
	o.wake()
	return t
}

// forget ends a task's life in memory.
func (o *origin) forget(t *Task) {
	if t.delays != nil {
		o.timers.Disarm(&t.timer)
		o.clearRefusals(t)
		*t.delays = delays{debtors: t.debtors[:0]}
		o.pool.delays.Put(t.delays)
	}
	o.tasks.Remove(&t.indexed)
	o.inOrder.Remove(t.serial)
	t.dropMessage()
	*t = Task{}
	o.pool.tasks.Put(t)
	o.wake()
}

func (t *Task) dropMessage() {
	if t.message != nil {
		t.message.Release()
		t.message = nil
	}
}

// isPlain reports whether the leader needs to know nothing of t but its position.
func (t *Task) isPlain() bool { return t.record.Key == "" && t.record.Identity == stored.Identity{} }

// isOrdered reports whether other tasks may depend on t.
func (t *Task) isOrdered() bool { return t.record.Key != "" && t.origin.settings.Ordered }

func (t *Task) id() string { return taskID(t.origin.self.Name, t.record.Position) }
