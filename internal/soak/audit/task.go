package audit

import "slices"

// A queueAudit checks a stream of tasks against docs/queues.md and docs/stored-queues.md.
type queueAudit struct {
	*streamAudit
	// The faults that can make a sender's router lose track of an attempt:
	unclean  *history            // at one of its own members
	byOrigin map[string]*history // at a member elsewhere
}

func (s *streamAudit) checkTasks() {
	q := queueAudit{s, s.history.without(s.history.isCleanDrain), map[string]*history{}}
	for _, sender := range s.Senders {
		q.byOrigin[sender.Router] = q.unclean.without(func(f Fault) bool {
			// What runs elsewhere goes on while a task's own router is down, and is adopted if it is stored.
			return (f.Kind == Kill || f.Kind == Restart) && slices.Equal(f.Routers, []string{sender.Router})
		})
	}
	// Under a dedupe window all tries of a message are one task.
	taskOf := func(id ID) ID {
		if s.Dedupes {
			id.Try = 0
		}
		return id
	}
	attempts := map[ID][]*delivery{}
	for _, d := range s.deliveries {
		attempts[taskOf(d.ID)] = append(attempts[taskOf(d.ID)], d)
	}
	for queue := range s.groups {
		for _, m := range s.sendings {
			ours := inGroup(attempts[taskOf(m.ID)], queue)
			q.checkCompleted(m, queue, ours)
			if m.ID == taskOf(m.ID) {
				q.checkRepeats(ours)
			}
		}
		if s.Ordered {
			q.checkKeys(inGroup(s.deliveries, queue))
		}
	}
}

// checkCompleted expects that a member had completed a task when it was accepted, or a stored one by the next rest.
func (q queueAudit) checkCompleted(m *sending, queue string, attempts []*delivery) {
	due := m.settledAt
	if q.Stored || m.outcome == Written {
		due, _ = q.restAfter(m.At)
	}
	isOwed := m.outcome == Accepted || m.outcome == Written && !q.anyDisturbed(m, q.groups[queue], m.flight())
	completes := func(d *delivery) bool { return d.isAccepted() && d.At <= due }
	// A router that has no member of a queue in reach may know only the address's other queues.
	if slices.ContainsFunc(m.deliveries, completes) && q.allDisturbed(m, q.groups[queue], span{m.At, m.At}) {
		return
	}
	if isOwed && !slices.ContainsFunc(attempts, completes) {
		q.report.violate(Lost, "no member of %q had completed %v by %v; it went to %v", queue, m, brief(due), attempts)
	}
}

// checkRepeats expects a further attempt only if a member asked for it, or an outcome can have been lost.
func (q queueAudit) checkRepeats(attempts []*delivery) {
	var done *delivery // the latest attempt that should have been the last
	for _, d := range attempts {
		if done != nil {
			q.tally.Repeats++
			if !q.mayBeGivenUp(done, span{done.Began, d.Began}) && !q.isStale(d) && !q.isForgotten(done, d) {
				q.report.violate(Repeated, "%v came after %v", d, done)
			}
		}
		if d.Outcome == Accepted || d.Outcome == Rejected {
			done = d
		}
	}
}

// mayBeGivenUp reports whether the sender's router had cause to give an attempt up.
func (q queueAudit) mayBeGivenUp(d *delivery, during span) bool {
	origin := d.of.sender.Router
	h := q.byOrigin[origin]
	if d.consumer.Router == origin {
		h = q.unclean
	}
	return h.wasDropped(d.consumer.Name, span{d.Began, d.At + healing}) || h.wereApart(origin, d.consumer.Router, during)
}

// isStale reports whether an attempt can have been given up before it reached its member.
func (q queueAudit) isStale(d *delivery) bool {
	return q.mayBeGivenUp(d, span{d.Began, d.Began})
}

// isForgotten reports whether a message was sent again after its first task had failed, or gone with its router.
func (q queueAudit) isForgotten(first, again *delivery) bool {
	origin := first.of.sender.Router
	return first.Try != again.Try && !q.Stored &&
		(first.of.outcome != Accepted || q.history.wereApart(origin, origin, span{first.Began, again.Began}))
}
