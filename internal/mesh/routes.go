package mesh

import "container/heap"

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
	routes, start := make(map[Node]Route, len(t.vertices)), t.vertices[from]
	if start == nil {
		return routes
	}
	t.searches++
	start.search, start.route = t.searches, Route{}
	for frontier := (&frontier{{start, 0}}); frontier.Len() > 0; {
		at, cost := frontier.take()
		if cost > at.route.Cost {
			continue // it was found again, by a cheaper way
		}
		if at != start {
			if routes[at.Node] = at.route; at.Edge {
				continue
			}
			if at.Draining {
				cost += drainingCost
			}
		}
		for _, out := range at.arcs {
			next := Route{cost + out.cost, at.route.NextHop}
			if at == start {
				next.NextHop = out.to.Node
			}
			switch to := out.to; {
			case to.search != t.searches || next.Cost < to.route.Cost:
				to.search, to.route = t.searches, next
				frontier.add(to, next.Cost)
			case next.Cost == to.route.Cost && next.NextHop < to.route.NextHop:
				to.route = next
			}
		}
	}
	return routes
}

// frontier is a heap of the vertices that Dijkstra's algorithm has reached, each with the cost of getting there.
type frontier []arc

// add and take go round heap.Push and heap.Pop, which would allocate each arc.

func (f *frontier) add(v *vertex, cost int) {
	*f = append(*f, arc{v, cost})
	heap.Fix(f, len(*f)-1)
}

func (f *frontier) take() (v *vertex, cost int) {
	first := (*f)[0]
	heap.Pop(f)
	return first.to, first.cost
}

func (f *frontier) Len() int           { return len(*f) }
func (f *frontier) Less(i, j int) bool { return (*f)[i].cost < (*f)[j].cost }
func (f *frontier) Swap(i, j int)      { (*f)[i], (*f)[j] = (*f)[j], (*f)[i] }
func (f *frontier) Push(x any)         { *f = append(*f, x.(arc)) }

func (f *frontier) Pop() any {
	*f = (*f)[:len(*f)-1]
	return nil
}
