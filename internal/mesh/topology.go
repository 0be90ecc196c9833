// Package mesh holds what every router of a mesh knows about the others: how
// they are linked ([Topology]), and who receives from which address ([Directory]).
//
// Each router is the only author of what is said about it, and numbers what it
// says, so copies may arrive late, twice or by any way and still converge.
//
// The package reads no clock, starts no goroutine and sends nothing. Nothing
// here is safe for concurrent use.
package mesh

import (
	"cmp"
	"iter"
	"slices"
)

// A Node is one run of a router: a random number that it draws as it starts.
// A router that restarts is a new node, so nothing said of the old one applies to it.
type Node uint64

// An Advert is a router's account of its own links.
type Advert struct {
	Node Node
	// Seq is higher in each later advert of the node.
	Seq uint64
	// Edge marks a router that carries no traffic for others.
	Edge bool
	// Draining marks a router that carries traffic for others only where there is no other way.
	Draining bool
	// Links are sorted by To, and name no node twice.
	Links []Link
}

// A Link leads to a neighbour. Its cost is at least 1.
type Link struct {
	To   Node
	Cost int
}

// LinkTo returns the advert's link to the given node.
func (a Advert) LinkTo(n Node) (Link, bool) {
	i, found := slices.BinarySearchFunc(a.Links, n, func(l Link, n Node) int { return cmp.Compare(l.To, n) })
	if !found {
		return Link{}, false
	}
	return a.Links[i], true
}

// A Topology is the latest advert of each node. The zero Topology is empty and ready to use.
type Topology struct {
	vertices map[Node]*vertex
	searches uint64 // calls of Routes
}

// A vertex is a node of which an advert is held.
//
// Invariant: it has an arc for each link that both ends report.
type vertex struct {
	Advert
	arcs []arc

	search uint64 // the last that has reached it
	route  Route  // the best that this search has found
}

type arc struct {
	to   *vertex
	cost int // the higher of the two that are reported
}

// Update keeps the advert if it is later than the one held, and reports whether it was.
func (t *Topology) Update(a Advert) bool {
	v := t.vertices[a.Node]
	if v == nil {
		if v = new(vertex); t.vertices == nil {
			t.vertices = map[Node]*vertex{}
		}
		t.vertices[a.Node] = v
	} else if v.Seq >= a.Seq {
		return false
	}
	former := v.Links
	v.Advert = a
	for l := range except(former, a.Links) {
		t.disconnect(v, l)
	}
	for l := range except(a.Links, former) {
		t.connect(v, l)
	}
	return true
}

// except yields the links that are not among the others. Both are sorted.
func except(links, others []Link) iter.Seq[Link] {
	return func(yield func(Link) bool) {
		for _, l := range links {
			for len(others) > 0 && others[0].To < l.To {
				others = others[1:]
			}
			if (len(others) == 0 || others[0] != l) && !yield(l) {
				return
			}
		}
	}
}

func (t *Topology) connect(v *vertex, out Link) {
	if other := t.vertices[out.To]; other != nil && other != v {
		if back, ok := other.LinkTo(v.Node); ok {
			cost := max(out.Cost, back.Cost)
			v.arcs, other.arcs = append(v.arcs, arc{other, cost}), append(other.arcs, arc{v, cost})
		}
	}
}

func (t *Topology) disconnect(v *vertex, out Link) {
	if other := t.vertices[out.To]; other != nil {
		v.arcs = slices.DeleteFunc(v.arcs, func(a arc) bool { return a.to == other })
		other.arcs = slices.DeleteFunc(other.arcs, func(a arc) bool { return a.to == v })
	}
}

// Advert returns a node's advert, which is the zero one if none is held.
func (t *Topology) Advert(n Node) Advert {
	if v := t.vertices[n]; v != nil {
		return v.Advert
	}
	return Advert{}
}

// Strangers yields the nodes to which a node reports a link, and of which no advert is held.
func (t *Topology) Strangers(n Node) iter.Seq[Node] {
	return func(yield func(Node) bool) {
		if v := t.vertices[n]; v != nil && len(v.arcs) < len(v.Links) {
			for _, l := range v.Links {
				if t.vertices[l.To] == nil && !yield(l.To) {
					return
				}
			}
		}
	}
}

// Forget drops a node's advert.
func (t *Topology) Forget(n Node) {
	if v := t.vertices[n]; v != nil {
		for _, l := range v.Links {
			t.disconnect(v, l)
		}
		delete(t.vertices, n)
	}
}
