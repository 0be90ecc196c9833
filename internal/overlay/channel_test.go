package overlay_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/signalbox-router/signalbox/internal/overlay"
)

// A square has two paths between its corners 0 and 2. One wire at a time is cut, so one path stays.
func TestChannelDeliversOnceAndInOrderWhateverIsLost(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newChain(t, 4)
		w.join(3, 0, 1)
		sides := slices.Clone(w.wires)
		w.sleep(100 * time.Millisecond)
		w.readSize = rapid.SampledFrom([]int{0, 1000, 16 << 10}).Draw(t, "read size")
		ends := []*handler{w.nodes[0].peer(w.nodes[2]), w.nodes[2].peer(w.nodes[0])}
		var sent [2][]string
		refusals := 0
		for _, n := range w.nodes {
			n.full = func() bool { refusals--; return refusals >= 0 }
		}
		t.Repeat(map[string]func(*rapid.T){
			"send": func(t *rapid.T) {
				i, size := rapid.IntRange(0, 1).Draw(t, "end"), rapid.SampledFrom([]int{0, 100, 5000, 70_000}).Draw(t, "size")
				payload := fmt.Sprint(len(sent[i]), strings.Repeat(".", size))
				if sent[i] = append(sent[i], payload); size == 0 && len(ends[i].waiting) == 0 {
					ends[i].note(payload)
				} else {
					ends[i].send(payload)
				}
			},
			"step":  func(*rapid.T) { w.step() },
			"sleep": func(t *rapid.T) { w.sleep(time.Duration(rapid.IntRange(1, 30).Draw(t, "ms")) * time.Millisecond) },
			"drop":  func(t *rapid.T) { refusals = rapid.IntRange(1, 4).Draw(t, "packets") },
			"replace a wire": func(t *rapid.T) {
				i := rapid.IntRange(0, 3).Draw(t, "wire")
				w.cut(sides[i])
				w.sleep(time.Duration(rapid.IntRange(0, 10).Draw(t, "ms")) * time.Millisecond)
				sides[i] = w.join(i, (i+1)%4, rapid.IntRange(1, 3).Draw(t, "cost"))
			},
		})
		w.sleep(10 * time.Second)
		for i, h := range ends {
			require.Zero(t, h.resets)
			require.Len(t, h.received, len(sent[1-i]))
			require.Equal(t, sent[1-i], h.received)
		}
		for _, n := range w.nodes {
			require.Zero(t, n.reserved, "%s holds no packet", n.id)
		}
	})
}

func TestPacketsMayArriveByteByByte(t *testing.T) {
	w := newChain(t, 3)
	w.readSize = 1
	payloads := []string{"", "one", strings.Repeat("x", 5000)}
	w.nodes[0].peer(w.nodes[2]).send(payloads...)
	w.sleep(0)
	assert.Equal(t, payloads, w.nodes[2].peer(w.nodes[0]).received)
}

func TestChannelHasNoRoomUntilItIsAcknowledged(t *testing.T) {
	w := newChain(t, 2)
	from, to := w.nodes[0].peer(w.nodes[1]), w.nodes[1].peer(w.nodes[0])
	w.wires[0].held = true
	for range 10 {
		from.send(strings.Repeat("x", 1<<20))
	}
	w.sleep(time.Second)
	assert.Len(t, from.waiting, 2, "the window is 8 MiB")

	w.wires[0].held = false
	w.sleep(0)
	assert.Len(t, to.received, 10)
}

func TestRouterLeavesAfterASecondOutOfReach(t *testing.T) {
	w := newChain(t, 2)
	h := w.nodes[0].peer(w.nodes[1])
	w.cut(w.wires[0])
	h.note("given up")
	w.sleep(overlay.LeaveAfter - time.Nanosecond)
	assert.Zero(t, h.resets)
	w.sleep(time.Nanosecond)
	assert.Equal(t, 1, h.resets)

	w.join(0, 1, 1)
	w.sleep(100 * time.Millisecond)
	w.nodes[0].peer(w.nodes[1]).note("fresh")
	w.sleep(time.Second)
	assert.Equal(t, []string{"fresh"}, w.nodes[1].peer(w.nodes[0]).received)
}

// All that the router sent was acknowledged, so it has no cause to ask. Unless it is told, it awaits its results for ever.
func TestRouterThatWasGivenUpFindsOutThoughPacketsAreLost(t *testing.T) {
	w := newChain(t, 3)
	patient, transit := w.nodes[0].peer(w.nodes[2]), w.nodes[1]
	patient.send("one")
	w.sleep(time.Second)

	w.wires[0].held = true // so that the first router hears of the cut only once it is mended
	w.cut(w.wires[1])
	w.sleep(overlay.LeaveAfter + 100*time.Millisecond)
	transit.full = func() bool { return true }
	w.join(1, 2, 1)
	w.sleep(100 * time.Millisecond)
	w.wires[0].held = false
	w.sleep(100 * time.Millisecond)
	transit.full = nil

	w.sleep(time.Minute)
	assert.Equal(t, 1, patient.resets)
}
