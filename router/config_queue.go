package router

import "time"

// A QueueConfig declares a distributed queue on each address that its rule matches.
type QueueConfig struct {
	// Name tells the queue from the others on its address. The default is "default".
	Name string `toml:"name"`

	// SchedulerWeight is from 1, the default, to 65,535. The member with the
	// greatest is the scheduler. A member's own link options replace this field
	// and those that follow, as far as Tasks.
	SchedulerWeight int `toml:"scheduler_weight"`

	// Heartbeat is how often the scheduler says that it is alive. The default is 1 second.
	Heartbeat time.Duration `toml:"heartbeat,milliseconds"`

	// Activation is the silence after which the scheduler is replaced. It must
	// be longer than Heartbeat. The default is 3 seconds if that is, and
	// otherwise three heartbeats.
	Activation time.Duration `toml:"activation,milliseconds"`

	// Weight is from 0 to 2^32-1. A task goes to the available member with the
	// greatest. The default is 1.
	Weight *int64 `toml:"weight"`

	// AcceptTime is how long a member that confirms its starts has to do so. It
	// must be less than a CompleteTime. Zero, the default, means no limit.
	AcceptTime time.Duration `toml:"accept_time,milliseconds,always"`

	// CompleteTime is how long a member has to complete a task. Zero, the default, means no limit.
	CompleteTime time.Duration `toml:"complete_time,milliseconds,always"`

	// Tasks is how many tasks a member may hold at once. The default is 1.
	Tasks int `toml:"tasks"`

	// MaxAttempts is how often a task is tried before it has failed for good.
	// Zero means no limit. The default is 20.
	MaxAttempts *int `toml:"max_attempts"`

	// RetryDelay is the first pause before a retry: at least 1 ms, and by default 100 ms.
	RetryDelay time.Duration `toml:"retry_delay"`

	// DeadLetter is the address for tasks that have failed for good, if any.
	// It must not lead back to this queue.
	DeadLetter string `toml:"dead_letter"`

	// DedupeWindow is how long the id of an accepted message is remembered, so
	// that a repeat is not delivered. Zero, the default, turns that off.
	DedupeWindow time.Duration `toml:"dedupe_window,always"`

	// Quorum is how many routers the scheduler must reach to assign tasks, its own included.
	Quorum int `toml:"quorum,always"`

	// Settle says when a sender has its outcome.
	Settle SettlePolicy `toml:"settle"`

	// MaxStored bounds a stored queue's tasks on disk, in bytes. The default is
	// 10 GiB, and a queue that is not stored may have no other value.
	MaxStored int64 `toml:"max_stored,size"`

	// Ordered delivers the messages of each key, the AMQP group-id, in order.
	// Without it, the fields that follow must keep their defaults.
	Ordered bool `toml:"ordered,always"`

	// Lanes is the number of lanes that keys are hashed onto at first, up to
	// 65,536. Zero, the default, gives each key a lane of its own.
	Lanes int `toml:"lanes,always"`

	// PackageMessages bounds the messages of a lane that go to a member as one task. The default is 1.
	PackageMessages int `toml:"package_messages"`

	// PackageBytes bounds the size of a package: up to 1 GiB, and by default 1 MiB.
	PackageBytes int64 `toml:"package_bytes,size"`

	// PackageWait is how long a package that is not full waits for more. The default is zero.
	PackageWait time.Duration `toml:"package_wait,always"`

	// OnError says what becomes of a key when one of its messages fails for
	// good. The default is [OnErrorPark] for a stored queue, and otherwise [OnErrorBlock].
	OnError OnErrorPolicy `toml:"on_error"`

	// MaxParked bounds the parked messages of a queue that is not stored. The default is 10,000.
	MaxParked int `toml:"max_parked"`
}

// A SettlePolicy says when the sender of a task has its outcome.
type SettlePolicy string

// The policies for settling tasks. SettleStored needs [Settings.DataDir] and [Settings.ID].
const (
	SettleCompleted SettlePolicy = "completed" // once a member has completed it; the default
	SettleStored    SettlePolicy = "stored"    // once it is synced to disk
)

// An OnErrorPolicy says what becomes of a key when one of its messages fails for good.
type OnErrorPolicy string

// The policies for a key with a failed message.
const (
	OnErrorBlock OnErrorPolicy = "block" // the message is given up, and the later ones are refused until the key is resumed
	OnErrorPark  OnErrorPolicy = "park"  // the message is kept, and the later ones line up behind it
	OnErrorSkip  OnErrorPolicy = "skip"  // the message is given up, and the next one goes on
)
