package ledger

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/signalbox-router/signalbox/internal/stored"
)

// An op is a kind of change. The values are part of the format.
type op byte

const (
	opQueue      op = 1 // not a change: names the queue of those that follow
	opAdd        op = 2
	opUpdate     op = 3
	opRemove     op = 4
	opSetMark    op = 5
	opDeleteMark op = 6
	opRemember   op = 7
	opMove       op = 8 // a new copy of a message, so that the old one's segment can go
)

// A change is a [stored.Write] as the journal records it. It owns all but body.
type change struct {
	op    op
	queue stored.Queue
	task  stored.Task
	name  string // of a mark
	value []byte // of a mark

	sum  uint32   // of the message
	body [][]byte // nil in a change that was read back
}

// bodySize returns how many of its record's bytes are the change's message.
func (c *change) bodySize() int64 {
	if c.op == opAdd || c.op == opMove {
		return int64(c.task.Size)
	}
	return 0
}

// newChange converts w. It refuses whatever could not be read back.
func newChange(w *stored.Write) (change, error) {
	c := change{queue: w.Queue, task: w.Task}
	c.task.Cause = append([]byte(nil), w.Task.Cause...)
	switch w.Op {
	case stored.Add:
		size := 0
		for _, piece := range w.Body {
			size += len(piece)
		}
		if size != w.Task.Size {
			return c, fmt.Errorf("task %d has size %d and a message of %d bytes", w.Task.Position, w.Task.Size, size)
		}
		c.op, c.body, c.sum = opAdd, w.Body, checksum(w.Body...)
	case stored.Update:
		c.op = opUpdate
	case stored.Remove:
		c.op = opRemove
	case stored.SetMark:
		c.op, c.name, c.value = opSetMark, w.Name, bytes.Clone(w.Value)
		if w.Value == nil {
			c.op = opDeleteMark
		}
		return c, nil
	case stored.Remember:
		c.op = opRemember
		return c, nil
	default:
		return c, fmt.Errorf("unknown kind of write %d", w.Op)
	}
	if t := &w.Task; t.Position <= 0 || t.Stage > stored.Shelved || t.Attempts < 0 || t.Releases < 0 {
		return c, fmt.Errorf("invalid task: position %d, stage %d, %d attempts, %d releases",
			t.Position, t.Stage, t.Attempts, t.Releases)
	}
	return c, nil
}

// appendChanges appends the changes without their messages.
func appendChanges(b []byte, changes []change) []byte {
	var queue stored.Queue
	for i := range changes {
		c := &changes[i]
		if c.queue != queue {
			queue = c.queue
			b = appendBytes(appendBytes(append(b, byte(opQueue)), queue.Address), queue.Name)
		}
		b = c.appendTo(append(b, byte(c.op)))
	}
	return b
}

func (c *change) appendTo(b []byte) []byte {
	t := &c.task
	switch c.op {
	case opAdd:
		return binary.BigEndian.AppendUint32(appendTask(appendInt(b, t.Position), t), c.sum)
	case opUpdate:
		return appendProgress(appendInt(b, t.Position), &t.Progress)
	case opRemove:
		return appendInt(b, t.Position)
	case opSetMark:
		return appendBytes(appendBytes(b, c.name), c.value)
	case opDeleteMark:
		return appendBytes(b, c.name)
	case opRemember:
		return appendInt(append(b, t.Identity[:]...), t.Expires)
	case opMove:
		return binary.BigEndian.AppendUint32(appendInt(appendInt(b, t.Position), t.Size), c.sum)
	default:
		return b
	}
}

// decodeChanges appends to changes those in b, whose messages must add up to bodySize.
func decodeChanges(changes []change, b []byte, bodySize int64) ([]change, error) {
	d := decoder{rest: b}
	var queue stored.Queue
	for len(d.rest) > 0 {
		c := change{op: op(d.byte()), queue: queue}
		t := &c.task
		switch c.op {
		case opQueue:
			queue = stored.Queue{Address: d.string(), Name: d.string()}
			continue
		case opAdd:
			t.Position = d.int64()
			d.task(t)
			c.sum = d.checksum()
		case opUpdate:
			t.Position, t.Progress = d.int64(), d.progress()
		case opRemove:
			t.Position = d.int64()
		case opSetMark:
			c.name, c.value = d.string(), append([]byte{}, d.bytes()...)
		case opDeleteMark:
			c.name = d.string()
		case opRemember:
			t.Identity, t.Expires = d.identity(), d.int64()
		case opMove:
			t.Position, t.Size, c.sum = d.int64(), d.count(), d.checksum()
		default:
			d.require(false)
		}
		bodySize -= c.bodySize()
		d.require(bodySize >= 0)
		changes = append(changes, c)
	}
	d.require(bodySize == 0)
	return changes, d.finish()
}
