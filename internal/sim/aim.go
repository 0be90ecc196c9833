package sim

import (
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/overlay"
)

// An aim is a moment that faults at random would seldom hit.
type aim int

const (
	atNothing   aim = iota
	atScheduler     // its router, at any time
	atOrigin        // a task's router, while a member on another works on it
	atEnd           // a task's router or its member's, while the outcome travels or is written
)

// outlast is a time of work in which a router that has died is missed, and a scheduler on it replaced.
const outlast = 4 * overlay.LeaveAfter

func (j *jobs) drawAim() {
	if j.class == targeted || j.class == stormy {
		j.aim = pick(j.run, atScheduler, atOrigin, atOrigin, atEnd, atEnd)
	}
}

// strikeOnce spends the run's aim on a router, and reports whether it did.
func (j *jobs) strikeOnce(r *coretest.Router) bool {
	f := crash(r)
	if j.class == stormy {
		f = j.faultOf(r)
	}
	if j.aim == atNothing || !j.inSpan() || j.overlaps(f) {
		return false
	}
	j.aim = atNothing
	j.apply(f)
	return true
}

// strikeScheduler goes by what the first host knows.
func (j *jobs) strikeScheduler() {
	if q, ok := j.hosts[0].Core.Queue(jobsAddress, pick(j.run, j.queues...).Name); ok {
		name := q.Info().SchedulerRouter
		if i := slices.IndexFunc(j.routers, func(r *coretest.Router) bool { return r.Config.ID == name }); i >= 0 {
			j.strikeOnce(j.routers[i])
		}
	}
}

// strikeOrigin may strike as an attempt begins, if other routers have tasks too. It reports whether it did.
func (q *taskQueue) strikeOrigin(a *attempt) bool {
	j, origin := q.jobs, a.task.origin()
	return j.aim == atOrigin && origin != a.member.router && j.oneIn(2) &&
		slices.ContainsFunc(j.tasks, func(t *task) bool { return t.origin() != origin && !q.isCompleted(t) }) && j.strikeOnce(origin)
}

// strikeAtEnd may strike just after an attempt's outcome, if its key has more to come.
func (q *taskQueue) strikeAtEnd(a *attempt) {
	j, t := q.jobs, a.task
	isNext := func(other *task) bool { return t.precedes(other) && !q.isCompleted(other) }
	if j.aim == atEnd && slices.ContainsFunc(j.byKey[t.key], isNext) && (t.origin() == a.member.router && j.oneIn(2) || j.oneIn(10)) {
		j.after(j.upTo(t.origin().Ledger.CommitDelay+time.Millisecond), func() { j.strikeOnce(pick(j.run, a.member.router, t.origin())) })
	}
}
