package overlay

import (
	"cmp"
	"slices"

	"github.com/signalbox-router/signalbox/internal/mesh"
	"github.com/signalbox-router/signalbox/internal/record"
)

// reroute brings our advert, the routes and the peers up to date.
func (o *Overlay) reroute() {
	o.linksChanged, o.topologyChanged = false, false
	o.pace.spend(o.host.Now(), len(o.peerList))
	inUse := o.linksInUse()
	advertised := make([]mesh.Link, len(inUse))
	byNode := make(map[mesh.Node]*Link, len(inUse))
	for i, l := range inUse {
		advertised[i], byNode[l.node()] = mesh.Link{To: l.node(), Cost: l.neighbor.Cost}, l
	}
	o.floodDelta()
	o.advertise(advertised)

	routes := o.topology.Routes(o.settings.Node)
	o.dropTwins(routes)
	// Handlers may send to any peer, so all have their routes before the first is told.
	var changed []*Peer
	var found record.Versions
	o.reachable = 0
	for _, p := range o.peerList {
		route, reachable := routes[p.node]
		if reachable && !p.reachable {
			found = append(found, o.version(p.node))
		}
		if p.setRoute(route, byNode[route.NextHop]) {
			changed = append(changed, p)
		}
		if p.reachable && !p.IsEdge() {
			o.reachable++
		}
	}
	o.logNextHops()
	// A neighbour may have forgotten a router whose advert is no news to us.
	o.offer(found)
	o.requestMissingAdverts(inUse)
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
			p.main.checkPath()
			p.express.checkPath()
		}
	}
}

// Drain tells the others to route through this router only where there is no other way.
func (o *Overlay) Drain() { o.draining, o.linksChanged = true, true }

// IsDraining reports whether the router has said that it is about to stop.
func (p *Peer) IsDraining() bool { return p.overlay.topology.Advert(p.node).Draining }

// setRoute reports whether the cost or the reach has changed. A nil link means no route.
func (p *Peer) setRoute(route mesh.Route, via *Link) (changed bool) {
	o, was := p.overlay, p.reachable
	p.path = nil
	if via != p.via {
		o.changes++
	}
	if p.via, p.reachable = via, via != nil; p.reachable {
		changed, p.route = !was || route.Cost != p.route.Cost, route
		if !was {
			o.tickPeersBy(o.host.Now()) // its timers go on, and a former run of it may be forgotten
		}
	} else if was {
		changed, p.lostAt = true, o.host.Now()
		o.tickPeersBy(p.lostAt + LeaveAfter)
	}
	return changed
}

// linksInUse returns the best link to each neighbour, sorted by node; for an edge, only its uplink.
func (o *Overlay) linksInUse() []*Link {
	if o.settings.Edge {
		if o.chooseUplink(); o.uplink == nil {
			return nil
		}
		return []*Link{o.uplink}
	}
	links := slices.DeleteFunc(slices.Clone(o.links), func(l *Link) bool { return l.isShortcut })
	slices.SortStableFunc(links, func(a, b *Link) int {
		return cmp.Or(cmp.Compare(a.node(), b.node()), trueFirst(a.neighbor.Explicit, b.neighbor.Explicit), cmp.Compare(a.neighbor.Cost, b.neighbor.Cost))
	})
	return slices.CompactFunc(links, func(a, b *Link) bool { return a.node() == b.node() })
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
