package router

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/signalbox-router/signalbox/internal/admission"
	"github.com/signalbox-router/signalbox/internal/core"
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
	config     *MeshConfig
	engine     *engine
	log        *slog.Logger
	listener   net.Listener // nil if it only dials
	gate       *admission.Gate
	membership *membership // nil on an edge

	// Set by start.
	dial      func(ctx context.Context, address string) (net.Conn, error)
	dialer    *meshdial.Dialer
	cancel    context.CancelFunc
	accepting sync.WaitGroup
}

// newMeshNode takes an effective configuration that has an id.
func newMeshNode(config Config, boot uint64, listener net.Listener, e *engine, log *slog.Logger) (*meshNode, error) {
	m := &meshNode{id: config.Router.ID, config: config.Mesh, engine: e, log: log, listener: listener}
	gate := config.admissionConfig(boot)
	gate.Admit, gate.Logger = m.admit, log
	var err error
	if m.gate, err = admission.New(gate); err != nil {
		return nil, err
	}
	if config.Mesh.Role == RoleInterior {
		m.membership, err = newMembership(m, config, boot)
	}
	return m, err
}

// start begins to dial and to accept.
func (m *meshNode) start(hooks testhook.Hooks) {
	ctx, cancel := context.WithCancel(context.Background())
	m.cancel, m.dial = cancel, hooks.Dial
	if m.dial == nil {
		m.dial = func(ctx context.Context, address string) (net.Conn, error) {
			return (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, "tcp", address)
		}
	}
	config := meshdial.Config{ID: m.id, Join: m.config.Join, Connect: m.connect, Resolve: hooks.Resolve, Logger: m.log}
	if config.Resolve == nil {
		config.Resolve = net.DefaultResolver.LookupHost
	}
	for _, link := range m.config.Links {
		config.Links = append(config.Links, meshdial.Fixed{Address: link.To, Cost: link.Cost})
	}
	m.dialer = meshdial.New(config)
	if m.listener != nil {
		m.log.Info("mesh listening", "address", m.listener.Addr().String(), "router", m.id)
		m.accepting.Go(func() {
			acceptLoop(m.listener, m.log, ctx.Done(), func(conn net.Conn) { m.accepting.Go(func() { m.accept(ctx, conn) }) })
		})
	}
	m.dialer.Start()
}

// stop ends the making of links, once the listener is closed, and leaves the
// roster. The links stay up, for the engine to close.
func (m *meshNode) stop() {
	if m.dialer == nil {
		return // it never started
	}
	m.cancel()
	m.accepting.Wait()
	m.dialer.Close()
	if m.membership != nil {
		m.membership.leave()
	}
}

func (m *meshNode) accept(ctx context.Context, conn net.Conn) {
	conn, peer, err := m.gate.Accept(ctx, conn)
	if err != nil {
		return // the gate has logged it
	}
	if link, err := m.addLink(conn, peer); err == nil {
		m.dialer.Accepted(peer.ID, link)
	}
}

func (m *meshNode) connect(ctx context.Context, attempt meshdial.Attempt) (meshdial.Link, error) {
	raw, err := m.dial(ctx, attempt.Address)
	if err != nil {
		return meshdial.Link{}, err
	}
	conn, peer, err := m.gate.Dial(ctx, raw, admission.Request{Host: attempt.Host, Cost: attempt.Cost, Claim: attempt.Claim})
	if refusal, ok := errors.AsType[*admission.RefusalError](err); ok && refusal.Kind == admission.Self && isDirect(raw) {
		err = meshdial.ErrSelf
	}
	if err != nil {
		return meshdial.Link{}, err
	}
	return m.addLink(conn, peer)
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

func (m *meshNode) addLink(conn net.Conn, peer admission.Peer) (meshdial.Link, error) {
	if m.membership != nil && !peer.Edge {
		m.membership.join(conn.LocalAddr())
	}
	keepSendQueueShort(conn)
	down := make(chan struct{})
	served := m.engine.adopt(conn, func(s *socket, now time.Time) peerConn {
		s.down = down
		return m.engine.core.AddMeshLink(s, neighbor(peer), now)
	})
	if !served {
		return meshdial.Link{}, ErrClosed
	}
	return meshdial.Link{Down: down, Close: func() { closeAtOnce(conn) }}, nil
}

func neighbor(p admission.Peer) core.Neighbor {
	return core.Neighbor{ID: p.ID, Boot: p.Boot, Edge: p.Edge, Cost: p.Cost, Explicit: p.Explicit, Timeout: p.LinkTimeout, Remote: p.Remote}
}
