package coretest

import (
	"math/rand/v2"
	"time"

	"github.com/signalbox-router/signalbox/internal/core"
)

// DefaultLinkTimeout is that of a router whose options do not change it.
const DefaultLinkTimeout = 3 * time.Second

// ID sets the router's id.
func ID(id string) Option { return func(c *Config) { c.ID = id } }

// Interior makes it an interior router of a mesh.
func Interior() Option { return func(c *Config) { c.mesh().Edge = false } }

// Edge makes it an edge router of a mesh.
func Edge() Option { return func(c *Config) { c.mesh().Edge = true } }

// LinkTimeout sets link_timeout. Without [Edge], it makes an interior router.
func LinkTimeout(d time.Duration) Option { return func(c *Config) { c.mesh().LinkTimeout = d } }

func (c *Config) mesh() *core.MeshSettings {
	if c.Mesh == nil {
		c.Mesh = &core.MeshSettings{LinkTimeout: DefaultLinkTimeout}
	}
	return c.Mesh
}

// Chain adds n interior routers with the given options, joins each to the next,
// and lets them converge. Cable i lies between routers i and i+1.
func (w *World) Chain(n int, options ...Option) (routers []*Router, cables []*Cable) {
	for i := range n {
		routers = append(routers, w.NewRouter(append([]Option{Interior()}, options...)...))
		if i > 0 {
			cables = append(cables, w.Join(routers[i-1], routers[i]))
		}
	}
	w.Converge()
	return routers, cables
}

// Converge lets enough time pass for news of links to cross a mesh whose cables
// are fast, and that is far less than any timeout: a tenth of a second.
func (w *World) Converge() { w.Sleep(100 * time.Millisecond) }

// Route returns what the router knows of the one with the given id: the zero value, if nothing.
func (r *Router) Route(id string) (route core.RouteInfo) {
	r.Do(func(c *core.Core, _ time.Time) {
		for _, info := range c.Routers() {
			if info.ID == id {
				route = info
			}
		}
	})
	return route
}

// start makes the core of the router's next run.
func (r *Router) start() {
	if r.Config.Mesh != nil {
		settings := *r.Config.Mesh
		settings.Boot, r.Config.Mesh = r.boots.Uint64()|1, &settings
	}
	seed := [32]byte{byte(r.number), byte(r.number >> 8), byte(r.runs), byte(r.runs >> 8)}
	r.Core = core.New(r.Config.Settings, rand.NewChaCha8(seed), r.clock())
	r.Ledger.open()
	r.runs++
}

// Running reports whether the router is neither frozen nor crashed.
func (r *Router) Running() bool { return !r.crashed && !r.frozen }

// Freeze stops the router as SIGSTOP does: its sockets stay open, and fill up.
func (r *Router) Freeze() { r.frozen = true }

// Thaw undoes Freeze.
func (r *Router) Thaw() {
	r.frozen = false
	r.Run()
}

// Shutdown stops the router gracefully. It still writes its last bytes.
func (r *Router) Shutdown() { r.Do((*core.Core).Shutdown) }

// Crash ends the router as SIGKILL does: what it had written arrives, and then
// its clients and neighbours see EOF. For a power cut, first [Cable.BlackHole] its cables.
func (r *Router) Crash() {
	r.crashed, r.frozen = true, false
	r.Ledger.crash()
	for _, s := range r.sockets {
		s.conn, s.released = nil, true
	}
	r.sockets, r.woken = nil, nil
	for _, c := range r.cables {
		c.unplug(r)
	}
	r.Run()
}

// Restart crashes the router if it is still there, and starts it from its
// Config with a new boot id. Its cables without [Redial] need [Cable.Restore].
func (r *Router) Restart() {
	r.Crash()
	r.crashed = false
	r.start()
	r.Run()
}
