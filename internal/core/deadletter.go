package core

import (
	"github.com/signalbox-router/signalbox/internal/wire"
)

// A letter leads from a dead letter back to the task that it was made of.
type letter struct {
	queue    *taskQueue
	position int64
}

type letterResult struct {
	position int64
	accepted bool
}

// DeadLetter sends a copy that says why the task failed, and does not expire.
// It is on the task's own account, so a dead letter's slow consumer slows the task's senders.
func (t *task) DeadLetter(position int64, address string, cause *wire.Error) {
	original, c := t.message, t.message.core
	a := c.address(address)
	body := c.host.Pool.NewBody()
	rest := original.body.Cursor()
	if original.format == 0 {
		b := wire.AppendString(wire.AppendSymbol(nil, failureAnnotation), cause.Error())
		b = wire.AppendString(wire.AppendSymbol(b, originalAddressAnnotation), t.queue.address.name)
		head, replaced := c.stamp(&wire.Stamp{Annotations: b, Count: 2, DropPrefix: annotationPrefix, ClearExpiry: true}, original.content)
		body.Append(head, false)
		for replaced > 0 {
			replaced -= len(rest.Next(replaced))
		}
	}
	for rest.Left() > 0 {
		piece := rest.Next(rest.Left())
		body.Append(piece, rest.Left() == 0)
	}
	m := c.newMessage(original.account, a, content{body: body}, original.format)
	body.Release()
	m.mode, m.mayLinger, m.letter = a.rule.Mode, true, &letter{t.queue, position}
	m.requester = original.requester
	a.counts.In++
	a.openStoredQueues()
	a.route(m, nil)
	m.routed()
}

func (l *letter) conclude(r result) {
	q := l.queue
	q.letters = append(q.letters, letterResult{l.position, r.verdict == accepted})
	q.Wake()
}
