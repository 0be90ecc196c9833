package queue

import (
	"fmt"
	"time"

	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/wire"
)

const (
	maxPause = 30 * time.Second

	// releasesPerAttempt keeps members that only ever release from passing a task around for ever.
	releasesPerAttempt = 10

	// returnPause gives the leader time to hear why a task could not be handed over.
	returnPause = 10 * time.Millisecond

	// maxUnfitAtOnce keeps a task that is too large for all from visiting every member in one batch.
	maxUnfitAtOnce = 8
)

func (n *result) outcome() *wire.State {
	if n.ending == accepted {
		return wire.Accepted
	}
	return n.state
}

func (n *result) apply(q *Queue, from *peer) {
	o := &q.origin
	t := o.tasks.Get(n.position)
	switch {
	case t != nil:
		o.takeResult(t, from.ID, n)
	case o.stock != nil && o.stock.keepEarly(from.ID, n):
	case n.ending.isFinal() && from != q.self:
		o.tellForget(from.ID, n.position)
	}
}

func (o *origin) takeResult(t *Task, from dq.RouterID, n *result) {
	switch {
	case !n.ending.isFinal() || from == o.self.ID:
	case t.isStored:
		t.debtors = append(t.debtors, from)
	default: // it is as safe as the task, which may be parked for long while the crew's router waits to stop
		o.tellForget(from, n.position)
	}
	current := t.stage == running && t.last.member.Router == from && t.last.id() == n.attempt
	if n.ending.isFinal() && t.takesOutcome(n.ending) {
		if t.outcome = n.outcome(); n.ending == accepted && o.settings.DedupeWindow > 0 {
			o.rememberAccepted(t)
		}
		if t.stage != running {
			o.conclude(t)
			return
		}
		// The attempt that runs keeps the task's key and its member's slot, but the sender need not wait for it.
		if !current && !t.isStored && (n.ending == accepted || o.rejectsAtOnce(t)) {
			t.settle()
		}
	}
	if current {
		o.endAttempt(t, n.ending)
	}
}

// takesOutcome reports whether a member's word would be the first. A task that
// only ran out of attempts or time may still turn out to have been completed.
func (t *Task) takesOutcome(e ending) bool {
	if t.stage == storing || t.stage == leaving || t.holdsLine {
		return false
	}
	return t.outcome == nil || e == accepted && isOurs(t.outcome)
}

// conclude acts on the outcome of a task that does not run.
func (o *origin) conclude(t *Task) {
	if t.outcome == wire.Accepted {
		o.retire(t)
	} else {
		o.fail(t, t.outcome)
	}
}

// endAttempt follows the end of the attempt that runs.
func (o *origin) endAttempt(t *Task, e ending) {
	t.stage, t.awaitsMessage = waiting, false
	if t.outcome != nil {
		o.conclude(t)
		return
	}
	t.needDelays()
	r, c := &t.record, consequences[e]
	doublings := r.Attempts
	if e == released {
		r.Releases++
		if c.usesAttempt = r.Releases%releasesPerAttempt == 0; !c.usesAttempt {
			doublings = r.Releases - 1
		}
	}
	t.inDoubt = t.inDoubt || c.inDoubt
	if c.usesAttempt {
		if r.Attempts++; t.hasUsedItsAttempts() {
			o.exhaust(t, c.cause)
			return
		}
	}
	if c.refuses {
		o.addRefusal(t, t.last.member)
	}
	t.notBefore = o.now()
	switch {
	case c.pauses:
		t.notBefore += pause(o.settings.RetryDelay, doublings)
	case e == returned || e == unfit && len(t.refused) > maxUnfitAtOnce:
		t.notBefore += returnPause
	}
	if e != returned {
		o.host.Report(Event{
			Kind: TaskReassigned, Task: t.id(), Key: r.Key, Member: o.memberName(t.last.member), Attempt: t.last.count, Cause: c.cause,
		})
	}
	if t.isStored {
		o.stock.update(t, r.Attempts)
	}
	o.retry(t, e == released && !c.usesAttempt)
}

func (t *Task) hasUsedItsAttempts() bool {
	limit := t.origin.settings.MaxAttempts
	return limit > 0 && t.record.Attempts >= limit
}

func (o *origin) exhaust(t *Task, lastCause string) {
	o.fail(t, wire.Rejected(wire.Errorf(conditionMaxAttempts,
		"the task has used up its max_attempts of %d; the last time, %s", o.settings.MaxAttempts, lastCause)))
}

func pause(first time.Duration, doublings int) time.Duration {
	for ; doublings > 0 && first < maxPause; doublings-- {
		first = min(2*first, maxPause)
	}
	return first
}

// retry has a task wait again, if it may.
func (o *origin) retry(t *Task, othersAtOnce bool) {
	switch {
	case t.followsGap:
		o.giveUp(t, "an earlier message of its key was not delivered")
	case t.hasExpired():
		o.fail(t, errExpired)
	case !o.IsOpen() && !t.isStored:
		o.giveUp(t, fmt.Sprintf("the queue %q has no member", o.options.ID.Name))
	case t.hasLingeredInVain():
		o.giveUpRefused(t)
	default:
		o.tellRetry(t, othersAtOnce)
		t.armTimer()
	}
}

// retire ends a task that has its outcome, and needs no dead letter.
func (o *origin) retire(t *Task) {
	if t.isStored {
		o.stock.remove(t)
		return
	}
	t.settle()
	o.tellGone(t)
	o.forget(t)
}

// settle gives the sender t's outcome.
func (t *Task) settle() {
	if t.outcome.Kind == wire.CodeAccepted {
		t.message.Settle(Outcome{Fate: Completed})
	} else {
		t.message.Settle(Outcome{Failed, t.outcome})
	}
}

// releaseDebtors has the crews forget their results of a stored task, whose fate is safe.
func (o *origin) releaseDebtors(t *Task) {
	for _, router := range t.debtors {
		o.tellForget(router, t.record.Position)
	}
	t.debtors = t.debtors[:0]
}

func (o *origin) tellForget(router dq.RouterID, position int64) {
	o.pool.forget.position = position
	if p := o.byID[router]; p != nil {
		o.tell(p, &o.pool.forget)
	} else {
		o.tellUnlisted(router, &o.pool.forget)
	}
}
