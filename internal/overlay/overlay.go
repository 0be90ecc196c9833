// Package overlay makes one network of a mesh's links. It floods what routers
// say about themselves, routes packets between any two, and gives each pair
// reliable, ordered channels that survive a change of path.
//
// Like the core that it serves, it is a state machine: no goroutine, no clock
// and no system call, under the core's lock. It knows nothing of what the
// messages and notes in its channels mean.
//
//	link.go      one connection to a neighbour: frames, heartbeats, closing
//	flood.go     passing on what routers say, and their adverts
//	catchup.go   offers and requests, for what a router has missed
//	listing.go   the directory's deltas and snapshots
//	bulletin.go  what a router tells all others once, by every way there is
//	routes.go    who can be reached, and by which link
//	pace.go      how often that is worked out
//	nexthops.go  the log of its changes
//	uplink.go    the one link that an edge uses
//	twin.go      who may be a neighbour, and which of two routers keeps an id
//	edge.go      what an edge, which is not fully trusted, may make us hold
//	packet.go    packets on their way: gathered, split by next hop, passed on
//	channels.go  the two channels to each router, and their generations
//	channel.go   numbering, acknowledging and sending again
//	priority.go  short lanes, so that urgent messages wait behind little
package overlay

import (
	"log/slog"
	"time"

	"github.com/signalbox-router/signalbox/internal/buffer"
	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/mesh"
	"github.com/signalbox-router/signalbox/internal/record"
)

// ProtocolVersion is that of the records in package record.
const ProtocolVersion = 1

// Settings describe the router that an overlay belongs to.
type Settings struct {
	ID             string
	Node           mesh.Node
	Edge           bool
	Started        time.Time
	LinkTimeout    time.Duration
	MaxMessageSize int
	MaxLinks       int // bounds an edge's list in the directory
}

// A Host is the router, as its overlay sees it. It may call the overlay from within any method.
type Host interface {
	// Now returns the time on a monotonic clock.
	Now() time.Duration
	// WakeBy asks for [Overlay.Tick] no later than the deadline.
	WakeBy(deadline time.Duration)
	Log(level slog.Level, message string, attrs ...slog.Attr)
	// Logs reports whether records of a level are kept.
	Logs(level slog.Level) bool

	// Reserve asks for memory for a packet that is passing through or half
	// received. A packet that gets none is dropped, and its source sends it again.
	Reserve(n int) bool
	Release(n int)

	// Arrived says that a router can be reached, and returns who deals with it until it has left.
	Arrived(p *Peer) PeerHandler
	// Datagram delivers a payload, which the host may keep, from the router with the given id.
	Datagram(from string, payload []byte)
}

// A PeerHandler deals with one other router. An error from it means that what it was given is garbled.
type PeerHandler interface {
	// Parcel delivers the channel's next message. Its bytes are valid only during the call.
	Parcel(label []byte, payload Payload) error
	// Notes delivers the channel's next notes.
	Notes(label []byte) error
	// Listed says that the router's entries in the directory have changed.
	Listed(change mesh.Change)
	// Rerouted says that the router's cost, or whether it can be reached, has changed.
	Rerouted()
	// Unblocked says that the channel has room again.
	Unblocked()
	// Reset says that the channel has started afresh. Whatever was sent may or may not have arrived.
	Reset()
	// Left says that the router has been out of reach for too long. The channel
	// has started afresh, and this is the handler's last call.
	Left()
}

// A Payload is a message's bytes: borrowed, or in a body that may be shared.
type Payload struct {
	Borrowed []byte
	Body     *buffer.Body
	// Stripped says that there are none, as they were too many for a router on the way.
	Stripped bool
}

// Len returns the number of bytes.
func (p Payload) Len() int {
	if p.Body != nil {
		return p.Body.Len()
	}
	return len(p.Borrowed)
}

