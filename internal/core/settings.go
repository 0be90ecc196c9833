package core

import (
	"log/slog"
	"time"

	"github.com/signalbox-router/signalbox/internal/access"
	"github.com/signalbox-router/signalbox/internal/addr"
	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/fanout"
	"github.com/signalbox-router/signalbox/internal/linkopt"
	"github.com/signalbox-router/signalbox/internal/policy"
)

// Settings are a router's validated configuration, with no default left to fill in.
type Settings struct {
	ID              string
	Version         string
	MemoryLimit     int
	MaxMessageSize  int // at most an eighth of MemoryLimit
	MaxConnections  int
	MaxLinks        int
	LogLevel        slog.Level
	LogsConnections bool              // at the level info, rather than debug
	Rules           addr.Table[*Rule] // one must match every address
	Users           *access.Users
	Manage          *access.Manage // of every client while there are no users; nil: read, and write from loopback
	Policy          *policy.Policy // nil for none
	LinkRoutes      []LinkRoute
	AutoLinks       []AutoLink
	Vocabulary      *Vocabulary   // nil for the router's own
	ChecksUserID    bool          // a message's user-id must be its sender's
	Mesh            *MeshSettings // nil for a router on its own
}

// MeshSettings are those of a router that links to others.
type MeshSettings struct {
	Boot        uint64 // random and not 0; it tells this run of the router from every other
	Edge        bool
	LinkTimeout time.Duration
}

// A Rule says how the messages of the addresses that it matches are delivered.
type Rule struct {
	Pattern       addr.Pattern
	Mode          fanout.Mode
	ModeBySubject map[string]fanout.Mode

	FailWithoutConsumer bool // no_consumer = "fail"
	Linger              time.Duration
	ReleaseUndelivered  bool          // undelivered = "release"
	DropForSlowConsumer bool          // slow_consumer = "drop"
	StallTimeout        time.Duration // 0: never
	ForbiddenOptions    linkopt.Set   // all that client_options leaves out
	MaxBehind           int           // deliveries of a slow consumer, before the oldest are dropped; 0 for the usual number
	RelaysSettlement    bool          // settlement = "relay"
	IgnoresSelectors    bool          // selectors = "ignore"
	Priority            *uint8        // between routers; nil for the default
	HeedsHeaderPriority bool          // where there is no Priority

	// Only of mobile addresses.
	Unavailable             bool
	SendPhase, ReceivePhase Stage
	HasFallback             bool

	Queues []QueueRule // sorted by name, and no two alike; with none, a link may name any queue
}

// A QueueRule declares a distributed queue on each address that its rule matches.
type QueueRule struct {
	Name      string
	Settings  dq.Settings
	Member    dq.MemberSettings // a member's own options go over these
	Stored    bool              // settle = "stored"
	MaxStored int64             // bytes; 0 unless Stored
}

func (c *Core) rule(address string) *Rule {
	if isManagement(address) {
		return c.management.rule
	}
	if address == EventsAddress {
		return eventsRule
	}
	address, _ = SplitStage(address)
	rule, _ := c.settings.Rules.Lookup(address)
	return rule
}
