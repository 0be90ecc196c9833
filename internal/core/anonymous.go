package core

import (
	"time"

	"github.com/signalbox-router/signalbox/internal/wire"
)

// An anonymous sender has one window for all addresses: typically it is a
// server's, for its replies. This file keeps one client that takes nothing
// from filling that window and starving the others.

// anonymousPatience is how long an address may hold up an anonymous sender.
const anonymousPatience = time.Second

// isStuck reports whether no consumer has taken anything for as long as anonymous senders wait.
func (a *address) isStuck() bool { return a.core.now()-a.lastMoved >= anonymousPatience }

// isClogged reports whether waiting for room at the address would be in vain.
func (a *address) isClogged(d demand) bool {
	return a.isStuck() && !a.core.memory.admitsWhole(&a.account, d.size)
}

func (a *address) stuckError() *wire.State {
	return undeliveredError("%q took nothing for %v while it held up the link's other messages", a.name, anonymousPatience)
}

// watchWindow times how long an anonymous sender's window has been full.
func (s *sender) watchWindow(full bool) {
	switch {
	case !full || !s.isAnonymous():
		s.relieveAt = 0
	case s.relieveAt == 0:
		s.relieveAt = s.core.now() + anonymousPatience
		s.core.timers.Arm(&s.timer, s, s.relieveAt)
	}
}

// relieveIfDue empties a full window of its messages for addresses that are stuck.
func (s *sender) relieveIfDue() {
	if s.relieveAt == 0 || !s.core.isDue(&s.timer, s, s.relieveAt) {
		return
	}
	var stuck []*address
	seen := map[*address]bool{}
	isStuck := func(a *address) bool {
		is := a.isStuck() && a != s.core.management
		if is && !seen[a] {
			seen[a], stuck = true, append(stuck, a)
		}
		return is
	}
	// One that was handed over cannot be called undelivered. It still
	// gets its outcome, but waits for it outside the window.
	for m := s.messages.head; m != nil; m = m.next {
		if isStuck(m.address) {
			s.vacate(m)
		}
	}
	for _, t := range s.trains.From(0) {
		if isStuck(t.address) {
			t.vacate(t.waiting)
		}
	}
	for _, a := range stuck {
		a.askToGiveUp(s)
		for _, q := range a.queues {
			q.GiveUpFrom(s.id, a.stuckError().Error.Description)
		}
		a.giveUpStuck(func(m *message) bool { return m.from == s })
	}
	s.relieveAt = 0
	s.markStale()
}

// giveUpStuck makes undelivered the waiting deliveries of the messages that match.
func (a *address) giveUpStuck(match func(*message) bool) {
	cause := a.stuckError()
	for _, b := range a.backlogs() {
		for d := range b.take(func(d *delivery) bool { return d.parcel == nil && match(d.message) }) {
			d.conclude(result{undelivered, cause})
		}
	}
}

// lacksStoredQueue reports whether the rule declares a stored queue that the address does not have yet.
func (a *address) lacksStoredQueue() bool {
	declared := a.declaredQueues()
	for i := range declared {
		if declared[i].Stored && a.findQueue(declared[i].Name) == nil {
			return true
		}
	}
	return false
}

// openStoredQueues does for a message what an attach does for a link with a target, unless client_options refuse it.
func (e *envelope) openStoredQueues(s *sender) *wire.Error {
	a := e.address
	a.hold()
	defer a.release() // it may have been made for this message
	refusal := a.mayChoose(s.chosen)
	if refusal == nil {
		refusal = e.readMode(s, &e.head)
	}
	if refusal == nil {
		a.openStoredQueues()
	}
	return refusal
}
