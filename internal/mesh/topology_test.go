package mesh_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/signalbox-router/signalbox/internal/mesh"
	_ "github.com/signalbox-router/signalbox/internal/rapidseed"
)

// A graph is the naive model of a topology. Its nodes are numbered from 1.
type graph struct {
	nodes    []mesh.Node
	edge     map[mesh.Node]bool
	draining map[mesh.Node]bool
	reported map[[2]mesh.Node]int // the cost that the first end reports
}

// drawGraph draws few distinct costs, so that ties are common.
func drawGraph(t *rapid.T) graph {
	g := graph{edge: map[mesh.Node]bool{}, draining: map[mesh.Node]bool{}, reported: map[[2]mesh.Node]int{}}
	for n := range mesh.Node(rapid.IntRange(1, 9).Draw(t, "nodes")) {
		g.nodes = append(g.nodes, n+1)
		g.edge[n+1] = rapid.IntRange(0, 5).Draw(t, "edge") == 5
		g.draining[n+1] = rapid.IntRange(0, 3).Draw(t, "draining") == 3
	}
	costs := rapid.SampledFrom([][2]int{{1, 1}, {0, 0}, {1, 1}, {0, 0}, {2, 2}, {1, 2}, {3, 1}, {1, 0}, {0, 1}})
	for i, a := range g.nodes {
		for _, b := range g.nodes[:i] {
			cost := costs.Draw(t, "costs")
			g.reported[[2]mesh.Node{a, b}], g.reported[[2]mesh.Node{b, a}] = cost[0], cost[1]
		}
	}
	return g
}

func (g graph) topology() *mesh.Topology {
	var topology mesh.Topology
	g.tell(&topology)
	return &topology
}

// tell gives a topology the next advert of each node.
func (g graph) tell(topology *mesh.Topology) {
	for _, a := range g.nodes {
		advert := mesh.Advert{Node: a, Seq: topology.Advert(a).Seq + 1, Edge: g.edge[a], Draining: g.draining[a]}
		for _, b := range g.nodes {
			if cost := g.reported[[2]mesh.Node{a, b}]; cost > 0 {
				advert.Links = append(advert.Links, mesh.Link{To: b, Cost: cost})
			}
		}
		topology.Update(advert)
	}
}

// cost returns that of the link between two nodes, or 0 if there is none to use.
func (g graph) cost(a, b mesh.Node) int {
	out, back := g.reported[[2]mesh.Node{a, b}], g.reported[[2]mesh.Node{b, a}]
	if out == 0 || back == 0 {
		return 0
	}
	return max(out, back)
}

// toll returns what passing through a node adds.
func (g graph) toll(n mesh.Node) int {
	if g.draining[n] {
		return 1 << 20
	}
	return 0
}

// routes relaxes every link until nothing improves.
func (g graph) routes(from mesh.Node) map[mesh.Node]mesh.Route {
	best := map[mesh.Node]mesh.Route{}
	offer := func(to mesh.Node, r mesh.Route) {
		known, ok := best[to]
		if to != from && (!ok || r.Cost < known.Cost || r.Cost == known.Cost && r.NextHop < known.NextHop) {
			best[to] = r
		}
	}
	for range g.nodes {
		for _, a := range g.nodes {
			for _, b := range g.nodes {
				switch route, reached := best[a]; {
				case g.cost(a, b) == 0:
				case a == from:
					offer(b, mesh.Route{Cost: g.cost(a, b), NextHop: b})
				case reached && !g.edge[a]:
					offer(b, mesh.Route{Cost: route.Cost + g.toll(a) + g.cost(a, b), NextHop: route.NextHop})
				}
			}
		}
	}
	return best
}

func TestRoutesMatchANaiveModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := drawGraph(t)
		topology := g.topology()
		for _, from := range g.nodes {
			require.Equal(t, g.routes(from), topology.Routes(from), "from %d", from)
		}
	})
}

func TestFormerAdvertsLeaveNoTrace(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		former, g := drawGraph(t), drawGraph(t)
		topology := former.topology()
		g.tell(topology)
		for _, gone := range former.nodes[min(len(g.nodes), len(former.nodes)):] {
			topology.Forget(gone)
		}
		for _, from := range g.nodes {
			require.Equal(t, g.routes(from), topology.Routes(from), "from %d", from)
		}
	})
}

