package queue

import "time"

// withheldPause is how long a task that a draining router will not start is said to pause: until that has gone.
const withheldPause = time.Hour

// Drain says that the router is draining. Its stored tasks start no more, since they outlast it.
// If it is late, nor do those whose senders would resend them: they might not end in time, and then run twice.
func (q *Queue) Drain(late bool) { q.draining, q.late = true, late }

func (t *Task) isWithheld() bool {
	o := t.origin
	return o.draining && (t.isStored || o.late && t.message.IsAwaited())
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
	for _, m := range q.crew.inOrder.From(0) {
		if m.jobs.Len() > 0 {
			return false
		}
	}
	for _, d := range q.crew.debtors {
		if len(d.owed) > 0 && d.lostAt == 0 {
			return false
		}
	}
	others := q.hasActiveMember()
	if others && q.leader != nil {
		return false // it has yet to hand over
	}
	for _, t := range q.origin.inOrder.From(0) {
		if t.stage == running || t.stage == storing || t.stage == waiting && others && !t.isAside && !t.isWithheld() {
			return false
		}
	}
	return true
}

func (q *Queue) hasActiveMember() bool {
	for _, m := range q.members {
		if m.settings.SchedulerWeight != retiredWeight {
			return true
		}
	}
	return false
}
