package queue

import (
	"cmp"
	"slices"

	"github.com/signalbox-router/signalbox/internal/deadline"
	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/linked"
)

// A job is what a member holds as one task: a message, or a package of them.
type job struct {
	member      *Member
	limits      *dq.MemberSettings // its member's when it began
	place, turn linked.Node[*job]  // in member.jobs, and in member.unsent

	attempts []*Attempt  // in order, once it is whole; nil where one has ended
	one      [1]*Attempt // holds attempts, unless it is a package
	size     int         // that it has when it is whole
	sent     int
	open     int // attempts that have not ended

	isUnsent bool // it is in member.unsent
	stray    bool // the leader does not count it, since it has timed out or its origin was lost
	deadlines

	first Attempt // to arrive; only a package needs more
}

func (m *Member) newJob(size int) *job {
	j := m.crew.pool.jobs.Get()
	if j.attempts == nil {
		j.attempts, j.place.Value, j.turn.Value = j.one[:0], j, j
	}
	j.member, j.limits, j.size, j.sent, j.stray = m, m.settings, size, 0, false
	j.clearDeadlines()
	m.jobs.PushBack(&j.place)
	m.reserved += size
	m.messages += size
	if size > 1 {
		m.partial = append(m.partial, j)
		j.gatherBy = j.deadlineIn(gatherTime)
	}
	return j
}

// add takes in one of the job's messages. With the last, the job begins.
func (j *job) add(h *Handout, message Copy) {
	m, a := j.member, &j.first
	if j.open > 0 {
		a = m.crew.pool.attempts.Get()
	}
	a.Handout, a.job, a.message = *h, j, message
	j.attempts = append(j.attempts, a)
	if h.Origin.ID != m.crew.self.ID {
		a.debtor = m.crew.debtorOf(h.Origin)
	}
	if j.open++; j.open < j.size {
		return
	}
	if j.size > 1 {
		j.arrange()
	}
	if m.hasSizeLimit && !j.fits() {
		return
	}
	if isTimed(j.limits) {
		j.acceptBy, j.completeBy = j.deadlineIn(j.limits.AcceptTime), j.deadlineIn(j.limits.CompleteTime)
	}
	if m.unsent.Len() > 0 || !j.send() {
		j.isUnsent = true
		m.unsent.PushBack(&j.turn)
		m.markChanged()
	}
}

// arrange puts a package in order, once it is whole.
func (j *job) arrange() {
	j.gatherBy, j.member.partial = deadline.Never, without(j.member.partial, j)
	slices.SortFunc(j.attempts, func(a, b *Attempt) int { return cmp.Compare(a.Index, b.Index) })
}

// fits reports whether the member's link takes every message. If not, the job has gone back.
func (j *job) fits() bool {
	for _, a := range j.attempts {
		if !a.message.Fits(j.member.link, &a.Handout) {
			j.dropUnsent(a)
			return false
		}
	}
	return true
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

func (j *job) leaveUnsent() {
	if j.isUnsent {
		j.isUnsent = false
		j.member.unsent.Remove(&j.turn)
	}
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
	j.leaveUnsent()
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

// remove takes out an attempt that has ended. With the last, the job ends.
func (j *job) remove(a *Attempt) {
	m, c := j.member, j.member.crew
	a.message, a.debtor, a.Key = nil, nil, ""
	if a != &j.first {
		c.pool.attempts.Put(a)
	}
	if !j.stray {
		m.messages--
	}
	m.full = false
	m.markChanged()
	if j.open--; j.open > 0 {
		if a.Index < len(j.attempts) && j.attempts[a.Index] == a {
			j.attempts[a.Index] = nil
		} else { // the package is not whole
			j.attempts[slices.Index(j.attempts, a)] = nil
		}
		return
	}
	if j.stray {
		m.strays--
	}
	c.timers.Disarm(&j.timer)
	m.jobs.Remove(&j.place)
	j.member, j.attempts = nil, j.attempts[:0]
	c.pool.jobs.Put(j)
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
			c.lastPin++
			a.pin = c.lastPin
			c.toLeader(&pin{a.pin, a.Key})
		}
	}
}
