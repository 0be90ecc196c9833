package sim

import (
	"slices"

	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/queue"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// This file has what every queue promises of an attempt, and what the clients' records allow one to conclude.

// checkAttempt runs before an attempt that has arrived is recorded.
func (q *taskQueue) checkAttempt(a *attempt) {
	t, m := a.task, a.member
	if a.got.Presettled || a.id == "" || a.number != a.got.DeliveryCount()+1 {
		fail("a task comes unsettled, with its id and count: %v has the id %q and the delivery-count %d", a, a.id, a.got.DeliveryCount())
	}
	if limit := q.Settings.MaxAttempts; limit > 0 && a.number > limit {
		fail("attempts are bounded: %v is beyond %d", a, limit)
	}
	if a == a.attempts[0] && m.isLive() && m.tasksHeld() >= m.settings.Tasks {
		fail("no member exceeds its limit: %v comes on top of %d tasks", a, m.tasksHeld())
	}
	for _, earlier := range t.attempts[q.index] {
		if earlier.id != a.id {
			fail("a task keeps its id: %v has %s, and had %s", a, a.id, earlier.id)
		}
		if !q.mayFollow(earlier, a) {
			fail("a task is repeated only for a cause: %v follows %v", a, earlier)
		}
	}
	if q.Settings.DedupeWindow > 0 && len(t.attempts[q.index]) == 0 {
		q.checkDedupe(a)
	}
	if q.Settings.Ordered && t.key != "" {
		q.checkKey(a)
	} else if a.size != 1 {
		fail("only keys make packages: %v is in one of %d", a, a.size)
	}
}

func (q *taskQueue) record(a *attempt) {
	a.task.attempts[q.index], q.latest[a.task.key] = append(a.task.attempts[q.index], a), a
	if a == a.attempts[0] && a.member.isLive() {
		q.open = append(q.open, a.handout)
	}
}

func (m *member) tasksHeld() (n int) {
	for _, h := range m.queue.open {
		if h.member == m {
			n++
		}
	}
	return n
}

// mayFollow reports whether the design allows a task to be handed out again after an earlier attempt.
// Neither a hand-over, nor the death of a scheduler's router, nor a drain that ends in time is a cause.
func (q *taskQueue) mayFollow(earlier, a *attempt) bool {
	t, host, since := a.task, earlier.member.router, q.jobs.history.since(earlier.handedAt)
	retried := q.wasTold(t.key, earlier.handedAt, queue.Retry) && q.mayHaveFailed(t)
	switch {
	case earlier.timedOut(), since.parts(t.origin(), host):
		return true
	case a.handedAt <= earlier.arrivedAt && (a.timedOut() || !a.member.isLive()), since.parts(t.origin(), a.member.router):
		return true // it may be the earlier of the two
	case earlier.outcome == nil:
		return !earlier.member.isLive()
	case earlier.outcome == notHere:
		return a.member != earlier.member || retried || since.kills(t.origin())
	case !earlier.isAccepted() && !earlier.isRejected():
		return true
	}
	// An outcome dies with the member's router only while it is on its way to the sender's, or to its disk.
	aftermath := q.jobs.history.since(earlier.settledAt)
	return retried || aftermath.interrupts(host) && len(aftermath.until(earlier.settledAt+warmUp)) > 0
}

// checkDedupe expects a task's first attempt to repeat no message that is being worked on, or was just completed.
func (q *taskQueue) checkDedupe(a *attempt) {
	if t := a.task; t.ttl != 0 && q.wasTold(t.key, t.sentAt, queue.Retry) {
		return // it may have expired before a scheduler could compare it, and the operator wants it run
	}
	for _, twin := range a.task.original.copies {
		attempts := twin.attempts[q.index]
		if len(attempts) != 1 || attempts[0].timedOut() || a.member.wasDeaf {
			continue
		}
		first := attempts[0]
		runs := first.outcome == nil && first.member.isLive() && q.hadOneMind(twin.sentAt) && !q.jobs.history.since(twin.sentAt).kills(twin.origin())
		counts := first.isAccepted() && a.arrivedAt < first.settledAt+q.Settings.DedupeWindow && q.hadOneMind(twin.sentAt) &&
			!q.jobs.history.since(twin.sentAt).until(first.settledAt).kills(twin.origin()) && q.remembers(first.settledAt)
		if runs || counts {
			fail("a repeated message is not delivered: %v has the id of %v", a, first)
		}
	}
}

// checkDetach expects a router that lives to detach a member only for keeping a task that has timed out.
func (q *taskQueue) checkDetach(m *member) {
	const factor = 10
	if m.left || q.jobs.history.since(m.joinedAt).kills(m.router) {
		return
	}
	shortest := min(deadlineAfter(0, m.settings.AcceptTime), deadlineAfter(0, m.settings.CompleteTime))
	kept := func(h *handout) bool { return h.member == m && (m.endedAt-h.overdueAt())/factor >= shortest }
	if cause := m.link.Error; cause == nil || cause.Condition != "signalbox:task-timeout" || !m.wasDeaf && !slices.ContainsFunc(q.open, kept) {
		fail("a member is detached only for a cause: %v was, with %v", m, cause)
	}
}

// twinsOf returns the tasks whose outcome t may share, itself included.
func (q *taskQueue) twinsOf(t *task) []*task {
	if q.Settings.DedupeWindow > 0 {
		return t.original.copies
	}
	return []*task{t}
}

// isCompleted reports whether a member has accepted t, or a message that it repeats.
func (q *taskQueue) isCompleted(t *task) bool {
	return slices.ContainsFunc(q.twinsOf(t), func(twin *task) bool { return slices.ContainsFunc(twin.attempts[q.index], (*attempt).isAccepted) })
}

// failuresOf returns the conditions with which t may have failed for good by its own fault.
func (q *taskQueue) failuresOf(t *task) (conditions []wire.Condition) {
	for _, twin := range q.twinsOf(t) {
		if twin.sent == nil {
			continue
		}
		if slices.ContainsFunc(twin.attempts[q.index], (*attempt).isRejected) {
			conditions = append(conditions, refusal)
		}
		if twin.ttl != 0 && twin.sentAt+twin.ttl <= q.jobs.now() {
			conditions = append(conditions, "signalbox:expired")
		}
		if q.mayBeExhausted(twin) {
			conditions = append(conditions, "signalbox:max-attempts")
		}
	}
	return conditions
}

// mayBeExhausted counts the attempts that members saw fail, and those that they may not have seen.
func (q *taskQueue) mayBeExhausted(t *task) bool {
	const releasesPerAttempt, perOutage = 10, 20
	if q.Settings.MaxAttempts == 0 {
		return false
	}
	used, releases := perOutage*len(q.jobs.history.since(t.sentAt)), 0
	for _, a := range t.attempts[q.index] {
		if a.timedOut() || a.ended(wire.CodeModified) {
			used++
		} else if a.ended(wire.CodeReleased) {
			releases++
		}
	}
	for _, m := range q.members {
		if m.wasDeaf {
			used += perOutage
		} else if !m.isLive() && m.endedAt >= t.sentAt {
			used++
		}
	}
	return used+releases/releasesPerAttempt >= q.Settings.MaxAttempts
}

func (q *taskQueue) mayBeBlocked(t *task) bool {
	return q.Settings.Ordered && q.Settings.OnError != dq.Skip && t.key != "" &&
		slices.ContainsFunc(q.jobs.byKey[t.key], func(other *task) bool { return other != t && len(q.failuresOf(other)) > 0 })
}

func (q *taskQueue) mayHaveFailed(t *task) bool { return len(q.failuresOf(t)) > 0 || q.mayBeBlocked(t) }

// isOwed reports whether the queue was certainly there for t, unless t was refused outright.
func (q *taskQueue) isOwed(t *task) bool {
	return q.Stored || len(q.jobs.queues) == 1 || len(t.attempts[q.index]) > 0 || q.wasStaffedFor(t)
}

// wasStaffedFor reports whether t's router has always known of a member that declines nothing, since t was sent.
func (q *taskQueue) wasStaffedFor(t *task) bool {
	since := q.jobs.history.since(t.sentAt)
	return !since.kills(t.origin()) && slices.ContainsFunc(q.stayers(t.sentAt, q.jobs.now()), func(m *member) bool {
		return !m.hasDeclined && !since.parts(t.origin(), m.router)
	})
}