// An Overlay is one router's part in the mesh.
type Overlay struct {
	settings Settings
	host     Host
	pool     *buffer.Pool
	draining bool
	stopping bool

	links      []*Link       // that are up, oldest first
	uplink     *Link         // of an edge: the one in use
	linksDueAt time.Duration // for the next heartbeat
	raceEnds   time.Duration // see uplinkRace

	topology  mesh.Topology
	directory mesh.Directory
	self      record.Advert
	fetching  map[mesh.Node]*Link // that owes us each snapshot
	delta     record.Delta        // our changes that are yet to be flooded
	heard     record.Delta        // scratch, for one that has arrived
	bulletin  record.Bulletin     // what we have announced in this batch

	peers      map[mesh.Node]*Peer
	peerList   []*Peer          // the same, in a fixed order
	byID       map[string]*Peer // those that are present
	roster     map[string]bool
	peersDueAt time.Duration
	// generations remembers the channels of forgotten routers, which may only have been cut off.
	generations map[mesh.Node]forgotten

	linksChanged, topologyChanged bool
	pace                          pace
	shortcutsDueAt                time.Duration
	changes                       uint64
	reachable                     int // other interior routers

	nextHops    string // as last logged
	routesLevel slog.Level

	shortLanes    bool
	awaitingLanes []*Peer // in the order of their turns

	// clashes holds the ids that two routers seem to have, and when each is to be settled.
	clashes      map[string]time.Duration
	clashesDueAt time.Duration

	dirty  []*channel // that have notes or an acknowledgement to send
	frame  []byte     // scratch, for one control record
	router packetRouter
}

// New returns the overlay of a router that has no link yet.
func New(settings Settings, host Host, pool *buffer.Pool) *Overlay {
	o := &Overlay{
		settings: settings, host: host, pool: pool,
		peers: map[mesh.Node]*Peer{}, byID: map[string]*Peer{}, generations: map[mesh.Node]forgotten{}, fetching: map[mesh.Node]*Link{},
		linksDueAt: endpoint.Never, peersDueAt: endpoint.Never, shortcutsDueAt: endpoint.Never, clashesDueAt: endpoint.Never, routesLevel: slog.LevelDebug,
		self: record.Advert{
			Advert: mesh.Advert{Node: settings.Node, Seq: 1, Edge: settings.Edge},
			ID:     settings.ID, Started: settings.Started.UnixMilli(), Protocol: ProtocolVersion,
		},
		delta: record.Delta{Node: settings.Node}, bulletin: record.Bulletin{Node: settings.Node},
	}
	o.topology.Update(o.self.Advert)
	return o
}

// Flush does once for a batch of work what would be wasteful to do for each part of it.
func (o *Overlay) Flush() {
	if (o.linksChanged || o.topologyChanged) && o.isDue(o.pace.next) {
		o.reroute()
	}
	o.resumeLanes()
	o.floodDelta()
	for i, c := range o.dirty {
		o.dirty[i] = nil
		c.flush()
	}
	o.dirty = o.dirty[:0]
	if !o.bulletin.IsEmpty() {
		o.floodBulletin()
	}
}

// Tick does what is due. [Overlay.Flush] must follow.
func (o *Overlay) Tick() {
	o.tickLinks()
	if o.isDue(o.peersDueAt) {
		o.tickPeers()
	}
	if o.isDue(o.shortcutsDueAt) {
		o.useShortcuts()
	}
	o.topologyChanged = o.topologyChanged || o.isDue(o.clashesDueAt)
}

// isDue reports whether a deadline has come. If it has not, it asks for a tick then.
func (o *Overlay) isDue(deadline time.Duration) bool {
	if deadline <= o.host.Now() {
		return true
	}
	if deadline != endpoint.Never {
		o.host.WakeBy(deadline)
	}
	return false
}

// Changes returns a number that grows when a link comes or goes, or a route changes.
func (o *Overlay) Changes() uint64 { return o.changes }

// SetMaxLinks changes that setting.
func (o *Overlay) SetMaxLinks(n int) { o.settings.MaxLinks = n }

// Reachable returns the number of other interior routers to which there is a route.
func (o *Overlay) Reachable() int { return o.reachable }

// Shutdown closes every link, once it has sent what it holds.
func (o *Overlay) Shutdown() {
	o.Flush()
	o.stopping = true
	for len(o.links) > 0 {
		o.links[0].closeGracefully()
	}
}
