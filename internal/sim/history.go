package sim

import (
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/internal/coretest"
)

// A history holds the outages of a run. A queue may repeat or reorder only what one of them explains.
type history []*outage

// An outage is a fault with its aftermath, as the simulator knows it and no router does.
type outage struct {
	*fault
	from, healedAt time.Duration
	// side is the same for routers that could reach each other throughout. It is nil if all
	// could, but for one that was killed, and then rejoined them at once.
	side map[*coretest.Router]*coretest.Router
}

func (o *outage) end() time.Duration { return o.healedAt + healTime }

// recordOutage notes a fault that begins now, together with those that are not over. Its end is yet to be set.
func (s *run) recordOutage(f *fault) *outage {
	faults := []*fault{f}
	for _, o := range s.history.since(s.now()) {
		faults = append(faults, o.fault)
	}
	side := s.sidesDuring(faults)
	sides := map[*coretest.Router]bool{}
	for r, first := range side {
		if r != f.router || !f.kills || len(faults) > 1 {
			sides[first] = true
		}
	}
	if len(sides) == 1 {
		side = nil
	}
	o := &outage{f, s.now(), never - healTime, side}
	s.history = append(s.history, o)
	return o
}

// sidesDuring maps each router to the first that it can reach. An edge that loses
// an uplink is on its own, since it may be missed before it has taken another.
func (s *run) sidesDuring(faults []*fault) map[*coretest.Router]*coretest.Router {
	isHit := func(c *cable) bool {
		return slices.ContainsFunc(faults, func(f *fault) bool { return c.touches(f.router) || slices.Contains(f.cables, c) })
	}
	hit := s.cablesWhere(isHit)
	sound := s.cablesWhere(func(c *cable) bool {
		return !isHit(c) && (!isEdge(c.A) || !slices.ContainsFunc(hit, func(other *cable) bool { return other.A == c.A }))
	})
	side := map[*coretest.Router]*coretest.Router{}
	for _, first := range s.routers { // the edges come last
		if side[first] != nil {
			continue
		}
		side[first] = first
		for r := range pathCosts(first, sound) {
			if side[r] == nil {
				side[r] = first
			}
		}
	}
	return side
}

// since returns the outages that were not over by a moment.
func (h history) since(moment time.Duration) history {
	return slices.DeleteFunc(slices.Clone(h), func(o *outage) bool { return o.end() < moment })
}

// until returns the outages that had begun by a moment.
func (h history) until(moment time.Duration) history {
	return slices.DeleteFunc(slices.Clone(h), func(o *outage) bool { return o.from > moment })
}

// parts reports whether two routers may have lost each other.
func (h history) parts(a, b *coretest.Router) bool {
	return slices.ContainsFunc(h, func(o *outage) bool { return o.side[a] != o.side[b] })
}

// kills reports whether a router was ended, or was just starting again.
func (h history) kills(r *coretest.Router) bool {
	return slices.ContainsFunc(h, func(o *outage) bool { return o.kills && o.router == r })
}

// interrupts is kills, but for drains that have ended in time.
func (h history) interrupts(r *coretest.Router) bool {
	return slices.ContainsFunc(h, func(o *outage) bool { return o.kills && o.router == r && !o.graceful })
}

// cutsOff reports whether a router's drain has run out of time, and so closed connections that still had work.
func (h history) cutsOff(r *coretest.Router) bool {
	return slices.ContainsFunc(h, func(o *outage) bool { return o.late && o.router == r })
}

// splits reports whether there may have been two schedulers, or one that gave up waiting for a report.
func (h history) splits() bool {
	return slices.ContainsFunc(h, func(o *outage) bool { return o.side != nil || o.silent })
}

// restarts reports whether a router had started so shortly before a moment that it may not have known the mesh.
func (h history) restarts(r *coretest.Router, moment time.Duration) bool {
	return slices.ContainsFunc(h, func(o *outage) bool { return o.kills && o.router == r && o.healedAt <= moment && moment <= o.end() })
}
