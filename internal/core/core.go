// Package core is the router's state machine: it routes messages between
// links, carries outcomes back, and decides who gets credit.
//
// Bytes and the time go in; bytes to write, log records and the next deadline
// come out. The core starts no goroutine, reads no clock and makes no system
// call. It is not safe for concurrent use: its owner locks it once for all that
// one read returned.
//
// A message's way through it:
//
//	ingress.go   arrives, in pieces or whole, and is admitted (memory.go)
//	route.go     becomes one delivery for each consumer that is chosen
//	backlog.go   waits, if it must
//	local.go     is handed over
//	delivery.go  is written, and is settled by its consumer
//	message.go   gets one outcome for its sender, or all that its consumer says (relay.go)
//	credit.go    gives its place in the sender's window to the next
//
// Small messages that arrive in a row, for consumers that are here and ready, need nothing
// of their own but the choice. They share one record in place of messages and deliveries:
//
//	marshal.go   is copied to its consumers, as a car of a train
//	train.go     gets its outcome together with the other cars
//
// If its consumer is on another router, these take the place of local.go:
//
//	remote.go    is handed to that consumer's stand-in
//	flow.go      leaves within the window of its address, once for each link
//	intake.go    arrives there, and is placed for the real consumer
//	report.go    has its result sent back
//	result.go    which finds the delivery that waits for it
//
// and a train goes by way of consignment.go and intake_run.go.
//
// Who a client is, and what it may do, is in login.go and permit.go. How its link
// finds an address (address.go) is in attach.go. A reload (reload.go) and
// a drain (drain.go) reach every link by way of review.go.
//
// For each distributed queue of its address (queue.go), package queue steers it through these:
//
//	task.go       is a task at its sender's router
//	ledger.go     is written to disk if the queue is stored, and load.go reads it back
//	queuemesh.go  travels to its member's router
//	attempt.go    is annotated (stamp.go) and sent to its member (member.go)
//	deadletter.go goes elsewhere, if it fails for good
package core

import (
	"cmp"
	"io"
	"time"

	"github.com/signalbox-router/signalbox/internal/buffer"
	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/fanout"
	"github.com/signalbox-router/signalbox/internal/idlist"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// A Core is one router.
type Core struct {
	settings    Settings
	host        endpoint.Host // its Now is the core's clock: the time since started
	started     time.Time
	startedUnix time.Duration // the same, since the Unix epoch
	wall        time.Time
	random      io.Reader
	timers      timers
	memory      memory
	journal     journal
	mesh        *meshState // nil for a router on its own
	lifecycle   lifecycle
	retirement  retirement
	review      review
	tallies

	addresses  map[string]*address
	management *address
	control    *address
	queues     queues
	ledger     ledgerState
	routes     linkRoutes
	policy     policyState

	containers        []*Conn // that are open, oldest first
	containersChanged bool
	autoLinks         []*autoLink

	// For listings, by ids that are never used twice.
	lastID      int64
	addressList idlist.List[*address]
	conns       idlist.List[*Conn]
	links       idlist.List[attachedLink]

	openConns int
	userConns map[string]int       // that are open, by user
	listeners map[string]*Listener // as of the last reload; nil before
	logins    []Login              // that the owner has not taken
	underWay  int                  // deliveries that a drain would wait for

	arrivals uint64    // numbers messages in the order of their arrival
	stale    []*sender // whose credit is to be reviewed before the lock is released
	cutOff   []*sender // that are to be detached by then
	events   []*event  // that are to be sent by then

	messages   buffer.FreeList[message]
	deliveries buffer.FreeList[delivery]
	trains     buffer.FreeList[train]
	legs       buffer.FreeList[leg]
	boarding   []*leg                     // scratch, for one train
	choices    []fanout.Choice[*consumer] // scratch, for one message
	name       []byte                     // scratch, for an address that a client spells otherwise
	head       []byte                     // scratch, for a head that spans chunks
	tracer     tracer                     // scratch, for one copy's trace
}

// New returns a router with no connections. Dynamic addresses are as
// unguessable as random is, which must never fail or block.
func New(settings Settings, random io.Reader, now time.Time) *Core {
	settings.Vocabulary = cmp.Or(settings.Vocabulary, &ownVocabulary)
	c := &Core{
		settings: settings, started: now, startedUnix: time.Duration(now.UnixNano()), wall: now, random: random,
		addresses: map[string]*address{}, userConns: map[string]int{},
		tallies: tallies{byRule: map[string]*RuleMetrics{}},
		ledger:  ledgerState{next: &LedgerWork{}, out: &LedgerWork{}},
		host: endpoint.Host{
			ContainerID:    settings.ID,
			Properties:     productProperties(settings.Vocabulary.Product, cmp.Or(settings.Vocabulary.Version, settings.Version)),
			MaxMessageSize: settings.MaxMessageSize,
			Pool:           buffer.NewPool(min(settings.MemoryLimit/8, 32<<20)),
		},
	}
	c.queues.pool.Now = c.startedUnix
	c.retirement.core, c.review.core = c, c
	c.memory.init(c)
	c.routes.init(c)
	c.journal.init(c)
	c.addBuiltIns()
	if settings.Mesh != nil {
		c.mesh = newMeshState(c)
	}
	c.followContainers()
	return c
}

func productProperties(product, version string) wire.Value {
	b, start := wire.BeginMap(nil)
	b = wire.AppendString(wire.AppendSymbol(b, "product"), product)
	b = wire.AppendString(wire.AppendSymbol(b, "version"), version)
	return wire.EndCompound(b, start)
}

func (c *Core) now() time.Duration { return c.host.Now }

func (c *Core) newID() int64 {
	c.lastID++
	return c.lastID
}

// Deadline returns when [Core.Advance] must next be called, if ever.
func (c *Core) Deadline() (time.Time, bool) {
	next := c.timers.Next()
	if next == never {
		return c.started, false
	}
	return c.started.Add(next), true
}

// Advance does what is due by now. So does every other method that takes the time.
func (c *Core) Advance(now time.Time) {
	c.begin(now)
	c.end()
}

// begin starts a batch of work, by bringing the core up to date.
func (c *Core) begin(now time.Time) {
	c.wall, c.host.Now = now, max(c.host.Now, now.Sub(c.started))
	c.queues.pool.Now = c.startedUnix + c.host.Now
	for c.timers.Next() <= c.host.Now {
		c.timers.Pop().onTimer()
	}
}

// end does once for a batch what would be wasteful to do for each message in it.
func (c *Core) end() {
	c.settle()
	for i, s := range c.stale {
		c.stale[i], s.stale = nil, false
		s.reviewCredit()
	}
	c.stale = c.stale[:0]
}

// settle does the work that a batch has left, and whatever that leaves in turn.
func (c *Core) settle() {
	for more := true; more; {
		c.memory.wakeEased()
		if c.containersChanged {
			c.followContainers()
		}
		if c.hasQueueWork() {
			drain(&c.queues.woken, (*taskQueue).flush)
			drain(&c.cutOff, (*sender).detachCutOff)
			drain(&c.events, c.sendEvent)
		}
		if len(c.routes.woken) > 0 {
			drain(&c.routes.woken, (*tunnelEnd).flush)
		}
		more = c.mesh != nil && c.mesh.flush() || c.hasQueueWork() || len(c.memory.eased) > 0 || c.containersChanged || len(c.routes.woken) > 0
	}
}

func (c *Core) hasQueueWork() bool { return len(c.queues.woken)+len(c.cutOff)+len(c.events) > 0 }
