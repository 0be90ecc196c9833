package queue

import (
	"fmt"
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/idtable"
	"github.com/signalbox-router/signalbox/internal/linked"
)

// fullPause is how long a member that had to return a task is said to have no room, unless something changes.
const fullPause = 100 * time.Millisecond

// A Member is a link of this router that takes tasks.
type Member struct {
	indexed  idtable.Entry[Member]
	crew     *crew
	id       int64
	link     Link
	settings *dq.MemberSettings // replaced, never changed
	timer    timer

	jobs     linked.List[*job] // each takes one of its tasks
	unsent   linked.List[*job] // of them, in order: those that are whole, and not all sent
	partial  []*job            // of them: packages of which messages are still to come
	strays   int               // of them: those that the leader does not count
	messages int               // of the others, without an outcome
	reserved int               // credit, for the messages that are not sent yet

	hasSizeLimit  bool
	leaving, gone bool
	wasTimed      bool      // before a reload, so that some of its jobs may still be
	full          bool      // it has returned a task, and nothing has changed since
	lastReturned  attemptID // so that the rest of its package follows it
	changed       bool      // it is in crew.changed
	told          room
}

// Join adds a member, whose link has the given id, or returns why not.
func (q *Queue) Join(id int64, link Link, name, container string, settings dq.MemberSettings) (*Member, error) {
	if t := q.timing(); len(q.members) > 0 {
		if settings.Heartbeat != t.Heartbeat {
			return nil, unlikeScheduler("heartbeat", settings.Heartbeat, t.Heartbeat)
		}
		if settings.Activation != t.Activation {
			return nil, unlikeScheduler("activation", settings.Activation, t.Activation)
		}
	}
	c := &q.crew
	m := &Member{crew: c, id: id, link: link, settings: &settings, hasSizeLimit: link.HasSizeLimit()}
	c.members.Add(&m.indexed, id, m)
	c.inOrder.Append(id, m)
	m.list(name, container)
	return m, nil
}

// list tells every router of the member and its settings.
func (m *Member) list(name, container string) {
	q := m.crew.Queue
	q.host.Publish(m.id, Entry{IsMember: true, Name: name, Container: container, Data: string(encode(nil, (*memberSettings)(m.settings)))})
	q.addMember(q.self, &listedMember{id: m.memberID(), name: name, container: container, settings: *m.settings})
	m.markChanged()
}

func unlikeScheduler(setting string, its, schedulers time.Duration) error {
	return fmt.Errorf("the %s of %d ms is unlike the scheduler's %s of %d ms: all members of a queue must have the same",
		setting, its.Milliseconds(), setting, schedulers.Milliseconds())
}

// PackageMessages returns the most messages that a member may get as one task.
func (q *Queue) PackageMessages() int {
	if !q.settings.Ordered {
		return 1
	}
	return q.settings.PackageMessages
}

func (m *Member) memberID() dq.MemberID { return dq.MemberID{Router: m.crew.self.ID, Link: m.id} }

// HasTimeLimit reports whether a start or a renewal can matter to the member.
func (m *Member) HasTimeLimit() bool { return m.wasTimed || isTimed(m.settings) }

func isTimed(s *dq.MemberSettings) bool { return s.AcceptTime != 0 || s.CompleteTime != 0 }

// Leave gives the member no new task.
func (m *Member) Leave() {
	m.leaving = true
	m.returnUnsent(func() bool { return true })
	m.markChanged()
}

// Detached removes the member. What it had been sent must have been settled.
func (m *Member) Detached() {
	c := m.crew
	m.gone = true
	for j := range m.jobs.All() {
		j.returnRest()
	}
	c.timers.Disarm(&m.timer)
	c.members.Remove(&m.indexed)
	c.inOrder.Remove(m.id)
	c.host.Withdraw(m.id)
	c.election.Leave(m.memberID())
	c.removeMember(c.self, m.memberID())
	m.markChanged()
}

// Supply sends what waits, after the link's credit or room has changed. It reports whether more does.
func (m *Member) Supply() (waiting bool) {
	m.full = false
	m.returnUnsent(func() bool { return m.link.Credit() < m.reserved }) // it has taken credit back
	m.send()
	m.markChanged()
	return m.reserved > 0
}

func (m *Member) send() {
	for j := range m.unsent.All() {
		if !j.send() {
			return
		}
		j.leaveUnsent()
	}
}

// returnUnsent gives back whole jobs, the newest first, while it must.
func (m *Member) returnUnsent(must func() bool) {
	for len(m.partial) > 0 && must() {
		m.partial[len(m.partial)-1].returnRest()
	}
	if !must() {
		return
	}
	for _, j := range slices.Backward(slices.Collect(m.unsent.All())) {
		if j.sent == 0 && must() {
			j.returnRest()
		}
	}
}

func (m *Member) onTimer() {
	m.full = false
	m.markChanged()
}

func (m *Member) markChanged() {
	if c := m.crew; !m.changed {
		m.changed, c.changed = true, append(c.changed, m)
		c.wake()
	}
}

func (m *Member) room() room {
	tasks, free := m.settings.Tasks, m.link.Credit()-m.reserved
	r := room{link: m.id, gone: m.gone, capacity: dq.Capacity{Weight: m.settings.Weight, Tasks: max(tasks-m.strays, 0)}}
	if m.gone || m.leaving {
		return r
	}
	r.credit = min(m.messages+free, tasks)
	if !m.full && m.unsent.Len() == 0 && (free <= 0 || m.link.Ready()) {
		// Credit beyond any use is left out, so that it is not news.
		r.capacity.Messages = int(min(int64(m.messages+free), int64(tasks)*int64(m.crew.PackageMessages())))
	}
	return r
}

func (m *Member) tellRoom(r room) {
	c := m.crew
	m.told, c.pool.room = r, r
	c.toLeader(&c.pool.room)
}

// Find returns the attempt at the task with the given id or, if that is empty,
// canonical message-id. It returns nil if the member has none, or none that has not timed out.
// For a job without a time limit, no message-id is kept, and any of its attempts will do.
func (m *Member) Find(task string, messageID []byte) *Attempt {
	var scratch [64]byte
	position, ok := positionOf(task)
	for j := range m.jobs.All() {
		for _, a := range j.attempts[:j.sent] {
			switch {
			case a == nil || j.timedOut:
			case task == "" && (!isTimed(j.limits) || a.message.HasID(messageID)),
				ok && a.Position == position && string(a.AppendTaskID(scratch[:0])) == task:
				return a
			}
		}
	}
	return nil
}
