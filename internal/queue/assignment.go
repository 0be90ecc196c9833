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
	for i, position := range n.positions {
		switch t := o.tasks.Get(position); {
		case t == nil || t.stage != waiting:
		case t.isWithheld():
			t.needDelays()
			t.notBefore = q.now() + withheldPause
			o.tellRetry(t, false)
		case whole && !t.hasExpired():
			o.dispatch(t, n, i)
		default:
			t.needDelays()
			t.notBefore = q.now() + returnPause
			o.retry(t, false)
		}
	}
}

func (o *origin) dispatch(t *Task, n *assign, index int) {
	r := &t.record
	t.stage, t.adopted = running, false
	h := &o.pool.handout
	if n.isPackage {
		h.Number, h.Index, h.Size = n.number, index, len(n.positions)
	} else {
		h.Number, h.Index, h.Size = n.number+int64(index), 0, 1
	}
	t.last = turn{n.member, o.follower.term.Epoch, h.Number, r.Attempts + 1}
	h.Origin, h.Position, h.Stored, h.DeadLetter = o.self.Router, r.Position, t.isStored, r.DeadLetter
	h.Member, h.Term, h.Attempt, h.Key, h.Lane = n.member, o.follower.term, t.last.count, "", n.lane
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
