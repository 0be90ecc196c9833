package queue

import (
	"maps"
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/stored"
)

// A session is what one router has told the leader in this round.
type session struct {
	leader *leader
	peer   *peer
	id     int64
	entry  int64 // the router's, when the session began

	open     bool // its report has begun; what it said before was meant for another session
	complete bool
	known    extent

	members map[int64]room   // by link
	pins    map[int64]string // keys
	tally   tally
	shelf   map[int64]shelvedTask // by position
}

type shelvedTask struct {
	key, cause string
	since      time.Duration
}

// openSession returns the session in which a notice counts, if there is one.
func (p *peer) openSession() *session {
	if s := p.session; s != nil && s.open {
		s.leader.pulse.changed = true
		return s
	}
	return nil
}

// end forgets a router's members and tasks.
func (s *session) end() {
	l, router := s.leader, s.peer.ID
	s.peer.session = nil
	for _, link := range slices.Sorted(maps.Keys(s.members)) {
		l.scheduler.RemoveMember(dq.MemberID{Router: router, Link: link})
	}
	for _, id := range slices.Sorted(maps.Keys(s.pins)) {
		l.scheduler.Unpin(s.pins[id], l.now())
	}
	// Members may still work on its keys, which only their crews can tell.
	if l.scheduler.RemoveOrigin(router, l.now()) {
		l.needsRound = true
	}
	l.dropTwinsOf(router)
	l.tallyChanged, l.pulse.changed = true, true
	l.rosterChanged = true
}

func (n *report) apply(q *Queue, from *peer) {
	if s := from.session; s != nil && s.id == n.session && !s.open {
		s.open, s.known = true, n.known
		s.members, s.pins, s.shelf = map[int64]room{}, map[int64]string{}, map[int64]shelvedTask{}
		if n.clock > q.clock()+time.Millisecond {
			s.leader.pulse.beatAt = 0 // the other origins must hear of it soon
		}
		q.syncClock(n.clock)
	}
}

func (*reported) apply(_ *Queue, from *peer) {
	if s := from.openSession(); s != nil {
		s.complete = true
	}
}

func (n *offer) apply(q *Queue, from *peer) {
	s := from.openSession()
	if s == nil {
		return
	}
	l := s.leader
	task := dq.Task{ID: dq.TaskID{Origin: from.ID, Position: n.position}, Key: n.key, Size: n.size, Stored: n.stored}
	if n.stage == shelved {
		if len(s.shelf) < maxOnShelf {
			s.shelf[n.position] = shelvedTask{n.key, n.cause, n.since}
		}
		return
	}
	if n.identity != (stored.Identity{}) && q.settings.DedupeWindow > 0 && l.holdsBack(task, n) {
		return
	}
	if n.stage == running {
		l.scheduler.Adopt(task, n.member, n.number)
		return
	}
	if l.scheduler.Add(task, q.now()); n.stage == failed {
		l.scheduler.Fail(task.ID, n.cause, min(n.since, q.now()))
	}
}

func (n *ended) apply(q *Queue, from *peer) {
	s := from.openSession()
	if s == nil {
		return
	}
	l, id, now := s.leader, dq.TaskID{Origin: from.ID, Position: n.position}, q.now()
	switch n.next {
	case nextGone:
		s.remove(n.position)
		l.endTwin(id, n.state)
	case nextRetry:
		l.scheduler.Retry(id, dq.Retry{NotBefore: now + n.pause, Avoid: n.avoid, OthersAtOnce: n.othersAtOnce, Refused: n.refused}, now)
		if t := l.twins.byTask[id]; t != nil && t.scheduled {
			l.screen(t) // its twin may have been accepted beyond a partition meanwhile
		}
	case nextFailed:
		if l.isHeldBack(id) {
			l.rule(id, discard, nil)
		}
		l.scheduler.Fail(id, n.cause, now)
	}
}

func (n *run) apply(_ *Queue, from *peer) {
	switch s := from.openSession(); {
	case s == nil:
	case n.gone:
		s.remove(n.positions...)
	default:
		s.leader.scheduler.AddRun(from.ID, n.positions)
	}
}

// remove forgets tasks of the session's router.
func (s *session) remove(positions ...int64) {
	s.leader.scheduler.Remove(s.peer.ID, positions, s.leader.now())
	if len(s.shelf) > 0 {
		for _, position := range positions {
			delete(s.shelf, position)
		}
	}
}

func (n *room) apply(_ *Queue, from *peer) {
	s := from.openSession()
	if s == nil {
		return
	}
	if id := (dq.MemberID{Router: from.ID, Link: n.link}); n.gone {
		delete(s.members, n.link)
		s.leader.scheduler.RemoveMember(id)
	} else {
		s.members[n.link] = *n
		s.leader.scheduler.SetMember(id, n.capacity)
	}
}

func (n *pin) apply(q *Queue, from *peer) {
	s := from.openSession()
	if s == nil {
		return
	}
	if key, ok := s.pins[n.id]; ok {
		delete(s.pins, n.id)
		s.leader.scheduler.Unpin(key, q.now())
	}
	if n.key != "" {
		s.pins[n.id] = n.key
		s.leader.scheduler.Pin(n.key)
	}
}

func (n *tally) apply(_ *Queue, from *peer) {
	if s := from.openSession(); s != nil {
		s.leader.tallyChanged = s.leader.tallyChanged || n.horizon != s.tally.horizon
		s.tally = *n
	}
}
