package queue

import (
	"errors"
	"fmt"
	"strings"

	"github.com/signalbox-router/signalbox/internal/dq"
)

// An Action is what a [Command] does.
type Action string

// The actions.
const (
	SetLanes   Action = "lanes"
	ClearStops Action = "clear-stops"
	Hold       Action = "hold"
	Resume     Action = "resume"
	Retry      Action = "retry"
	Skip       Action = "skip"
)

// A Command is an operator's.
type Command struct {
	Action  Action
	Pattern string // of keys; for Retry and Skip also of the ids of failed tasks
	Lanes   int
	How     dq.LaneChange
}

// An Effect says what a command did.
type Effect struct {
	Keys  int // for SetLanes, those that got a stop entry
	Tasks int // stored ones that had failed
}

// An ElsewhereError says that a command is for the scheduler's router.
type ElsewhereError struct{ Router string }

func (e *ElsewhereError) Error() string {
	return fmt.Sprintf("the queue's scheduler is on the router %q", e.Router)
}

// ErrFailingOver says that a command may be tried again in a moment.
var ErrFailingOver = errors.New("the queue is changing its scheduler; try again in a moment")

// Operate carries a command out, or returns why not and changes nothing.
func (q *Queue) Operate(c Command) (Effect, error) {
	l := q.leader
	switch claim, scheduled := q.election.Scheduler(); {
	case len(q.members) == 0:
		return Effect{}, errors.New("the queue has no member, and so no scheduler to take the command: start a worker first")
	case l == nil && scheduled && q.members[claim.Member] != nil:
		return Effect{}, &ElsewhereError{q.byID[claim.Member.Router].Name}
	case l == nil || l.recoverBy != 0:
		return Effect{}, ErrFailingOver
	case !l.hasQuorum:
		return Effect{}, fmt.Errorf("the queue's scheduler reaches %d routers, which is below its quorum of %d", q.host.Reach(), q.settings.Quorum)
	case !q.settings.Ordered && c.Action != Retry && c.Action != Skip:
		return Effect{}, fmt.Errorf("the queue is not ordered, so it has no keys or lanes for %q", c.Action)
	}
	l.decide()
	effect, err := l.operate(c)
	l.skipping = c.Action == Skip
	l.decide()
	l.skipping, l.pulse.changed = false, true
	q.wake()
	return effect, err
}

func (l *leader) operate(c Command) (e Effect, err error) {
	switch s, now := l.scheduler, l.now(); c.Action {
	case SetLanes:
		if c.How == dq.Direct && l.summary().Waiting > s.Status().Waiting {
			return e, errors.New("the queue holds stored messages, so a direct change must be forced")
		}
		err = s.SetLanes(c.Lanes, c.How, now)
		e.Keys = s.Status().StopEntries
	case ClearStops:
		e.Keys, err = s.ClearStops(now)
	case Hold:
		e.Keys, err = s.Hold(c.Pattern, now)
	case Resume:
		e.Keys, err = s.Resume(c.Pattern, now)
	case Retry:
		return l.mend(c.Pattern, revive, reviveAll)
	case Skip:
		return l.mend(c.Pattern, skip, skipAll)
	default:
		err = fmt.Errorf("unknown command %.64q", c.Action)
	}
	return e, err
}

// mend retries or skips the parked keys and the failed tasks that match.
func (l *leader) mend(pattern string, one, all ruling) (e Effect, err error) {
	switch keys := l.keysNamedBy(pattern); {
	case !l.settings.Ordered:
		err = fmt.Errorf("no failed task has an id that matches %.200q", pattern)
	case one == revive:
		e.Keys, err = l.scheduler.RetryKeys(keys, l.now())
	default:
		e.Keys, err = l.scheduler.SkipKeys(keys, l.now())
	}
	if pattern == "*" { // also those that are only on disk
		for _, p := range l.peers {
			if p.session != nil && p.session.tally.shelved > 0 {
				e.Tasks += p.session.tally.shelved
				l.rule(dq.TaskID{Origin: p.ID}, all, nil)
			}
		}
	} else {
		for id, t := range l.shelves {
			if dq.Matches(pattern, l.taskID(id)) || t.key != "" && dq.Matches(pattern, t.key) {
				e.Tasks++
				l.rule(id, one, nil)
			}
		}
	}
	if e.Tasks > 0 {
		err = nil
	}
	return e, err
}

// keysNamedBy lets the id of a parked message stand for its key.
func (l *leader) keysNamedBy(pattern string) string {
	if position, ok := positionOf(pattern); ok {
		for _, k := range l.scheduler.Keys(l.scheduler.Status().ParkedKeys) {
			if k.Head.Position == position && l.taskID(k.Head) == pattern {
				return escapeGlob.Replace(k.Key)
			}
		}
	}
	return pattern
}

var escapeGlob = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`)
