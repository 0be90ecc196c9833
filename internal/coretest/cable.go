package coretest

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/core"
)

// A Cable is the network between two routers, and the connections that they make over it.
type Cable struct {
	A, B *Router
	// Refusal is why the last dial was not admitted; nil if it was.
	Refusal error

	cost      int
	explicit  bool
	delay     time.Duration
	capacity  int
	bandwidth int
	redial    time.Duration
	split     func(available int) int
	wiretap   func(from, to *Router) func([]byte)

	cut, holed bool
	dialAt     time.Time // zero: no dial is due
	latest     [2]*plug  // at A and at B
	plugs      []*plug   // that are open, of any connection
	ways       [2]way    // from A and from B
}

// A way is what a cable keeps of one direction, across its connections.
type way struct {
	bytes   int
	corrupt func([]byte)
}

// A CableOption changes a cable.
type CableOption func(*Cable)

// Cost gives the link an explicit cost, in place of 1.
func Cost(n int) CableOption { return func(c *Cable) { c.cost, c.explicit = n, true } }

// Delay sets how long bytes take, one way. By default they take no time.
func Delay(d time.Duration) CableOption { return func(c *Cable) { c.delay = d } }

// Capacity bounds the bytes that are written and not yet read, each way. The default is 256 KiB.
func Capacity(n int) CableOption { return func(c *Cable) { c.capacity = n } }

// Bandwidth bounds the bytes per second, each way.
func Bandwidth(n int) CableOption { return func(c *Cable) { c.bandwidth = n } }

// Redial has A dial again whenever it has been without a connection for d.
func Redial(d time.Duration) CableOption { return func(c *Cable) { c.redial = d } }

// Split lets size decide how many of the available bytes each read takes: at least one.
func Split(size func(available int) int) CableOption { return func(c *Cable) { c.split = size } }

// Wiretap calls tap for each direction of each new connection. What that
// returns is shown the bytes as they are read, and may not keep them.
func Wiretap(tap func(from, to *Router) func([]byte)) CableOption {
	return func(c *Cable) { c.wiretap = tap }
}

// Join lays a cable between two routers, and has a dial b. Routes take a moment; see [World.Converge].
func (w *World) Join(a, b *Router, options ...CableOption) *Cable {
	w.t.Helper()
	require.True(w.t, a.Config.Mesh != nil && b.Config.Mesh != nil, "only routers that are Interior or Edge can be joined")
	c := &Cable{A: a, B: b, cost: 1, capacity: 256 << 10}
	c.Set(options...)
	w.cables = append(w.cables, c)
	w.Add(c)
	c.Restore()
	return c
}

// Set changes the cable. A cost applies to later connections, and a delay to later bytes.
func (c *Cable) Set(options ...CableOption) {
	for _, option := range options {
		option(c)
	}
}

// Up reports whether both routers still read the latest connection.
func (c *Cable) Up() bool { return c.latest[0].isUp() && c.latest[1].isUp() }

// Cut resets the cable's connections: the bytes in flight are lost, and both
// routers see EOF at once. No dial succeeds until [Cable.Restore].
func (c *Cable) Cut() {
	c.cut = true
	for _, p := range c.plugs {
		p.reset()
	}
	c.A.Run()
}

// BlackHole lets nothing arrive, not even an EOF, and no dial succeed, until [Cable.Restore].
func (c *Cable) BlackHole() { c.holed = true }

// Restore undoes Cut and BlackHole. What a black hole held up arrives, as with
// TCP. If the cable then has no connection, A dials at once.
func (c *Cable) Restore() {
	c.cut, c.holed = false, false
	if c.A.Run(); !c.Up() {
		c.dial()
		c.A.Run()
	}
}

func (c *Cable) side(r *Router) int {
	i := slices.Index([]*Router{c.A, c.B}, r)
	require.NotEqual(c.A.t, -1, i, "%s is at neither end of the cable", r.Config.ID)
	return i
}

// BytesFrom returns how many bytes from r the other router has read, over all connections.
func (c *Cable) BytesFrom(r *Router) int { return c.ways[c.side(r)].bytes }

// Corrupt lets edit change the next piece that r writes.
func (c *Cable) Corrupt(r *Router, edit func([]byte)) { c.ways[c.side(r)].corrupt = edit }

// Inject adds bytes to the latest connection as if r had written them. They
// fall between two frames, unless the cable is so full that a write of r's waits.
func (c *Cable) Inject(r *Router, b []byte) {
	c.latest[c.side(r)].send(slices.Clone(b))
	r.Run()
}

func (c *Cable) dial() {
	c.dialAt = time.Time{}
	if c.cut || c.holed || !c.A.Running() || !c.B.Running() {
		return
	}
	a, b := c.neighbor(c.A), c.neighbor(c.B)
	if c.Refusal = cmp.Or(c.B.Core.AdmitNeighbor(a), c.A.Core.AdmitNeighbor(b)); c.Refusal != nil {
		return
	}
	atA, atB := &plug{cable: c, router: c.A, way: &c.ways[0]}, &plug{cable: c, router: c.B, way: &c.ways[1]}
	if atA.far, atB.far = atB, atA; c.wiretap != nil {
		atB.observe, atA.observe = c.wiretap(c.A, c.B), c.wiretap(c.B, c.A)
	}
	c.latest, c.plugs = [2]*plug{atA, atB}, append(c.plugs, atA, atB)
	atA.link = c.A.Core.AddMeshLink(atA, b, c.A.clock())
	atB.link = c.B.Core.AddMeshLink(atB, a, c.B.clock())
}

// neighbor returns what a handshake would find of r.
func (c *Cable) neighbor(r *Router) core.Neighbor {
	mesh := r.Config.Mesh
	return core.Neighbor{
		ID: r.Config.ID, Boot: mesh.Boot, Edge: mesh.Edge, Cost: c.cost, Explicit: c.explicit,
		Timeout: mesh.LinkTimeout, Remote: fmt.Sprintf("192.0.2.2:%d", r.number),
	}
}

// unplug closes the sockets of a router that has crashed.
func (c *Cable) unplug(r *Router) {
	for _, p := range c.plugs {
		if p.router == r {
			p.close()
		}
	}
}

// Step implements [Actor].
func (c *Cable) Step() (moved bool) {
	now := c.A.now
	for _, p := range c.plugs {
		moved = p.step(now) || moved
	}
	c.plugs = slices.DeleteFunc(c.plugs, func(p *plug) bool { return p.closed })
	switch {
	case c.redial == 0 || c.latest[0].isUp():
	case c.dialAt.IsZero():
		c.dialAt = now.Add(c.redial)
	case !c.dialAt.After(now):
		c.dial()
		return true
	}
	return moved
}

// Deadline implements [Actor].
func (c *Cable) Deadline() (time.Time, bool) {
	next := c.dialAt
	for _, p := range c.plugs {
		if due, ok := p.nextArrival(); ok && (next.IsZero() || due.Before(next)) {
			next = due
		}
	}
	return next, !next.IsZero()
}
