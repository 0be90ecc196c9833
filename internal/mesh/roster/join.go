package roster

import (
	"math/rand/v2"
	"time"
)

type idSet map[string]bool

// routes holds the arguments of one call to SetRoutes. It does not change.
type routes struct{ neighbors, reachable idSet }

func newRoutes(self string, neighbors, reachable []string) routes {
	others := func(ids []string) idSet {
		set := make(idSet, len(ids))
		for _, id := range ids {
			set[id] = true
		}
		delete(set, self)
		return set
	}
	return routes{others(neighbors), others(reachable)}
}

// followRoutes decides whom to join. memberlist itself never contacts a
// stranger, nor takes back a router that it has declared dead.
func (r *Roster) followRoutes() {
	rejoin := time.NewTicker(rejoinInterval)
	defer rejoin.Stop()
	var current routes
	for {
		select {
		case <-r.routesChanged:
			r.mu.Lock()
			next := r.routes
			r.mu.Unlock()
			r.meetNewcomers(current, next)
			current = next
		case <-rejoin.C:
			if ids := r.view.lacking(current.reachable); len(ids) > 0 {
				r.join(ids[rand.IntN(len(ids))])
			}
		case <-r.closing:
			return
		}
	}
}

func (r *Roster) meetNewcomers(before, now routes) {
	for id := range now.neighbors {
		// A link can be up before its route is, and the first join is then lost.
		if !before.neighbors[id] || now.reachable[id] && !before.reachable[id] {
			r.join(id)
		}
	}
	// A restarted router counts its incarnations from 1 again, so gossip cannot
	// replace its old entry until it has seen that entry and outbid it. If our
	// neighbours have restarted too, they have none to show us. A greeting
	// bears our boot id, and makes whoever holds an old entry join us.
	for id := range now.reachable {
		if !before.reachable[id] {
			r.transport.greet(id)
		}
	}
}

// join exchanges state with a router in the background.
// Each join holds a stream, so maxStreams bounds their number.
func (r *Roster) join(id string) {
	r.joins.Go(func() {
		// memberlist logs a failure, and followRoutes tries again.
		_, _ = r.list.Join([]string{nodeName(id) + "/" + placeholderAddr.String()})
	})
}
