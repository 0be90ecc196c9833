package roster

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	_ "github.com/signalbox-router/signalbox/internal/onecpu"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const hopDelay = 2 * time.Millisecond

type idSet map[string]bool

// A network stands in for the mesh. It routes datagrams over its links, in
// order, and tells each roster its routes as soon as they change.
type network struct {
	t *testing.T

	mu       sync.Mutex
	nodes    map[string]*node // those running
	links    map[string]idSet
	hops     map[string]map[string]int
	inFlight map[[2]string][][]byte
	loss     float64
	random   *rand.Rand
	boots    uint64
}

// A node is one run of a router. Its state is its own id.
type node struct {
	*Roster
	self Member

	// Guarded by network.mu.
	members    []Member
	departures int
	merged     map[string]int // how often each state came
}

// simulate runs story in synthetic time. synctest fails it if a goroutine remains.
func simulate(t *testing.T, story func(*testing.T, *network)) {
	synctest.Test(t, func(t *testing.T) {
		n := &network{
			t:        t,
			nodes:    make(map[string]*node),
			links:    make(map[string]idSet),
			inFlight: make(map[[2]string][][]byte),
			random:   rand.New(rand.NewPCG(1, 2)),
		}
		defer func() {
			for _, id := range n.running() {
				n.crash(id)
			}
			time.Sleep(maxProbeStretch * probeInterval)
		}()
		story(t, n)
	})
}

// start runs a router with metadata of its own, and links it to the given ones.
func (n *network) start(id string, linkTo ...string) *node {
	n.boots++
	self := Member{ID: id, Boot: n.boots, Advertise: fmt.Sprintf("host%d:7672", n.boots), Zone: "east", RuleDigest: "d1"}
	return n.startAs(self, linkTo...)
}

func (n *network) startAs(self Member, linkTo ...string) *node {
	nd := &node{self: self, merged: make(map[string]int)}
	r, err := New(Config{
		Self:    self,
		Send:    func(to string, payload []byte) { n.send(nd, to, payload) },
		State:   func() []byte { return []byte(self.ID) },
		Merge:   func(state []byte) { n.locked(func() { nd.merged[string(state)]++ }) },
		Changed: func(members []Member) { n.locked(func() { nd.record(members) }) },
	})
	require.NoError(n.t, err)
	n.rewire(func() {
		nd.Roster = r
		n.nodes[self.ID], n.links[self.ID] = nd, make(idSet)
		for _, peer := range linkTo {
			n.links[self.ID][peer], n.links[peer][self.ID] = true, true
		}
	})
	return nd
}

func (nd *node) record(members []Member) {
	for _, old := range nd.members {
		if !slices.ContainsFunc(members, func(m Member) bool { return m.ID == old.ID }) {
			nd.departures++
		}
	}
	nd.members = members
}

// chain starts r0, r1 and so on, each linked to the one before.
func (n *network) chain(length int) []*node {
	nodes := []*node{n.start("r0")}
	for i := 1; i < length; i++ {
		nodes = append(nodes, n.start(fmt.Sprint("r", i), fmt.Sprint("r", i-1)))
	}
	return nodes
}

func (n *network) link(a, b string) { n.rewire(func() { n.links[a][b], n.links[b][a] = true, true }) }

func (n *network) cut(a, b string) {
	n.rewire(func() {
		delete(n.links[a], b)
		delete(n.links[b], a)
	})
}

// crash stops a router without letting it say goodbye.
func (n *network) crash(id string) {
	nd := n.nodes[id]
	n.rewire(func() {
		delete(n.nodes, id)
		delete(n.links, id)
		for _, peers := range n.links {
			delete(peers, id)
		}
	})
	nd.Close()
}

// leave stops a router in good order.
func (n *network) leave(id string) {
	n.nodes[id].Close()
	n.crash(id)
}

func (n *network) setLoss(loss float64) { n.locked(func() { n.loss = loss }) }

func (n *network) running() []string { return slices.Sorted(maps.Keys(n.nodes)) }

func (n *network) locked(f func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	f()
}

func (n *network) rewire(change func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	change()
	n.hops = make(map[string]map[string]int)
	for id, nd := range n.nodes {
		hops := map[string]int{id: 0}
		for queue := []string{id}; len(queue) > 0; queue = queue[1:] {
			for peer := range n.links[queue[0]] {
				if _, seen := hops[peer]; !seen {
					hops[peer] = hops[queue[0]] + 1
					queue = append(queue, peer)
				}
			}
		}
		n.hops[id] = hops
		var routes []Route
		for other := range hops {
			routes = append(routes, Route{ID: other, Boot: n.nodes[other].self.Boot, Neighbor: n.links[id][other], Reachable: true})
		}
		nd.SetRoutes(routes)
	}
}

func (n *network) send(sender *node, to string, payload []byte) {
	n.mu.Lock()
	defer n.mu.Unlock()
	from := sender.self.ID
	hops, routed := n.hops[from][to]
	if n.nodes[from] != sender || !routed || n.random.Float64() < n.loss {
		return
	}
	pair, receiver := [2]string{from, to}, n.nodes[to]
	n.inFlight[pair] = append(n.inFlight[pair], payload)
	// Timers that are due together fire in any order, so each takes the oldest datagram.
	time.AfterFunc(time.Duration(hops)*hopDelay, func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		receiver.Deliver(from, n.inFlight[pair][0])
		n.inFlight[pair] = n.inFlight[pair][1:]
	})
}

// wantAgreement waits until each of the routers, by default all, lists exactly those routers.
func (n *network) wantAgreement(why string, within time.Duration, ids ...string) {
	n.t.Helper()
	if len(ids) == 0 {
		ids = n.running()
	}
	var want []Member
	for _, id := range ids {
		want = append(want, n.nodes[id].self)
	}
	for start := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		synctest.Wait()
		i := slices.IndexFunc(ids, func(id string) bool { return !slices.Equal(want, n.membersAt(id)) })
		if i < 0 {
			n.t.Logf("%s: took %v", why, time.Since(start))
			return
		}
		if time.Since(start) >= within {
			require.Equal(n.t, want, n.membersAt(ids[i]), "%s: the roster of %s after %v", why, ids[i], within)
		}
	}
}

func (n *network) membersAt(id string) (members []Member) {
	n.locked(func() { members = n.nodes[id].members })
	return members
}

func (n *network) wantDepartures(why string, want int) {
	n.t.Helper()
	n.mu.Lock()
	defer n.mu.Unlock()
	for id, nd := range n.nodes {
		assert.Equal(n.t, want, nd.departures, "%s: departures seen by %s", why, id)
	}
}

func (n *network) mergesAt(id, state string) (count int) {
	n.locked(func() { count = n.nodes[id].merged[state] })
	return count
}
