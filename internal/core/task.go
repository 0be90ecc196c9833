package core

import (
	"cmp"

	"github.com/signalbox-router/signalbox/internal/queue"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// taskOverhead is what a queue's own bookkeeping costs for a task, here and at its scheduler.
const taskOverhead = 768

// A task is a message as one queue has it at its sender's router. It implements [queue.Message].
// Until it is settled it counts among the message's open deliveries.
type task struct {
	message *message
	queue   *taskQueue
	cost    int
	sender  *sender // that it had when it was settled
	settled bool
}

func (q *taskQueue) newTask(m *message, cost int) *task {
	t := m.core.queues.tasks.Get()
	t.message, t.queue, t.cost = m, q, cost
	m.pin()
	m.core.memory.charge(m.account, cost)
	return t
}

func (t *task) Dispatch(h *queue.Handout) {
	q, m := t.queue, t.message
	q.address.lastMoved = m.core.now()
	if h.Member.Router == h.Origin.ID {
		q.Arrive(h, m.core.newAttempt(m))
	} else {
		q.sendAway(m, h)
	}
}

func (t *task) SetAside() {
	if m := t.message; m.from != nil {
		m.from.vacate(m)
	}
}

var taskVerdicts = [...]verdict{queue.Completed: accepted, queue.Failed: rejected, queue.Undelivered: undelivered, queue.InDoubt: inDoubt}

func (t *task) Settle(o queue.Outcome) {
	if t.settled {
		return
	}
	t.settled = true
	m, r := t.message, resultAccepted
	if o.Fate == queue.Completed {
		m.address.lastMoved = m.core.now()
	} else {
		r, m.missesQueue = result{taskVerdicts[o.Fate], o.State}, true
	}
	if m.presettled && r.verdict != accepted {
		m.address.lose(r)
	}
	t.sender = m.from
	m.merge(r)
}

func (t *task) CutOff(cause *wire.Error) {
	if s := cmp.Or(t.message.from, t.sender); s != nil {
		s.cutOff(cause)
	}
}

func (t *task) IsAwaited() bool { return t.message.from != nil && !t.message.presettled }

func (t *task) Pieces() [][]byte { return t.message.body.Chunks() }

// MayStay leaves most of the address's share to its senders.
func (t *task) MayStay() bool {
	const most = 16 << 20
	m := t.message
	return m.account.used < min(m.core.memory.share()/4, most)
}

func (t *task) Release() {
	m := t.message
	qs := &m.core.queues
	m.core.memory.refund(m.account, t.cost)
	m.unpin()
	*t = task{}
	qs.tasks.Put(t)
}
