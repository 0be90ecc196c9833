package sim

import (
	"slices"

	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/queue"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// checkFate compares, when all is over, what a task's producer was told with what the members did.
// That it was told only once, its peer has checked.
func (j *jobs) checkFate(t *task) {
	outcome := t.sent.Outcome
	switch {
	case outcome == nil:
		j.checkUntold(t)
	case outcome.Kind == wire.CodeAccepted:
		for _, q := range j.queues {
			if q.isOwed(t) && !q.isCompleted(t) && (!q.Stored || !q.wasDisposedOf(t)) {
				fail("what is accepted is completed: %v is not, by %v (%v)", t, q, t.attempts[q.index])
			}
		}
	case outcome.Error == nil || !slices.ContainsFunc(j.queues, func(q *taskQueue) bool { return q.explains(t, outcome.Error.Condition) }):
		fail("a task fails only for a cause: %v is %s after %v", t, describe(outcome), t.attempts)
	case outcome.Error.Condition == "signalbox:in-doubt" && j.drainsOnlyInTime() && !j.explainsDoubt(t):
		fail("a drain that ends in time leaves nothing in doubt: %v is %s after %v", t, describe(outcome), t.attempts)
	case j.leavesGap(t) && t.producer.isLive():
		fail("a key has no gaps: %v is %s, and its link lives on", t, describe(outcome))
	case j.isDeadLettered(outcome) && !slices.ContainsFunc(t.original.copies, (*task).isBuried):
		fail("a dead letter is accepted only by its consumer: %v is not", t)
	}
}

// explainsDoubt reports whether t may be in doubt without any router's failing.
func (j *jobs) explainsDoubt(t *task) bool {
	return len(j.queues) > 1 || t.producer.link.Error != nil || slices.ContainsFunc(t.attempts[0], (*attempt).timedOut) ||
		slices.ContainsFunc(j.queues[0].members, func(m *member) bool { return m.wasDeaf || !m.isLive() && !m.wasClosedByDrain() })
}

// checkUntold is for a task that was pre-settled, or whose producer has gone.
func (j *jobs) checkUntold(t *task) {
	// A link that is detached takes along what the router had not read.
	if t.producer.link.Error != nil || t.producer.left && !t.prompt {
		return
	}
	for _, q := range j.queues {
		if q.wasStaffedFor(t) && !q.isCompleted(t) && !q.mayHaveFailed(t) && !q.mayNotStore(t) && !j.mayBeCutOff(t) {
			fail("no task is lost: %v is, by %v (%v)", t, q, t.attempts[q.index])
		}
	}
}

// mayBeCutOff reports whether an ordered queue may have given up all that t's link had sent.
func (j *jobs) mayBeCutOff(t *task) bool {
	return t.producer.left && slices.ContainsFunc(j.queues, func(q *taskQueue) bool {
		return q.Settings.Ordered && (q.mayNotStore(t) || !q.Stored && !q.wasStaffedFor(t))
	})
}

// leavesGap reports whether t, which was rejected, is missing from its key's order without having failed.
func (j *jobs) leavesGap(t *task) bool {
	givenUp := []wire.Condition{"signalbox:undelivered", "signalbox:in-doubt", "signalbox:not-stored"}
	return t.key != "" && slices.Contains(givenUp, t.sent.Outcome.Error.Condition) &&
		!slices.ContainsFunc(j.queues, func(q *taskQueue) bool { return !q.Settings.Ordered })
}

func (t *task) isBuried() bool { return slices.Contains(t.letters, wire.Accepted) }

func (j *jobs) isDeadLettered(outcome *wire.State) bool {
	return coretest.DecodeMap(&tester{}, outcome.Error.Info)["dead-lettered"] == true
}

// wasDisposedOf reports whether a stored task may have left the ledger without being completed.
func (q *taskQueue) wasDisposedOf(t *task) bool {
	return q.mayHaveFailed(t) && (slices.ContainsFunc(q.twinsOf(t), (*task).isBuried) || q.wasTold(t.key, t.sentAt, queue.Skip))
}

func (q *taskQueue) mayNotStore(t *task) bool {
	return q.Stored && (q.MaxStored < mib || len(q.jobs.history.since(t.sentAt)) > 0)
}

func (j *jobs) isRefusedForSpace(t *task) bool {
	cause := t.sent.Outcome.Error
	return cause != nil && cause.Condition == wire.ResourceLimitExceeded
}

// explains reports whether the queue may have rejected t with a condition.
func (q *taskQueue) explains(t *task, condition wire.Condition) bool {
	attempts, troubled := t.attempts[q.index], len(q.jobs.history.since(t.sentAt)) > 0
	cutOff := t.producer.link.Error != nil
	switch condition {
	case "signalbox:not-stored", wire.ResourceLimitExceeded:
		return q.mayNotStore(t)
	case wire.ConnectionForced:
		return q.jobs.history.since(t.sentAt).kills(t.origin()) && len(attempts) == 0
	case "signalbox:key-blocked":
		return !q.Stored && q.mayBeBlocked(t)
	case "signalbox:undelivered":
		// It must be safe to send again.
		mayBeDone := func(a *attempt) bool { return a.outcome == nil || a.isAccepted() }
		return (!q.wasStaffedFor(t) || cutOff) && !slices.ContainsFunc(attempts, mayBeDone) && (!q.Stored || cutOff || troubled)
	case "signalbox:in-doubt":
		return !q.wasStaffedFor(t) || cutOff || len(q.jobs.queues) > 1 && q.mayNotStore(t)
	default:
		return slices.Contains(q.failuresOf(t), condition) && (!q.Stored || condition == "signalbox:expired")
	}
}
