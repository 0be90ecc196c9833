package queue

import "slices"

func (n *assign) apply(q *Queue, from *peer) {
	o := &q.origin
	if from != q.follower.leader {
		return
	}
	// A task that no longer waits has been reported already. The rest of its package goes back.
	whole := !n.isPackage || !slices.ContainsFunc(n.positions, func(position int64) bool {
		t := o.tasks.Get(position)
		return t == nil || t.stage != waiting || t.hasExpired() || t.isWithheld()
	})
	h := &o.pool.handout
	h.Origin, h.Member, h.Term, h.Lane = o.self.Router, n.member, o.follower.term, n.lane
	for i, position := range n.positions {
		switch t := o.tasks.Get(position); {
		case t == nil || t.stage != waiting:
		case t.isWithheld():
			t.needDelays()
			t.notBefore = q.now() + withheldPause
			o.tellRetry(t, false)
		case whole && !t.hasExpired():
			h.Number, h.Index, h.Size = n.place(i)
			o.dispatch(t, h)
		default:
			t.needDelays()
			t.notBefore = q.now() + returnPause
			o.retry(t, false)
		}
	}
}

// place returns the number of the hand-out that the task at an index belongs to, and its index in that of a size.
func (n *assign) place(i int) (number int64, index, size int) {
	if n.isPackage {
		return n.number, i, len(n.positions)
	}
	return n.number + int64(i), 0, 1
}

// dispatch completes a hand-out, and sends the task's message with it.
func (o *origin) dispatch(t *Task, h *Handout) {
	r := &t.record
	h.Position, h.Attempt, h.Stored, h.DeadLetter, h.Key = r.Position, r.Attempts+1, t.isStored, r.DeadLetter, ""
	t.stage, t.adopted, t.last = running, false, turn{h.Member, h.Term.Epoch, h.Number, h.Attempt}
	if t.isOrdered() {
		h.Key = r.Key
	}
	if t.isStored {
		o.stock.dispatch(t, h)
	} else {
		t.message.Dispatch(h)
	}
}

// Stranded says that a task's message could not be sent on its way.
func (q *Queue) Stranded(h *Handout) {
	if t := q.origin.tasks.Get(h.Position); t != nil && t.stage == running && t.last.id() == h.attemptID() {
		q.origin.endAttempt(t, returned)
	}
}
