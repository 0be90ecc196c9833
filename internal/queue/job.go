package queue

import (
	"cmp"
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/internal/deadline"
)

// A job is what a member holds as one task: a message, or a package of them.
type job struct {
	member   *Member
	limits   *dq.MemberSettings // its member's when it began
	id       int64
	turn     int64       // its id in member.unsent, if it has been there
	one      [1]*Attempt // holds attempts, unless it is a package
	attempts []*Attempt  // in order, once it is whole; nil where one has ended
	size     int         // that it has when it is whole
	sent     int
	open     int // attempts that have not ended

	started  bool
	stray    bool // the leader does not count it, since it has timed out or its origin was lost
	timedOut bool

	gatherBy, acceptBy, completeBy, settleBy time.Duration // deadline.Never for none
	timer                                    timer
}

func (m *Member) newJob(h *Handout) *job {
	c, never := m.crew, deadline.Never
	j := c.pool.jobs.Get()
	c.lastJob++
	j.member, j.id, j.turn, j.size, j.sent, j.started, j.stray, j.timedOut = m, c.lastJob, 0, h.Size, 0, false, false, false
	j.limits, j.gatherBy, j.acceptBy, j.completeBy, j.settleBy = m.settings, never, never, never, never
	if j.attempts == nil {
		j.attempts = j.one[:0]
	}
	m.jobs.Append(j.id, j)
	m.reserved += j.size
	m.messages += j.size
	if j.size > 1 {
		m.partial = append(m.partial, j)
		j.gatherBy = j.deadlineIn(gatherTime)
	}
	return j
}

func (j *job) add(h *Handout, message Copy) {
	m := j.member
	a := m.crew.pool.attempts.Get()
	a.Handout, a.job, a.message = *h, j, message
	if h.Origin.ID != m.crew.self.ID {
		a.debtor = m.crew.debtorOf(h.Origin)
	}
	j.attempts = append(j.attempts, a)
	if j.open++; j.open < j.size {
		return
	}
	if j.size > 1 {
		j.gatherBy, m.partial = deadline.Never, without(m.partial, j)
		slices.SortFunc(j.attempts, func(a, b *Attempt) int { return cmp.Compare(a.Index, b.Index) })
	}
	for _, a := range j.attempts {
		if !a.message.Fits(m.link, &a.Handout) {
			j.dropUnsent(a)
			return
		}
	}
	j.acceptBy, j.completeBy = j.deadlineIn(j.limits.AcceptTime), j.deadlineIn(j.limits.CompleteTime)
	if m.unsent.Len() > 0 || !j.send() {
		m.crew.lastJob++
		j.turn = m.crew.lastJob
		m.unsent.Append(j.turn, j)
		m.markChanged()
	}
}

func without(jobs []*job, j *job) []*job {
	return slices.DeleteFunc(jobs, func(other *job) bool { return other == j })
}

// send sends what the link has room for, and reports whether that was all.
func (j *job) send() bool {
	for m := j.member; j.sent < j.size && m.link.Ready(); {
		a := j.attempts[j.sent]
		j.sent++
		m.reserved--
		a.message.Send(m.link, a)
	}
	return j.sent == j.size
}

// returnRest gives the messages that have not been sent back to their origin.
func (j *job) returnRest() { j.dropUnsent(nil) }

// dropUnsent is returnRest for a job of which one message may be too large.
func (j *job) dropUnsent(tooLarge *Attempt) {
	m := j.member
	if j.sent == j.size {
		return
	}
	m.partial = without(m.partial, j)
	m.unsent.Remove(j.turn)
	m.reserved -= j.size - j.sent
	if !j.stray {
		m.messages -= j.size - len(j.attempts) // those that have not come
	}
	rest := slices.Clone(j.attempts[j.sent:])
	j.size, m.lastReturned = j.sent, rest[0].attemptID()
	for _, a := range rest {
		if a.message.Drop(); a == tooLarge {
			a.end(unfit, nil)
		} else {
			a.end(returned, nil)
		}
	}
}

// held yields the attempts that have not ended.
func (j *job) held(yield func(*Attempt) bool) {
	for _, a := range j.attempts {
		if a != nil && !yield(a) {
			return
		}
	}
}

// makeStray has the member's room, rather than the leader's count, account for a whole job.
func (j *job) makeStray() {
	if m := j.member; !j.stray {
		j.stray = true
		m.strays++
		m.messages -= j.open
		m.markChanged()
	}
}

// pin tells a new leader which keys the job works on.
func (j *job) pin() {
	c := j.member.crew
	for a := range j.held {
		if a.Key != "" && !j.timedOut {
			c.lastJob++
			a.pin = c.lastJob
			c.toLeader(&pin{a.pin, a.Key})
		}
	}
}
