package queue

import (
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
		o.forget(t)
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
