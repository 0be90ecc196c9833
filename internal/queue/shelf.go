package queue

import "github.com/signalbox-router/signalbox/internal/stored"

// The shelf holds stored tasks that have failed and left the line, until the
// dead letter's consumer accepts them or an operator retries or skips them.
// The oldest are resident, and those the leader knows of.

// maxOnShelf is how many shelved tasks are resident.
const maxOnShelf = 1000

func (s *stock) shelve(t *Task) {
	t.stage = shelved
	s.shelved++
	s.writeFailure(t, stored.Shelved)
	s.leaveLine(t)
}

// putOnShelf follows a task's leaving the line, or its being found by a scan.
func (s *stock) putOnShelf(t *Task) {
	if t.onShelf {
		return
	}
	if s.leave(t); s.onShelf >= maxOnShelf {
		s.shelfCursor = min(s.shelfCursor, t.record.Position-1)
		s.evict(t)
		return
	}
	t.onShelf = true
	s.onShelf++
	s.offer(t)
	switch {
	case t.record.Since > int64(s.sweptAt):
		s.sendDeadLetter(t)
	case s.sweepRevives:
		s.ruleOnShelved(t, revive)
	default:
		s.ruleOnShelved(t, skip)
	}
}

func (s *stock) takeOffShelf(t *Task) {
	if t.onShelf {
		t.onShelf = false
		s.onShelf--
	}
}

// ruleOnShelved does what an operator has asked.
func (s *stock) ruleOnShelved(t *Task, r ruling) {
	switch {
	case !t.onShelf:
	case r == skip:
		s.remove(t)
	case r == revive:
		s.toLeader(s.ended(t, nextGone))
		s.takeOffShelf(t)
		s.shelved--
		s.cancelLetter(t)
		s.revive(t)
		s.join(t)
		s.offer(t)
	}
}

// sweep retries or skips every task that is shelved by now, each as it becomes resident.
func (s *stock) sweep(revives bool) {
	s.lastFailure = max(s.lastFailure, s.now())
	s.sweptAt, s.sweepRevives = s.lastFailure, revives
	r := skip
	if revives {
		r = revive
	}
	for _, t := range s.inOrder.From(0) {
		if t.stage == shelved {
			s.ruleOnShelved(t, r)
		}
	}
}
