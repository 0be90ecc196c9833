package core

import (
	"log/slog"
	"time"

	"github.com/signalbox-router/signalbox/internal/buffer"
	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/idlist"
	"github.com/signalbox-router/signalbox/internal/mesh"
	"github.com/signalbox-router/signalbox/internal/overlay"
	"github.com/signalbox-router/signalbox/internal/record"
)

// meshState is what a core has once it may link to others. It is its overlay's host.
type meshState struct {
	core    *Core
	overlay *overlay.Overlay
	timer   timer
	account account // for packets that pass through, or are half received

	// homed holds the addresses whose names point to a router, by its id.
	homed     map[string]*idlist.List[*address]
	peers     map[dq.RouterID]*peer // that are present
	links     idlist.List[*MeshLink]
	roster    map[string]Member
	reach     int // how many routers could be reached when the queues were last told
	datagrams []Datagram

	trustsEdges bool

	// Work for the end of the batch.
	discovered []*address // held until then
	relieved   []*flow    // whose consumers may be ready again
	due        []*intake  // whose grants are to be reviewed
	reporting  []*peer    // that have results to send

	// Scratch, for one message.
	outgoing, incoming record.Parcel
	convoy             []*flow
	stops              []overlay.Stop
	labels, result     []byte
	run                []byte // of the consignment that is being made up

	consignments buffer.FreeList[consignment]
}

func newMeshState(c *Core) *meshState {
	m := &meshState{core: c, homed: map[string]*idlist.List[*address]{}, peers: map[dq.RouterID]*peer{}}
	m.overlay = overlay.New(overlay.Settings{
		ID: c.settings.ID, Node: mesh.Node(c.settings.Mesh.Boot), Edge: c.settings.Mesh.Edge, Started: c.started,
		LinkTimeout: c.settings.Mesh.LinkTimeout, MaxMessageSize: c.settings.MaxMessageSize, MaxLinks: c.settings.MaxLinks,
	}, m, c.host.Pool)
	return m
}

// MeshTerms are the settings of a mesh that may change at any time.
type MeshTerms struct {
	TrustEdges  bool       // their clients may use this router's management and events
	RoutesLevel slog.Level // at which changes of next hops are logged
}

// SetMeshTerms needs [Settings.Mesh]. After [Core.Reload], it also closes the links that their listeners no longer admit.
func (c *Core) SetMeshTerms(terms MeshTerms, now time.Time) {
	c.begin(now)
	defer c.end()
	if c.mesh.trustsEdges != terms.TrustEdges {
		c.mesh.trustsEdges = terms.TrustEdges
		c.mesh.relistEdgesEvents()
	}
	c.mesh.overlay.LogRoutesAt(terms.RoutesLevel)
	for _, l := range c.mesh.links.From(0) {
		l.review()
	}
}

// relistEdgesEvents starts or ends the subscriptions that edges' clients have to our events.
func (m *meshState) relistEdgesEvents() {
	for handler, entry := range m.overlay.Lookup(EventsAddress) {
		if p := handler.(*peer); p.IsEdge() {
			p.Listed(mesh.Change{Entry: entry, Removed: !m.trustsEdges})
		}
	}
}

// TrustsEdges reports whether the clients of edges may manage other routers.
func (c *Core) TrustsEdges() bool { return c.mesh != nil && c.mesh.trustsEdges }

// peer returns the router with the given id if it is present, else nil. The mesh may be nil too.
func (m *meshState) peer(id string) *peer {
	if m != nil {
		if p, ok := m.overlay.Find(id); ok {
			return p.Handler().(*peer)
		}
	}
	return nil
}

// flush does the mesh's work for the end of a batch, and reports whether that has left more.
func (m *meshState) flush() (more bool) {
	drain(&m.relieved, (*flow).supplyConsumers)
	drain(&m.due, (*intake).review)
	drain(&m.discovered, (*address).release)
	drain(&m.reporting, (*peer).finishReport)
	m.overlay.Flush()
	if reach := m.overlay.Reachable(); reach != m.reach {
		m.reach = reach
		for _, q := range m.core.queues.all.From(0) {
			q.MeshChanged()
		}
	}
	return len(m.relieved)+len(m.due)+len(m.discovered)+len(m.reporting) > 0
}

// drain does a list of work, including what is added meanwhile.
func drain[T any](list *[]*T, do func(*T)) {
	for i := 0; i < len(*list); i++ { //nolint:intrange // a range would miss what is added
		do((*list)[i])
	}
	clear(*list)
	*list = (*list)[:0]
}

func (m *meshState) onTimer() { m.overlay.Tick() }

// The rest implements [overlay.Host].

func (m *meshState) Now() time.Duration { return m.core.now() }

func (m *meshState) WakeBy(deadline time.Duration) { m.core.timers.Arm(&m.timer, m, deadline) }

func (m *meshState) Log(level slog.Level, message string, attrs ...slog.Attr) {
	if !m.core.isStopping() {
		m.core.journal.log(level, message, attrs...)
	}
}

func (m *meshState) Logs(level slog.Level) bool { return level >= m.core.settings.LogLevel }

// Reserve gives packets up to a quarter of the memory. One is let in however
// full that is: it may bring the very results that would free some.
func (m *meshState) Reserve(n int) bool {
	memory := &m.core.memory
	if m.account.used > 0 && (m.account.used+n > memory.limit/4 || memory.used+n > memory.limit) {
		return false
	}
	memory.charge(&m.account, n)
	return true
}

func (m *meshState) Release(n int) { m.core.memory.refund(&m.account, n) }

func (m *meshState) Arrived(p *overlay.Peer) overlay.PeerHandler { return newPeer(m.core, p) }

// maxDatagrams bounds those that the core's owner has not taken.
const maxDatagrams = 1024

func (m *meshState) Datagram(from string, payload []byte) {
	if len(m.datagrams) < maxDatagrams {
		m.datagrams = append(m.datagrams, Datagram{from, payload})
	}
}
