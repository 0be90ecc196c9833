package fleet

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/meshdial"
)

const (
	linkDelay     = time.Millisecond
	handshakeTime = 10 * linkDelay // TCP, TLS, SASL and the opens
	patience      = 2 * time.Minute
)

// A fleet is routers, and the network between them. Only the test's goroutine moves bytes.
type fleet struct {
	t     *testing.T
	seeds []string // the hosts of the name that every router joins

	wiring sync.Mutex // orders the end of a handshake with a crash; taken before mu

	mu      sync.Mutex // guards every core, and the fields of routers, plugs and clients
	routers []*router  // those that run
	byHost  map[string]*router
	started int
	scratch []*router

	lastRerouted time.Time
	expected     map[string]string // messages on their way, and where they must arrive
}

// A plug is one router's end of a connection.
type plug struct {
	router *router
	link   *core.MeshLink
	far    *plug
	down   chan struct{}

	woken, inputEnded, outputEnded, released bool
}

// An inbox holds what has been written to a router's plugs in one step.
type inbox struct {
	bytes  []byte
	writes []write
}

type write struct {
	to   *plug
	size int // 0: the end of its input
}

// Wake implements [core.Transport].
func (p *plug) Wake() {
	if !p.woken {
		p.woken, p.router.woken = true, append(p.router.woken, p)
	}
}

func (p *plug) send(segments [][]byte) {
	in := &p.far.router.underWay
	start := len(in.bytes)
	for _, segment := range segments {
		in.bytes = append(in.bytes, segment...)
	}
	p.router.sent.add(in.bytes[start:])
	in.writes = append(in.writes, write{p.far, len(in.bytes) - start})
}

func (p *plug) endOutput() {
	if !p.outputEnded {
		p.outputEnded = true
		p.send(nil)
		close(p.down)
	}
}

// flush does what a socket does once it has been woken.
func (p *plug) flush(now time.Time) {
	for segments, ok := p.link.TakeOutput(); ok; segments, ok = p.link.TakeOutput() {
		p.send(segments)
		p.link.Written(true, now)
	}
	p.woken = false
	status := p.link.Status()
	if p.released || status == endpoint.Reading {
		return
	}
	if p.endOutput(); p.inputEnded || status == endpoint.Overdue {
		p.released = true
		p.link.Release()
		p.router.plugs = slices.DeleteFunc(p.router.plugs, func(other *plug) bool { return other == p })
	}
}

var errRefused, errRedundant = errors.New("connection refused"), errors.New("the routers are linked already")

// connect stands in for a dial and its handshake.
func (r *router) connect(ctx context.Context, attempt meshdial.Attempt) (meshdial.Link, error) {
	select {
	case <-time.After(handshakeTime):
	case <-ctx.Done():
		return meshdial.Link{}, ctx.Err()
	}
	f := r.fleet
	f.wiring.Lock()
	defer f.wiring.Unlock()
	host, _, _ := net.SplitHostPort(attempt.Address)
	peer := f.byHost[host]
	switch {
	case peer == nil || f.byHost[r.host] != r:
		return meshdial.Link{}, errRefused
	case peer == r:
		return meshdial.Link{}, meshdial.ErrSelf
	case !attempt.Claim(peer.ID):
		return meshdial.Link{}, errRedundant
	}
	near, far := &plug{router: r, down: make(chan struct{})}, &plug{router: peer, down: make(chan struct{})}
	near.far, far.far = far, near
	r.membership.Start(r.address)
	peer.membership.Start(peer.address)
	f.mu.Lock()
	near.open()
	far.open()
	f.mu.Unlock()
	peer.dialer.Accepted(r.ID, far.dialled())
	return near.dialled(), nil
}

func (p *plug) open() {
	r := p.router
	p.link, r.plugs = r.core.AddMeshLink(p, p.far.router.Neighbor, time.Now()), append(r.plugs, p)
	r.flush(time.Now())
}

func (p *plug) dialled() meshdial.Link {
	return meshdial.Link{Down: p.down, Close: func() { p.router.do(func(_ *core.Core, now time.Time) { p.link.Dismiss(now) }) }}
}

// step lets linkDelay pass, and gives each router what was written to it meanwhile.
func (f *fleet) step() {
	time.Sleep(linkDelay)
	synctest.Wait()
	f.mu.Lock()
	defer f.mu.Unlock()
	now, busy := time.Now(), f.scratch[:0]
	for _, r := range f.routers {
		if len(r.underWay.writes) > 0 || r.dueAt <= now.UnixNano() {
			r.arrived, r.underWay, busy = r.underWay, r.arrived, append(busy, r)
		}
	}
	for _, r := range busy {
		r.core.Advance(now)
		r.read(now)
		r.flush(now)
	}
	f.scratch = busy
}

func (r *router) read(now time.Time) {
	rest := r.arrived.bytes
	for _, w := range r.arrived.writes {
		switch p := w.to; {
		case p.released:
		case w.size == 0:
			p.inputEnded = true
			p.link.InputEnded(now)
			p.Wake()
		case p.link.Feed(rest[:w.size], now) != w.size:
			require.FailNow(r.fleet.t, "a write holds whole frames")
		}
		rest = rest[w.size:]
	}
	const maxKept = 64 << 10
	if r.arrived = (inbox{r.arrived.bytes[:0], r.arrived.writes[:0]}); cap(r.arrived.bytes) > maxKept {
		r.arrived = inbox{}
	}
}

func (f *fleet) sleep(d time.Duration) {
	for range d / linkDelay {
		f.step()
	}
}

// await lets time pass until each router in turn has met the condition, and looks at the given intervals.
func (f *fleet) await(what string, interval time.Duration, holds func(*router) bool) {
	f.t.Helper()
	deadline := time.Now().Add(patience)
	for _, r := range f.routers {
		for !r.meets(holds) {
			require.True(f.t, time.Now().Before(deadline), "after %v, it is not so at %s: %s", patience, r.ID, what)
			f.sleep(interval)
		}
	}
}
