package core

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/signalbox-router/signalbox/internal/addr"
	"github.com/signalbox-router/signalbox/internal/queue"
	"github.com/signalbox-router/signalbox/internal/stored"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// submit gives a message to each open queue of its address, or to none if it returns a cause.
func (a *address) submit(m *message, head *wire.Head) *wire.Error {
	c := a.core
	if head == nil {
		if head = new(wire.Head); m.format == 0 {
			_ = c.parseHead(head, m.content) // it has been read without fault before
		}
	}
	// What passes this can be stamped.
	if len(head.Annotations) > 0 {
		if err := wire.ValidateAnnotations(head.Annotations); err != nil {
			return malformed(err)
		}
	}
	s := &c.queues.submission
	s.Key, s.Identity = "", stored.Identity{}
	if needs := a.queuesNeed(); needs != 0 {
		if fault := a.identify(s, needs, head, m.requester); fault != nil {
			return fault
		}
	}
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
			q.Submit(q.newTask(m, taskOverhead+len(s.Key)), s)
		}
	}
	return nil
}

func (a *address) queuesNeed() (needs queue.Needs) {
	for _, q := range a.queues {
		needs |= q.Needs()
	}
	return needs
}

// identify fills in a submission's key and identity, as far as they are needed.
func (a *address) identify(s *queue.Submission, needs queue.Needs, head *wire.Head, from *Requester) *wire.Error {
	id, user, group, err := head.Identity()
	switch {
	case err != nil:
		return malformed(err)
	case len(group) > addr.MaxLength && slices.ContainsFunc(a.queues, (*taskQueue).IsOrdered):
		return wire.Errorf(wire.InvalidField,
			"the group-id has %d bytes, but the limit for the key of an ordered queue is %d", len(group), addr.MaxLength)
	case needs&queue.NeedsKey != 0:
		s.Key = string(group[:min(len(group), addr.MaxLength)])
	}
	if needs&queue.NeedsIdentity != 0 && len(id) > 0 {
		if a.core.settings.ChecksUserID && from != nil { // else the message's user-id is all there is to go by
			user = []byte(from.User)
		}
		s.Identity = a.core.identity(user, group, id)
	}
	return nil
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
