package audit

import (
	"maps"
	"slices"
	"time"
)

// healing is how long a fault still counts once it is mended. TCP backs off, a
// link times out after 3 s, and then routers and clients have to dial again.
const healing = 8 * time.Second

type span struct{ from, to Time }

func (s span) overlaps(t span) bool { return s.from <= t.to && t.from <= s.to }

func (f Fault) span() span { return span{f.Begin, f.End + healing} }

// stops reports whether the fault takes its routers out of the mesh.
func (f Fault) stops() bool {
	return slices.Contains([]FaultKind{Kill, Freeze, Restart, Start, Stall}, f.Kind)
}

func (f Fault) severs() bool { return f.Kind == Partition || f.Kind == Cut }

func (f Fault) slows() bool { return f.stops() || f.severs() || f.Kind == Delay }

// A history answers whether the faults explain what a client saw. Between routers
// that still have a path, a fault explains a pause and nothing else.
type history struct {
	plan   Plan
	faults []Fault
	apart  map[[2]string][]span
	drops  map[string][]span // by client
}

func newHistory(plan Plan, faults []Fault) *history {
	h := &history{plan: plan, faults: faults, apart: map[[2]string][]span{}, drops: map[string][]span{}}
	for _, f := range faults {
		for _, client := range f.Clients {
			h.drops[client] = append(h.drops[client], f.span())
		}
	}
	return h
}

// without returns the history that lacks some faults.
func (h *history) without(omit func(Fault) bool) *history {
	return newHistory(h.plan, slices.DeleteFunc(slices.Clone(h.faults), omit))
}

// isCleanDrain reports whether f is a drain that ended in time, with the mesh otherwise well.
func (h *history) isCleanDrain(f Fault) bool {
	return f.Kind == Restart && !f.Late && !slices.ContainsFunc(h.faults, func(g Fault) bool {
		return g.Begin != f.Begin && g.slows() && g.span().overlaps(span{f.Begin, f.End})
	})
}

// mayBeSlow reports whether a fault can have held up some way through the mesh.
func (h *history) mayBeSlow(during span) bool {
	return slices.ContainsFunc(h.faults, func(f Fault) bool { return f.slows() && f.span().overlaps(during) })
}

func (h *history) wasDropped(client string, during span) bool {
	return slices.ContainsFunc(h.drops[client], during.overlaps)
}

// wereApart reports whether two routers lacked a path at some time. One that is stopped has none to itself.
func (h *history) wereApart(x, y string, during span) bool {
	pair := [2]string{x, y}
	spans, known := h.apart[pair]
	if !known {
		spans = h.spansApart(x, y)
		h.apart[pair] = spans
	}
	return slices.ContainsFunc(spans, during.overlaps)
}

func (h *history) spansApart(x, y string) []span {
	var changes []Time
	for _, f := range h.faults {
		changes = append(changes, f.span().from, f.span().to)
	}
	slices.Sort(changes)
	var spans []span
	for i := 1; i < len(changes); i++ {
		switch from, to := changes[i-1], changes[i]; {
		case h.meshAt(from).connects(x, y):
		case len(spans) > 0 && spans[len(spans)-1].to == from:
			spans[len(spans)-1].to = to
		default:
			spans = append(spans, span{from, to})
		}
	}
	return spans
}

// A mesh is what the faults of one moment have left.
type mesh struct {
	interiors, edges map[string]bool
	severed          map[[2]string]bool
}

func (h *history) meshAt(t Time) mesh {
	m := mesh{setOf(h.plan.Interiors), setOf(h.plan.Edges), map[[2]string]bool{}}
	for _, f := range h.faults {
		switch {
		case t < f.span().from || t >= f.span().to:
		case f.stops():
			for _, router := range f.Routers {
				delete(m.interiors, router)
				delete(m.edges, router)
			}
		case f.severs():
			for _, link := range f.Links {
				m.severed[link], m.severed[[2]string{link[1], link[0]}] = true, true
			}
		}
	}
	return m
}

func setOf(names []string) map[string]bool {
	set := map[string]bool{}
	for _, name := range names {
		set[name] = true
	}
	return set
}

func (m mesh) connects(x, y string) bool {
	switch {
	case x == y:
		return m.interiors[x] || m.edges[x]
	case m.interiors[x] && m.interiors[y]:
		return m.partOf(x)[y]
	default:
		return m.reachesAll(x) && m.reachesAll(y)
	}
}

// reachesAll is what it takes to be sure of a path to or from an edge, whose uplink is not known.
func (m mesh) reachesAll(router string) bool {
	if !m.edges[router] {
		return m.interiors[router] && maps.Equal(m.partOf(router), m.interiors)
	}
	for uplink := range m.interiors {
		if !m.severed[[2]string{router, uplink}] {
			return m.reachesAll(uplink)
		}
	}
	return false
}

func (m mesh) partOf(interior string) map[string]bool {
	part := map[string]bool{interior: true}
	for reached := []string{interior}; len(reached) > 0; reached = reached[1:] {
		for next := range m.interiors {
			if !part[next] && !m.severed[[2]string{reached[0], next}] {
				part[next] = true
				reached = append(reached, next)
			}
		}
	}
	return part
}
