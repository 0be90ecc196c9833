package core

import (
	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/queue"
	"github.com/signalbox-router/signalbox/internal/spell"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// ControlAddress takes what members have to say beside their outcomes: start, renew and leave.
const ControlAddress = "$queue"

const maxControlSize = 64 << 10

var controlActions = []string{"start", "renew", "leave"}

// control acts on a message for [ControlAddress] at once, so it needs no memory and no place in a window.
func (s *sender) control(f *endpoint.Fragment, e *envelope, content content) {
	r := resultAccepted
	if fault := s.conn.control(content); fault != nil {
		r = result{refused, wire.Rejected(fault)}
	}
	s.countArrival(e, content.size(), f.Receipt.Presettled())
	s.counts.add(r.verdict, f.Receipt.Presettled())
	s.link.Settle(f.Receipt, r.state)
}

func (c *Conn) control(content content) *wire.Error {
	if size := content.size(); size > maxControlSize {
		return wire.Errorf(wire.MessageSizeExceeded, "a message for %s has %d bytes, but the limit is %d", ControlAddress, size, maxControlSize)
	}
	message, ok := content.contiguous()
	if !ok {
		message = content.body.AppendPrefix(nil, content.size())
	}
	var head wire.Head
	var action, task wire.Value
	properties, err := wire.ApplicationProperties(message)
	if err == nil && len(properties) > 0 {
		if action, err = properties.Lookup("action"); err == nil {
			task, err = properties.Lookup("task")
		}
	}
	if err == nil {
		err = head.Parse(message, true)
	}
	if err != nil {
		return malformed(err)
	}
	word, _ := action.Text()
	id, _ := task.Text()
	switch spell.Index(word, controlActions) {
	case 0:
		return c.withAttempt(string(id), head.CorrelationID(), (*queue.Attempt).Start)
	case 1:
		return c.withAttempt(string(id), head.CorrelationID(), (*queue.Attempt).Renew)
	case 2:
		for _, m := range c.members.From(0) {
			m.inQueue.Leave()
		}
		return nil
	}
	return wire.Errorf(wire.InvalidField, `the application property "action" is %s; %s`, spell.Quote(string(word)), spell.Hint(string(word), controlActions))
}

// withAttempt calls do for the task that each member of the connection holds under an id.
func (c *Conn) withAttempt(task string, correlationID wire.Value, do func(*queue.Attempt)) *wire.Error {
	messageID := wire.AppendCanonicalID(nil, correlationID)
	if task == "" && len(messageID) == 0 {
		return wire.Errorf(wire.InvalidField, `name the task by the application property "task", or give its message-id as the correlation-id`)
	}
	found := false
	for _, m := range c.members.From(0) {
		if a := m.inQueue.Find(task, messageID); a != nil {
			do(a)
			found = true
		}
	}
	if !found {
		return wire.Errorf(wire.NotFound, "no member of this connection holds that task, or it has timed out")
	}
	return nil
}
