package sim

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/wire"
)

const never = time.Duration(math.MaxInt64)

// A task is all that the clients have recorded about a message for the queues.
type task struct {
	number     int
	producer   *producer
	key        string
	size       int // of its filler
	presettled bool
	ttl        time.Duration
	original   *task   // whose message-id it has; itself unless it is sent again
	copies     []*task // of an original: all that have its id, itself included

	sent   *coretest.Sent // nil until it is
	sentAt time.Duration
	prompt bool // its router read it at once

	attempts [2][]*attempt // by queue, in the order of their arrival
	letters  []*wire.State // the outcomes that its dead letters were given
}

func (t *task) String() string {
	return fmt.Sprintf("m%d (key %q, id %d, from %v)", t.number, t.key, t.original.number, t.producer)
}

func (t *task) origin() *coretest.Router { return t.producer.router }

// precedes reports whether t is ahead of another task of its key in the line.
func (t *task) precedes(other *task) bool {
	if t.producer == other.producer {
		return t.number < other.number
	}
	return t.origin() == other.origin() && t.prompt && t.sentAt < other.sentAt
}

// An attempt is a member's record of a task.
type attempt struct {
	*handout
	task      *task
	got       *coretest.Received
	id, fence string
	number    int

	outcome   *wire.State // that the member gave
	settledAt time.Duration
}

func (a *attempt) String() string {
	return fmt.Sprintf("attempt %d at m%d (at %v since %v, %s)", a.number, a.task.number, a.member, a.arrivedAt, describe(a.outcome))
}

func (a *attempt) ended(kind wire.Code) bool { return a.outcome != nil && a.outcome.Kind == kind }

func (a *attempt) isAccepted() bool { return a.ended(wire.CodeAccepted) }

func (a *attempt) isRejected() bool { return a.ended(wire.CodeRejected) }

// timedOut reports whether a time limit may have passed before the member gave its outcome.
func (a *attempt) timedOut() bool {
	end := a.settledAt
	if a.outcome == nil {
		end = a.member.run.now()
	}
	return a.overdueAt() <= end
}

// A handout is what takes one of a member's tasks: a message, or a package of them.
type handout struct {
	member   *member
	attempts []*attempt
	size     int
	lane     int // -1: none

	arrivedAt            time.Duration
	handedAt             time.Duration // the earliest that the router may have sent it
	acceptBy, completeBy time.Duration // likewise
}

func (h *handout) overdueAt() time.Duration { return min(h.acceptBy, h.completeBy) }

func (h *handout) has(t *task) bool {
	return slices.ContainsFunc(h.attempts, func(a *attempt) bool { return a.task == t })
}

func deadlineAfter(moment, limit time.Duration) time.Duration {
	if limit == 0 {
		return never
	}
	return moment + limit
}
