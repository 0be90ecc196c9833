package core

import (
	"cmp"
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/internal/overlay"
)

// InteriorInfo describes an interior router that can be reached, with its links.
type InteriorInfo struct {
	RouteInfo
	Links      []string  // the interiors that it links to, sorted
	Connection int64     // the id of a mesh link to it, if it is a neighbour
	RoutedAt   time.Time // when this router last worked out its routes
}

// Interiors lists this router and the other interiors in reach, by id. On an edge, or outside a mesh, it lists none.
func (c *Core) Interiors() []InteriorInfo {
	if c.mesh == nil || c.IsEdge() {
		return nil
	}
	o := c.mesh.overlay
	connections := map[string]int64{}
	for id, l := range c.mesh.links.From(0) {
		if l.isUp() && !l.info.Edge {
			connections[l.info.ID] = id
		}
	}
	describe := func(route RouteInfo, p *overlay.Peer) InteriorInfo {
		return InteriorInfo{route, c.linkedInteriors(p), connections[route.ID], c.started.Add(o.RoutedAt())}
	}
	all := []InteriorInfo{describe(RouteInfo{ID: c.settings.ID, Boot: c.settings.Mesh.Boot, Self: true, Reachable: true}, nil)}
	for p := range o.Peers() {
		if p.Reachable() && !p.IsEdge() {
			all = append(all, describe(describePeer(p), p))
		}
	}
	slices.SortFunc(all, func(a, b InteriorInfo) int { return cmp.Compare(a.ID, b.ID) })
	return all
}

// linkedInteriors takes nil for this router.
func (c *Core) linkedInteriors(of *overlay.Peer) (ids []string) {
	for p := range c.mesh.overlay.LinksOf(of) {
		if p == nil {
			ids = append(ids, c.settings.ID)
		} else if !p.IsEdge() {
			ids = append(ids, p.ID())
		}
	}
	slices.Sort(ids)
	return ids
}

// HasAddressesOf reports whether an address is in use whose name points to another router.
func (c *Core) HasAddressesOf(id string) bool { return c.mesh != nil && c.mesh.homed[id] != nil }
