package queue

import (
	"slices"

	"github.com/signalbox-router/signalbox/internal/wire"
)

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

// markFollowers keeps the tasks that run behind those given up, in the same package, from being tried again.
func (o *origin) markFollowers(givenUp []*Task) {
	type strand struct {
		sender int64
		key    string
	}
	gaps := map[strand]int64{} // the position of the first
	for _, t := range slices.Backward(givenUp) {
		if t.isOrdered() {
			gaps[strand{t.sender, t.record.Key}] = t.record.Position
		}
	}
	if len(gaps) == 0 {
		return
	}
	for _, t := range o.unstored(func(t *Task) bool { return t.stage == running }) {
		if gap, ok := gaps[strand{t.sender, t.record.Key}]; ok && gap < t.record.Position {
			t.needDelays()
			t.followsGap = true
		}
	}
}

// GapError is why a sender is detached after one of its messages with a key was undelivered.
func GapError(why string) *wire.Error {
	return wire.Errorf(ConditionUndelivered, "%s; the link is detached so that no message of a key goes on without those before it", why)
}

// abandon gives the tasks their outcomes, and then detaches the senders of those that have a key.
func (o *origin) abandon(why string, tasks []*Task) {
	tasks = o.withSiblings(tasks)
	o.markFollowers(tasks)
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
			o.forget(t)
		default:
			o.toLeader(o.ended(t, nextGone))
			o.forget(t)
		}
	}
}
