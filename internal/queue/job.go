package queue

import (
	"cmp"
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/internal/deadline"
	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/wire"
)

const (
	// gatherTime is how long the first message of a package waits for the last.
	gatherTime = 5 * time.Second

	// overdueFactor times a time limit is how long a member may keep a task that has timed out.
	overdueFactor = 10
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

// An Attempt is a task's message in the hands of a member.
type Attempt struct {
	Handout
	job     *job
	message Copy
	debtor  *debtor // nil if its origin is this router
	pin     int64   // by which the leader knows that its key is in use; 0 if it does not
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

func (j *job) deadlineIn(limit time.Duration) time.Duration {
	if limit == 0 {
		return deadline.Never
	}
	c := j.member.crew
	c.timers.Arm(&j.timer, j, c.now()+limit)
	c.wake()
	return c.now() + limit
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

// Settled takes in the member's outcome, or nil if it has gone without one. It is the attempt's last call.
func (a *Attempt) Settled(outcome *wire.State) {
	a.Start()
	switch {
	case outcome == nil && a.job.member.crew.stopped:
		a.end(interrupted, nil)
	case outcome == nil:
		a.end(vanished, nil)
	case outcome.Kind == wire.CodeAccepted:
		a.end(accepted, nil)
	case outcome.Kind == wire.CodeRejected:
		a.end(rejected, outcome)
	case outcome.Kind == wire.CodeReleased:
		a.end(released, nil)
	case outcome.UndeliverableHere:
		a.end(declined, nil)
	default:
		a.end(modified, nil)
	}
}

func (a *Attempt) end(e ending, rejection *wire.State) {
	j := a.job
	m, c := j.member, j.member.crew
	if !j.timedOut || e.isFinal() {
		a.tellResult(e, rejection)
	}
	if a.debtor != nil {
		a.debtor.held--
	}
	if i := a.Index; i < len(j.attempts) && j.attempts[i] == a {
		j.attempts[i] = nil
	} else {
		j.attempts[slices.Index(j.attempts, a)] = nil
	}
	*a = Attempt{}
	c.pool.attempts.Put(a)
	if !j.stray {
		m.messages--
	}
	m.full = false
	m.markChanged()
	if j.open--; j.open > 0 {
		return
	}
	if j.stray {
		m.strays--
	}
	c.timers.Disarm(&j.timer)
	m.jobs.Remove(j.id)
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

// Find returns the attempt at the task with the given id or, if that is empty,
// canonical message-id. It returns nil if the member has none, or none that has not timed out.
// For a job without a time limit, no message-id is kept, and any of its attempts will do.
func (m *Member) Find(task string, messageID []byte) *Attempt {
	var scratch [64]byte
	position, ok := positionOf(task)
	for _, j := range m.jobs.From(0) {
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
