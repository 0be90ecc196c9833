package core

import (
	"github.com/signalbox-router/signalbox/internal/queue"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// The conditions of the router's own errors.
const (
	conditionUndelivered wire.Condition = queue.ConditionUndelivered
	conditionInDoubt     wire.Condition = queue.ConditionInDoubt
	conditionExpired     wire.Condition = queue.ConditionExpired
	conditionStalled     wire.Condition = "signalbox:stalled"
)

// A verdict is what became of a delivery. A message with several deliveries gets the highest.
type verdict uint8

const (
	superseded  verdict = iota // by other deliveries of the same message
	undelivered                // no consumer had it
	released                   // by a consumer
	refused                    // by the router: malformed, expired, or too large for the consumer
	modified                   // by a consumer
	inDoubt                    // handed over, and then the consumer vanished
	dropped                    // pre-settled, and given up for a slow consumer
	accepted
	rejected // by a consumer
)

// A result is a verdict, and the state that says so to a sender.
type result struct {
	verdict verdict
	state   *wire.State
}

var (
	resultAccepted = result{accepted, wire.Accepted}
	resultInDoubt  = result{inDoubt, wire.Rejected(wire.Errorf(conditionInDoubt,
		"the message was handed to a consumer, which went away without settling it"))}

	resultMissesQueue = result{inDoubt, wire.Rejected(wire.Errorf(conditionInDoubt,
		"a consumer accepted the message, but one of the address's queues gave it up"))}

	errLinkEnded = wire.Rejected(wire.Errorf(conditionInDoubt,
		"the router ended the link while the message was on its way; it may still be delivered"))
	errExpired = wire.Rejected(wire.Errorf(conditionExpired,
		"the message's ttl or absolute-expiry-time passed before a consumer took it"))

	deliveryFailed = &wire.State{Kind: wire.CodeModified, DeliveryFailed: true}
)

func undeliveredError(format string, args ...any) *wire.State {
	return wire.Rejected(wire.Errorf(conditionUndelivered, format, args...))
}

// consumerResult classifies what a consumer said, or nil if it left without a word.
func consumerResult(outcome *wire.State) result {
	switch {
	case outcome == nil:
		return resultInDoubt
	case outcome.Kind == wire.CodeAccepted:
		return resultAccepted
	case outcome.Kind == wire.CodeRejected:
		return result{rejected, outcome}
	case outcome.Kind == wire.CodeReleased:
		return result{released, outcome}
	}
	return result{modified, outcome}
}

// forSender returns the outcome that a sender is given; release is its undelivered setting.
func (r result) forSender(release bool) *wire.State {
	switch {
	case release && r.verdict == undelivered:
		return wire.Released
	case release && r.verdict == inDoubt:
		return deliveryFailed
	}
	return r.state
}

// A ballot finds one outcome for a message from the results of its copies.
type ballot struct {
	result     result // the weightiest so far
	resultCost int    // charged for keeping it
}

// weigh keeps the weightier of the result so far and r. An acceptance outweighs a state that only counts as one.
func (b *ballot) weigh(r result, isLast bool, memory *memory, payer *account) {
	if r.verdict <= b.result.verdict && (r.state != wire.Accepted || b.result.verdict != accepted) {
		return
	}
	b.result = r
	if isLast || r.state == wire.Accepted || r.verdict != rejected && r.verdict != modified && r.verdict != accepted {
		return
	}
	// A consumer's outcome is kept until the other copies are settled. The
	// consumer chose how large it is, so without room it is cut short.
	if size := r.state.Size(); memory.withinShare(payer, size) {
		b.resultCost += size
		memory.charge(payer, size)
	} else {
		b.result.state = r.state.Abridged(128) // too little to charge for
	}
}

// Counts are the totals of a link or an address since it came to be.
type Counts struct {
	In  uint64 // messages that arrived
	Out uint64 // deliveries that were handed over

	// Outcomes of unsettled messages. Rejected includes the router's own rejections.
	Accepted, Rejected, Released, Modified, Undelivered, InDoubt uint64

	// Lost counts what was pre-settled and not delivered: on an address each
	// copy, on a sender each message that no consumer got, and on a tap its misses.
	Lost uint64
}

func (c *Counts) add(v verdict, presettled bool) { c.addMany(1, v, presettled) }

func (c *Counts) addMany(count int, v verdict, presettled bool) {
	switch n := uint64(count); {
	case presettled:
		if v != accepted && v != dropped { // a drop was asked for, and only its address counts it
			c.Lost += n
		}
	case v == accepted:
		c.Accepted += n
	case v == rejected || v == refused:
		c.Rejected += n
	case v == released:
		c.Released += n
	case v == modified:
		c.Modified += n
	case v == undelivered:
		c.Undelivered += n
	case v == inDoubt:
		c.InDoubt += n
	}
}
