package overlay

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/internal/record"
	"github.com/signalbox-router/signalbox/mesh"
)

// rerouteInterval gathers a burst of changes into one advert and one computation of routes.
const rerouteInterval = 5 * time.Millisecond

// Admit returns why a router may not be a neighbour, if it may not.
func (o *Overlay) Admit(n Neighbor) error {
	node := mesh.Node(n.Boot)
	switch {
	case o.stopping:
		return errors.New(shuttingDown)
	case n.ID == o.settings.ID || node == o.settings.Node:
		return twinError(n.ID)
	case n.Edge && o.settings.Edge:
		return fmt.Errorf("%q and %q are both edge routers: let each join an interior one", o.settings.ID, n.ID)
	}
	for p := range o.Peers() {
		switch {
		case p.node == node && (p.ID() != n.ID || p.IsEdge() != n.Edge):
			return fmt.Errorf("%q has the boot id of %q: restart it", n.ID, p.ID())
		case p.node == node || p.ID() != n.ID:
		case p.reachable:
			return twinError(n.ID)
		case n.Edge && !p.IsEdge():
			return fmt.Errorf("the edge router %q has the id of an interior one: give it an id of its own", n.ID)
		}
	}
	return nil
}

func twinError(id string) error {
	return fmt.Errorf("another router of the mesh has the id %q: give each its own with [router] id or --id. "+
		"If it has just restarted, this passes within the link_timeout", id)
}

// reroute brings our advert, the routes and the peers up to date.
func (o *Overlay) reroute() {
	o.routedAt, o.linksChanged, o.topologyChanged = o.host.Now(), false, false
	inUse := o.linksInUse()
	advertised := make([]mesh.Link, len(inUse))
	byNode := make(map[mesh.Node]*Link, len(inUse))
	for i, l := range inUse {
		advertised[i], byNode[l.node()] = mesh.Link{To: l.node(), Cost: l.neighbor.Cost}, l
	}
	o.floodDelta()
	o.advertise(advertised)

	routes := o.topology.Routes(o.settings.Node)
	o.dropYoungerTwins(routes)
	// Handlers may send to any peer, so all have their routes before the first is told.
	var changed []*Peer
	var found record.Versions
	for _, p := range o.peerList {
		route, reachable := routes[p.node]
		if reachable && !p.reachable {
			found = append(found, o.version(p.node))
		}
		if p.setRoute(route, byNode[route.NextHop]) {
			changed = append(changed, p)
		}
	}
	// A neighbour may have forgotten a router whose advert is no news to us.
	o.offer(found)
	for _, p := range changed {
		o.changes++
		if p.handler != nil {
			p.handler.Rerouted()
		} else if p.reachable {
			p.arrive()
		}
	}
	for _, p := range o.peerList {
		if p.reachable {
			p.checkPath()
		}
	}
}

// setRoute reports whether the cost or the reach has changed. A nil link means no route.
func (p *Peer) setRoute(route mesh.Route, via *Link) (changed bool) {
	o, was := p.overlay, p.reachable
	if via != p.via {
		o.changes++
	}
	if p.via, p.reachable = via, via != nil; p.reachable {
		changed, p.route = !was || route.Cost != p.route.Cost, route
		p.announce = p.announce || !was && p.generation > 0
	} else if was {
		changed, p.lostAt = true, o.host.Now()
		o.host.WakeBy(p.lostAt + LeaveAfter)
	}
	return changed
}

// linksInUse returns the best link to each neighbour, sorted by node; for an edge, only its uplink.
func (o *Overlay) linksInUse() []*Link {
	if o.settings.Edge {
		if o.uplink == nil || o.uplink.down {
			if o.uplink = nil; len(o.links) == 0 {
				return nil
			}
			o.uplink = slices.MinFunc(o.links, func(a, b *Link) int { return cmp.Compare(a.neighbor.Cost, b.neighbor.Cost) })
		}
		return []*Link{o.uplink}
	}
	links := slices.Clone(o.links)
	slices.SortStableFunc(links, func(a, b *Link) int {
		return cmp.Or(cmp.Compare(a.node(), b.node()), explicitFirst(a, b), cmp.Compare(a.neighbor.Cost, b.neighbor.Cost))
	})
	return slices.CompactFunc(links, func(a, b *Link) bool { return a.node() == b.node() })
}

func explicitFirst(a, b *Link) int {
	switch {
	case a.neighbor.Explicit == b.neighbor.Explicit:
		return 0
	case a.neighbor.Explicit:
		return -1
	}
	return 1
}

// dropYoungerTwins settles a clash that admission could not see, as when two
// meshes merge. Every router stops routing to the younger twin, and its neighbours close their links to it.
func (o *Overlay) dropYoungerTwins(routes map[mesh.Node]mesh.Route) {
	// An edge is trusted less than its clock, so it never displaces an interior router.
	isOlder := func(a, b *record.Advert) bool {
		if a.Edge != b.Edge {
			return b.Edge
		}
		return cmp.Or(cmp.Compare(a.Started, b.Started), cmp.Compare(a.Node, b.Node)) < 0
	}
	oldest := map[string]*record.Advert{o.self.ID: &o.self}
	for _, p := range o.peerList {
		if _, ok := routes[p.node]; !ok {
			continue
		}
		loser := &p.advert
		switch other := oldest[p.ID()]; {
		case other == nil:
			oldest[p.ID()] = loser
			continue
		case other != &o.self && isOlder(loser, other):
			oldest[p.ID()], loser = loser, other
		}
		delete(routes, loser.Node)
		for _, l := range slices.Clone(o.links) {
			if l.node() == loser.Node {
				l.fail(twinError(loser.ID))
			}
		}
	}
	if o.linksChanged {
		o.host.WakeBy(o.routedAt + rerouteInterval)
	}
}
