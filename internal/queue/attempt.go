package queue

import "github.com/signalbox-router/signalbox/internal/wire"

// An Attempt is a task's message in the hands of a member.
type Attempt struct {
	Handout
	job     *job
	message Copy
	debtor  *debtor // nil if its origin is this router
	pin     int64   // by which the leader knows that its key is in use; 0 if it does not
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
	if !a.job.timedOut || e.isFinal() {
		a.tellResult(e, rejection)
	}
	if a.debtor != nil {
		a.debtor.held--
	}
	a.job.remove(a)
}

func (a *Attempt) tellResult(e ending, rejection *wire.State) {
	c, d := a.job.member.crew, a.debtor
	n := &c.pool.result
	n.position, n.attempt, n.ending, n.state = a.Position, a.attemptID(), e, rejection
	switch {
	case d == nil:
		c.tell(c.self, n)
	case a.Stored || a.Origin.ID == d.ID:
		if e.isFinal() {
			d.owe(a, n)
		}
		if d.lostAt == 0 {
			c.tell(c.peer(d.Router), n)
		}
	}
	if a.pin != 0 {
		c.toLeader(&pin{id: a.pin})
		a.pin = 0
	}
}
