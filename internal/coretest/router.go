package coretest

import (
	"fmt"
	"log/slog"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/addr"
	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// Config is what a router is built from. Its defaults are the product's, but
// for the idle timeout: there is none, so that peers need not beat.
type Config struct {
	core.Settings
	core.Listener
	Skew time.Duration // how far its clock is ahead of the world's; change it only between a crash and a restart
}

// An Option changes a router's configuration.
type Option func(*Config)

// DefaultLinger is the linger time of a rule that does not change it.
const DefaultLinger = 30 * time.Second

// Rule adds a rule for a pattern: the default one, as changed by edit.
func Rule(pattern string, edit func(*core.Rule)) Option {
	return func(c *Config) {
		p, err := addr.ParsePattern(pattern)
		if err != nil {
			panic(err)
		}
		rule := &core.Rule{Pattern: p, Linger: DefaultLinger}
		edit(rule)
		c.Rules.Add(p, rule)
	}
}

// MemoryLimit sets memory_limit, and shrinks max_message_size to fit.
func MemoryLimit(n int) Option {
	return func(c *Config) { c.MemoryLimit, c.MaxMessageSize = n, min(c.MaxMessageSize, n/8) }
}

// MaxMessageSize sets max_message_size.
func MaxMessageSize(n int) Option { return func(c *Config) { c.MaxMessageSize = n } }

// LinkCapacity sets the window of each sender link.
func LinkCapacity(n int) Option { return func(c *Config) { c.LinkCapacity = n } }

// IdleTimeout sets the longest silence that the router bears.
func IdleTimeout(d time.Duration) Option { return func(c *Config) { c.IdleTimeout = d } }

// Skew sets the router's clock ahead of the world's, or behind it.
func Skew(d time.Duration) Option { return func(c *Config) { c.Skew = d } }

// A Router is a core, and the part of its owner that carries bytes and keeps time.
type Router struct {
	*World
	Core   *core.Core
	Ledger *Ledger
	Config Config // changes to its Listener apply to later connections

	number   int // in its world, from 1
	runs     int
	crashed  bool
	frozen   bool
	sockets  []*Socket
	woken    []*Socket
	log      []slog.Record
	closing  bool
	accepted int
}

// New returns a router in a world of its own.
func New(t T, options ...Option) *Router { return NewWorld(t).NewRouter(options...) }

// NewRouter adds a router. Unless an option says otherwise, ids go R1, R2 and so on.
func (w *World) NewRouter(options ...Option) *Router {
	number := len(w.routers) + 1
	r := &Router{World: w, number: number, Config: Config{
		Settings: core.Settings{
			ID: fmt.Sprint("R", number), Version: "test",
			MemoryLimit: 512 << 20, MaxMessageSize: 16 << 20, MaxConnections: 65535, MaxLinks: 1_000_000,
		},
		Listener: core.Listener{Options: endpoint.Options{MaxFrameSize: 128 << 10}, LinkCapacity: 1000, Mechanisms: []core.Mechanism{core.Anonymous}},
	}}
	for _, option := range options {
		option(&r.Config)
	}
	Rule("#", func(*core.Rule) {})(&r.Config) // yields to a rule "#" among the options
	r.Ledger = &Ledger{router: r, store: store{}}
	r.start()
	w.routers = append(w.routers, r)
	w.Add(r)
	return r
}

// clock returns the time that the core is told.
func (r *Router) clock() time.Time { return r.now.Add(r.Config.Skew) }

// Deadline implements [Actor].
func (r *Router) Deadline() (time.Time, bool) {
	if !r.Running() {
		return time.Time{}, false
	}
	due, ok := r.Core.Deadline()
	due = due.Add(-r.Config.Skew)
	if other, busy := r.Ledger.deadline(); busy && (!ok || other.Before(due)) {
		return other, true
	}
	return due, ok
}

// Step implements [Actor].
func (r *Router) Step() (moved bool) {
	if !r.Running() {
		return false
	}
	if due, ok := r.Core.Deadline(); ok && !due.After(r.clock()) {
		r.Core.Advance(r.clock())
		moved = true
	}
	for r.closing && r.Core.HasRequest() {
		request, _ := r.Core.NextRequest()
		r.Core.Reject(request, wire.Errorf(wire.NotImplemented, "the test has ended"), r.clock())
		moved = true
	}
	woken := r.woken
	r.woken = nil
	for _, s := range woken {
		s.woken = false
		s.step()
	}
	moved = r.Ledger.stepWriter() || moved
	moved = r.Ledger.stepReader() || moved
	r.log = append(r.log, r.Core.TakeLog()...)
	return moved || len(woken) > 0
}

// Do calls the core as its owner would: up to date, and with its output written afterwards.
func (r *Router) Do(f func(c *core.Core, now time.Time)) {
	if !r.Running() {
		require.FailNow(r.t, "a router that is frozen or has crashed cannot be asked anything", r.Config.ID)
	}
	r.Core.Advance(r.clock())
	f(r.Core, r.clock())
	r.Run()
}

// Info describes the router as of now.
func (r *Router) Info() (info core.RouterInfo) {
	r.Do(func(c *core.Core, _ time.Time) { info = c.Router() })
	return info
}

// TakeLog returns what the router has logged since the last call.
func (r *Router) TakeLog() []slog.Record {
	log := r.log
	r.log = nil
	return log
}

// holdings is all that an unused router has none of.
type holdings struct{ Sockets, Connections, Links, Addresses, Memory int }

func (r *Router) holdings() holdings {
	info := r.Info()
	return holdings{len(r.sockets), info.Connections, info.Links, info.Addresses, info.MemoryUsed}
}

// WantEmpty expects the router to hold no socket, link, address or message.
func (r *Router) WantEmpty(why string) {
	r.t.Helper()
	require.Equal(r.t, holdings{}, r.holdings(), "%s should hold nothing: %s", r.Config.ID, why)
}

func (r *Router) hangUpAll() {
	r.closing, r.frozen = true, false
	r.Ledger.held, r.Ledger.Full, r.Ledger.Broken, r.Ledger.Unreadable = false, false, false, false
	r.Batch(func() {
		for _, s := range r.sockets {
			s.HangUp()
		}
	})
}

// Sender attaches a sender on a connection of its own; see [Session.Sender].
func (r *Router) Sender(address string, options ...LinkOption) *Sender {
	return r.Connect().Begin().Sender(address, options...)
}

// Consumer attaches a receiver on a connection of its own; see [Session.Consumer].
func (r *Router) Consumer(address string, options ...LinkOption) *Consumer {
	return r.Connect().Begin().Consumer(address, options...)
}
