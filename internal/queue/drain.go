package queue

import "time"

// withheldPause is how long a task that a draining router will not start is said to pause: until that has gone.
const withheldPause = time.Hour

// Drain says that the router is draining. Its stored tasks start no more, since they outlast it.
// If it is late, nor do those whose senders would resend them: they might not end in time, and then run twice.
func (q *Queue) Drain(late bool) { q.draining, q.late = true, late }

func (t *Task) isWithheld() bool {
	o := t.origin
	if !o.draining {
		return false
	}
	wasWithheld := t.delays != nil && t.notBefore > o.now()+maxPause // its sender may have left since
	return t.isStored || wasWithheld || o.late && t.message.IsAwaited()
}

// Retire gives the member no new task, and lets every other outweigh it as the scheduler.
func (m *Member) Retire() {
	if settings := *m.settings; settings.SchedulerWeight != retiredWeight {
		settings.SchedulerWeight = retiredWeight
		m.Update(settings)
		m.Leave()
	}
}

// retiredWeight is below any scheduler weight that a member can choose.
const retiredWeight = 0

// IsDrained reports whether waiting longer would bring no outcome, here or at another router.
func (q *Queue) IsDrained() bool {
	staffed := q.hasActiveMember()
	handsOver := staffed && (q.leader != nil || q.follower.leader != nil && q.follower.reporting)
	if handsOver || !q.crew.isIdle() {
		return false
	}
	for _, t := range q.origin.inOrder.From(0) {
		if t.isUnderWay(staffed) {
			return false
		}
	}
	return true
}

// isIdle reports whether the members hold nothing, and every origin in reach has its results.
func (c *crew) isIdle() bool {
	for _, m := range c.inOrder.From(0) {
		if m.jobs.Len() > 0 {
			return false
		}
	}
	for _, d := range c.debtors {
		if len(d.owed) > 0 && d.lostAt == 0 {
			return false
		}
	}
	return true
}

// isUnderWay reports whether a draining router waits for the task. Staffed says that some member takes tasks.
func (t *Task) isUnderWay(staffed bool) bool {
	switch {
	case t.stage == running || t.writes > 0:
		return true
	case t.isAside || t.isStored:
		return false
	case t.stage == failed: // the leader has yet to say whether it is parked or dead-lettered
		return t.origin.follower.leader != nil
	}
	return t.stage == waiting && staffed && !t.isWithheld()
}

func (q *Queue) hasActiveMember() bool {
	for _, m := range q.members {
		if m.settings.SchedulerWeight != retiredWeight {
			return true
		}
	}
	return false
}
