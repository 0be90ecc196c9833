package queue

import (
	"maps"
	"slices"

	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/stored"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// twins are the leader's tasks that have an identity. Of those that share one,
// the scheduler has only the first, and the others wait for its outcome.
type twins struct {
	byTask     map[dq.TaskID]*twin
	byIdentity map[stored.Identity]*twin // the first
	unsorted   []*twin                   // offered before all reports were in
}

type twin struct {
	task      dq.Task
	identity  stored.Identity
	isRepeat  bool // as its origin knows
	scheduled bool
	gone      bool
	later     []*twin
}

// holdsBack reports whether an offered task is kept from the scheduler, for now or for good.
func (l *leader) holdsBack(task dq.Task, n *offer) bool {
	ts := &l.twins
	if ts.byTask == nil {
		ts.byTask, ts.byIdentity = map[dq.TaskID]*twin{}, map[stored.Identity]*twin{}
	}
	if ts.byTask[task.ID] != nil {
		return true
	}
	t := &twin{task: task, identity: n.identity, isRepeat: n.isRepeat}
	ts.byTask[task.ID] = t
	if t.scheduled = !n.untried; t.scheduled && ts.byIdentity[t.identity] == nil {
		ts.byIdentity[t.identity] = t
	}
	switch {
	case n.stage != waiting:
	case l.recoverBy != 0:
		ts.unsorted = append(ts.unsorted, t)
	default:
		l.screen(t)
	}
	return n.untried
}

func (l *leader) screenUnsorted() {
	unsorted := l.twins.unsorted
	l.twins.unsorted = nil
	slices.SortFunc(unsorted, func(a, b *twin) int { return a.task.ID.Compare(b.task.ID) })
	for _, t := range unsorted {
		l.screen(t)
	}
}

func (l *leader) screen(t *twin) {
	switch first := l.twins.byIdentity[t.identity]; {
	case t.gone:
	case t.isRepeat || l.acceptedIDs.has(t.identity, l.now()):
		l.rule(t.task.ID, share, wire.Accepted)
	case t.scheduled:
		if first == nil {
			l.twins.byIdentity[t.identity] = t
		}
	case first != nil && l.settings.Ordered && t.task.Key != "" && t.task.ID.Compare(first.task.ID) < 0:
		// Held back, it would let its key's next go first. The key runs one of the two at a time, and the other shares the outcome.
		first.later, t.later = append(first.later, t), append(t.later, first)
		t.scheduled, l.twins.byIdentity[t.identity] = true, t
		l.scheduler.Add(t.task, l.now())
	case first != nil:
		first.later = append(first.later, t)
	default:
		t.scheduled, l.twins.byIdentity[t.identity] = true, t
		l.scheduler.Add(t.task, l.now())
	}
}

func (l *leader) isHeldBack(id dq.TaskID) bool {
	t := l.twins.byTask[id]
	return t != nil && !t.scheduled
}

// endTwin passes a task's outcome on to those that repeat it. Without one, the next takes its place.
func (l *leader) endTwin(id dq.TaskID, outcome *wire.State) {
	t := l.twins.byTask[id]
	if t == nil {
		return
	}
	t.gone = true
	if delete(l.twins.byTask, id); l.twins.byIdentity[t.identity] == t {
		delete(l.twins.byIdentity, t.identity)
	}
	for _, later := range t.later {
		if outcome == nil {
			l.screen(later)
		} else if !later.gone {
			l.rule(later.task.ID, share, outcome)
		}
	}
}

func (l *leader) dropTwinsOf(origin dq.RouterID) {
	ids := slices.DeleteFunc(slices.Collect(maps.Keys(l.twins.byTask)), func(id dq.TaskID) bool { return id.Origin != origin })
	slices.SortFunc(ids, dq.TaskID.Compare)
	for _, id := range ids {
		l.twins.byTask[id].gone = true
	}
	for _, id := range ids {
		l.endTwin(id, nil)
	}
}
