package overlay_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/mesh"
	"github.com/signalbox-router/signalbox/internal/overlay"
	"github.com/signalbox-router/signalbox/internal/record"
)

func (h *handler) Bulletin(payload []byte) error {
	if string(payload) == "garbled" {
		return errors.New("it makes no sense")
	}
	h.bulletins = append(h.bulletins, string(payload))
	return nil
}

func (n *node) announce(payloads ...string) {
	for _, payload := range payloads {
		b := []byte(payload)
		n.Announce(b)
		clear(b)
	}
}

// wantBulletins expects every other node to have read just these from the origin, since the last look.
func (w *network) wantBulletins(why string, origin *node, payloads ...string) {
	w.sleep(time.Millisecond)
	for _, n := range w.nodes {
		if n != origin {
			h := n.peer(origin)
			require.Equal(w.t, payloads, h.bulletins, "at %s: %s", n.id, why)
			h.bulletins = nil
		}
	}
}

// bulletinFrame returns a frame in any node's name.
func bulletinFrame(origin *node, seq uint64, payloads ...string) []byte {
	b := record.Bulletin{Node: mesh.Node(origin.boot), Seq: seq}
	for _, payload := range payloads {
		b.Add([]byte(payload))
	}
	body := b.Append(nil)
	return append(record.AppendFrameHeader(nil, record.KindBulletin, len(body)), body...)
}

// newTriangle returns three interior nodes that are all linked, and an edge
// with links to the last two. Wire 0 joins the first two.
func newTriangle(t require.TestingT) (_ *network, edge *node) {
	w := newChain(t, 3)
	edge = w.add(true)
	w.join(0, 2, 1)
	w.join(3, 1, 1)
	w.join(3, 2, 1)
	w.sleep(100 * time.Millisecond)
	return w, edge
}

func TestBulletinsReachEveryRouterOnce(t *testing.T) {
	w, _ := newTriangle(t)
	for _, origin := range w.nodes {
		origin.announce("one", "", "three")
		w.wantBulletins("every way leads there", origin, "one", "", "three")
	}
}

func TestSilentLinkHoldsUpNoBulletin(t *testing.T) {
	for silent := range 5 {
		w, _ := newTriangle(t)
		w.wires[silent].held = true
		for _, origin := range w.nodes {
			origin.announce("beat")
			w.wantBulletins("there is another way", origin, "beat")
		}
		w.wires[silent].held = false
		for _, origin := range w.nodes {
			w.wantBulletins("the late copies are repeats", origin)
		}
	}
}

func TestBatchOfPayloadsSharesFramesThatFit(t *testing.T) {
	w := newChain(t, 2)
	origin := w.nodes[0]
	origin.announce("one", "two")
	origin.Flush()
	segments, _ := w.wires[0].links[0].TakeOutput()
	require.Equal(t, record.AppendFrameHeader(bulletinFrame(origin, 1, "one", "two"), record.KindData, 0), slices.Concat(segments...))
	w.wires[0].links[0].Written(true)

	largest := slices.Repeat([]string{strings.Repeat("x", record.MaxBulletinPayload)}, 9)
	origin.announce(largest...)
	w.wantBulletins("they take several frames", origin, largest...)

	origin.mayLogErrors = true
	origin.announce(largest[0]+"x", "after")
	w.wantBulletins("one that is too large costs no link", origin, "after")
	require.Equal(t, []string{"mesh bulletin too large"}, origin.errors)
}

func TestBackedUpLinkDropsBulletins(t *testing.T) {
	w := newChain(t, 2)
	origin := w.nodes[0]
	origin.announce(slices.Repeat([]string{strings.Repeat("x", record.MaxBulletinPayload)}, 40)...)
	w.sleep(time.Second)
	h := w.nodes[1].peer(origin)
	require.Len(t, h.bulletins, 16, "4 MiB had gathered, and the rest is never sent")
	h.bulletins = nil
	origin.announce("later")
	w.wantBulletins("the link has caught up", origin, "later")
}

func TestEdgePassesNoBulletinOn(t *testing.T) {
	w, edge := newTriangle(t)
	w.wires[1].held, w.wires[2].held = true, true
	w.nodes[0].announce("beat")
	w.sleep(time.Millisecond)
	require.Equal(t, []string{"beat"}, edge.peer(w.nodes[0]).bulletins)
	require.Empty(t, w.nodes[2].peer(w.nodes[0]).bulletins)
}

func TestBadBulletinClosesOnlyTheLinkOfItsAuthor(t *testing.T) {
	for name, frame := range map[string]func(w *network, edge *node) []byte{
		"in another's name": func(w *network, _ *node) []byte { return bulletinFrame(w.nodes[0], 9, "forged") },
		"of no sense":       func(_ *network, edge *node) []byte { return bulletinFrame(edge, 1, "garbled") },
		"too large": func(_ *network, edge *node) []byte {
			return bulletinFrame(edge, 1, strings.Repeat("x", record.MaxBulletinPayload+1))
		},
	} {
		w, edge := newTriangle(t)
		for _, n := range w.nodes {
			n.mayLogErrors = true
		}
		w.wires[3].links[1].Feed(frame(w, edge))
		w.sleep(100 * time.Millisecond)
		for i, c := range w.wires {
			require.Equal(t, i == 3, c.isDown(), "%s: wire %d", name, i)
		}
		w.nodes[0].announce("genuine")
		w.wantBulletins(name, w.nodes[0], "genuine")
	}
}

func TestReachableCountsOtherInteriorRouters(t *testing.T) {
	w, edge := newTriangle(t)
	counts := func() []int {
		return []int{w.nodes[0].Reachable(), w.nodes[1].Reachable(), edge.Reachable()}
	}
	require.Equal(t, []int{2, 2, 3}, counts())

	w.cut(w.wires[2])
	w.cut(w.wires[0])
	w.sleep(overlay.LeaveAfter / 2)
	require.Equal(t, []int{0, 1, 2}, counts(), "a router counts no more, though it has not yet left")

	w.join(0, 1, 1)
	w.sleep(100 * time.Millisecond)
	require.Equal(t, []int{2, 2, 3}, counts())
}

func TestRouterThatComesBackHasItsEntriesListedAfresh(t *testing.T) {
	w := newChain(t, 2)
	entry := mesh.Entry{Link: 1, Address: "jobs", Details: (&record.Receiver{Role: record.RoleMember, Queue: "q", Data: "d"}).Details()}
	w.nodes[0].Publish(mesh.Change{Entry: entry})
	w.sleep(time.Millisecond)
	former := w.nodes[1].peer(w.nodes[0])
	w.cut(w.wires[0])
	w.sleep(2 * overlay.LeaveAfter)
	w.join(0, 1, 1)
	w.sleep(100 * time.Millisecond)

	h := w.nodes[1].peer(w.nodes[0])
	require.NotSame(t, former, h)
	require.Equal(t, map[uint64]mesh.Entry{1: entry}, h.entries)
}
