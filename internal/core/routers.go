package core

import (
	"cmp"
	"slices"

	"github.com/signalbox-router/signalbox/internal/overlay"
)

// RouteInfo describes a router of the mesh, as this one sees it.
type RouteInfo struct {
	ID         string
	Boot       uint64
	Self, Edge bool
	Reachable  bool
	Draining   bool
	Neighbor   bool   // a link to it is up
	Cost       int    // if it is reachable
	NextHop    string // if it is reachable, and not this router

	InRoster    bool
	Zone        string // if it is in the roster
	RulesDiffer bool
}

// Routers lists this router and all others that it knows of, by id. Of several
// runs with one id it lists the one in reach, or else the last to be heard of.
func (c *Core) Routers() []RouteInfo {
	self := RouteInfo{ID: c.settings.ID, Self: true, Reachable: true, Draining: c.IsDraining()}
	m := c.mesh
	if m == nil {
		return []RouteInfo{self}
	}
	self.Boot, self.Edge = c.settings.Mesh.Boot, c.settings.Mesh.Edge
	routers, index := []RouteInfo{self}, map[string]int{self.ID: 0}
	for p := range m.overlay.Peers() {
		if i, listed := index[p.ID()]; !listed {
			index[p.ID()], routers = len(routers), append(routers, describePeer(p))
		} else if !routers[i].Reachable {
			routers[i] = describePeer(p)
		}
	}
	for i := range routers {
		r := &routers[i]
		member, inRoster := m.roster[r.ID]
		r.InRoster, r.Zone, r.RulesDiffer = inRoster, member.Zone, m.rulesDiffer(r.ID)
	}
	slices.SortFunc(routers, func(a, b RouteInfo) int { return cmp.Compare(a.ID, b.ID) })
	return routers
}

// RouteTo describes another router, if it is present, with nothing of the roster.
func (c *Core) RouteTo(id string) (RouteInfo, bool) {
	if p := c.mesh.peer(id); p != nil {
		return describePeer(p.Peer), true
	}
	return RouteInfo{}, false
}

func describePeer(p *overlay.Peer) RouteInfo {
	info := RouteInfo{ID: p.ID(), Boot: uint64(p.Node()), Edge: p.IsEdge(), Neighbor: p.IsNeighbor()}
	if hop, ok := p.NextHop(); ok {
		info.Reachable, info.Cost, info.NextHop, info.Draining = true, p.Cost(), hop.ID, p.IsDraining()
	}
	return info
}
