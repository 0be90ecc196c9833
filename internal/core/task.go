package core

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/signalbox-router/signalbox/internal/addr"
	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/queue"
	"github.com/signalbox-router/signalbox/internal/stored"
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

// submit gives a message to each open queue of its address, or to none if it returns a cause.
func (a *address) submit(m *message, head *wire.Head) *wire.Error {
	c := a.core
	if head == nil {
		if head = new(wire.Head); m.format == 0 {
			_ = c.parseHead(head, m.content) // it has been read without fault before
		}
	}
	key, identity, fault := a.readTask(head, m.requester)
	if fault != nil {
		return fault
	}
	s := &c.queues.submission
	s.Size, s.Format, s.DeadLetter, s.Expires, s.Sender = m.size(), m.format, m.letter != nil, 0, 0
	if m.expires != 0 {
		s.Expires = c.startedUnix + m.expires
	}
	if m.from != nil {
		s.Sender = m.from.id
	}
	for _, q := range a.queues {
		if q.open {
			if q.IsIdle() && a.waiting == 0 {
				a.lastMoved = c.now() // messages begin to wait
			}
			m.open++
			m.handedOver++
			s.Key, s.Identity, s.Message = key, identity, q.newTask(m, taskOverhead+len(key))
			q.Submit(s)
		}
	}
	return nil
}

// readTask checks that a message can be stamped, and reads as much of it as the address's queues need.
func (a *address) readTask(head *wire.Head, from *Requester) (key string, identity stored.Identity, fault *wire.Error) {
	if len(head.Annotations) > 0 {
		if err := wire.ValidateAnnotations(head.Annotations); err != nil {
			return "", identity, malformed(err)
		}
	}
	var needsKey, needsIdentity, ordered bool
	for _, q := range a.queues {
		key, identity := q.Needs()
		needsKey, needsIdentity, ordered = needsKey || key, needsIdentity || identity, ordered || q.IsOrdered()
	}
	if !needsKey && !needsIdentity {
		return "", identity, nil
	}
	id, user, group, err := head.Identity()
	switch {
	case err != nil:
		return "", identity, malformed(err)
	case ordered && len(group) > addr.MaxLength:
		return "", identity, wire.Errorf(wire.InvalidField,
			"the group-id has %d bytes, but the limit for the key of an ordered queue is %d", len(group), addr.MaxLength)
	case needsKey:
		key = string(group[:min(len(group), addr.MaxLength)])
	}
	if needsIdentity && len(id) > 0 {
		if a.core.settings.ChecksUserID && from != nil { // else the message's user-id is all there is to go by
			user = []byte(from.User)
		}
		identity = a.core.identity(user, group, id)
	}
	return key, identity, nil
}

// identity digests what makes a message a repeat. At 128 bits of SHA-256, nobody can make one that matches another's.
func (c *Core) identity(user, key []byte, id wire.Value) (identity stored.Identity) {
	b := c.queues.bytes[:0]
	b = append(binary.AppendUvarint(b, uint64(len(user))), user...)
	b = append(binary.AppendUvarint(b, uint64(len(key))), key...)
	b = wire.AppendCanonicalID(b, id)
	sum := sha256.Sum256(b)
	c.queues.keepScratch(b)
	return stored.Identity(sum[:len(identity)])
}

// keepScratch keeps a buffer for the next use, unless one odd message has made it large.
func (qs *queues) keepScratch(b []byte) {
	if cap(b) <= 64<<10 {
		qs.bytes = b
	}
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

// cutOff has the link detached at the end of the batch. Nothing that it sends until then goes on.
func (s *sender) cutOff(cause *wire.Error) {
	if s.cutOffBy == nil && !s.gone {
		s.cutOffBy, s.core.cutOff = cause, append(s.core.cutOff, s)
	}
}

func (s *sender) detachCutOff() {
	if !s.gone {
		s.link.Detach(s.cutOffBy)
	}
}

// refuseUndelivered is refuse for a message that has nowhere to go just now. If it has a key and is
// for an ordered queue, the link's later messages must not go on without it.
func (s *sender) refuseUndelivered(f *endpoint.Fragment, e *envelope, content content, cause *wire.State) {
	s.refuse(f.Receipt, e, content.size(), result{undelivered, cause})
	ordered := slices.ContainsFunc(e.rule(s.core).Queues, func(q QueueRule) bool { return q.Settings.Ordered }) ||
		e.address != nil && slices.ContainsFunc(e.address.queues, (*taskQueue).IsOrdered)
	if _, _, key, _ := e.head.Identity(); len(key) > 0 && ordered && !isDynamic(e.addressName()) {
		s.cutOff(queue.GapError(cause.Error.Description))
	}
}
