// Package membership ties an interior router's roster to its core, which carries
// the roster's datagrams and knows the routes, and to its dialer.
package membership

import (
	"log/slog"
	"sync"
	"time"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/mesh/roster"
	"github.com/signalbox-router/signalbox/internal/meshdial"
)

// Config is what a [Membership] needs.
type Config struct {
	Self roster.Member // its Advertise comes with [Membership.Start]

	// Do runs a function under the core's lock, and writes the output afterwards.
	Do func(func(c *core.Core, now time.Time))
	// Changed is given the roster for the dialer once that has settled, and may keep it. Calls do not overlap.
	Changed func([]meshdial.Member)
	Logger  *slog.Logger
}

// A Membership is one router's. Its methods are safe for concurrent use.
type Membership struct {
	config Config

	mu     sync.Mutex     // orders a reload with the start of the roster; also guards config.Self
	roster *roster.Roster // nil until Start

	start    sync.Once
	settler  *settler
	rerouted chan struct{}
	left     chan struct{}
	watching sync.WaitGroup

	// Guarded by the core's lock.
	deliver func(from string, payload []byte) // nil until Start
	changes uint64
}

// New returns the membership of a router that knows only itself.
func New(config Config) *Membership {
	m := &Membership{config: config, rerouted: make(chan struct{}, 1), left: make(chan struct{}), settler: newSettler()}
	m.tellCore([]roster.Member{config.Self})
	return m
}

// Start starts the roster; later calls do nothing. It should wait for the first link to an interior router,
// since only then can a router that listens on every interface tell which of its addresses to advertise.
func (m *Membership) Start(advertised func() string) {
	m.start.Do(func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		do := m.config.Do
		m.config.Self.Advertise = advertised()
		r, err := roster.New(roster.Config{
			Self: m.config.Self,
			Send: func(to string, payload []byte) {
				do(func(c *core.Core, now time.Time) { c.SendDatagram(to, payload, now) })
			},
			State: func() (digest []byte) {
				do(func(c *core.Core, _ time.Time) { digest = c.MeshDigest() })
				return digest
			},
			Merge:   func(digest []byte) { do(func(c *core.Core, now time.Time) { c.RepairMesh(digest, now) }) },
			Changed: m.changed,
			Logger:  m.config.Logger,
		})
		if err != nil {
			m.config.Logger.Error("cannot start the roster, so only configured links will be made", "error", err)
			return
		}
		m.roster = r
		do(func(*core.Core, time.Time) { m.deliver = r.Deliver })
		m.watching.Go(m.followRoutes)
		m.watching.Go(func() { m.settler.pass(m.config.Changed, m.left) })
	})
}

// Poll takes the core's news, and never blocks. Its owner calls it before each
// release of the core's lock, which keeps datagrams in order.
func (m *Membership) Poll(c *core.Core) {
	if m.deliver == nil {
		return
	}
	for _, datagram := range c.TakeDatagrams() {
		m.deliver(datagram.From, datagram.Payload)
	}
	if changes := c.MeshChanges(); changes != m.changes {
		m.changes = changes
		select {
		case m.rerouted <- struct{}{}:
		default:
		}
	}
}

// SetRuleDigest publishes the digest. A call of Changed follows once the roster has started, even if the digest is the same.
func (m *Membership) SetRuleDigest(digest string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.config.Self.RuleDigest = digest
	if m.roster == nil {
		m.tellCore([]roster.Member{m.config.Self})
	} else {
		_ = m.roster.SetRuleDigest(digest) // it fits, as every digest has the same length
	}
}

// Leave tells the others that this router is going. No call of Start may overlap or follow it.
func (m *Membership) Leave() {
	close(m.left)
	m.watching.Wait()
	if m.roster != nil {
		m.roster.Close()
	}
}

func (m *Membership) followRoutes() {
	for {
		select {
		case <-m.left:
			return
		case <-m.rerouted:
		}
		var routers []core.RouteInfo
		m.config.Do(func(c *core.Core, _ time.Time) { routers = c.Routers() })
		routes, inReach := make([]roster.Route, 0, len(routers)), int64(0)
		for _, r := range routers {
			if r.Self || r.Edge {
				continue
			}
			if routes = append(routes, roster.Route{ID: r.ID, Boot: r.Boot, Neighbor: r.Neighbor, Reachable: r.Reachable}); r.Reachable {
				inReach++
			}
		}
		m.settler.inReach.Store(inReach)
		m.roster.SetRoutes(routes)
	}
}

func (m *Membership) changed(members []roster.Member) {
	m.tellCore(members)
	dialable := make([]meshdial.Member, len(members))
	for i, member := range members {
		dialable[i] = meshdial.Member{ID: member.ID, Address: member.Advertise, Zone: member.Zone}
	}
	m.settler.offer(dialable)
}

func (m *Membership) tellCore(members []roster.Member) {
	listed := make([]core.Member, len(members))
	for i, member := range members {
		listed[i] = core.Member{ID: member.ID, Zone: member.Zone, RuleDigest: member.RuleDigest}
	}
	m.config.Do(func(c *core.Core, now time.Time) { c.SetRoster(listed, now) })
}
