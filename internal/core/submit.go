package core

import (
	"crypto/sha256"
	"encoding/binary"

	"github.com/signalbox-router/signalbox/internal/addr"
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
