package overlay_test

import (
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/buffer"
	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/mesh"
	"github.com/signalbox-router/signalbox/internal/overlay"
	"github.com/signalbox-router/signalbox/internal/record"
)

const linkTimeout = 3 * time.Second

// A network is overlays and the wires between them, in synthetic time.
type network struct {
	t     require.TestingT
	now   time.Duration
	nodes []*node
	wires []*wire

	readSize int // the most that a link is fed at once; 0: no limit
}

// newNetwork returns nodes that have no links.
func newNetwork(t require.TestingT, size int) *network {
	w := &network{t: t}
	for range size {
		w.add(false)
	}
	return w
}

func (w *network) add(edge bool) *node {
	i := len(w.nodes)
	n := &node{network: w, id: fmt.Sprint("R", i), boot: uint64(i + 1), edge: edge, wakeAt: endpoint.Never, pool: buffer.NewPool(1 << 20)}
	n.Overlay = overlay.New(overlay.Settings{ID: n.id, Node: mesh.Node(n.boot), Edge: edge, LinkTimeout: linkTimeout, MaxMessageSize: 1 << 20}, n, n.pool)
	w.nodes = append(w.nodes, n)
	return n
}

// newChain returns a network whose wire i joins the nodes i and i+1.
func newChain(t require.TestingT, size int) *network {
	w := newNetwork(t, size)
	for i := range size - 1 {
		w.join(i, i+1, 1)
	}
	w.sleep(100 * time.Millisecond)
	return w
}

// A node is an overlay and its host.
type node struct {
	*overlay.Overlay
	network *network
	id      string
	boot    uint64
	edge    bool
	pool    *buffer.Pool
	wakeAt  time.Duration

	full     func() bool // if set, it decides which packets get no memory
	reserved int

	mayLogErrors bool
	errors       []string
}

func (n *node) Now() time.Duration            { return n.network.now }
func (n *node) WakeBy(deadline time.Duration) { n.wakeAt = min(n.wakeAt, deadline) }
func (n *node) Release(size int)              { n.reserved -= size }
func (n *node) Logs(slog.Level) bool          { return true }
func (n *node) Datagram(string, []byte)       {}

func (n *node) Log(level slog.Level, message string, attrs ...slog.Attr) {
	if level >= slog.LevelError {
		require.True(n.network.t, n.mayLogErrors, "%s: %s %v", n.id, message, attrs)
		n.errors = append(n.errors, message)
	}
}

func (n *node) Reserve(size int) bool {
	if n.full != nil && n.full() {
		return false
	}
	n.reserved += size
	return true
}

func (n *node) Arrived(p *overlay.Peer) overlay.PeerHandler {
	return &handler{Peer: p, node: n, entries: map[uint64]mesh.Entry{}}
}

// peer returns the handler of a router that must be present.
func (n *node) peer(other *node) *handler {
	p, ok := n.Find(other.id)
	require.True(n.network.t, ok, "%s should be present at %s", other.id, n.id)
	return p.Handler().(*handler)
}

// A handler keeps what it is told, and sends its messages as the channel has room.
type handler struct {
	*overlay.Peer
	node     *node
	waiting  []string
	received []string // the payloads of parcels, and the data of notes
	entries  map[uint64]mesh.Entry
	resets   int

	bulletins []string
}

func (h *handler) send(payloads ...string) {
	h.waiting = append(h.waiting, payloads...)
	h.Unblocked()
}

func (h *handler) note(data string) { h.Note(&record.Note{Data: []byte(data)}) }

func (h *handler) Unblocked() {
	for ; len(h.waiting) > 0 && h.HasRoom(); h.waiting = h.waiting[1:] {
		body := h.node.pool.NewBody()
		body.Append([]byte(h.waiting[0]), true)
		h.node.Send(body, []overlay.Stop{{Peer: h.Peer}})
		body.Release()
	}
}

func (h *handler) Rerouted() { h.Unblocked() }
func (h *handler) Reset()    { h.resets++ }
func (h *handler) Left()     { h.resets++ }

func (h *handler) Parcel(_ []byte, p overlay.Payload) error {
	if p.Body != nil {
		p.Borrowed = p.Body.AppendPrefix(nil, p.Len())
	}
	h.received = append(h.received, string(p.Borrowed))
	return nil
}

func (h *handler) Notes(label []byte) (err error) {
	for len(label) > 0 && err == nil {
		var n record.Note
		label, err = n.Cut(label)
		h.received = append(h.received, string(n.Data))
	}
	return err
}

func (h *handler) Listed(c mesh.Change) {
	if h.entries[c.Link] = c.Entry; c.Removed {
		delete(h.entries, c.Link)
	}
}

// A wire is a connection. Its bytes take no time, unless it is held.
type wire struct {
	links  [2]*overlay.Link
	nodes  [2]*node
	unread [2][]byte
	held   bool
}

func (w *network) join(i, j, cost int) *wire {
	c := &wire{nodes: [2]*node{w.nodes[i], w.nodes[j]}}
	for side, n := range c.nodes {
		far := c.nodes[1-side]
		c.links[side] = n.AddLink(overlay.Neighbor{ID: far.id, Boot: far.boot, Edge: far.edge, Cost: cost, Timeout: linkTimeout}, func() {})
	}
	w.wires = append(w.wires, c)
	return c
}

func (c *wire) isDown() bool {
	return c.links[0].Deadline() != endpoint.Never || c.links[1].Deadline() != endpoint.Never
}

// cut ends a wire, and loses what it holds.
func (w *network) cut(c *wire) {
	w.wires = slices.DeleteFunc(w.wires, func(other *wire) bool { return other == c })
	c.links[0].Release()
	c.links[1].Release()
}

// carry moves one write to the given side.
func (c *wire) carry(to, readSize int) (moved bool) {
	from := c.links[1-to]
	segments, moved := from.TakeOutput()
	if !moved {
		return false
	}
	written := slices.Concat(segments...)
	from.Written(true)
	if readSize == 0 {
		readSize = len(written)
	}
	for read := range slices.Chunk(written, readSize) {
		input := slices.Concat(c.unread[to], read)
		c.unread[to] = slices.Clone(input[c.links[to].Feed(input):])
		clear(input) // spoils whatever the overlay has wrongly kept
	}
	c.nodes[to].Flush()
	return true
}

// step does one round of all that is due, so news may be left halfway across the network.
func (w *network) step() (moved bool) {
	for _, n := range w.nodes {
		if n.wakeAt <= w.now {
			n.wakeAt, moved = endpoint.Never, true
			n.Tick()
		}
		n.Flush()
	}
	for _, c := range w.wires {
		for side := range c.links {
			moved = !c.held && c.carry(side, w.readSize) || moved
		}
	}
	return moved
}

func (w *network) sleep(d time.Duration) {
	for end := w.now + d; ; {
		for w.step() {
			continue
		}
		if w.now == end {
			return
		}
		next := end
		for _, n := range w.nodes {
			next = min(next, n.wakeAt)
		}
		w.now = next
	}
}
