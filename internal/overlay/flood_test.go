package overlay_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/signalbox-router/signalbox/internal/mesh"
	_ "github.com/signalbox-router/signalbox/internal/rapidseed"
	"github.com/signalbox-router/signalbox/internal/record"
)

// Nothing here calls Repair: flooding, offers and requests must suffice.
func TestListsConvergeWhileWiresComeAndGo(t *testing.T) {
	const size = 5
	anyNode := rapid.IntRange(0, size-1)
	rapid.Check(t, func(t *rapid.T) {
		w := newChain(t, size)
		var lists [size]map[uint64]mesh.Entry
		for i := range lists {
			lists[i] = map[uint64]mesh.Entry{}
		}
		anyWire := func(t *rapid.T) *wire {
			if len(w.wires) == 0 {
				t.Skip()
			}
			return w.wires[rapid.IntRange(0, len(w.wires)-1).Draw(t, "wire")]
		}
		t.Repeat(map[string]func(*rapid.T){
			"publish": func(t *rapid.T) {
				i, link := anyNode.Draw(t, "node"), rapid.Uint64Range(1, 4).Draw(t, "link")
				entry := mesh.Entry{Link: link, Address: fmt.Sprint("a", link), Details: (&record.Receiver{}).Details()}
				_, listed := lists[i][link]
				if lists[i][link] = entry; listed {
					delete(lists[i], link)
				}
				w.nodes[i].Publish(mesh.Change{Entry: entry, Removed: listed})
			},
			"join": func(t *rapid.T) {
				i := anyNode.Draw(t, "node")
				w.join(i, (i+rapid.IntRange(1, size-1).Draw(t, "distance"))%size, 1)
			},
			"cut":  func(t *rapid.T) { w.cut(anyWire(t)) },
			"hold": func(t *rapid.T) { c := anyWire(t); c.held = !c.held },
			"step": func(*rapid.T) { w.step() },
			"sleep": func(t *rapid.T) {
				w.sleep(rapid.SampledFrom([]time.Duration{time.Millisecond, 10 * time.Millisecond, 2 * time.Second, 70 * time.Second}).Draw(t, "time"))
			},
		})
		for _, c := range w.wires {
			c.held = false
		}
		w.sleep(2 * linkTimeout)
		// Only what is missing is joined, since a new link would catch up on everything.
		for i, n := range w.nodes {
			if p, present := w.nodes[0].Find(n.id); i > 0 && (!present || !p.Reachable()) {
				w.join(0, i, 1)
				w.sleep(100 * time.Millisecond)
			}
		}
		for _, n := range w.nodes {
			for i, other := range w.nodes {
				if other != n {
					require.Equal(t, lists[i], n.peer(other).entries, "the list of %s at %s", other.id, n.id)
				}
			}
		}
	})
}

func TestRequestThatIsLostWithItsLinkIsMadeAgain(t *testing.T) {
	w := newChain(t, 4)
	direct, asked := w.join(0, 3, 1), w.join(1, 3, 1)
	w.sleep(100 * time.Millisecond)

	// The others leave it to the origin to tell its neighbour, which finds out from the next advert.
	w.nodes[0].Publish(mesh.Change{Entry: mesh.Entry{Link: 1, Address: "a", Details: (&record.Receiver{}).Details()}})
	w.cut(direct)
	asked.held, w.wires[2].held = true, true
	w.sleep(10 * time.Millisecond)
	asked.carry(1, 0)
	w.cut(asked)
	w.wires[2].held = false

	w.sleep(time.Second)
	assert.Len(t, w.nodes[3].peer(w.nodes[0]).entries, 1)
}

func TestListIsFetchedFromOneNeighborAtATime(t *testing.T) {
	w := newChain(t, 3)
	w.nodes[0].Publish(mesh.Change{Entry: mesh.Entry{Link: 1, Address: "orders", Details: (&record.Receiver{}).Details()}})
	w.sleep(100 * time.Millisecond)
	newcomer := w.add(false)
	asked, other := w.join(3, 1, 1), w.join(3, 2, 1)
	asked.held = true
	asked.carry(0, 0) // its offer
	w.sleep(100 * time.Millisecond)
	require.Empty(t, newcomer.peer(w.nodes[0]).entries, "the second to offer the list is not asked for it")

	w.cut(asked)
	other.carry(1, 0)
	other.carry(0, 0)
	w.sleep(time.Millisecond)
	assert.Len(t, newcomer.peer(w.nodes[0]).entries, 1, "until the first has failed")
}

func TestLinkThatIsDownIsAskedForNoList(t *testing.T) {
	w := newChain(t, 3)
	direct := w.join(0, 2, 1)
	w.sleep(100 * time.Millisecond)
	w.nodes[0].Publish(mesh.Change{Entry: mesh.Entry{Link: 1, Address: "orders", Details: (&record.Receiver{}).Details()}})
	digest := w.nodes[0].Digest()
	w.cut(direct)
	w.nodes[2].Repair(digest) // before its routes have followed
	w.sleep(time.Second)
	assert.Len(t, w.nodes[2].peer(w.nodes[0]).entries, 1)
}

func TestReroutesSlowDownInALargeMeshThatKeepsChanging(t *testing.T) {
	w := newChain(t, 40)
	w.sleep(2 * time.Second)
	reroutes, last := 0, w.nodes[0].RoutedAt()
	for range 100 {
		w.cut(w.join(0, 2, 1))
		if w.sleep(10 * time.Millisecond); w.nodes[0].RoutedAt() != last {
			reroutes, last = reroutes+1, w.nodes[0].RoutedAt()
		}
	}
	assert.InDelta(t, 16, reroutes, 3, "in a second: a burst, and then one in 78 ms")
}

func TestShortcutInALargeMeshWaitsUnlessALinkFails(t *testing.T) {
	w := newChain(t, 40)
	w.sleep(2 * time.Second)
	first, last := w.nodes[0], w.nodes[39]
	w.join(0, 30, 1)
	w.sleep(20 * time.Millisecond)
	assert.Equal(t, 39, first.peer(last).Cost(), "other new links may follow")
	w.sleep(100 * time.Millisecond)
	assert.Equal(t, 10, first.peer(last).Cost())

	w.sleep(2 * time.Second)
	w.join(38, 39, 1)
	w.cut(w.wires[38])
	w.sleep(20 * time.Millisecond)
	assert.True(t, first.peer(last).Reachable(), "it has taken the place of the old one at once")
}
