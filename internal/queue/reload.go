package queue

import (
	"errors"

	"github.com/signalbox-router/signalbox/internal/dq"
)

// A Reload is what a reloaded rule says of a queue.
type Reload struct {
	Options
	Declared bool // by this rule or the last; else its settings are mere defaults, and overrule none
}

// CheckReload returns why the queue cannot take what has changed just now.
func (q *Queue) CheckReload(r *Reload) error {
	switch {
	case r.Stored != q.options.Stored && !q.origin.isEmpty():
		return errors.New("settle can change only while this router holds none of its tasks; let them finish, or restart the router")
	case r.Settings == q.options.Settings:
		return nil // that the queue has other settings than this rule's must not hold up an unrelated change
	}
	return q.checkSettings(q.settingsAfter(r))
}

// settingsAfter returns the rule's settings, unless another router schedules. They count even
// if the rule has not changed, since the queue's may have been inherited through any number of restarts.
func (q *Queue) settingsAfter(r *Reload) dq.Settings {
	if !r.Declared || q.leader == nil && len(q.members) > 0 {
		return q.settings
	}
	to := r.Settings
	if to.Ordered && q.settings.Ordered && !q.hasNewLanes(r) {
		to.Lanes = q.settings.Lanes // the latest change stands
	}
	return to
}

func (q *Queue) hasNewLanes(r *Reload) bool {
	return q.owesLanes || r.Settings.Lanes != q.options.Settings.Lanes
}

func (q *Queue) checkSettings(to dq.Settings) error {
	switch from := q.settings; {
	case to.Ordered != from.Ordered && !q.isEmptyEverywhere():
		return errors.New("ordered can change only while the queue is empty; stop its senders, and let its tasks finish")
	case to.Lanes != from.Lanes && q.leader != nil && q.leader.scheduler.Status().Switch != dq.Inactive:
		return errors.New("lanes cannot change while a switch is under way; try again once it has ended")
	}
	return nil
}

func (q *Queue) isEmptyEverywhere() bool {
	if l := q.leader; l != nil {
		s := l.summary()
		return l.recoverBy == 0 && s.Waiting+s.Running+s.SetAside == 0
	}
	return q.origin.isEmpty()
}

// Reload takes a rule. Of its settings it takes none, if [Queue.CheckReload] would refuse some.
func (q *Queue) Reload(r *Reload) {
	to := q.settingsAfter(r)
	q.owesLanes = q.hasNewLanes(r) && r.Settings.Lanes != q.settings.Lanes
	if q.options = r.Options; len(q.members) == 0 {
		q.anyMember = r.Member
	}
	if r.Stored && q.origin.stock == nil {
		q.origin.stock = newStock(&q.origin)
		for _, m := range q.marks.sorted() {
			q.store(&m)
		}
	}
	if to != q.settings && q.checkSettings(to) == nil {
		q.applySettings(to)
	}
	q.reviewOpen()
	q.wake()
}

func (q *Queue) applySettings(to dq.Settings) {
	from, l := q.settings, q.leader
	q.setSettings(to)
	if l != nil && to.Ordered == from.Ordered {
		if l.scheduler.Configure(to); to.Ordered && to.Lanes != from.Lanes {
			_ = l.scheduler.SetLanes(to.Lanes, dq.BySwitch, q.now()) // checkSettings has ruled out its errors
			l.decide()                                               // which records the count, before a new round can forget it
		}
	} else {
		q.replaceLaneCount(from, to)
		if l != nil {
			l.needsRound = true
		}
	}
	if l != nil {
		l.pulse.changed = true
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

// setSettings takes the settings of a reload, or of another router's scheduler.
func (q *Queue) setSettings(settings dq.Settings) {
	former := q.settings
	q.settings = settings
	q.owesLanes = q.owesLanes && settings.Lanes != q.options.Settings.Lanes
	if settings == former {
		return
	}
	for _, m := range q.crew.inOrder.From(0) {
		m.markChanged() // its room depends on the size of packages
	}
	if s := q.origin.stock; s != nil && settings.DeadLetter != former.DeadLetter {
		s.sendShelf()
	}
}

// Update gives the member other settings. The tasks that it holds keep their time limits.
func (m *Member) Update(settings dq.MemberSettings) {
	if settings == *m.settings {
		return
	}
	q := m.crew.Queue
	listed := q.members[m.memberID()]
	m.settings, m.wasTimed = &settings, m.HasTimeLimit()
	m.list(listed.name, listed.container)
	if q.leader != nil {
		q.leader.pulse.beatAt = 0 // the others may go by a shorter activation now
	}
}
