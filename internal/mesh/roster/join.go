package roster

import (
	"math/rand/v2"
	"time"
)

// A Route is what the mesh knows of another interior router.
type Route struct {
	ID        string
	Boot      uint64
	Neighbor  bool // a link to it is up
	Reachable bool
}

// A knownRoute is a route, and since when it has led to this run of its router.
type knownRoute struct {
	Route
	since time.Time
}

// followRoutes decides whom to join. memberlist itself never contacts a
// stranger, nor takes back a router that it has declared dead.
//
// A join carries the whole roster both ways, so it is only for a router that the roster lacks.
func (r *Roster) followRoutes() {
	rejoin := time.NewTicker(rejoinInterval)
	defer rejoin.Stop()
	var known map[string]knownRoute
	for incomplete := false; ; {
		select {
		case <-r.routesChanged:
			known, incomplete = r.meetNeighbors(known, r.latestRoutes()), true
		case <-r.view.touched:
			incomplete = true
		case <-rejoin.C:
			incomplete = incomplete && r.joinOneOverdue(known)
		case <-r.closing:
			return
		}
	}
}

func (r *Roster) meetNeighbors(before map[string]knownRoute, routes []Route) map[string]knownRoute {
	known := make(map[string]knownRoute, len(routes))
	for _, route := range routes {
		was := before[route.ID]
		since := was.since
		if !was.Reachable || was.Boot != route.Boot {
			since = time.Now()
		}
		known[route.ID] = knownRoute{route, since}
		// A link can be up before its route is, and the first join is then lost.
		if route.Neighbor && route != was.Route && r.view.lacks(route) {
			r.join(route.ID)
		}
	}
	return known
}

// joinOneOverdue reports whether any router is lacking. It gives gossip time first, or all would join each newcomer.
//
// Gossip cannot replace the entry of a router that has restarted, and so counts its
// incarnations from 1 again, until a join has shown it that entry and it has outbid it.
func (r *Roster) joinOneOverdue(known map[string]knownRoute) (incomplete bool) {
	var overdue []string
	for id, route := range known {
		if route.Reachable && r.view.lacks(route.Route) {
			if incomplete = true; time.Since(route.since) >= rejoinInterval {
				overdue = append(overdue, id)
			}
		}
	}
	if len(overdue) > 0 {
		r.join(overdue[rand.IntN(len(overdue))])
	}
	return incomplete
}

// join exchanges state with a router in the background.
// Each join holds a stream, so maxStreams bounds their number.
func (r *Roster) join(id string) {
	r.joins.Go(func() {
		// memberlist logs a failure, and followRoutes tries again.
		_, _ = r.list.Join([]string{nodeName(id) + "/" + placeholderAddr.String()})
	})
}
