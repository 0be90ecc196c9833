package sim

import (
	"slices"

	"github.com/signalbox-router/signalbox/internal/coretest"
)

// pathCosts returns the cost of the cheapest way to each router that can be
// reached. It is as naive as can be, and shares no code with the routers.
func pathCosts(from *coretest.Router, cables []*cable) map[*coretest.Router]int {
	costs := map[*coretest.Router]int{from: 0}
	relax := func(a, b *coretest.Router, cost int) bool {
		soFar, reached := costs[a]
		if known, ok := costs[b]; !reached || isEdge(a) && a != from || ok && known <= soFar+cost {
			return false
		}
		costs[b] = soFar + cost
		return true
	}
	for slices.ContainsFunc(cables, func(c *cable) bool { return relax(c.A, c.B, c.cost) || relax(c.B, c.A, c.cost) }) {
		continue
	}
	return costs
}

// checkRoutes expects every router to know the cheapest way to the present run of every other.
func (s *run) checkRoutes() {
	// Which uplink an edge uses depends on its past, so it is asked.
	inUse := s.cablesWhere(func(c *cable) bool { return !isEdge(c.A) || c.A.Route(c.B.Config.ID).NextHop == c.B.Config.ID })
	costs := map[string]map[*coretest.Router]int{}
	for _, r := range s.routers {
		costs[r.Config.ID] = pathCosts(r, inUse)
	}
	for _, from := range s.routers {
		routes, truth := from.Core.Routers(), costs[from.Config.ID]
		if len(routes) != len(s.routers) {
			fail("routes converge: %s knows only %+v", from.Config.ID, routes)
		}
		for i, to := range s.routers { // both are in the order of their ids
			route := routes[i]
			if !route.Reachable || route.Boot != to.Config.Mesh.Boot || route.Cost != truth[to] {
				fail("routes converge: %s has %+v, but the cost is %d and the boot id %d", from.Config.ID, route, truth[to], to.Config.Mesh.Boot)
			}
			if onward := costs[route.NextHop]; from != to && onward[from]+onward[to] != route.Cost {
				fail("routes converge: %s has %+v, whose next hop is on no cheapest path", from.Config.ID, route)
			}
		}
	}
}

// checkDirectory expects every router to know exactly the address's receivers that are there.
func (s *run) checkDirectory(a *address) {
	var consumers []string
	taps := 0
	for _, r := range a.receivers {
		switch {
		case !r.isLive():
		case r.tap:
			taps++
		default:
			consumers = append(consumers, r.name)
		}
	}
	slices.Sort(consumers)
	for _, r := range s.routers {
		e, err := r.Core.Explain(a.name)
		var known []string
		for _, link := range e.ConsumerLinks {
			known = append(known, link.Container)
		}
		if slices.Sort(known); err != nil || !slices.Equal(known, consumers) || e.Taps != taps {
			fail("directories converge: for %s, %s knows %v and %d taps, but there are %v and %d (error: %v)",
				a.name, r.Config.ID, known, e.Taps, consumers, taps, err)
		}
	}
}
