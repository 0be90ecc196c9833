package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// A member works on a queue's tasks (work.go). It keeps the rules for packages, and otherwise fails in every way.
type member struct {
	client
	queue    *taskQueue
	in       *coretest.Consumer
	control  *coretest.Sender
	settings dq.MemberSettings

	credit int           // that it keeps up, counting the messages that it holds
	pace   time.Duration // the most that it takes for a message
	fussy  bool          // it gives other outcomes than accepted, and hangs

	joinedAt, endedAt time.Duration
	deafAt            time.Duration // when it stopped reading; never unless what it was sent since is yet to be looked at
	wasDeaf           bool
	hasDeclined       bool
	holding           int      // messages
	partial           *handout // of which messages are still to come
	hung              []*attempt
}

func (q *taskQueue) addMember(r *coretest.Router) {
	j := q.jobs
	m := &member{
		client: j.newClient("member-"+q.Name, len(q.members), r), queue: q, settings: q.drawMemberSettings(),
		credit: pick(j.run, 1, 2, 10, 100), joinedAt: j.now(), endedAt: never, deafAt: never,
	}
	if !j.eased {
		m.pace = pick(j.run, 0, 5*time.Millisecond, 50*time.Millisecond, 50*time.Millisecond, 700*time.Millisecond)
		m.fussy = q.troubled && j.oneIn(2)
		m.planTrouble()
	}
	session := m.connect()
	m.in, m.control = session.Consumer(m.source()).Credit(m.credit), session.Sender(core.ControlAddress)
	m.link, q.members, j.clients = m.in.Link, append(q.members, m), append(j.clients, &m.client)
	j.tracef("%v attaches to %q with a credit of %d and a pace of %v", m, m.source(), m.credit, m.pace)
}

func (q *taskQueue) drawMemberSettings() dq.MemberSettings {
	s := q.jobs.run
	settings := dq.MemberSettings{SchedulerWeight: pick[uint16](s, 1, 1, 2, 3, 4), Weight: pick[uint32](s, 0, 1, 1, 1, 5), Tasks: pick(s, 1, 1, 2, 5)}
	if q.troubled && !q.jobs.eased {
		settings.AcceptTime, settings.CompleteTime = pick(s, 0, 0, 0, 100*time.Millisecond), pick(s, 0, 0, 150*time.Millisecond, time.Second)
	}
	return settings
}

func (m *member) source() string {
	s := &m.settings
	source := fmt.Sprintf("%s?queue=%s&scheduler-weight=%d&weight=%d&tasks=%d&complete-time=%d",
		jobsAddress, m.queue.Name, s.SchedulerWeight, s.Weight, s.Tasks, s.CompleteTime.Milliseconds())
	if s.AcceptTime != 0 {
		source += fmt.Sprint("&accept-time=", s.AcceptTime.Milliseconds())
	}
	return source
}

func (m *member) planTrouble() {
	s := m.run
	switch {
	case s.oneIn(6):
		s.sometime(m.retire)
	case m.queue.troubled && s.oneIn(5):
		s.sometime(m.leave)
	}
	if s.oneIn(10) {
		s.sometime(m.drain)
	}
	// What a deaf member reads late would blur the order of hand-outs.
	if m.queue.troubled && !m.queue.Settings.Ordered && s.oneIn(6) {
		s.sometime(m.stopReading)
	}
}

// retire leaves as a worker should: it finishes what it has, and then detaches.
func (m *member) retire() {
	if !m.isLive() || m.control.Credit() == 0 {
		return
	}
	m.run.tracef("%v asks for no more", m)
	m.control.SendMessage(coretest.Message{ApplicationProperties: map[string]any{"action": "leave"}})
	m.leaveWhenIdle()
}

func (m *member) leaveWhenIdle() {
	m.run.after(50*time.Millisecond, func() {
		if m.holding == 0 && m.control.Latest().Outcome != nil {
			m.leave()
		} else if m.isLive() {
			m.leaveWhenIdle()
		}
	})
}

func (m *member) drain() {
	if m.isLive() && m.deafAt == never {
		m.run.tracef("%v drains", m)
		m.in.Drain(m.in.CreditLeft())
		m.run.after(m.run.upTo(time.Second), m.renewCredit)
		m.run.after(healTime, m.renewCredit)
	}
}

func (m *member) renewCredit() {
	if missing := m.credit - m.holding - m.in.CreditLeft(); missing > 0 && m.isLive() {
		m.in.Credit(missing)
	}
}

func (m *member) stopReading() {
	m.run.tracef("%v stops reading", m)
	m.deafAt, m.wasDeaf = m.run.now(), true
	m.link.Peer.StopReading()
	m.run.after(m.run.upTo(2*time.Second), m.resumeReading)
}

func (m *member) resumeReading() {
	m.link.Peer.ResumeReading()
	m.whenHeard(func() { m.run.after(time.Nanosecond, func() { m.deafAt = never }) })
}

// whenHeard does something once the member's router can take note of it at once, unless the member has gone by then.
func (m *member) whenHeard(do func()) {
	switch {
	case !m.isLive():
	case m.router.Running():
		do()
	default:
		m.run.after(100*time.Millisecond, func() { m.whenHeard(do) })
	}
}

func (m *member) ease() {
	m.pace, m.fussy = 0, false
	for _, a := range m.hung {
		m.finish(a, wire.Accepted)
	}
	m.hung = nil
	m.run.after(healTime, m.renewCredit)
}

func (m *member) noticeEnd() {
	if m.endedAt != never || m.isLive() {
		return
	}
	q, j := m.queue, m.queue.jobs
	m.endedAt = j.now()
	j.tracef("%v has ended: %v", m, m.link.Error)
	q.checkDetach(m)
	q.open = slices.DeleteFunc(q.open, func(h *handout) bool { return h.member == m })
	if j.inSpan() && !j.oneIn(3) {
		j.returnLater(m.router, q.addMember)
	}
}

func (m *member) step() (moved bool) {
	for _, got := range m.in.Take() {
		a := m.receive(got)
		m.queue.checkAttempt(a)
		m.queue.record(a)
		if moved = true; m.partial == nil {
			m.begin(a.handout)
		}
	}
	return moved
}
