package router

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/doorway"
	"github.com/signalbox-router/signalbox/internal/wire"
)

const (
	// The pause after all of a connector's servers have failed doubles from the first to the last.
	firstRedialPause = 100 * time.Millisecond
	lastRedialPause  = 2 * time.Second

	// steadyAfter tells a connection that was lost from one that was opened only to be refused.
	steadyAfter = time.Second
)

// A connector keeps one connection to the first of its servers that will have it:
//
//	its goroutine: dial, TLS, SASL → engine: open, then messages → closed → again
type connector struct {
	router   *Router
	config   ConnectorConfig // effective
	tls      TLSConfig       // that it names
	dialer   *doorway.Dialer
	settings *core.Listener

	removed context.Context // also done once the router is stopping
	remove  context.CancelFunc

	// Guarded by the engine's lock.
	status     ConnectorStatus // but for Servers
	advertised []string        // by a server, as "host:port"
	conn       *core.Conn      // nil between connections

	complaints map[string]string // the last one logged for each server since it was steady; the goroutine's own
}

// run returns once the connector is removed or the router is stopping. The engine ends the connection.
func (k *connector) run() {
	for pause := firstRedialPause; ; pause = min(2*pause, lastRedialPause) {
		if k.tryServers() {
			pause = firstRedialPause
		}
		select {
		case <-time.After(pause/2 + rand.N(pause/2)):
		case <-k.removed.Done():
			return
		}
	}
}

// tryServers goes through the servers until one gives a steady connection. It reports whether one did, once that is lost.
func (k *connector) tryServers() (wasSteady bool) {
	var servers []string
	k.router.engine.inspect(func(*core.Core) { servers = k.servers() })
	for server := range k.complaints {
		if !slices.Contains(servers, server) {
			delete(k.complaints, server)
		}
	}
	for _, server := range servers {
		lasted, err := k.connect(server)
		if k.removed.Err() != nil {
			return false
		}
		if wasSteady = lasted >= steadyAfter; wasSteady {
			clear(k.complaints)
		}
		if k.complain(server, err); wasSteady {
			return true
		}
	}
	return false
}

// servers returns each once, the most preferred first. The engine must be locked.
func (k *connector) servers() []string {
	var servers []string
	for _, server := range slices.Concat([]string{k.config.To}, k.config.Failover, k.advertised) {
		if !slices.Contains(servers, server) {
			servers = append(servers, server)
		}
	}
	return servers
}

func (k *connector) complain(server string, err error) {
	k.router.engine.inspect(func(*core.Core) { k.status.Server, k.status.Err = server, err })
	if k.complaints[server] != err.Error() {
		k.complaints[server] = err.Error()
		k.router.log.Warn("a connector has no connection, and keeps trying", "connector", k.config.Name, "to", server, "cause", err)
	}
}

// connect makes one connection, and waits for its end. It returns how long that was open, and why it is not.
func (k *connector) connect(server string) (lasted time.Duration, _ error) {
	began, limit := time.Now(), k.settings.TimeToOpen()
	ctx, cancel := context.WithTimeoutCause(k.removed, limit, errNotOpenedWithin(limit))
	defer cancel()
	departure, err := k.dialer.Dial(ctx, server)
	if err != nil {
		return 0, err
	}
	host, _, _ := net.SplitHostPort(server) // it has been dialled
	call := &connectorCall{connector: k, server: server, over: make(chan struct{})}
	arrival := core.Arrival{
		Remote: server, Waited: time.Since(began), TLS: k.config.TLS != "", TLSVersion: departure.TLSVersion, Cipher: departure.Cipher,
		Prelude: &core.Prelude{User: departure.User, Mechanism: core.Mechanism(departure.Mechanism), Hostname: host, Watcher: call},
	}
	e := k.router.engine
	adopted := e.adopt(departure.Conn, func(s *socket, now time.Time) peerConn {
		conn := e.core.Accept(s, k.settings, arrival, now)
		if k.conn = conn; k.removed.Err() != nil {
			k.dismiss(now)
		}
		return conn
	})
	if !adopted {
		return 0, ErrClosed
	}
	select {
	case <-call.over:
		return call.lasted, cmp.Or(call.cause, errors.New("the server closed the connection"))
	case <-k.removed.Done():
		return 0, ErrClosed
	}
}

// dismiss closes the connection, if there is one. The engine must be locked.
func (k *connector) dismiss(now time.Time) {
	if k.conn != nil {
		k.conn.Dismiss("the connector was removed or changed", now)
	}
}

// mayFollow reports whether a server that a peer names can be dialled as safely as those in the configuration.
func (k *connector) mayFollow(server wire.Server) bool {
	if k.config.TLS != "" {
		return server.Scheme == "" || server.Scheme == "amqp" || server.Scheme == "amqps"
	}
	leaksPassword := slices.Contains(k.config.Auth, AuthPlain) && !k.config.Insecure && isOffLoopback(server.Address())
	return (server.Scheme == "" || server.Scheme == "amqp") && !leaksPassword
}

// A connectorCall is one connection of a connector. It implements [core.Watcher].
type connectorCall struct {
	*connector
	server   string
	openedAt time.Time

	over   chan struct{} // once it is closed, the fields below never change
	lasted time.Duration
	cause  error
}

func (c *connectorCall) Opened(container string, failover []wire.Server) {
	c.openedAt = time.Now()
	c.status.Connected, c.status.Server, c.status.Container, c.status.Err = true, c.server, container, nil
	// A stand-by that names no other must not make us forget the stand-bys.
	if len(failover) > 0 || !slices.Contains(c.advertised, c.server) {
		c.advertised = nil
	}
	for _, server := range failover {
		if at, err := parseDestination(server.Address()); err == nil && c.mayFollow(server) {
			c.advertised = append(c.advertised, at.String())
		}
	}
}

func (c *connectorCall) Ending(cause *wire.Error) {
	c.cause = fmt.Errorf("the connection was closed with %.500q", cause.Error())
}

func (c *connectorCall) Closed() {
	if !c.openedAt.IsZero() {
		c.lasted = time.Since(c.openedAt)
	}
	c.conn, c.status.Connected, c.status.Container = nil, false, ""
	close(c.over)
}
