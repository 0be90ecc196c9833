package management

import (
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/signalbox-router/signalbox/fanout"
	"github.com/signalbox-router/signalbox/internal/core"
)

// tellHoldUps says what keeps messages from moving, causes before effects, and reports whether anything does.
func (s *story) tellHoldUps() bool {
	before := len(s.lines)
	s.tellMissingConsumer()
	s.tellAwaitedConsumers()
	s.tellHeldSenders()
	if len(s.lines) == before {
		s.say("nothing holds traffic up")
		return false
	}
	if s.Waiting > 0 {
		s.say("waiting: %s in the router", count(s.Waiting, "message"))
	}
	return true
}

func (s *story) tellMissingConsumer() {
	if s.Consumers > 0 || s.Rule.FailWithoutConsumer {
		return
	}
	if s.Taps > 0 {
		s.say("held up: there is no consumer (a tap is not one), so senders get no credit")
	} else {
		s.say("held up: there is no consumer, so senders get no credit")
	}
	if s.Lingering > 0 {
		s.say("held up: %s will linger for %v more, and be undelivered if no consumer has attached by then",
			count(s.Lingering, "message"), roughly(s.LingerLeft))
	}
}

func (s *story) tellAwaitedConsumers() {
	for _, l := range s.awaitedConsumers() {
		if l.Credit == 0 {
			s.say("held up: consumer %q has had no credit for %v", displayName(&l), roughly(l.NoCreditFor))
		} else {
			s.say("held up: consumer %q has credit, but is not reading its socket, or its session window is full", displayName(&l))
		}
	}
}

// awaitedConsumers returns those that messages wait for, or that the next one would.
func (s *story) awaitedConsumers() []core.LinkInfo {
	var awaited []core.LinkInfo
	add := func(l core.LinkInfo) {
		if !canTake(&l) && !slices.ContainsFunc(awaited, func(known core.LinkInfo) bool { return known.ID == l.ID }) {
			awaited = append(awaited, l)
		}
	}
	for _, l := range s.WaitedFor {
		add(l)
	}
	for _, next := range s.Next {
		add(next.Link)
		for _, l := range s.ConsumerLinks {
			if next.Open && (next.Scope == fanout.AnyLink || l.Group == next.Link.Group) {
				add(l)
			}
		}
	}
	return awaited
}

func (s *story) tellHeldSenders() {
	if s.MemoryFull {
		s.say("held up: the address holds %s, which is all of its share of memory_limit", humanize.IBytes(uint64(s.Memory)))
	}
	if s.MemoryFull || slices.ContainsFunc(s.HeldSenders, hasFullWindow) {
		for _, l := range s.ConsumerLinks {
			if l.Unsettled > 0 {
				s.say("held up: consumer %q has not settled %s", displayName(&l), count(l.Unsettled, "message"))
			}
		}
	}
	for _, l := range s.HeldSenders {
		switch {
		case l.Paused:
			s.say("held up: the socket of sender %q has not been read for %v, for want of memory", displayName(&l), roughly(l.PausedFor))
		case hasFullWindow(l):
			s.say("held up: the window of sender %q is full, with %s (link_capacity)", displayName(&l), count(l.Unsettled, "unsettled message"))
		}
	}
}

func hasFullWindow(sender core.LinkInfo) bool { return sender.Unsettled >= sender.Capacity }
