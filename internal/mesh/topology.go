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
	"container/heap"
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
	adverts map[Node]Advert
}

// Update keeps the advert if it is later than the one held, and reports whether it was.
func (t *Topology) Update(a Advert) bool {
	if held, ok := t.adverts[a.Node]; ok && held.Seq >= a.Seq {
		return false
	}
	if t.adverts == nil {
		t.adverts = map[Node]Advert{}
	}
	t.adverts[a.Node] = a
	return true
}

// Advert returns a node's advert, which is the zero one if none is held.
func (t *Topology) Advert(n Node) Advert { return t.adverts[n] }

// Forget drops a node's advert.
func (t *Topology) Forget(n Node) { delete(t.adverts, n) }

// A Route is the cheapest way to a node.
type Route struct {
	Cost    int
	NextHop Node
}

// drainingCost is what passing through a draining router adds: more than any detour is likely to.
const drainingCost = 1 << 20

// Routes returns a route from the given node to each other that it can reach.
// A link counts only if both its ends report it, at the higher of their costs.
// Passing through a node that is draining adds 2^20.
//
// Of equally cheap next hops the lowest is taken. Routers that all do so send
// along a tree: two paths from one node that have parted never meet again, so a
// message for several routers need cross no link twice.
func (t *Topology) Routes(from Node) map[Node]Route {
	routes := map[Node]Route{from: {}}
	frontier := &frontier{{node: from}}
	for frontier.Len() > 0 {
		at := heap.Pop(frontier).(candidate)
		route, advert := routes[at.node], t.adverts[at.node]
		if at.cost > route.Cost || advert.Edge && at.node != from {
			continue
		}
		for _, out := range advert.Links {
			back, ok := t.adverts[out.To].LinkTo(at.node)
			if !ok {
				continue
			}
			next := Route{route.Cost + max(out.Cost, back.Cost), route.NextHop}
			if at.node == from {
				next.NextHop = out.To
			} else if advert.Draining {
				next.Cost += drainingCost
			}
			switch known, ok := routes[out.To]; {
			case !ok || next.Cost < known.Cost:
				routes[out.To] = next
				heap.Push(frontier, candidate{out.To, next.Cost})
			case next.Cost == known.Cost && next.NextHop < known.NextHop:
				routes[out.To] = next
			}
		}
	}
	delete(routes, from)
	return routes
}

type candidate struct {
	node Node
	cost int
}

// frontier is a heap of the nodes that Dijkstra's algorithm has reached.
type frontier []candidate

func (f *frontier) Len() int           { return len(*f) }
func (f *frontier) Less(i, j int) bool { return (*f)[i].cost < (*f)[j].cost }
func (f *frontier) Swap(i, j int)      { (*f)[i], (*f)[j] = (*f)[j], (*f)[i] }
func (f *frontier) Push(x any)         { *f = append(*f, x.(candidate)) }

func (f *frontier) Pop() any {
	last := len(*f) - 1
	c := (*f)[last]
	*f = (*f)[:last]
	return c
}
