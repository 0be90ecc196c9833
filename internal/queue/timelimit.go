package queue

import (
	"time"

	"github.com/signalbox-router/signalbox/internal/deadline"
	"github.com/signalbox-router/signalbox/internal/wire"
)

const (
	// gatherTime is how long the first message of a package waits for the last.
	gatherTime = 5 * time.Second

	// overdueFactor times a time limit is how long a member may keep a task that has timed out.
	overdueFactor = 10
)

// deadlines are a job's.
type deadlines struct {
	started, timedOut bool

	gatherBy, acceptBy, completeBy, settleBy time.Duration // deadline.Never for none
	timer                                    timer
}

func (d *deadlines) clearDeadlines() {
	const never = deadline.Never
	d.started, d.timedOut, d.gatherBy, d.acceptBy, d.completeBy, d.settleBy = false, false, never, never, never, never
}

func (j *job) deadlineIn(limit time.Duration) time.Duration {
	if limit == 0 {
		return deadline.Never
	}
	c := j.member.crew
	c.timers.Arm(&j.timer, j, c.now()+limit)
	c.wake()
	return c.now() + limit
}

// Written says that the message has been written to its member's socket.
func (a *Attempt) Written() {
	if !a.job.limits.ConfirmStart {
		a.job.acceptBy = deadline.Never
	}
}

// Progressed takes in the received state: the first is the sign of a start, and each further one a renewal.
func (a *Attempt) Progressed() {
	if j := a.job; j.started || !j.limits.ConfirmStart {
		a.Renew()
	} else {
		a.Start()
	}
}

// Start takes in the sign that the member has started.
func (a *Attempt) Start() { a.job.started, a.job.acceptBy = true, deadline.Never }

// Renew restarts the complete time.
func (a *Attempt) Renew() {
	if j := a.job; !j.timedOut {
		a.Start()
		j.completeBy = j.deadlineIn(j.limits.CompleteTime)
	}
}

func (j *job) onTimer() {
	m := j.member
	switch now := m.crew.now(); {
	case j.gatherBy <= now:
		j.returnRest()
	case j.settleBy <= now:
		m.link.Expel(wire.Errorf(conditionTaskTimeout, "the member kept a task that had timed out for %d times its time limit", overdueFactor))
	case j.acceptBy <= now:
		j.timeOut(notStarted, j.limits.AcceptTime)
	case j.completeBy <= now:
		j.timeOut(notFinished, j.limits.CompleteTime)
	default:
		m.crew.timers.Arm(&j.timer, j, min(j.gatherBy, j.settleBy, j.acceptBy, j.completeBy))
	}
}

// timeOut gives the job up to its origin. What was sent keeps the member's slot until it is settled.
func (j *job) timeOut(e ending, limit time.Duration) {
	for a := range j.held {
		a.tellResult(e, nil)
	}
	j.makeStray()
	j.timedOut, j.acceptBy, j.completeBy = true, deadline.Never, deadline.Never
	j.settleBy = j.deadlineIn(overdueFactor * limit)
	j.returnRest()
}
