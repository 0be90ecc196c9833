package core

import (
	"iter"
	"slices"
)

// A RoutePattern tells apart the link routes that lead to different addresses.
type RoutePattern struct {
	Text     string // as it was configured
	IsPrefix bool
	In       bool // it is for clients that send
}

// A RoutePresence says where the link routes of one pattern lead.
type RoutePresence struct {
	Containers int // connections to this router
	Spread
}

// RoutePatterns yields the patterns of this router's link routes, and of those that are active on others.
// The core may do other work between any two.
func (c *Core) RoutePatterns() iter.Seq[RoutePattern] { return slices.Values(c.routeIndex().patterns) }

// RoutePresence describes a pattern, if [Core.RoutePatterns] has it.
func (c *Core) RoutePresence(pattern RoutePattern) (presence RoutePresence, ok bool) {
	g := c.routeIndex().byPattern[pattern]
	if g == nil {
		return presence, false
	}
	containers := map[*Conn]bool{}
	for _, x := range g.exits {
		if x.peer != nil {
			presence.add(c.mesh.overlay, x.peer.Peer)
		} else {
			containers[x.conn] = true
		}
	}
	presence.Containers = len(containers)
	return presence, true
}

// LinkRouteIsActive reports whether the route at an index of [Settings.LinkRoutes] has a container on this router.
func (c *Core) LinkRouteIsActive(i int) bool {
	return i < len(c.settings.LinkRoutes) && slices.ContainsFunc(c.containers, c.settings.LinkRoutes[i].matches)
}
