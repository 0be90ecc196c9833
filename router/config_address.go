package router

import "time"

// An AddressRule says how messages to some addresses are delivered.
//
// It has either a Prefix or a Pattern. Any other field that is not set comes
// from the rule whose pattern is "#", and failing that has the default given here.
type AddressRule struct {
	// Name is for management to refer to the rule by. It is optional, and is never inherited.
	Name string `toml:"name"`

	// Prefix matches an address and all below it: "p" is the pattern "p.#".
	Prefix string `toml:"prefix"`

	// Pattern matches word by word: "*" is one word, and "#" is zero or more.
	Pattern string `toml:"pattern"`

	// Fanout says how many consumers get each message. The default is [FanoutMultiple].
	Fanout Fanout `toml:"fanout"`

	// Bias says which link is chosen, under [FanoutSingle] or inside a group.
	// It needs a Fanout, in this rule or in the rule "#". The default is [BiasDefault].
	Bias Bias `toml:"bias"`

	// LBModeBySubject replaces Fanout and Bias for messages with these
	// subjects. It is inherited whole, and only if it is nil.
	LBModeBySubject map[string]LBMode `toml:"lb_mode_by_subject"`

	// NoConsumer says what senders meet while the address has no consumer.
	NoConsumer NoConsumerPolicy `toml:"no_consumer"`

	// Linger is how long messages wait for a new consumer after the last one
	// has left. Zero means not at all. The default is 30 seconds.
	Linger *time.Duration `toml:"linger"`

	// Undelivered says how a sender learns that no consumer settled its message.
	Undelivered UndeliveredPolicy `toml:"undelivered"`

	// SlowConsumer says what happens when a consumer falls behind.
	SlowConsumer SlowConsumerPolicy `toml:"slow_consumer"`

	// MaxBehind is how many messages may wait for a consumer under [SlowConsumerDrop]. The default is 1,000.
	MaxBehind int `toml:"max_behind"`

	// Settlement says how much of a delivery's settlement passes between its two ends.
	Settlement SettlementPolicy `toml:"settlement"`

	// Selectors says what a receiver meets that asks for a selector, or to browse.
	Selectors SelectorPolicy `toml:"selectors"`

	// Priority, from 0 to 9, is that of the messages between routers. By default all are equal, at 4.
	Priority *int `toml:"priority"`

	// HeaderPriority lets each message's header give its priority, where there is no Priority.
	HeaderPriority *bool `toml:"header_priority"`

	// Available is true by default. If it is false, links and messages for the addresses are refused.
	Available *bool `toml:"available"`

	// SendPhase and ReceivePhase, from 0 to 9, are the phases that senders feed and that receivers
	// read. Each phase is an address of its own, so where they differ, a waypoint must carry the
	// messages from one to the other. The default is 0.
	SendPhase    *int `toml:"send_phase"`
	ReceivePhase *int `toml:"receive_phase"`

	// Fallback lets receivers with the link option "fallback" take the messages while there is no other consumer.
	Fallback *bool `toml:"fallback"`

	// StallTimeout detaches a consumer that has neither taken nor settled
	// anything for this long while messages waited. Zero, the default, means never.
	StallTimeout *time.Duration `toml:"stall_timeout"`

	// ClientOptions are the link options that clients may set, such as "name"
	// or "lb-mode". Naming modes, such as "round_robin", lets clients choose
	// those and no others. Nil is inherited, and by default is every option.
	// An empty slice that is not nil is none.
	ClientOptions []string `toml:"client_options"`

	// Queues are the distributed queues on each address. They are never inherited.
	Queues []QueueConfig `toml:"queue"`
}

// A Fanout says how many consumers of an address get each message.
type Fanout string

// The fanouts.
const (
	FanoutMultiple Fanout = "multiple" // each link that names no group, and one link of each group
	FanoutSingle   Fanout = "single"   // one link; groups play no part
	FanoutGroup    Fanout = "group"    // one link of each group, where the links that name none are one more
)

// A Bias says which link is chosen, where one of several gets a message.
type Bias string

// The biases.
const (
	BiasDefault    Bias = "default"     // closest under FanoutSingle, and spread inside groups
	BiasClosest    Bias = "closest"     // those of the lowest path cost take turns, and are waited for
	BiasSpread     Bias = "spread"      // those that are ready take turns
	BiasBalanced   Bias = "balanced"    // the ready one with the lowest sum of unsettled messages and path cost
	BiasLatency    Bias = "latency"     // the ready one that is expected to accept soonest
	BiasWeighted   Bias = "weighted"    // the ready one with the fewest unsettled messages
	BiasRoundRobin Bias = "round_robin" // each in a fixed circle, which waits for one that is not ready
	BiasSorted     Bias = "sorted"      // the one with the lowest name, which is waited for
)

// An LBMode is a fanout and a bias in one word, as a message's annotation x-opt-lb-mode has them.
type LBMode string

// The modes. LBModeNone is [FanoutMultiple], and each other is [FanoutSingle] with the bias of its name.
const (
	LBModeNone       LBMode = "none"
	LBModeClosest    LBMode = "closest"
	LBModeSpread     LBMode = "spread"
	LBModeBalanced   LBMode = "balanced"
	LBModeLatency    LBMode = "latency"
	LBModeWeighted   LBMode = "weighted"
	LBModeRoundRobin LBMode = "round_robin"
	LBModeSorted     LBMode = "sorted"
)

// A NoConsumerPolicy says what senders meet while an address has no consumer.
type NoConsumerPolicy string

// The policies for an address with no consumer.
const (
	NoConsumerWait NoConsumerPolicy = "wait" // senders get no credit; the default
	NoConsumerFail NoConsumerPolicy = "fail" // messages are undelivered at once
)

// An UndeliveredPolicy is the outcome of a message that no consumer settled.
type UndeliveredPolicy string

// The policies for undelivered messages.
const (
	UndeliveredReject  UndeliveredPolicy = "reject"  // rejected, with the reason; the default
	UndeliveredRelease UndeliveredPolicy = "release" // released, or modified if a consumer may have had it
)

// A SlowConsumerPolicy says what happens when a consumer falls behind.
type SlowConsumerPolicy string

// The policies for slow consumers.
const (
	SlowConsumerWait SlowConsumerPolicy = "wait" // its senders slow down; the default
	SlowConsumerDrop SlowConsumerPolicy = "drop" // it loses its oldest pre-settled messages
)

// A SettlementPolicy says how much of a delivery's settlement passes between its sender and its consumer.
type SettlementPolicy string

// The policies for settlement.
const (
	SettlementOutcome SettlementPolicy = "outcome" // the consumer's outcome, which settles both ends; the default
	SettlementRelay   SettlementPolicy = "relay"   // every state, and each end's settling, in both directions
)

// A SelectorPolicy says what a receiver that asks for a selector meets. No selector is ever applied.
type SelectorPolicy string

// The policies for selectors.
const (
	SelectorsRefuse SelectorPolicy = "refuse" // its link is refused; the default
	SelectorsIgnore SelectorPolicy = "ignore" // it gets every message
)
