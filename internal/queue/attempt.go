package queue

import (
	"fmt"
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/stored"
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

// An ending is how an attempt ended.
type ending uint8

const (
	accepted    ending = iota
	rejected           // with a state
	released           // by the member
	modified           // by the member
	declined           // modified, with undeliverable-here
	vanished           // the member detached, or its router is out of reach
	notStarted         // within the accept time
	notFinished        // within the complete time
	interrupted        // the member's router shut down
	returned           // the member never had it
	unfit              // too large for the member, or for the way there
	unreadable         // its message could not be loaded
	endings
)

// What each ending means for the task, unless it is final.
var consequences = [endings]struct {
	usesAttempt, pauses, refuses, inDoubt bool
	cause                                 string
}{
	released:    {pauses: true, cause: "the member released it"},
	modified:    {usesAttempt: true, pauses: true, cause: "the member asked for a retry"},
	declined:    {usesAttempt: true, pauses: true, refuses: true, cause: "the member cannot do it"},
	vanished:    {usesAttempt: true, inDoubt: true, cause: "the member went away"},
	notStarted:  {usesAttempt: true, inDoubt: true, cause: "the accept time passed"},
	notFinished: {usesAttempt: true, inDoubt: true, cause: "the complete time passed"},
	interrupted: {inDoubt: true, cause: "the member's router shut down"},
	unfit:       {refuses: true, cause: "the message is too large for the member, or for a router on the way"},
	unreadable:  {usesAttempt: true, pauses: true, cause: "the ledger could not read the message"},
}

func (e ending) isFinal() bool { return e == accepted || e == rejected }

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
		o.decide(t, n.outcome())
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

func (o *origin) decide(t *Task, outcome *wire.State) {
	t.outcome = outcome
	if id := t.record.Identity; outcome == wire.Accepted && id != (stored.Identity{}) && o.settings.DedupeWindow > 0 {
		until := o.now() + o.settings.DedupeWindow
		o.remember(id, until)
		if t.isStored {
			o.host.Write(stored.Write{Op: stored.Remember, Task: stored.Task{Identity: id, Expires: int64(until)}}, nil)
		}
	}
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

// Stranded says that a task's message could not be sent on its way.
func (q *Queue) Stranded(h *Handout) {
	if t := q.origin.tasks.Get(h.Position); t != nil && t.stage == running && t.last.id() == h.attemptID() {
		q.origin.endAttempt(t, returned)
	}
}

// loseCrew ends the attempts on a router whose results may never come.
func (o *origin) loseCrew(router dq.RouterID) {
	for _, t := range o.inOrder.From(0) {
		if t.stage == running && t.last.member.Router == router {
			o.endAttempt(t, vanished)
		}
	}
	if o.stock != nil {
		o.stock.dropEarly(router)
	}
}

func (n *holding) apply(q *Queue, from *peer) {
	o := &q.origin
	if t := o.tasks.Get(n.position); t != nil && t.stage == waiting {
		o.toLeader(o.ended(t, nextGone))
		t.adopt(from.ID, n)
		o.offer(t)
	} else if t == nil && o.stock != nil {
		o.stock.keepHolding(from.ID, n)
	}
}

// adopt makes an attempt that was given up for lost, or forgotten in a restart, the one that runs.
func (t *Task) adopt(router dq.RouterID, n *holding) {
	t.stage, t.adopted, t.record.Attempts = running, true, max(n.count, 1)-1
	t.last = turn{dq.MemberID{Router: router, Link: n.attempt.link}, n.attempt.epoch, n.attempt.number, n.count}
}

func (*greeted) apply(_ *Queue, from *peer) { from.greeted = true }

func (o *origin) addRefusal(t *Task, member dq.MemberID) {
	// A copy, as the scheduler may hold the last; those that have gone drop out.
	t.refused = append(slices.DeleteFunc(slices.Clone(t.refused), func(id dq.MemberID) bool { return o.members[id] == nil }), member)
	if t.refusal == 0 {
		o.pool.serial++
		t.refusal = o.pool.serial
		o.refusals.Append(t.refusal, t)
	}
	o.reviewRefusals(t)
}

// reviewRefusals starts or ends the lingering of a task that every member has refused.
func (o *origin) reviewRefusals(t *Task) {
	refusing := 0
	for _, id := range t.refused {
		if o.members[id] != nil {
			refusing++
		}
	}
	if refusing < len(o.members) {
		t.refusedSince = 0
	} else if t.refusedSince == 0 && refusing > 0 {
		t.refusedSince = o.now()
		t.armTimer()
	}
}

func (o *origin) clearRefusals(t *Task) {
	if t.refusal != 0 {
		o.refusals.Remove(t.refusal)
		t.refused, t.refusal, t.refusedSince = nil, 0, 0
	}
}
