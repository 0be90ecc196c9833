// Package dq says how to join a distributed queue: [MemberOptions] are a member's own
// settings, and [ParseAdapter] reads them from the command line of a Rendezvous adapter.
//
// To be a member, see package [github.com/signalbox-router/signalbox/dq/worker].
//
// Later releases may add fields to any struct, so name those that you set, and do not compare structs with ==.
package dq

import "time"

// MemberOptions are the settings that a member of a queue chooses for itself. The
// router's rule for the queue gives each that is nil. Times count in whole milliseconds.
type MemberOptions struct {
	// SchedulerWeight is at least 1. The member with the greatest is the scheduler.
	SchedulerWeight *uint16

	// Heartbeat is how often the scheduler says that it is alive, and Activation is the
	// longer silence after which it is replaced. All members of a queue must agree on both.
	Heartbeat  *time.Duration
	Activation *time.Duration

	// Weight ranks the member: a task goes to the available one with the greatest.
	Weight *uint32

	// AcceptTime is how long the member has to confirm that it has started a task, and
	// CompleteTime, which must be longer, how long it has to complete one. Zero is no limit.
	AcceptTime   *time.Duration
	CompleteTime *time.Duration

	// Tasks is how many tasks the member may hold at once: at least 1.
	Tasks *int

	// ConfirmStart says that the member confirms its starts, so that the rule's accept
	// time binds it. An AcceptTime other than zero says so too.
	ConfirmStart bool
}
