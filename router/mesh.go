package router

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/signalbox-router/signalbox/internal/admission"
	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/doorway"
	"github.com/signalbox-router/signalbox/internal/membership"
	"github.com/signalbox-router/signalbox/internal/meshdial"
	"github.com/signalbox-router/signalbox/internal/testhook"
)

// connectTimeout is short, since a later attempt has long overtaken one that takes this long.
const connectTimeout = 5 * time.Second

// A meshNode makes a router's links to other routers.
//
//	listener ─┐
//	          ├→ gate: the handshake → engine: the link → membership: the roster
//	dialer ───┘                                                 │
//	   ↑────────────────────── whom else to dial ───────────────┘
type meshNode struct {
	id         string
	boot       uint64
	config     *MeshConfig // as at the start; what a reload changes is in terms
	engine     *engine
	log        *slog.Logger
	newDialer  dialerMaker
	listener   net.Listener // nil if it only dials
	terms      atomic.Pointer[meshTerms]
	membership *membership.Membership // nil on an edge

	turning  sync.Mutex // orders a reload with start and stop
	dialling bool       // between those two

	// Set by start.
	dial      func(ctx context.Context, address string) (net.Conn, error)
	dialer    *meshdial.Dialer
	started   atomic.Pointer[meshdial.Dialer] // the same, for those who must not wait their turn
	ctx       context.Context                 // done once it makes no more links
	cancel    context.CancelFunc
	accepting sync.WaitGroup
}

// newMeshNode takes an effective configuration that has an id.
func newMeshNode(config Config, boot uint64, listener net.Listener, e *engine, newDialer dialerMaker, log *slog.Logger) (*meshNode, error) {
	m := &meshNode{id: config.Router.ID, boot: boot, config: config.Mesh, engine: e, log: log, listener: listener, newDialer: newDialer}
	terms, err := m.newTerms(config)
	if err != nil {
		return nil, err
	}
	m.setTerms(terms)
	e.answer = m.answer
	if config.Mesh.Role == RoleInterior {
		m.enrol(terms.ruleDigest)
	}
	return m, nil
}

// start begins to dial and to accept.
func (m *meshNode) start(hooks testhook.Hooks) {
	m.turning.Lock()
	defer m.turning.Unlock()
	m.ctx, m.cancel = context.WithCancel(context.Background())
	if m.dial = hooks.Dial; m.dial == nil {
		m.dial = func(ctx context.Context, address string) (net.Conn, error) {
			return (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, "tcp", address)
		}
	}
	terms := m.terms.Load()
	config := meshdial.Config{
		ID: m.id, Join: terms.join, Links: terms.links, Automatic: m.followsRoster(),
		Connect: m.connect, Resolve: hooks.Resolve, Logger: m.log,
	}
	if config.Resolve == nil {
		config.Resolve = net.DefaultResolver.LookupHost
	}
	m.dialer, m.dialling = meshdial.New(config), true
	if m.listener != nil {
		m.log.Info("mesh listening", "address", m.listener.Addr().String(), "router", m.id)
		m.accepting.Go(func() {
			doorway.Accept(m.listener, m.log, func(conn net.Conn) { m.accepting.Go(func() { m.accept(conn) }) })
		})
	}
	m.dialer.Start()
	m.started.Store(m.dialer)
}

func (m *meshNode) followsRoster() bool {
	return m.config.Role == RoleInterior && m.config.Topology == TopologyAuto
}

// stop ends the making of links, once the listener is closed, and leaves the
// roster. The links stay up, for the engine to close.
func (m *meshNode) stop() {
	m.turning.Lock()
	defer m.turning.Unlock()
	if !m.dialling {
		return
	}
	m.dialling = false
	m.cancel()
	m.accepting.Wait()
	m.dialer.Close()
	if m.membership != nil {
		m.membership.Leave()
	}
}

func (m *meshNode) accept(conn net.Conn) {
	if conn, peer, err := m.terms.Load().gate.Accept(m.ctx, conn); err == nil { // else the gate has logged it
		m.addAccepted(conn, peer, originAtMeshPort(conn, ""))
	}
}

func (m *meshNode) addAccepted(conn net.Conn, peer admission.Peer, origin core.LinkOrigin) {
	if link, err := m.addLink(conn, peer, origin); err == nil {
		m.dialer.Accepted(peer.ID, link)
	}
}

// originAtMeshPort takes the address that was dialled, if this router did.
func originAtMeshPort(conn net.Conn, dialled string) core.LinkOrigin {
	state := doorway.TLSState(conn)
	return core.LinkOrigin{Dialled: dialled, Mechanism: admission.Mechanism, TLSVersion: state.Version, TLSCipher: state.CipherSuite}
}

func (m *meshNode) connect(ctx context.Context, attempt meshdial.Attempt) (meshdial.Link, error) {
	if attempt.Login != "" {
		return m.logIn(ctx, attempt)
	}
	raw, err := m.dial(ctx, attempt.Address)
	if err != nil {
		return meshdial.Link{}, err
	}
	conn, peer, err := m.terms.Load().gate.Dial(ctx, raw, requestOf(attempt))
	if err != nil {
		return meshdial.Link{}, checkSelf(err, raw)
	}
	return m.addLink(conn, peer, originAtMeshPort(conn, attempt.Address))
}

func requestOf(attempt meshdial.Attempt) admission.Request {
	return admission.Request{Host: attempt.Host, Cost: attempt.Cost, Claim: attempt.Claim}
}

// checkSelf replaces a handshake's error by [meshdial.ErrSelf] where that applies.
func checkSelf(err error, conn net.Conn) error {
	if refusal, ok := errors.AsType[*admission.RefusalError](err); ok && refusal.Kind == admission.Self && isDirect(conn) {
		return meshdial.ErrSelf
	}
	return err
}

// isDirect reports whether a connection went to an address of this machine,
// rather than to a load balancer that happened to choose it.
func isDirect(conn net.Conn) bool {
	local, _ := conn.LocalAddr().(*net.TCPAddr)
	remote, _ := conn.RemoteAddr().(*net.TCPAddr)
	return local == nil || remote == nil || remote.IP.IsLoopback() || remote.IP.Equal(local.IP)
}

func (m *meshNode) admit(peer admission.Peer) (err error) {
	m.engine.inspect(func(c *core.Core) { err = c.AdmitNeighbor(neighbor(peer)) })
	return err
}

func (m *meshNode) addLink(conn net.Conn, peer admission.Peer, origin core.LinkOrigin) (meshdial.Link, error) {
	if m.membership != nil && !peer.Edge {
		m.membership.Start(func() string { return m.advertised(conn.LocalAddr()) })
	}
	keepSendQueueShort(conn)
	var link *core.MeshLink
	down := make(chan struct{})
	served := m.engine.adopt(conn, func(s *socket, now time.Time) peerConn {
		s.down, link = down, m.engine.core.AddMeshLink(s, neighbor(peer), now)
		link.SetOrigin(origin, now)
		return link
	})
	if !served {
		return meshdial.Link{}, ErrClosed
	}
	dismiss := func() { m.engine.do(func(_ *core.Core, now time.Time) { link.Dismiss(now) }) }
	return meshdial.Link{Down: down, Close: dismiss}, nil
}

func neighbor(p admission.Peer) core.Neighbor {
	return core.Neighbor{ID: p.ID, Boot: p.Boot, Edge: p.Edge, Cost: p.Cost, Explicit: p.Explicit, Timeout: p.LinkTimeout, Remote: p.Remote}
}
