package core

import (
	"bytes"

	"github.com/signalbox-router/signalbox/internal/addr"
	"github.com/signalbox-router/signalbox/internal/queue"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// An attempt is a task's message at its member's router, from its arrival until it has been
// both written and settled. It implements [queue.Copy] and [endpoint.Delivery].
type attempt struct {
	core    *Core
	message *message // pinned, until its bytes are needed no more
	account *account
	copied  int // bytes in the outbox that are charged to the account

	member    *member
	held      *queue.Attempt // from when it is sent until it is settled
	inOutbox  bool
	messageID []byte // canonical
}

func (c *Core) newAttempt(m *message) *attempt {
	a := c.queues.attempts.Get()
	a.core, a.message, a.account = c, m, m.account
	m.pin()
	return a
}

func (a *attempt) Fits(to queue.Link, h *queue.Handout) bool {
	head, replaced := a.core.stampTask(h, a.message)
	return uint64(a.message.size()+len(head)-replaced) <= to.(*member).link.MaxMessageSize()
}

func (a *attempt) Send(to queue.Link, held *queue.Attempt) {
	c, m, member := a.core, a.message, to.(*member)
	a.member, a.held, a.inOutbox = member, held, true
	if member.inQueue.HasTimeLimit() {
		a.readMessageID()
	}
	head, replaced := c.stampTask(&held.Handout, m)
	whole, contiguous := m.contiguous()
	switch size := len(head) + len(whole) - replaced; {
	case m.format != 0:
		member.link.SendShared(a, m.body, m.format, true)
	case contiguous && member.link.CanCopy(size, 0) && c.memory.sharedFree() > 0:
		a.message, a.copied = nil, size
		c.memory.charge(a.account, size)
		member.link.SendCopyOf(a, head, whole[replaced:], true)
		m.unpin()
	default:
		member.link.SendStamped(a, head, m.body, replaced, true)
	}
	member.took()
}

// readMessageID keeps what a member without access to annotations names the task by.
func (a *attempt) readMessageID() {
	var head wire.Head
	if m := a.message; m.format == 0 && a.core.parseHead(&head, m.content) == nil && len(head.Properties) > 0 {
		if id, _, _, _ := head.Identity(); len(id) <= 2*addr.MaxLength {
			a.messageID = wire.AppendCanonicalID(a.messageID, id)
		}
	}
}

func (a *attempt) HasID(id []byte) bool { return len(id) > 0 && bytes.Equal(id, a.messageID) }

func (a *attempt) Drop() {
	a.unpin()
	a.recycleIfDone()
}

func (a *attempt) unpin() {
	if a.message != nil {
		a.message.unpin()
		a.message = nil
	}
}

func (a *attempt) recycleIfDone() {
	if qs := &a.core.queues; a.held == nil && !a.inOutbox {
		a.account, a.copied, a.member, a.messageID = nil, 0, nil, a.messageID[:0]
		qs.attempts.Put(a)
	}
}

func (a *attempt) Flushed(written bool) {
	a.core.memory.refund(a.account, a.copied)
	if a.inOutbox = false; written && a.held != nil {
		a.held.Written()
	}
	a.Drop()
}

// Abandoned is followed by Settled, which says all.
func (*attempt) Abandoned() {}

func (a *attempt) Progressed() { a.held.Progressed() }

func (a *attempt) Settled(outcome *wire.State) {
	held := a.held
	a.held = nil
	a.member.unsettled--
	a.member.counts.add(consumerResult(outcome).verdict, false)
	a.recycleIfDone()
	held.Settled(outcome)
}