func TestForgottenNodeIsAStranger(t *testing.T) {
	topology := graph{nodes: []mesh.Node{1, 2, 3}, reported: map[[2]mesh.Node]int{{1, 2}: 1, {2, 1}: 1, {1, 3}: 1}}.topology()
	assert.Empty(t, slices.Collect(topology.Strangers(1)), "3 reports no link back, but is known")
	topology.Forget(2)
	assert.Equal(t, []mesh.Node{2}, slices.Collect(topology.Strangers(1)))
	assert.Empty(t, topology.Routes(1))
}

func TestForwardingHopByHopFormsATree(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := drawGraph(t)
		topology, tables := g.topology(), map[mesh.Node]map[mesh.Node]mesh.Route{}
		for _, n := range g.nodes {
			tables[n] = topology.Routes(n)
		}
		for _, source := range g.nodes {
			parents := map[mesh.Node]mesh.Node{}
			for to, route := range tables[source] {
				spent := 0
				for at := source; at != to; {
					next := tables[at][to].NextHop
					require.False(t, g.edge[at] && at != source, "the edge %d carries traffic from %d to %d", at, source, to)
					require.Positive(t, g.cost(at, next), "%d has no link towards %d", at, to)
					if parent, entered := parents[next]; entered {
						require.Equal(t, parent, at, "paths from %d enter %d by two links", source, next)
					}
					if spent += g.cost(at, next); at != source {
						spent += g.toll(at)
					}
					require.LessOrEqual(t, spent, route.Cost, "the path from %d to %d", source, to)
					parents[next], at = at, next
				}
				require.Equal(t, route.Cost, spent, "the path from %d to %d", source, to)
			}
		}
	})
}

func TestDrainingNodeCarriesOnlyWhatHasNoOtherWay(t *testing.T) {
	const dearest = 65535
	g := graph{nodes: []mesh.Node{1, 2, 3, 4}, draining: map[mesh.Node]bool{2: true}, reported: map[[2]mesh.Node]int{}}
	for ends, cost := range map[[2]mesh.Node]int{{1, 2}: 1, {2, 3}: 1, {1, 3}: dearest, {2, 4}: 1} {
		g.reported[ends], g.reported[[2]mesh.Node{ends[1], ends[0]}] = cost, cost
	}
	routes := g.topology().Routes(1)
	assert.Equal(t, mesh.Route{Cost: 1, NextHop: 2}, routes[2], "the way to it is as it was")
	assert.Equal(t, mesh.Route{Cost: dearest, NextHop: 3}, routes[3])
	assert.Equal(t, mesh.Node(2), routes[4].NextHop)
	assert.Equal(t, mesh.Route{Cost: 1, NextHop: 3}, g.topology().Routes(2)[3], "and so are its own")
}

func TestAdvertsConvergeInAnyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var topology mesh.Topology
		latest := map[mesh.Node]uint64{}
		advert := func(n mesh.Node, seq uint64) mesh.Advert {
			return mesh.Advert{Node: n, Seq: seq, Links: []mesh.Link{{To: 9, Cost: int(seq)}}}
		}
		for range rapid.IntRange(1, 20).Draw(t, "adverts") {
			n, seq := mesh.Node(rapid.IntRange(1, 3).Draw(t, "node")), rapid.Uint64Range(1, 5).Draw(t, "seq")
			require.Equal(t, seq > latest[n], topology.Update(advert(n, seq)))
			latest[n] = max(latest[n], seq)
			require.Equal(t, advert(n, latest[n]), topology.Advert(n))
		}
	})
}

func TestForgottenNodeIsOutOfReachUntilItsNextAdvert(t *testing.T) {
	var topology mesh.Topology
	assert.Empty(t, topology.Routes(1), "the zero topology is ready to use")
	topology.Update(mesh.Advert{Node: 1, Seq: 1, Links: []mesh.Link{{To: 2, Cost: 1}}})
	second := mesh.Advert{Node: 2, Seq: 5, Links: []mesh.Link{{To: 1, Cost: 1}}}
	topology.Update(second)

	topology.Forget(2)
	assert.Zero(t, topology.Advert(2))
	assert.Empty(t, topology.Routes(1))

	assert.True(t, topology.Update(second), "its number is forgotten too")
	assert.Equal(t, map[mesh.Node]mesh.Route{2: {Cost: 1, NextHop: 2}}, topology.Routes(1))
}
