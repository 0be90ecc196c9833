package queue

import (
	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/stored"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// A Router is one run of a router.
type Router struct {
	ID   dq.RouterID
	Name string // its configured id, which a restart keeps
}

// A Host is the router, as one of its queues sees it. Its methods do not call the queue.
type Host interface {
	// Wake asks for [Queue.Flush] at the end of the batch.
	Wake()
	// Opened says whether the queue takes tasks now.
	Opened(open bool)
	Report(e Event)

	// NewID returns a number that the router never uses again.
	NewID() int64
	// Publish adds or replaces an entry, and Withdraw removes it.
	Publish(id int64, e Entry)
	Withdraw(id int64)
	// Tell passes borrowed notices to [Queue.Hear] of another router, reliably and in order.
	Tell(to dq.RouterID, notices []byte)
	// HasRoom reports whether the way to a router is free for what can wait.
	HasRoom(to dq.RouterID) bool
	// Announce floods borrowed bytes to [Queue.HearBeat] of every other router.
	Announce(beat []byte)
	// Reach returns how many routers count towards a quorum, this one included.
	Reach() int

	// The rest is for stored tasks.

	// Write queues a change to the ledger. With a task, [Queue.Written] follows.
	Write(w stored.Write, t *Task)
	// LedgerFails reports whether no task can be added just now.
	LedgerFails() bool
	// Scan queues a scan behind the writes. [Queue.Scanned] follows.
	Scan(s stored.Scan)
	// Load asks for a task's message. [Queue.Loaded] follows.
	Load(t *stored.Task)
	// Charge accounts for memory that is taken, or freed if negative, and Room returns how much more may be.
	Charge(bytes int)
	Room() int
}

// A Message is a task's, at its origin.
type Message interface {
	// Dispatch takes a copy to [Queue.Arrive] at the member's router, with a borrowed hand-out.
	// If it cannot, it calls [Queue.Stranded].
	Dispatch(h *Handout)
	// SetAside gives its sender the credit back.
	SetAside()
	// Settle gives its sender the outcome, unless that has had one.
	Settle(o Outcome)
	// CutOff detaches its sender, so that no later message goes on without it.
	CutOff(cause *wire.Error)
	// DeadLetter sends a copy to an address. [Queue.DeadLettered] follows.
	DeadLetter(position int64, address string, cause *wire.Error)
	// IsAwaited reports whether its sender waits for its outcome.
	IsAwaited() bool
	// Pieces returns its bytes, which last until Release.
	Pieces() [][]byte
	// MayStay reports whether memory allows keeping it although it is on disk.
	MayStay() bool
	// Release is the last call.
	Release()
}

// An Outcome is what a sender is told.
type Outcome struct {
	Fate  Fate
	State *wire.State // the rejection that says why, unless the task was completed
}

// A Fate is what became of a task.
type Fate uint8

// The fates.
const (
	Completed   Fate = iota // or stored
	Failed                  // for good
	Undelivered             // given up; no member may have done it
	InDoubt                 // given up, after an attempt that ended without an outcome
)

// A Link is a member's.
type Link interface {
	Credit() int
	// HasSizeLimit reports whether a message can be too large for it, which never changes.
	HasSizeLimit() bool
	// Ready reports whether a task can be sent now. After a no, [Member.Supply] is called when that may have changed.
	Ready() bool
	// Expel detaches the link, and so leads to [Member.Detached].
	Expel(cause *wire.Error)
}

// A Copy is a task's message at its member's router. Either Send or Drop is its last call.
type Copy interface {
	// Fits reports whether a link that has a size limit takes it.
	Fits(to Link, h *Handout) bool
	// Send sends it, and later calls [Attempt.Settled] once.
	Send(to Link, a *Attempt)
	Drop()
	// HasID reports whether its message-id has the given canonical form. It may be called until it is settled.
	HasID(id []byte) bool
}

// An Entry is what the directory holds for a member, or for a router that has a part in the queue.
type Entry struct {
	IsMember        bool
	Name, Container string // of a member
	Data            string
}

// An EventKind says what an [Event] is about.
type EventKind string

// The kinds of event.
const (
	SchedulerChanged EventKind = "scheduler-changed"
	TaskReassigned   EventKind = "task-reassigned"
	TaskFailed       EventKind = "task-failed"
	KeyParked        EventKind = "key-parked"
	KeyBlocked       EventKind = "key-blocked"
	SwitchChanged    EventKind = "switch-changed"
)

// An Event is something that an operator may want to know. Fields that do not concern its kind are zero.
type Event struct {
	Kind              EventKind
	Member, Task, Key string
	Cause, Switch     string
	Epoch             int64
	Attempt           int
}
