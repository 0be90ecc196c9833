package queue

import (
	"maps"
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/internal/dq"
)

// meshSettling is how long after the first word from the mesh the rest may take.
const meshSettling = 250 * time.Millisecond

const earlyReviewInterval = time.Second

// recovery keeps a restarted router from repeating the stored tasks that members
// on other routers still hold, or have finished meanwhile.
type recovery struct {
	recoverBy     time.Duration // until when the crews are waited for; 0 once they are not
	quietAt       time.Duration
	recoveryTimer timer
	early         map[int64]early // by position
	reviewAt      time.Duration   // of those
	reviewTimer   timer
}

// early is what a crew has said of a task that is not resident.
type early struct {
	from    dq.RouterID
	holding *holding // or else
	result  result
}

func (s *stock) awaitCrews() {
	if !s.options.Alone {
		s.recoverBy = s.now() + s.options.Member.Activation
		s.timers.Arm(&s.recoveryTimer, s, s.recoverBy)
	}
}

func (o *origin) awaitsCrews() bool { return o.stock != nil && o.stock.recoverBy != 0 }

// isRecovered reports whether every crew has greeted us, or has had the activation time to.
func (s *stock) isRecovered() bool {
	if s.recoverBy == 0 {
		return true
	}
	if s.quietAt == 0 && len(s.peers) > 1 {
		s.quietAt = s.now() + meshSettling
	}
	awaited := slices.ContainsFunc(s.peers, func(p *peer) bool { return p != s.self && p.entry != 0 && !p.greeted })
	if s.isDue(&s.recoveryTimer, s, s.recoverBy) || s.quietAt != 0 && !awaited && s.isDue(&s.recoveryTimer, s, s.quietAt) {
		s.recoverBy = 0
	}
	return s.recoverBy == 0
}

// mayBeOnDisk reports whether a task that is not resident may yet become so.
func (s *stock) mayBeOnDisk(position int64) bool {
	return position <= s.synced && (position > s.cursor || s.spilled > 0)
}

func (s *stock) keep(position int64, e early) bool {
	if !s.mayBeOnDisk(position) || len(s.early) >= maxResident {
		return false
	}
	if s.early == nil {
		s.early = map[int64]early{}
	}
	if former, ok := s.early[position]; ok && former.holding == nil {
		return former.from == e.from // the first outcome stands
	}
	s.early[position] = e
	return true
}

func (s *stock) keepHolding(from dq.RouterID, n *holding) {
	s.keep(n.position, early{from: from, holding: new(*n)})
}

// keepEarly reports whether a result must wait for its task.
func (s *stock) keepEarly(from dq.RouterID, n *result) bool {
	if n.ending.isFinal() {
		return s.keep(n.position, early{from: from, result: *n})
	}
	if e := s.early[n.position]; e.holding != nil && e.from == from && e.holding.attempt == n.attempt {
		delete(s.early, n.position)
	}
	return false
}

// applyEarly reports whether a task that has just become resident is done already.
func (s *stock) applyEarly(t *Task) (done bool) {
	e, ok := s.early[t.record.Position]
	if !ok {
		return false
	}
	delete(s.early, t.record.Position)
	if e.holding != nil {
		if t.stage == waiting {
			s.spend(t)
			t.adopt(e.from, e.holding)
		}
		return false
	}
	// Offered as running, it keeps its place while its end is written.
	if t.stage == waiting {
		t.adopt(e.from, &holding{attempt: e.result.attempt, count: t.record.Attempts})
	}
	s.offer(t)
	s.takeResult(t, e.from, &e.result)
	return true
}

// dropEarly forgets the attempts on a router that is lost. It will tell of them again if it returns.
func (s *stock) dropEarly(router dq.RouterID) {
	maps.DeleteFunc(s.early, func(_ int64, e early) bool { return e.from == router && e.holding != nil })
}

// dropStaleEarly forgets what concerns tasks that the ledger turns out not to have. That takes a walk of all keys, so it is done seldom.
func (s *stock) dropStaleEarly() {
	if len(s.early) > 0 && s.now() >= s.reviewAt {
		s.reviewAt = s.now() + earlyReviewInterval
		seen := s.seenUpTo()
		for _, position := range slices.Sorted(maps.Keys(s.early)) {
			if position <= seen {
				s.tellForget(s.early[position].from, position)
				delete(s.early, position)
			}
		}
	}
	if len(s.early) > 0 {
		s.timers.Arm(&s.reviewTimer, s, s.reviewAt)
	}
}
