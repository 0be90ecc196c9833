package overlay

import (
	"iter"
	"log/slog"
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/mesh"
	"github.com/signalbox-router/signalbox/internal/record"
)

const (
	// LeaveAfter is how long a router may be out of reach before its consumers
	// are gone and its messages in doubt. It covers a redial, an edge's change
	// of uplink, and the moments in which adverts disagree.
	LeaveAfter = time.Second

	// ForgetAfter is how long a router must be out of reach, and out of the roster, to be forgotten.
	ForgetAfter = time.Minute

	// keepGenerations is how long a forgotten router's channel can come back without a surprise.
	keepGenerations = 24 * time.Hour
)

// A Peer is another router. It is present, and has a handler, from when it is
// first reachable until it has been out of reach for [LeaveAfter].
type Peer struct {
	overlay *Overlay
	node    mesh.Node
	advert  record.Advert // the zero one until it has arrived
	handler PeerHandler

	reachable bool
	lostAt    time.Duration // since when it has not been
	route     mesh.Route
	via       *Link    // to the next hop; nil if not reachable
	path      []string // from it to us; nil until asked for

	lastBulletin uint64 // the highest number that has arrived

	channels
}

type forgotten struct {
	generation int64
	at         time.Duration
}

// peer returns the peer of a node, which may be news.
func (o *Overlay) peer(n mesh.Node) *Peer {
	p := o.peers[n]
	if p == nil {
		p = &Peer{overlay: o, node: n, lostAt: o.host.Now()}
		p.openChannels()
		if former, ok := o.generations[n]; ok {
			p.startOver(former.generation)
			delete(o.generations, n)
		}
		o.peers[n], o.peerList = p, append(o.peerList, p)
		o.tickPeersBy(p.lostAt + ForgetAfter)
	}
	return p
}

// Peers yields every router of which an advert is held.
func (o *Overlay) Peers() iter.Seq[*Peer] {
	return func(yield func(*Peer) bool) {
		for _, p := range o.peerList {
			if p.advert.Seq > 0 && !yield(p) {
				return
			}
		}
	}
}

// Find returns the router with the given id, if one is present.
func (o *Overlay) Find(id string) (*Peer, bool) {
	p, ok := o.byID[id]
	return p, ok
}

// ID returns the router's id.
func (p *Peer) ID() string { return p.advert.ID }

// Node returns the router's boot id.
func (p *Peer) Node() mesh.Node { return p.node }

// IsEdge reports whether it is an edge router.
func (p *Peer) IsEdge() bool { return p.advert.Edge }

// Handler returns what [Host.Arrived] did, or nil if the router is not present.
func (p *Peer) Handler() PeerHandler { return p.handler }

// Reachable reports whether there is a route to the router.
func (p *Peer) Reachable() bool { return p.reachable }

// Cost returns the cost of the route, or of the last one that there was.
func (p *Peer) Cost() int { return p.route.Cost }

// NextHop returns the neighbour by which the router is reached, if it is.
func (p *Peer) NextHop() (Neighbor, bool) {
	if p.via == nil {
		return Neighbor{}, false
	}
	return p.via.neighbor, true
}

// SharesLinkWith reports whether packets for the two routers leave by the same link.
func (p *Peer) SharesLinkWith(other *Peer) bool { return p.via == other.via }

// IsNeighbor reports whether a link to the router is up, in use or not.
func (p *Peer) IsNeighbor() bool {
	return slices.ContainsFunc(p.overlay.links, func(l *Link) bool { return l.node() == p.node })
}

// Entries returns the router's list in the directory.
func (p *Peer) Entries() []mesh.Entry { return p.overlay.directory.Entries(p.node) }

func (p *Peer) arrive() {
	o := p.overlay
	if former := o.byID[p.ID()]; former != nil {
		former.leave() // it has restarted, or is the younger of twins
	}
	o.byID[p.ID()] = p
	o.host.Log(slog.LevelInfo, "router joined", slog.String("peer", p.ID()), slog.Int("cost", p.route.Cost))
	p.handler = o.host.Arrived(p)
	for _, entry := range p.Entries() {
		p.handler.Listed(mesh.Change{Entry: entry})
	}
}

func (p *Peer) leave() {
	o, handler := p.overlay, p.handler
	delete(o.byID, p.ID())
	o.host.Log(slog.LevelWarn, "router left", slog.String("peer", p.ID()))
	p.handler = nil
	if p.used {
		p.startOver(p.generation + 1)
	}
	handler.Left()
}

// The peers have one deadline between them, so that the links' heartbeats do not visit them all.

func (o *Overlay) tickPeersBy(deadline time.Duration) {
	if deadline < o.peersDueAt {
		o.peersDueAt = deadline
		o.host.WakeBy(deadline)
	}
}

// isPeerDue is [Overlay.isDue] for a deadline of a peer's.
func (o *Overlay) isPeerDue(deadline time.Duration) bool {
	if deadline <= o.host.Now() {
		return true
	}
	o.tickPeersBy(deadline)
	return false
}

func (o *Overlay) tickPeers() {
	o.peersDueAt = endpoint.Never
	for _, p := range o.peerList {
		p.tick()
	}
	o.forgetPeers()
}

func (p *Peer) tick() {
	switch {
	case p.handler == nil:
	case p.reachable:
		p.main.tick()
		p.express.tick()
	case p.overlay.isPeerDue(p.lostAt + LeaveAfter):
		p.leave()
	}
}

// SetRoster says which routers the roster holds, by id.
func (o *Overlay) SetRoster(ids []string) {
	o.roster = make(map[string]bool, len(ids))
	for _, id := range ids {
		o.roster[id] = true
	}
	o.forgetPeers()
}

func (o *Overlay) forgetPeers() {
	now := o.host.Now()
	o.peerList = slices.DeleteFunc(o.peerList, func(p *Peer) bool {
		// The roster's entry is for the successor, if the router has one.
		inRoster := o.roster[p.ID()] && o.byID[p.ID()] == nil
		if p.reachable || p.handler != nil || inRoster || !o.isPeerDue(p.lostAt+ForgetAfter) {
			return false
		}
		if p.generation > 0 {
			o.generations[p.node] = forgotten{p.generation, now}
		}
		o.topology.Forget(p.node)
		o.directory.Forget(p.node)
		delete(o.peers, p.node)
		o.changes++
		return true
	})
	for node, f := range o.generations {
		if now-f.at > keepGenerations {
			delete(o.generations, node)
		}
	}
}
