package fleet

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/addr"
	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/membership"
	"github.com/signalbox-router/signalbox/internal/mesh/roster"
	"github.com/signalbox-router/signalbox/internal/meshdial"
)

const (
	addressesPerRouter = 10
	meshPort           = "7672"
)

// A router is all of a real one that has to do with the mesh, but for its sockets.
type router struct {
	core.Neighbor // as others see it
	fleet         *fleet
	host          string
	core          *core.Core
	membership    *membership.Membership
	dialer        *meshdial.Dialer
	client        *client

	plugs, woken      []*plug
	underWay, arrived inbox
	dueAt             int64 // in Unix nanoseconds
	crashed           bool

	sent    traffic
	changes uint64 // of its links and routes
	members int    // in its dialer's roster
}

func hostOf(number int) string { return fmt.Sprintf("10.0.%d.%d", number/250, 1+number%250) }

func (r *router) address() string { return net.JoinHostPort(r.host, meshPort) }

// add starts a router with its consumers.
func (f *fleet) add() *router {
	r := &router{
		Neighbor: core.Neighbor{ID: fmt.Sprintf("router-%03d", f.started), Boot: rand.Uint64() | 1, Cost: 1, Timeout: 3 * time.Second},
		fleet:    f, host: hostOf(f.started),
	}
	f.started++
	everything, err := addr.ParsePattern("#")
	require.NoError(f.t, err)
	settings := core.Settings{
		ID: r.ID, MemoryLimit: 512 << 20, MaxMessageSize: 16 << 20, MaxConnections: 100, MaxLinks: 1000,
		Mesh: &core.MeshSettings{Boot: r.Boot, LinkTimeout: r.Timeout},
	}
	settings.Rules.Add(everything, &core.Rule{Pattern: everything})
	r.core = core.New(settings, rand.NewChaCha8([32]byte{}), time.Now())

	log := slog.New(slog.DiscardHandler)
	r.dialer = meshdial.New(meshdial.Config{
		ID: r.ID, Join: []string{net.JoinHostPort("routers.example", meshPort)}, Automatic: true, Connect: r.connect, Logger: log,
		Resolve: func(context.Context, string) ([]string, error) { return f.seeds, nil },
	})
	r.membership = membership.New(membership.Config{
		Self: roster.Member{ID: r.ID, Boot: r.Boot, RuleDigest: strings.Repeat("d", 16)},
		Do:   r.do, Changed: r.rosterChanged, Logger: log,
	})
	r.client = r.newClient()
	for i := range addressesPerRouter {
		r.client.consume(fmt.Sprintf("orders.%s.%d", r.ID, i))
	}

	f.wiring.Lock()
	defer f.wiring.Unlock()
	f.routers, f.byHost[r.host] = append(f.routers, r), r
	r.dialer.Start()
	return r
}

func (r *router) rosterChanged(members []meshdial.Member) {
	r.do(func(*core.Core, time.Time) { r.members = len(members) })
	r.dialer.SetMembers(members)
}

// crash ends a router as SIGKILL does.
func (r *router) crash() {
	f := r.fleet
	f.wiring.Lock()
	defer f.wiring.Unlock()
	f.mu.Lock()
	defer f.mu.Unlock()
	r.crashed = true
	delete(f.byHost, r.host)
	f.routers = slices.DeleteFunc(f.routers, func(other *router) bool { return other == r })
	for _, p := range r.plugs {
		p.endOutput()
	}
	go func() {
		r.dialer.Close()
		r.membership.Leave() // nobody hears it
	}()
}

func (r *router) do(f func(*core.Core, time.Time)) {
	r.fleet.mu.Lock()
	defer r.fleet.mu.Unlock()
	if !r.crashed {
		now := time.Now()
		r.core.Advance(now)
		f(r.core, now)
		r.flush(now)
	}
}

func (r *router) meets(condition func(*router) bool) (met bool) {
	r.do(func(*core.Core, time.Time) { met = condition(r) })
	return met
}

// flush does what the core has left to do.
func (r *router) flush(now time.Time) {
	for i := 0; i < len(r.woken); i++ { //nolint:intrange // a range would miss those that wake meanwhile
		r.woken[i].flush(now)
	}
	r.woken = r.woken[:0]
	if r.client != nil {
		r.client.flush(now)
		r.membership.Poll(r.core)
	}
	if changes := r.core.MeshChanges(); changes != r.changes {
		r.changes, r.fleet.lastRerouted = changes, now
	}
	for _, record := range r.core.TakeLog() {
		if record.Level >= slog.LevelError {
			assert.Fail(r.fleet.t, "a router has logged an error", "%s: %v", r.ID, record)
		}
	}
	r.dueAt = math.MaxInt64
	if due, ok := r.core.Deadline(); ok {
		r.dueAt = due.UnixNano()
	}
}
