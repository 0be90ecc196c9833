package router

import (
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/mesh/roster"
	"github.com/signalbox-router/signalbox/internal/meshdial"
)

// membership ties an interior router's roster to its core and its dialer.
type membership struct {
	node *meshNode

	mu     sync.Mutex // orders a reload with the start of the roster
	self   roster.Member
	roster *roster.Roster // nil until the first link

	joinOnce sync.Once
	left     chan struct{}
	watching sync.WaitGroup
}

func newMembership(node *meshNode, ruleDigest string) *membership {
	m := &membership{
		node: node, left: make(chan struct{}),
		self: roster.Member{ID: node.id, Boot: node.boot, Zone: node.config.Zone, RuleDigest: ruleDigest},
	}
	m.tellCore([]roster.Member{m.self})
	return m
}

// reload publishes the digest, and has the members judged by the node's new terms.
func (m *membership) reload(ruleDigest string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.self.RuleDigest = ruleDigest
	if m.roster == nil {
		m.tellCore([]roster.Member{m.self})
	} else {
		_ = m.roster.SetRuleDigest(ruleDigest) // it fits, as every digest has the same length
	}
}

// join starts the roster, given this end's address on a link to an interior
// router. It waits for that, since only then can a router that listens on every
// interface tell which of its addresses others reach.
func (m *membership) join(local net.Addr) {
	m.joinOnce.Do(func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		e := m.node.engine
		m.self.Advertise = m.advertised(local)
		r, err := roster.New(roster.Config{
			Self: m.self,
			Send: func(to string, payload []byte) {
				e.do(func(c *core.Core, now time.Time) { c.SendDatagram(to, payload, now) })
			},
			State: func() (digest []byte) {
				e.inspect(func(c *core.Core) { digest = c.MeshDigest() })
				return digest
			},
			Merge:   func(digest []byte) { e.do(func(c *core.Core, now time.Time) { c.RepairMesh(digest, now) }) },
			Changed: m.changed,
			Logger:  m.node.log,
		})
		if err != nil {
			m.node.log.Error("cannot start the roster, so only configured links will be made", "error", err)
			return
		}
		m.roster = r
		rerouted := e.watchMesh(r.Deliver)
		m.watching.Go(func() { m.followRoutes(rerouted) })
	})
}

func (m *membership) advertised(local net.Addr) string {
	if m.node.listener == nil || m.node.config.Advertise != "" {
		return m.node.config.Advertise
	}
	bound := m.node.listener.Addr().(*net.TCPAddr).AddrPort()
	ip := bound.Addr()
	if reached, ok := local.(*net.TCPAddr); ok && ip.IsUnspecified() {
		ip = reached.AddrPort().Addr()
		m.node.log.Info("advertising this router's address on its first mesh link; set advertise if some routers cannot reach it",
			"host", ip.Unmap().String())
	}
	return netip.AddrPortFrom(ip.Unmap(), bound.Port()).String()
}

func (m *membership) followRoutes(rerouted <-chan struct{}) {
	for {
		select {
		case <-m.left:
			return
		case <-rerouted:
		}
		var routes []core.RouteInfo
		m.node.engine.inspect(func(c *core.Core) { routes = c.Routers() })
		var neighbors, reachable []string
		for _, r := range routes {
			if r.Self || r.Edge {
				continue
			}
			if r.Neighbor {
				neighbors = append(neighbors, r.ID)
			}
			if r.Reachable {
				reachable = append(reachable, r.ID)
			}
		}
		m.roster.SetRoutes(neighbors, reachable)
	}
}

func (m *membership) changed(members []roster.Member) {
	m.tellCore(members)
	if !m.node.followsRoster() {
		return
	}
	loopbackOnly := m.node.terms.Load().loopbackOnly
	dialable := make([]meshdial.Member, len(members))
	for i, member := range members {
		dialable[i] = meshdial.Member{ID: member.ID, Address: member.Advertise, Zone: member.Zone}
		// What the configuration would refuse to dial, hearsay must not bring in.
		if loopbackOnly && isOffLoopback(member.Advertise) {
			dialable[i].Address = ""
		}
	}
	m.node.dialer.SetMembers(dialable)
}

func (m *membership) tellCore(members []roster.Member) {
	listed := make([]core.Member, len(members))
	for i, member := range members {
		listed[i] = core.Member{ID: member.ID, Zone: member.Zone, RuleDigest: member.RuleDigest}
	}
	m.node.engine.do(func(c *core.Core, now time.Time) { c.SetRoster(listed, now) })
}

// leave tells the others that this router is going. No call of join may overlap it.
func (m *membership) leave() {
	close(m.left)
	m.watching.Wait()
	if m.roster != nil {
		m.roster.Close()
	}
}

// A meshWatch is where the engine hands on the core's news of the mesh.
type meshWatch struct {
	deliver  func(from string, payload []byte) // never blocks
	rerouted chan struct{}
	changes  uint64
}

// watchMesh has datagrams delivered, and returns a channel that is signalled after links or routes have changed.
func (e *engine) watchMesh(deliver func(from string, payload []byte)) <-chan struct{} {
	watch := &meshWatch{deliver: deliver, rerouted: make(chan struct{}, 1)}
	e.inspect(func(*core.Core) { e.meshWatch = watch })
	return watch.rerouted
}

// poll runs under the engine's lock, which keeps datagrams in order.
func (w *meshWatch) poll(c *core.Core) {
	for _, datagram := range c.TakeDatagrams() {
		w.deliver(datagram.From, datagram.Payload)
	}
	if changes := c.MeshChanges(); changes != w.changes {
		w.changes = changes
		select {
		case w.rerouted <- struct{}{}:
		default:
		}
	}
}
