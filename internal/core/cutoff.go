package core

import (
	"slices"

	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/queue"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// A message with a key is never undelivered alone: its link is detached, so that no later one goes on without it.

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
