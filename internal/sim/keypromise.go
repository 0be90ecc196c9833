package sim

import (
	"slices"

	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/queue"
)

// checkKey checks what an ordered queue promises of an attempt that has arrived.
func (q *taskQueue) checkKey(a *attempt) {
	q.checkPackage(a)
	q.checkFence(a)
	q.checkHolds(a)
	for _, h := range q.open {
		if h != a.handout && q.mustExclude(h, a) {
			q.checkApart(h, a)
		}
	}
	// A hand-out that its origin has given up may still arrive, long after its time.
	if q.jobs.history.since(a.arrivedAt).parts(a.task.origin(), a.member.router) {
		return
	}
	for _, other := range q.jobs.byKey[a.task.key] {
		switch {
		case a.task.precedes(other):
			q.checkNotPassed(a, other)
		case other.producer == a.task.producer && !slices.ContainsFunc(q.twinsOf(other), a.has):
			q.checkNoGap(other, a)
		}
	}
}

func (q *taskQueue) checkPackage(a *attempt) {
	size := 0
	for _, part := range a.attempts {
		size += part.task.size
	}
	if a.size > q.Settings.PackageMessages || len(a.attempts) > 1 && size > q.Settings.PackageBytes {
		fail("packages are bounded: %v is in one of %d messages and at least %d bytes", a, a.size, size)
	}
	if lanes := q.Settings.Lanes; !q.resized && (a.lane >= lanes || a.lane < 0 && lanes > 0) {
		fail("tasks are on the lanes that there are: %v is on lane %d of %d", a, a.lane, lanes)
	}
	if last := q.latest[a.task.key]; !q.resized && last != nil && last.lane != a.lane {
		fail("a key stays on its lane: %v is on %d, and was on %d", a, a.lane, last.lane)
	}
}

func (q *taskQueue) checkFence(a *attempt) {
	last := q.latest[a.task.key]
	if a.fence == "" || last != nil && a.fence <= last.fence && q.hadOneMind(last.arrivedAt) {
		fail("fences grow: %v has %q after %v", a, a.fence, last)
	}
}

// checkHolds expects no task that was sent under a hold, until that is lifted.
func (q *taskQueue) checkHolds(a *attempt) {
	for i, hold := range q.commands {
		lifts := func(c command) bool { return c.Action == queue.Resume && c.concerns(hold.Pattern) }
		if hold.Action == queue.Hold && hold.concerns(a.task.key) && hold.at < a.task.sentAt &&
			!slices.ContainsFunc(q.commands[i:], lifts) && q.remembers(hold.at) {
			fail("a hold holds: %v was sent after %+v", a, hold)
		}
	}
}

// mustExclude reports whether a hand-out still counts as work in progress when another attempt arrives.
func (q *taskQueue) mustExclude(h *handout, a *attempt) bool {
	// A member whose router has cut it off may be slow to notice.
	isCutOff := q.jobs.history.since(h.arrivedAt).cutsOff(h.member.router)
	return h.overdueAt() > a.arrivedAt && h.member.isLive() && !isCutOff && a.member.isLive() && q.hadOneMind(h.arrivedAt)
}

func (q *taskQueue) checkApart(h *handout, a *attempt) {
	for _, other := range h.attempts {
		if other.outcome == nil && other.task.key == a.task.key {
			fail("a key is at one member at a time: %v comes during %v", a, other)
		}
	}
	// A switch has two sets of lanes, and a task whose router has died keeps only its key.
	if a.lane >= 0 && a.lane == h.lane && !q.resized && !q.jobs.history.since(h.arrivedAt).kills(h.attempts[0].task.origin()) {
		fail("a lane has one task at a time: %v comes during %v on lane %d", a, h.attempts, a.lane)
	}
}

// checkNotPassed expects that a later task has been handed out only together with a's.
func (q *taskQueue) checkNotPassed(a *attempt, later *task) {
	t := a.task
	if q.hasOutlastedItsTwin(a) {
		return
	}
	for _, ahead := range later.attempts[q.index] {
		// A stored task that has failed and left the line comes back at an operator's word.
		if !ahead.has(t) && (!q.Stored || !q.wasTold(t.key, t.sentAt, queue.Retry) || !q.mayHaveFailed(t)) {
			fail("a key keeps its order: %v comes after %v", a, ahead)
		}
	}
}

// hasOutlastedItsTwin reports whether a is at a repeat that has waited beyond the dedupe window of the first, and so is a new task.
func (q *taskQueue) hasOutlastedItsTwin(a *attempt) bool {
	return slices.ContainsFunc(q.twinsOf(a.task), func(twin *task) bool {
		return twin != a.task && slices.ContainsFunc(twin.attempts[q.index], func(first *attempt) bool {
			return first.isAccepted() && first.settledAt+q.Settings.DedupeWindow <= a.arrivedAt
		})
	})
}

// checkNoGap expects that an earlier task of a's link is complete, or has failed in a way that lets its key go on.
func (q *taskQueue) checkNoGap(earlier *task, a *attempt) {
	switch {
	case q.isCompleted(earlier) || !q.isOwed(earlier):
	case !q.mayHaveFailed(earlier):
		fail("a key has no gaps: %v comes before %v is complete (%v)", a, earlier, earlier.attempts[q.index])
	case q.Settings.OnError == dq.Skip || earlier.ttl != 0 || len(q.twinsOf(earlier)) > 1:
	case !q.wasTold(earlier.key, earlier.sentAt, queue.Resume, queue.Skip) && q.remembers(earlier.sentAt) && len(q.jobs.history.since(earlier.sentAt)) == 0:
		fail("a key that has failed waits for the operator: %v comes after %v (%v)", a, earlier, earlier.attempts[q.index])
	}
}
