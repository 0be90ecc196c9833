package dq

import (
	"fmt"
	"time"
)

// Settings are those of a queue as a whole. [DefaultSettings] has their defaults.
type Settings struct {
	MaxAttempts  int           // 0: no limit
	RetryDelay   time.Duration // the first pause before a retry
	DeadLetter   string        // the address of tasks that failed for good; empty: none
	DedupeWindow time.Duration // 0: off
	Quorum       int           // the routers that a scheduler must reach, its own included

	// The rest concern only an ordered queue.
	Ordered         bool
	Lanes           int // 0: one for each key
	PackageMessages int
	PackageBytes    int
	PackageWait     time.Duration
	OnError         OnError
	MaxParked       int // messages; those that are stored do not count
}

// MaxLanes is the greatest number of lanes.
const MaxLanes = 65536

// DefaultSettings returns the settings of a queue that nothing configures.
func DefaultSettings() Settings {
	return Settings{
		MaxAttempts: 20, RetryDelay: 100 * time.Millisecond,
		PackageMessages: 1, PackageBytes: 1 << 20, OnError: Block, MaxParked: 10000,
	}
}

// OnError says what becomes of a key when one of its messages fails for good.
type OnError uint8

// The values of [OnError].
const (
	// Block gives the message up, and refuses the key's later ones until it is resumed.
	Block OnError = iota + 1
	// Park keeps the message, and lines the key's later ones up behind it.
	Park
	// Skip gives the message up, and goes on with the key's next.
	Skip
)

// onErrorNames has the names of the values, from Block on.
var onErrorNames = []string{"block", "park", "skip"}

// String returns the value's name, such as "park".
func (e OnError) String() string {
	if e < Block || e > Skip {
		return fmt.Sprintf("OnError(%d)", uint8(e))
	}
	return onErrorNames[e-Block]
}

// MemberSettings are those that each member of a queue has. [DefaultMemberSettings] has their defaults.
type MemberSettings struct {
	SchedulerWeight uint16        // the greatest is elected
	Heartbeat       time.Duration // equal for all members
	Activation      time.Duration // the silence after which a scheduler is replaced; equal for all members
	Weight          uint32        // the greatest that is available gets a task
	AcceptTime      time.Duration // 0: no limit
	CompleteTime    time.Duration // 0: no limit
	Tasks           int           // how many it may hold at once

	// ConfirmStart says that the member gives a sign when it starts a task. Any
	// other member has accepted a task once that is written to its socket.
	ConfirmStart bool
}

// DefaultMemberSettings returns the settings of a member that nothing configures.
func DefaultMemberSettings() MemberSettings {
	return MemberSettings{SchedulerWeight: 1, Heartbeat: time.Second, Activation: 3 * time.Second, Weight: 1, Tasks: 1}
}
