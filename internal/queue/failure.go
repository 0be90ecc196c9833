package queue

import (
	"fmt"
	"time"

	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/stored"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// The conditions of a queue's own errors. The exported ones are those of other messages too.
const (
	conditionMaxAttempts wire.Condition = "signalbox:max-attempts"
	ConditionExpired     wire.Condition = "signalbox:expired"
	conditionKeyBlocked  wire.Condition = "signalbox:key-blocked"
	ConditionUndelivered wire.Condition = "signalbox:undelivered"
	ConditionInDoubt     wire.Condition = "signalbox:in-doubt"
	conditionNotStored   wire.Condition = "signalbox:not-stored"
	conditionTaskTimeout wire.Condition = "signalbox:task-timeout"
)

// maxCause bounds the size of an outcome that is kept for long, or told to others than the sender.
const maxCause = 512

var errExpired = wire.Rejected(wire.Errorf(ConditionExpired, "the task's ttl or absolute-expiry-time passed before a member completed it"))

// isOurs reports whether a task failed without any member having rejected it.
func isOurs(outcome *wire.State) bool {
	e := outcome.Error
	return e != nil && (e.Condition == conditionMaxAttempts || e.Condition == ConditionExpired)
}

// causeOf returns the error of a rejection, or makes one up.
func causeOf(outcome *wire.State) *wire.Error {
	if outcome.Error == nil {
		return wire.Errorf("signalbox:rejected", "the member rejected the task without saying why")
	}
	return outcome.Error
}

func describe(outcome *wire.State) string { return causeOf(outcome.Within(maxCause)).Error() }

func (t *Task) hasExpired() bool {
	return t.record.Expires != 0 && time.Duration(t.record.Expires) <= t.origin.now()
}

// armTimer watches a task while it waits. One that runs is looked at again when its attempt ends.
func (t *Task) armTimer() {
	o := t.origin
	if t.stage != waiting {
		return
	}
	if t.record.Expires != 0 {
		o.timers.Arm(&t.timer, t, time.Duration(t.record.Expires))
	}
	if t.refusedSince != 0 && !t.isStored {
		o.timers.Arm(&t.timer, t, t.refusedSince+o.options.Linger)
	}
}

func (t *Task) onTimer() {
	switch o := t.origin; {
	case t.stage == shelved:
		o.stock.sendDeadLetter(t)
	case t.stage != waiting:
	case t.hasExpired():
		o.fail(t, errExpired)
	case t.hasLingeredInVain():
		o.giveUpRefused(t)
	default:
		t.armTimer()
	}
}

func (t *Task) hasLingeredInVain() bool {
	return t.refusedSince != 0 && !t.isStored && t.origin.now() >= t.refusedSince+t.origin.options.Linger
}

func (o *origin) giveUpRefused(t *Task) {
	o.giveUp(t, fmt.Sprintf("every member of the queue %q refused the task, and none joined within the linger time of %v",
		o.options.ID.Name, o.options.Linger))
}

func (t *Task) noteFailure(cause *wire.State) {
	o := t.origin
	o.lastFailure = max(o.lastFailure+1, o.now())
	t.stage, t.outcome, t.record.Since = failed, cause, int64(o.lastFailure)
}

// fail follows a failure for good. Where later tasks depend on it, the leader has the next word.
func (o *origin) fail(t *Task, cause *wire.State) {
	t.noteFailure(cause)
	o.host.Report(Event{Kind: TaskFailed, Task: t.id(), Key: t.record.Key, Member: o.memberName(t.last.member), Cause: describe(cause)})
	if !t.isOrdered() || o.settings.OnError == dq.Skip || !o.IsOpen() && !t.isStored {
		o.discard(t, false)
		return
	}
	// A member chose how large its rejection is, and a parked task may stay for long.
	if t.outcome = cause.Abridged(maxCause); t.isStored {
		o.stock.keepFailure(t)
	} else {
		o.tellFailed(t)
	}
}

func (o *origin) tellFailed(t *Task) {
	n := o.ended(t, nextFailed)
	n.cause = describe(t.outcome)
	o.toLeader(n)
}

// rejectsAtOnce reports whether nothing stands between a task's failure and its sender's rejection.
func (o *origin) rejectsAtOnce(t *Task) bool {
	return !o.hasDeadLetter(t) && (!t.isOrdered() || o.settings.OnError != dq.Park)
}

func (o *origin) hasDeadLetter(t *Task) bool {
	return o.settings.DeadLetter != "" && !t.record.DeadLetter && !o.stopped
}

// discard takes a failed task out of the line. Asked says that an operator did.
func (o *origin) discard(t *Task, asked bool) {
	switch {
	case !o.hasDeadLetter(t) && (asked || !t.isStored):
		o.retire(t)
	case t.isStored:
		t.noteFailure(t.outcome) // anew, or an earlier command for the whole shelf would take it in
		o.stock.shelve(t)
	default:
		t.stage, t.outcome = leaving, t.outcome.Abridged(maxCause)
		o.tellGone(t)
		t.message.DeadLetter(t.record.Position, o.settings.DeadLetter, causeOf(t.outcome))
	}
}

// DeadLettered says whether a consumer accepted the dead letter of a task.
func (q *Queue) DeadLettered(position int64, accepted bool) {
	switch o, t := &q.origin, q.origin.tasks.Get(position); {
	case t == nil && o.stock == nil:
	case t == nil || t.isStored:
		o.stock.deadLettered(position, accepted)
	case t.stage == leaving:
		t.message.Settle(Outcome{Failed, withDeadLettered(t.outcome, accepted)})
		o.release(t)
	}
}

// withDeadLettered adds to a rejection's info what became of the dead letter.
func withDeadLettered(outcome *wire.State, accepted bool) *wire.State {
	const key = "dead-lettered"
	cause := *causeOf(outcome)
	b, start := wire.BeginMap(nil)
	for info := cause.Info.Map(); info.More(); {
		k, v := info.Next(), info.Next()
		if name, _ := k.Text(); string(name) != key {
			b = wire.AppendValue(wire.AppendValue(b, k), v)
		}
	}
	cause.Info = wire.EndCompound(wire.AppendBool(wire.AppendSymbol(b, key), accepted), start)
	return wire.Rejected(&cause)
}

// revive gives a failed task a fresh start, at an operator's word.
func (o *origin) revive(t *Task) {
	t.needDelays()
	t.stage, t.outcome, t.notBefore = waiting, nil, 0
	t.record.Progress, t.record.Expires = stored.Progress{Since: t.record.Since}, 0
	o.clearRefusals(t)
	o.releaseDebtors(t)
	if t.isStored {
		o.stock.update(t, 0)
	}
}

// giveUp makes a task undelivered.
func (o *origin) giveUp(t *Task, why string) { o.abandon(why, []*Task{t}) }

// GiveUpFrom makes the tasks of one sender undelivered that wait for a member, unless they are stored.
func (q *Queue) GiveUpFrom(sender int64, why string) {
	q.origin.giveUpWhere(why, func(t *Task) bool { return t.sender == sender && t.stage == waiting && !t.isAside })
}

// giveUpAll leaves those that run, unless the router stops: their results are on their way.
func (o *origin) giveUpAll(why string) {
	o.giveUpWhere(why, func(t *Task) bool { return t.stage != running || o.stopped })
}

func (o *origin) giveUpWhere(why string, match func(*Task) bool) { o.abandon(why, o.unstored(match)) }

func (o *origin) unstored(match func(*Task) bool) (tasks []*Task) {
	for _, t := range o.inOrder.From(0) {
		if !t.isStored && t.stage != leaving && match(t) {
			tasks = append(tasks, t)
		}
	}
	return tasks
}

// withSiblings adds all that wait of the senders of those tasks that have a key, so that no gap opens.
func (o *origin) withSiblings(tasks []*Task) []*Task {
	senders, chosen := map[int64]bool{}, map[*Task]bool{}
	for _, t := range tasks {
		if chosen[t] = true; t.isOrdered() {
			senders[t.sender] = true
		}
	}
	if len(senders) == 0 {
		return tasks
	}
	return o.unstored(func(t *Task) bool { return chosen[t] || senders[t.sender] && t.stage == waiting })
}

// GapError is why a sender is detached after one of its messages with a key was undelivered.
func GapError(why string) *wire.Error {
	return wire.Errorf(ConditionUndelivered, "%s; the link is detached so that no message of a key goes on without those before it", why)
}

// abandon gives the tasks their outcomes, and then detaches the senders of those that have a key.
func (o *origin) abandon(why string, tasks []*Task) {
	tasks = o.withSiblings(tasks)
	undelivered := Outcome{Undelivered, wire.Rejected(wire.Errorf(ConditionUndelivered, "%s", why))}
	inDoubt := Outcome{InDoubt, wire.Rejected(wire.Errorf(ConditionInDoubt, "%s; a member had the task, and gave no outcome", why))}
	for _, t := range tasks {
		switch {
		case t.outcome == nil && (t.inDoubt || t.stage == running):
			t.message.Settle(inDoubt)
		case t.outcome == nil:
			t.message.Settle(undelivered)
		case t.outcome == wire.Accepted || !o.hasDeadLetter(t):
			t.settle()
		}
	}
	gap := GapError(why)
	for _, t := range tasks {
		if t.isOrdered() && !o.stopped {
			t.message.CutOff(gap)
		}
		switch {
		case t.stage == failed && o.hasDeadLetter(t):
			o.discard(t, false)
		case t.stage == running && t.isOrdered():
			// Its member may still work on it. When this router has gone, the leader asks the crews, as after a crash.
			o.release(t)
		default:
			o.toLeader(o.ended(t, nextGone))
			o.release(t)
		}
	}
}
