package fleet

import (
	"math/rand/v2"
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/core"
)

// reaches returns the condition that a router has a route to each of the others, and knows their consumers.
func reaches(others ...*router) func(*router) bool {
	var asked *router
	var left []*router // that it has not yet been seen to reach
	return func(r *router) bool {
		if r != asked {
			asked, left = r, others
		}
		for len(left) > 0 && (left[0] == r || r.reaches(left[0])) {
			left = left[1:]
		}
		return len(left) == 0
	}
}

func (r *router) reaches(other *router) bool {
	route, _ := r.core.RouteTo(other.ID)
	return route.Reachable && !slices.ContainsFunc(other.client.addresses, func(address string) bool {
		p, _ := r.core.Presence(address)
		return !slices.Equal(p.Interiors, []string{other.ID})
	})
}

// hasLost returns the condition that a router knows neither a route to the other nor any of its consumers.
func hasLost(other *router) func(*router) bool {
	return func(r *router) bool {
		route, _ := r.core.RouteTo(other.ID)
		return !route.Reachable && !slices.ContainsFunc(other.client.addresses, func(address string) bool {
			p, _ := r.core.Presence(address)
			return !p.IsEmpty()
		})
	}
}

func (r *router) hasRightRoster() bool {
	listed := slices.DeleteFunc(r.core.Routers(), func(route core.RouteInfo) bool { return !route.InRoster })
	return slices.EqualFunc(listed, r.fleet.routers, func(route core.RouteInfo, other *router) bool { return route.ID == other.ID })
}

// hops returns how many links lie between a router and each that it is connected to. It asks no core.
func (r *router) hops() map[string]int {
	hops := map[string]int{r.ID: 0}
	for queue := []*router{r}; len(queue) > 0; queue = queue[1:] {
		for _, p := range queue[0].plugs {
			if next := p.far.router; !p.outputEnded && next != r && hops[next.ID] == 0 {
				hops[next.ID], queue = hops[queue[0].ID]+1, append(queue, next)
			}
		}
	}
	return hops
}

// checkRoutes expects every router to know a shortest way to every other, and to
// have exactly those in its roster. It returns the length of the longest.
func (f *fleet) checkRoutes() (diameter int) {
	f.t.Helper()
	f.mu.Lock()
	defer f.mu.Unlock()
	hops := map[string]map[string]int{}
	for _, r := range f.routers {
		hops[r.ID] = r.hops()
		require.Len(f.t, hops[r.ID], len(f.routers), "the links connect %s to all", r.ID)
	}
	for _, r := range f.routers {
		reached := 0
		for _, route := range r.core.Routers() {
			want, runs := hops[r.ID][route.ID]
			isShortest := route.Cost == want && hops[r.ID][route.NextHop] == 1 && hops[route.NextHop][route.ID] == want-1
			if route.Reachable != runs || route.InRoster != runs || runs && !route.Self && !isShortest {
				require.FailNow(f.t, "a route is wrong", "%s has %+v, but the way has %d links", r.ID, route, want)
			}
			if runs {
				reached, diameter = reached+1, max(diameter, want)
			}
		}
		require.Equal(f.t, len(f.routers), reached, "the routers that %s reaches", r.ID)
	}
	return diameter
}

// checkDelivery has every router send to the given one and to a few others, and expects each message to arrive once.
func (f *fleet) checkDelivery(to *router) {
	f.t.Helper()
	for _, r := range f.routers {
		r.client.send(to)
		for range 3 {
			r.client.send(f.routers[rand.IntN(len(f.routers))])
		}
	}
	f.await("every message has arrived", glance, func(*router) bool { return len(f.expected) == 0 })
}
