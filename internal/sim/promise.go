package sim

import (
	"bytes"
	"slices"

	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// This file checks what senders and receivers were promised. That no delivery
// is settled twice is left to the scripted peers, which police the protocol.

// checkArrival records that a receiver has got a message.
func (t *traffic) checkArrival(r *receiver, got *coretest.Received) *receipt {
	number, ok := numberIn(got.Bytes)
	if !ok || number >= len(t.messages) || !bytes.Equal(got.Bytes, t.messages[number].encoded) {
		fail("messages arrive byte for byte: %v got %.60q", r, got.Bytes)
	}
	m := t.messages[number]
	if t.tracef("%v gets m%d", r, number); m.address != r.address {
		fail("messages stay at their address: %v got %v", r, m)
	}
	for _, other := range m.copies {
		if other.receiver == r {
			fail("no message arrives twice: %v got %v again", r, m)
		} else if m.party(other.receiver) == m.party(r) {
			fail("one copy for each consumer: %v and %v both got %v", other.receiver, r, m)
		}
	}
	if latest := r.latest[m.sender]; latest == nil || latest.number < number {
		r.latest[m.sender] = m
	} else if !t.mayHaveMoved(m, r) {
		fail("order holds: %v got %v after m%d", r, m, latest.number)
	}
	c := &receipt{message: m, receiver: r, got: got}
	if m.copies = append(m.copies, c); got.Presettled {
		c.outcome = wire.Accepted
	}
	return c
}

// mayHaveMoved reports whether m may first have been meant for another link than r.
func (t *traffic) mayHaveMoved(m *message, r *receiver) bool {
	return t.class != calm && !r.tap && slices.ContainsFunc(m.address.receivers, func(other *receiver) bool {
		// A message whose consumers have all gone starts afresh.
		return other != r && !other.tap && (m.party(other) == m.party(r) || t.mayHaveLost(other))
	})
}

// mayHaveLost reports whether any router may have seen the receiver go. One that does not read may not know it yet.
func (t *traffic) mayHaveLost(r *receiver) bool { return t.disturbed || !r.isLive() || r.stalled }

// checkOutcome holds what a sender was told against what the consumers did.
func (t *traffic) checkOutcome(m *message) {
	outcome, copies := m.sent.Outcome, m.consumed()
	if outcome == nil {
		return // it was pre-settled, or its sender has gone
	}
	if t.hidesFaults() && outcome.Kind != wire.CodeAccepted {
		fail("clients notice nothing: %v is %s", m, describe(outcome))
	}
	if slices.ContainsFunc(copies, func(c *receipt) bool { return c.outcome != nil && isSame(c.outcome, outcome) }) {
		t.checkPrecedence(m, outcome, copies)
		return
	}
	switch condition := routersCondition(m, outcome); condition {
	case "signalbox:undelivered", wire.ConnectionForced, wire.ResourceLimitExceeded: // the last two end a link in mid-message
		if len(copies) > 0 {
			fail("undelivered only if no consumer had it: %v is %s, but %v had it", m, describe(outcome), copies[0].receiver)
		}
	case "signalbox:in-doubt":
		// A dynamic address is served until its router closes, and a sender that is paused for memory may be detached.
		if t.drainsOnlyInTime() && slices.Contains(t.named, m.address) && m.sender.link.Error == nil {
			fail("a drain that ends in time leaves nothing in doubt: %v is", m)
		}
		if m.sender.isLive() && !slices.ContainsFunc(m.address.receivers, t.mayHaveLost) {
			fail("in doubt only for a reason: %v is, though nothing has failed or left", m)
		}
	case "signalbox:expired", wire.MessageSizeExceeded:
		if condition == wire.MessageSizeExceeded && len(m.encoded) <= t.maxMessageSize() || condition != wire.MessageSizeExceeded && m.ttl == 0 {
			fail("refused only for a reason: %v is %s", m, describe(outcome))
		}
		if slices.ContainsFunc(copies, func(c *receipt) bool { return c.outcome != wire.Released }) {
			fail("refused only if no consumer kept it: %v is %s", m, describe(outcome))
		}
	default:
		fail("%v only if a consumer said so: %v is %s", outcome.Kind, m, describe(outcome))
	}
}

func (t *traffic) checkDrained(r *coretest.Router) {
	for _, m := range t.messages {
		for _, c := range m.consumed() {
			if c.receiver.router == r && c.outcome == nil && c.receiver.wasClosedByDrain() && slices.Contains(t.named, m.address) {
				fail("a drain waits for outcomes: %v was closed while it had %v", c.receiver, m)
			}
		}
	}
}

func isSame(a, b *wire.State) bool { return bytes.Equal(a.Append(nil), b.Append(nil)) }

// routersCondition returns the cause of an outcome that is a router's own, however it is put.
func routersCondition(m *message, outcome *wire.State) wire.Condition {
	switch releases := m.address.rule.ReleaseUndelivered; {
	case outcome.Error != nil:
		return outcome.Error.Condition
	case releases && outcome.Kind == wire.CodeReleased:
		return "signalbox:undelivered"
	case releases && outcome.DeliveryFailed:
		return "signalbox:in-doubt"
	}
	return ""
}

// checkPrecedence expects the weightiest of several consumers' outcomes, unless one may have been lost.
func (t *traffic) checkPrecedence(m *message, outcome *wire.State, copies []*receipt) {
	weight := func(s *wire.State) int {
		return slices.Index([]wire.Code{wire.CodeReleased, wire.CodeModified, wire.CodeAccepted, wire.CodeRejected}, s.Kind)
	}
	for _, c := range copies {
		if !t.mayHaveLost(c.receiver) && (c.outcome == nil || weight(c.outcome) > weight(outcome)) {
			fail("one outcome for all copies: %v is %s, but at %v it is %s", m, describe(outcome), c.receiver, describe(c.outcome))
		}
	}
}

// checkReachedAll is for runs in which nothing may be lost, pre-settled or not.
func (t *traffic) checkReachedAll(m *message) {
	for _, r := range m.address.receivers {
		reached := slices.ContainsFunc(m.copies, func(c *receipt) bool { return m.party(c.receiver) == m.party(r) })
		if !reached && (!r.tap || t.roomy) {
			fail("clients notice nothing: %v never reached %s", m, m.party(r))
		}
	}
}

// missedElsewhere counts the taps on other routers that were sent m, but may have had no room for it.
func (t *traffic) missedElsewhere(m *message) (taps int) {
	for _, r := range m.address.receivers {
		got := slices.ContainsFunc(m.copies, func(c *receipt) bool { return c.receiver == r })
		if r.tap && !got && !t.roomy && r.router != m.sender.router {
			taps++
		}
	}
	return taps
}

// checkCrossings expects each message to have crossed a link if it had to, and none twice.
func (t *traffic) checkCrossings() {
	most := make([]int, len(t.messages))
	for c, n := range t.crossings {
		most[c.message] = max(most[c.message], n)
	}
	bytesTo := map[*address]int{}
	for _, m := range t.messages {
		bytesTo[m.address] += len(m.encoded) + kib/2
	}
	for _, m := range t.messages {
		// Taps hold nobody up, so a router that has only taps is left behind when its first window is full.
		allowed := 1
		if bytesTo[m.address] > 32*kib {
			allowed += len(m.copies) - len(m.consumed()) + t.missedElsewhere(m)
		}
		travelled := slices.ContainsFunc(m.copies, func(c *receipt) bool { return c.receiver.router != m.sender.router })
		if n := most[m.number]; n > allowed || travelled != (n > 0) {
			fail("one copy crosses a link: %v crossed one %d times", m, n)
		}
	}
}
