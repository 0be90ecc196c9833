package queue

import (
	"github.com/signalbox-router/signalbox/internal/idlist"
	"github.com/signalbox-router/signalbox/internal/idtable"
)

// The crew is the queue's members on this router. It has the last word on what each can take.
type crew struct {
	*Queue
	members idtable.Table[Member] // by link
	inOrder idlist.List[*Member]
	changed []*Member // whose room the leader may need to hear of
	lastPin int64

	debtors   map[string]*debtor // by the router's name
	debtTimer timer
}

// Arrive takes a task's message to its member, or returns it to its origin.
func (q *Queue) Arrive(h *Handout, message Copy) {
	c := &q.crew
	m := c.members.Get(h.Member.Link)
	if m == nil {
		message.Drop()
		q.TurnAway(h, false)
		return
	}
	if j := m.jobFor(h); j != nil {
		j.add(h, message)
		return
	}
	message.Drop()
	m.lastReturned = h.attemptID()
	q.TurnAway(h, false)
}

// TurnAway returns a task that this router has no memory for, or whose message was too large to reach it.
func (q *Queue) TurnAway(h *Handout, tooLarge bool) {
	n := &q.pool.result
	*n = result{position: h.Position, attempt: h.attemptID(), ending: returned}
	if tooLarge {
		n.ending = unfit
	}
	q.tell(q.peer(h.Origin), n)
}

// jobFor returns the job that a message belongs to, which may be a new one, or nil if the member cannot take it.
func (m *Member) jobFor(h *Handout) *job {
	for _, j := range m.partial {
		if j.attempts[0].attemptID() == h.attemptID() && j.attempts[0].Origin == h.Origin {
			return j
		}
	}
	switch {
	case m.leaving || h.attemptID() == m.lastReturned:
	case h.Term.precedes(m.crew.follower.term): // the new leader was told what we hold, and this was not among it
	case m.jobs.Len() >= m.settings.Tasks || m.link.Credit()-m.reserved < h.Size:
		m.full = true
		m.crew.timers.Arm(&m.timer, m, m.crew.now()+fullPause)
		m.markChanged()
	default:
		return m.newJob(h.Size)
	}
	return nil
}

func (c *crew) tellRooms() {
	for i, m := range c.changed {
		c.changed[i], m.changed = nil, false
		if r := m.room(); r != m.told {
			m.tellRoom(r)
		}
	}
	c.changed = c.changed[:0]
}

// report tells a new leader of the members, and of the keys that they work on.
// The origins of those may be gone, or be slow to say so.
func (c *crew) report() {
	for _, m := range c.inOrder.From(0) {
		m.tellRoom(m.room())
		for j := range m.jobs.All() {
			j.pin()
		}
	}
}
