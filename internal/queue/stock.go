package queue

import (
	"fmt"
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/internal/stored"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// The stock is the origin's tasks that are in the ledger. A few of them are
// resident: they have a [Task], and are offered like any other.
//
// Invariant: a task stays resident until its writes are synced, so no scan brings back one that is done.
//
// Invariant: a key goes on only when the end of its last task is synced, so no crash can repeat
// that task behind a later one.
type stock struct {
	*origin
	count, shelved int
	bytes          int64 // those on their way to the ledger included
	told           tally
	outgoing       []Handout // whose messages have not all been sent yet
	departed       int       // of them

	letters letters
	paging
	recovery
}

// shelving is what a task has if it is stored.
type shelving struct {
	isStored      bool
	writes        int32 // that it waits for
	holdsLine     bool  // it has ended or failed, but the leader must not hear of that yet
	awaitsMessage bool  // it is being loaded
	isSpare       bool  // it counts in paging.spare
	inLine        bool  // it counts in paging.resident, and in its key's line
	onShelf       bool  // it counts in paging.onShelf
}

// RecordOverhead is what a task counts against max_stored beside its message.
const RecordOverhead = 64

func newStock(o *origin) *stock { return &stock{origin: o} }

// Recover takes in what the ledger held at the start. It must precede all other calls.
func (q *Queue) Recover(held *stored.Inventory) error {
	o := &q.origin
	if o.stock == nil {
		o.stock = newStock(o) // the rule has changed, but what was accepted is still delivered
	}
	for _, encoded := range held.Marks {
		var m mark
		if err := decode(encoded, &m); err != nil {
			return fmt.Errorf("a hold, a blocked key or the lane count: %w", err)
		}
		if m.Kind == lastEpoch {
			q.follower.term.Epoch = m.Value
			q.election.Outdated(m.Value)
		} else {
			q.marks.put(q, m)
		}
	}
	for _, r := range held.Remembered {
		q.remember(r.Identity, time.Duration(r.Until))
	}
	s := o.stock
	s.count, s.shelved, s.bytes = held.Tasks, held.Shelved, held.Bytes
	if o.pool.lastPosition = max(o.pool.lastPosition, held.LastPosition); held.Tasks > 0 {
		s.synced = held.LastPosition
		s.awaitCrews()
	}
	q.syncClock(time.Duration(held.LastPosition))
	return nil
}

func (s *stock) isEmpty() bool { return s.count == 0 }

// Space returns how many more bytes the queue may store, and whether it stores at all.
func (q *Queue) Space() (bytes int64, stores bool) {
	if !q.options.Stored {
		return 0, false
	}
	s := q.origin.stock
	return q.options.MaxStored - s.bytes - int64(s.count)*RecordOverhead, true
}

func (s *stock) add(t *Task) {
	t.isStored, t.stage = true, storing
	t.needDelays()
	if s.host.LedgerFails() {
		s.refuse(t, errNotStored)
		return
	}
	if space, _ := s.Space(); space <= 0 {
		s.refuse(t, wire.Errorf(wire.ResourceLimitExceeded, "the queue %q has reached its max_stored of %d bytes", s.options.ID.Name, s.options.MaxStored))
		return
	}
	s.count++
	s.bytes += int64(t.record.Size)
	s.write(t, stored.Write{Op: stored.Add, Task: t.record, Body: t.message.Pieces()})
}

func (s *stock) refuse(t *Task, cause *wire.Error) {
	t.message.Settle(Outcome{Failed, wire.Rejected(cause)})
	if t.isOrdered() {
		t.message.CutOff(cause)
	}
	s.forget(t)
}

func (s *stock) write(t *Task, w stored.Write) {
	t.writes++
	s.host.Write(w, t)
}

// NotStored says that a task's message could not be added to the ledger.
// No later one may have been added either.
func (q *Queue) NotStored(t *Task) {
	s := q.origin.stock
	s.count--
	s.bytes -= int64(t.record.Size)
	s.refuse(t, errNotStored)
}

// errNotStored leaves the details, which have the router's paths, to its log.
var errNotStored = wire.Errorf(conditionNotStored, "the task could not be stored, since the router's disk is full or failing")

// Written says that the oldest of a task's writes is on disk.
func (q *Queue) Written(t *Task) {
	s := q.origin.stock
	if t.writes--; t.writes > 0 {
		return
	}
	if q.wake(); t.stage == storing {
		t.message.Settle(Outcome{Fate: Completed})
		s.admitNew(t)
		return
	}
	s.proceed(t)
}

// proceed does what a task has waited with until its writes were synced, and its key's next was resident.
func (s *stock) proceed(t *Task) {
	if t.writes > 0 {
		return
	}
	s.releaseDebtors(t)
	if t.stage == failed {
		t.holdsLine = false
		s.tellFailed(t)
		return
	}
	if t.holdsLine {
		if !s.mayLeaveLine(t) {
			return
		}
		t.holdsLine = false
		s.tellGone(t)
	}
	switch t.stage {
	case leaving:
		s.evict(t)
	case shelved:
		s.putOnShelf(t)
	default:
	}
}

func (s *stock) dispatch(t *Task, h *Handout) {
	s.spend(t)
	s.update(t, t.record.Attempts+1) // as it stands if this router dies
	if t.message == nil {
		t.awaitsMessage = true
		s.host.Load(&t.record)
	}
	s.outgoing = append(s.outgoing, *h)
	s.sendLoaded()
}

// sendLoaded sends messages in the order of their hand-outs, so that none that is in memory passes one that is being read.
func (s *stock) sendLoaded() {
	for ; s.departed < len(s.outgoing); s.departed++ {
		h := &s.outgoing[s.departed]
		t := s.tasks.Get(h.Position)
		if t == nil || t.stage != running || t.adopted || t.last.id() != h.attemptID() {
			continue
		}
		message := t.message
		if message == nil {
			break
		}
		t.message = nil
		message.Dispatch(h)
		message.Release()
	}
	if 2*s.departed >= len(s.outgoing) {
		s.outgoing, s.departed = slices.Delete(s.outgoing, 0, s.departed), 0
	}
}

// Awaits reports whether a message that was asked for is still needed.
func (q *Queue) Awaits(position int64) bool {
	t := q.origin.tasks.Get(position)
	return t != nil && t.awaitsMessage
}

// Loaded gives a message that the queue awaits, or nil if it cannot be read.
func (q *Queue) Loaded(position int64, message Message) {
	o := &q.origin
	t := o.tasks.Get(position)
	q.wake()
	switch t.awaitsMessage = false; {
	case t.stage == running && message == nil:
		o.endAttempt(t, unreadable)
	case t.stage == running:
		t.message = message
	case message == nil:
		o.stock.deadLettered(position, false)
	case o.hasDeadLetter(t):
		message.DeadLetter(position, o.settings.DeadLetter, causeOf(t.outcome))
		message.Release()
	default:
		o.stock.deadLettered(position, false)
		message.Release()
	}
	o.stock.sendLoaded()
}

// update writes the progress of a task that is to be run. Nothing waits for that.
func (s *stock) update(t *Task, attempts int) {
	w := stored.Write{Op: stored.Update, Task: t.record}
	w.Task.Attempts = attempts
	s.host.Write(w, nil)
}

// keepFailure writes that a task has failed, and then tells the leader.
func (s *stock) keepFailure(t *Task) {
	t.holdsLine = true
	s.writeFailure(t, stored.Failed)
}

func (s *stock) writeFailure(t *Task, stage stored.Stage) {
	s.spend(t)
	t.dropMessage()
	t.outcome = t.outcome.Abridged(maxCause)
	t.record.Stage, t.record.Cause = stage, t.outcome.Append(nil)
	s.write(t, stored.Write{Op: stored.Update, Task: t.record})
}

// leaveLine has the leader hear that t is gone: at once, unless its key must wait for the ledger.
func (s *stock) leaveLine(t *Task) {
	s.spend(t)
	s.timers.Disarm(&t.timer)
	if t.holdsLine = t.inLine && t.isOrdered(); !t.holdsLine {
		s.tellGone(t)
	}
}

func (s *stock) remove(t *Task) {
	if t.record.Stage == stored.Shelved {
		s.cancelLetter(t)
		s.shelved--
	}
	s.count--
	s.bytes -= int64(t.record.Size)
	t.stage, t.awaitsMessage = leaving, false
	t.dropMessage()
	s.write(t, stored.Write{Op: stored.Remove, Task: t.record})
	s.leaveLine(t)
}

// setAside frees the memory of a task that will wait long.
func (s *stock) setAside(t *Task) {
	if t.stage != storing && t.stage != running {
		s.spend(t)
		t.dropMessage()
	}
}

func (s *stock) flush() {
	s.sendLoaded()
	if !s.stopped && s.isRecovered() {
		s.page()
		s.loadLetters()
		s.dropStaleEarly()
	}
	now := tally{tasks: s.count, shelved: s.shelved, bytes: s.bytes}
	if !s.isCaughtUp() || s.spilled > 0 {
		now.unoffered = max(s.count-s.shelved-s.resident, 0)
	}
	if !s.isCaughtUp() {
		now.horizon = s.cursor + 1
	}
	if now != s.told && s.follower.leader != nil {
		s.told = now
		s.toLeader(&s.told)
	}
}
