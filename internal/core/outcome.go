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

func (c *Counts) add(v verdict, presettled bool) {
	switch {
	case presettled:
		if v != accepted && v != dropped { // a drop was asked for, and only its address counts it
			c.Lost++
		}
	case v == accepted:
		c.Accepted++
	case v == rejected || v == refused:
		c.Rejected++
	case v == released:
		c.Released++
	case v == modified:
		c.Modified++
	case v == undelivered:
		c.Undelivered++
	case v == inDoubt:
		c.InDoubt++
	}
}
