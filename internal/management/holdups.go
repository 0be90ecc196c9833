package management

import (
	"cmp"
	"slices"

	"github.com/dustin/go-humanize"
)

// tellHoldUps says what keeps messages from moving, causes before effects, and reports whether anything does.
func (s *story) tellHoldUps() bool {
	before := len(s.lines)
	s.tellMissingContainers()
	s.tellMissingConsumer()
	s.tellAwaitedConsumers()
	s.tellQueueHoldUps()
	s.tellHeldSenders()
	if len(s.lines) == before {
		s.say("nothing holds traffic up")
		return false
	}
	for _, r := range s.reports() {
		if r.Waiting > 0 {
			s.say("waiting: %s%s", count(r.Waiting, "message"), cmp.Or(on(r.Router), " in the router"))
		}
	}
	return true
}

func (s *story) tellMissingConsumer() {
	switch {
	case s.Consumers > 0 || !s.NeedsConsumer:
		return
	case s.QueueCount > 0: // each speaks for itself
	case s.FallsBack: // the fallback's consumers give senders credit
	case len(s.LinkRoutes) > 0:
		if s.Senders > 0 {
			s.say("held up: there is no consumer (a routed receiver is not one), so senders that are not routed get no credit")
		}
	case s.Taps > 0:
		s.say("held up: there is no consumer (a tap is not one), so senders get no credit")
	default:
		s.say("held up: there is no consumer, so senders get no credit")
	}
	if s.Lingering > 0 {
		s.say("held up: %s will linger for %v more, and be undelivered if no consumer has attached by then",
			count(s.Lingering, "message"), roughly(s.LingerLeft))
	}
}

func (s *story) tellAwaitedConsumers() {
	for _, l := range s.awaitedConsumers() {
		switch {
		case slices.Contains(s.Unreachable, l.Router):
			s.say("held up: consumer %v cannot be reached", l)
		case l.Rough:
			s.say("held up: consumer %v is not ready for more", l)
		case l.Credit == 0:
			s.say("held up: consumer %v has had no credit for %v", l, roughly(l.NoCreditFor))
		default:
			s.say("held up: consumer %v has credit, but is not reading its socket, or its session window is full", l)
		}
	}
}

// awaitedConsumers returns, once each, those that messages wait for on any router, or that the next one would.
func (s *story) awaitedConsumers() []link {
	var awaited []link
	// That messages do wait outweighs a guess that the consumer is ready.
	add := func(l link, messagesWait bool) {
		if l = s.exact(l); (!l.Ready || l.Rough && messagesWait) && !slices.ContainsFunc(awaited, l.is) {
			awaited = append(awaited, l)
		}
	}
	for _, r := range s.reports() {
		for _, l := range r.WaitedFor {
			add(l, true)
		}
	}
	for _, next := range s.Next {
		add(next.Link, next.Open)
		for _, l := range s.ConsumerLinks {
			if next.Open && (next.OfAll || l.Group == next.Link.Group) {
				add(l, true)
			}
		}
	}
	return awaited
}

func (s *story) tellHeldSenders() {
	var senders []link
	var memoryFull bool
	for _, r := range s.reports() {
		if senders = append(senders, r.HeldSenders...); r.MemoryFull {
			memoryFull = true
			s.say("held up: the address holds %s%s, which is all of its share of memory_limit", humanize.IBytes(uint64(r.Memory)), on(r.Router))
		}
	}
	if memoryFull || slices.ContainsFunc(senders, hasFullWindow) {
		for _, l := range s.consumers() {
			if l.Unsettled > 0 {
				s.say("held up: consumer %v has not settled %s", l, count(l.Unsettled, "message"))
			}
		}
	}
	for _, l := range senders {
		switch {
		case l.Paused:
			s.say("held up: the socket of sender %v has not been read for %v, for want of memory", l, roughly(l.PausedFor))
		case hasFullWindow(l):
			s.say("held up: the window of sender %v is full, with %s (link_capacity)", l, count(l.Unsettled, "unsettled message"))
		}
	}
}

func hasFullWindow(sender link) bool { return sender.Unsettled >= sender.Capacity }
