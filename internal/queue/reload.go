package queue

import (
	"errors"

	"github.com/signalbox-router/signalbox/dq"
)

// CheckOptions returns why the queue cannot take the options of a reloaded rule just now.
func (q *Queue) CheckOptions(next Options) error {
	switch to, from := next.Settings, q.settings; {
	case next.Stored != q.options.Stored && !q.origin.isEmpty():
		return errors.New("settle can change only while this router holds none of its tasks; let them finish, or restart the router")
	case !q.takesSettings(next):
	case to.Ordered != from.Ordered && !q.isEmptyEverywhere():
		return errors.New("ordered can change only while the queue is empty; stop its senders, and let its tasks finish")
	case to.Lanes != from.Lanes && q.leader != nil && q.leader.scheduler.Status().Switch != dq.Inactive:
		return errors.New("lanes cannot change while a switch is under way; try again once it has ended")
	}
	return nil
}

// takesSettings reports whether the settings of a reloaded rule become the queue's: if
// they are news, and no other router schedules.
func (q *Queue) takesSettings(next Options) bool {
	return (q.ruleChanged || next.Settings != q.options.Settings) && (q.leader != nil || len(q.members) == 0)
}

func (q *Queue) isEmptyEverywhere() bool {
	if l := q.leader; l != nil {
		s := l.summary()
		return l.recoverBy == 0 && s.Waiting+s.Running+s.SetAside == 0
	}
	return q.origin.isEmpty()
}

// Reconfigure takes the options of a reloaded rule.
func (q *Queue) Reconfigure(next Options) {
	takes := q.takesSettings(next) && q.CheckOptions(next) == nil // tasks may have come since the check
	q.ruleChanged = !takes && (q.ruleChanged || next.Settings != q.options.Settings)
	if q.options = next; len(q.members) == 0 {
		q.anyMember = next.Member
	}
	if next.Stored && q.origin.stock == nil {
		q.origin.stock = newStock(&q.origin)
		for _, m := range q.marks.sorted() {
			q.store(&m)
		}
	}
	if takes {
		q.applySettings(next.Settings)
	}
	q.reviewOpen()
	q.wake()
}

func (q *Queue) applySettings(to dq.Settings) {
	from, l := q.settings, q.leader
	q.setSettings(to)
	if l != nil && to.Ordered == from.Ordered {
		if l.scheduler.Configure(to); to.Ordered && to.Lanes != from.Lanes {
			_ = l.scheduler.SetLanes(to.Lanes, dq.BySwitch, q.now()) // CheckOptions has ruled out its errors
		}
	} else {
		q.replaceLaneCount(from, to)
		if l != nil {
			l.needsRound = true
		}
	}
	q.publish()
}

// replaceLaneCount lets a reloaded count overrule an earlier command's, where no scheduler can switch to it.
func (q *Queue) replaceLaneCount(from, to dq.Settings) {
	if m, ok := q.marks.byName[markName{kind: dq.LaneCount}]; ok && to.Lanes != from.Lanes {
		m.Value, m.stamp = int64(to.Lanes), max(q.clock(), m.stamp+1)
		q.marks.keep(q, m)
	}
}

// setSettings has the members' room reviewed, since it depends on the size of packages.
func (q *Queue) setSettings(settings dq.Settings) {
	if settings == q.options.Settings {
		q.ruleChanged = false
	}
	if settings != q.settings {
		q.settings = settings
		for _, m := range q.crew.inOrder.From(0) {
			m.markChanged()
		}
	}
}

// Update gives the member other settings. The tasks that it holds keep their time limits.
func (m *Member) Update(settings dq.MemberSettings) {
	if settings == *m.settings {
		return
	}
	q := m.crew.Queue
	listed := q.members[m.memberID()]
	m.settings = &settings
	m.list(listed.name, listed.container)
	if q.leader != nil {
		q.leader.pulse.beatAt = 0 // the others may go by a shorter activation now
	}
}
