package dq

import (
	"slices"
	"time"
)

// A Retry says when and where a task may be tried again.
type Retry struct {
	NotBefore    time.Duration // the end of its pause, which delays no other task and no other key
	Avoid        MemberID      // it prefers any other available member, whatever the weights
	OthersAtOnce bool          // the pause binds only Avoid
	Refused      []MemberID    // never again these, nor those of earlier retries
}

// Retry makes a task wait again at its old place, unless it has failed for good.
// From then on it goes alone, never in a package. Its key goes on only when all
// of the hand-out that it was in has ended.
func (s *Scheduler) Retry(id TaskID, r Retry, now time.Duration) {
	s.now = now
	t := s.tasks.find(id)
	if t == nil || t.failure != nil {
		return
	}
	if t.isRunning() {
		if h := t.handOut; h != nil && t.key != nil && h.running > 1 {
			t.key.stalls++
			h.stalled = append(h.stalled, t.key)
		}
		s.stopRunning(t)
		s.startWaiting(t)
	}
	t.alone = true
	s.setRetryState(t, r)
	s.reconsider(t)
	s.screen(t)
	s.reviewTouched()
}

// A retryState is the part of a task that only a retried one needs.
type retryState struct {
	avoid        MemberID
	refused      []MemberID // sorted
	othersAtOnce bool
	pause        place[task] // in Scheduler.pauses while it lasts

	group    *strandedGroup // nil unless the task is stranded
	stranded place[task]    // in group.tasks
}

func (r *retryState) pausing() bool { return r.pause.isInLine() }

func (s *Scheduler) setRetryState(t *task, r Retry) {
	s.endDelay(t)
	if t.retry == nil {
		t.retry = s.freeRetries.Get()
		t.retry.pause.belongTo(t)
		t.retry.stranded.belongTo(t)
	}
	state := t.retry
	state.avoid, state.othersAtOnce = r.Avoid, r.OthersAtOnce
	state.refused = append(state.refused, r.Refused...)
	slices.SortFunc(state.refused, MemberID.Compare)
	state.refused = slices.Compact(state.refused)
	if r.NotBefore > s.now {
		s.pauses.put(&state.pause, byTime(r.NotBefore))
	}
}

func (s *Scheduler) dropRetryState(t *task) {
	if t.retry == nil {
		return
	}
	s.endDelay(t)
	*t.retry = retryState{}
	s.freeRetries.Put(t.retry)
	t.retry = nil
}

// delayed reports whether t waits for the end of a pause, or for a member that may take it.
func (t *task) delayed() bool {
	r := t.retry
	return r != nil && (r.group != nil || r.pausing() && !r.othersAtOnce)
}

func (s *Scheduler) endDelay(t *task) {
	if t.retry != nil {
		t.retry.pause.leave()
		s.stranded.remove(t)
	}
}

// wishes say which members a task may go to. The zero value allows all.
type wishes struct {
	refused []MemberID // sorted
	barred  MemberID   // excluded too, until a pause ends
	avoid   MemberID   // the last resort
}

func (t *task) wishes() wishes {
	r := t.retry
	if r == nil {
		return wishes{}
	}
	w := wishes{refused: r.refused, avoid: r.avoid}
	if r.pausing() {
		w.barred = r.avoid
	}
	return w
}

func (w *wishes) excludes(id MemberID) bool {
	return id == w.barred || len(w.refused) > 0 && w.refuses(id)
}

func (w *wishes) refuses(id MemberID) bool {
	_, found := slices.BinarySearchFunc(w.refused, id, MemberID.Compare)
	return found
}
