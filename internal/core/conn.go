package core

import (
	"crypto/tls"
	"log/slog"
	"time"

	"github.com/signalbox-router/signalbox/internal/access"
	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/idlist"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// A Transport carries a connection's bytes.
type Transport interface {
	// Wake says that the connection may have output, or a new status. It is
	// called from within the core, so it should only take note.
	Wake()
}

// A Conn is a client's connection, as its transport drives it.
type Conn struct {
	core      *Core
	endpoint  *endpoint.Conn
	transport Transport
	timer     timer

	id         int64
	listener   *Listener
	arrival    Arrival
	container  string
	acceptedAt time.Duration
	open       bool
	sighting

	// Once it has authenticated.
	requester    *Requester
	rights       *access.User
	mechanism    Mechanism
	passwordHash string // that its password was checked against

	// Once it has opened.
	policy      *connPolicy       // nil for none
	tenant      string            // whose addresses it uses, if any
	autoSession *endpoint.Session // that its auto links share
	usedRoutes  usedRoutes

	reservations int // held by its senders
	members      idlist.List[*member]
	resumedAt    time.Duration // when a pause for memory last ended
}

// An Arrival is what is known of a client before its first AMQP byte.
type Arrival struct {
	Remote             string
	Waited             time.Duration // since it connected, for TLS and WebSocket
	TLS, WebSocket     bool
	Certified          bool   // it has shown a valid certificate
	TLSVersion, Cipher uint16 // as package tls numbers them
	CertificateName    string // the user that its verified certificate names, if any

	Prelude *Prelude // nil if SASL is still to come

	// As, unless it is nil, makes the connection the router's own, on behalf of somebody
	// who has authenticated otherwise. It is not listed, and counts against no limit.
	As *Requester
}

// Accept adds a connection. The listener must never change.
func (c *Core) Accept(t Transport, listener *Listener, arrival Arrival, now time.Time) *Conn {
	c.begin(now)
	defer c.end()
	conn := &Conn{core: c, transport: t, id: c.newID(), listener: listener, arrival: arrival, acceptedAt: c.now() - arrival.Waited}
	conn.endpoint = c.host.NewConn(&listener.Options, (*connHandler)(conn), conn.acceptedAt)
	c.conns.Append(conn.id, conn)
	conn.armTimer()
	if arrival.Prelude != nil {
		conn.followPrelude(arrival.Prelude)
	}
	if c.lifecycle == drained {
		conn.endpoint.Close(errShutdown)
	}
	conn.review() // a reload may have come while it was in its TLS handshake
	return conn
}

// IsOpen reports whether the client has completed its handshake, and is still there.
func (c *Conn) IsOpen() bool { return c.open }

// Evict closes a connection whose handshake takes up room that is needed.
func (c *Conn) Evict(cause error, now time.Time) {
	c.core.begin(now)
	c.endpoint.Close(wire.Errorf(wire.ResourceLimitExceeded, "%v", cause))
	c.core.end()
}

// isOutgoing reports whether the router dialled the connection, for a connector.
func (c *Conn) isOutgoing() bool { return c.listener.Outgoing }

func (c *Conn) isOurOwn() bool { return c.arrival.As != nil }

// Feed handles what the peer sent; see [endpoint.Conn.Feed].
func (c *Conn) Feed(b []byte, now time.Time) (consumed int) {
	c.core.begin(now)
	for {
		consumed += c.endpoint.Feed(b[consumed:])
		wasPaused := c.Status() == endpoint.Paused
		c.armTimer()
		c.core.end()
		// A pause that the end of the batch lifts is one that the transport never
		// sees, so it would not offer the rest again until more arrived.
		if !wasPaused || c.Status() == endpoint.Paused {
			return consumed
		}
	}
}

// InputEnded says that the peer will send no more.
func (c *Conn) InputEnded(now time.Time) {
	c.core.begin(now)
	c.endpoint.InputEnded()
	c.core.end()
}

// TakeOutput returns the bytes to write next; see [endpoint.Conn.TakeOutput].
func (c *Conn) TakeOutput() (segments [][]byte, ok bool) { return c.endpoint.TakeOutput() }

// Written says whether all the output that was taken has been written.
func (c *Conn) Written(ok bool, now time.Time) {
	c.core.begin(now)
	c.endpoint.Written(ok)
	c.core.end()
}

// Status returns what the transport should do with its socket.
func (c *Conn) Status() endpoint.Status { return c.endpoint.Status() }

// Release forgets a connection whose input has ended and whose output has all been taken and written.
func (c *Conn) Release() {
	c.core.timers.Disarm(&c.timer)
	c.core.conns.Remove(c.id)
}

func (c *Conn) armTimer() { c.core.timers.Arm(&c.timer, c, c.endpoint.Deadline()) }

func (c *Conn) onTimer() {
	c.endpoint.Tick()
	c.armTimer()
}

func (c *Conn) log(level slog.Level, message string, attrs ...slog.Attr) {
	if level >= c.core.settings.LogLevel {
		who := []slog.Attr{slog.Int64("connection", c.id), slog.String("remote", c.arrival.Remote), slog.String("container", c.container)}
		if c.requester != nil {
			who = append(who, slog.String("user", c.requester.User))
		}
		c.core.journal.log(level, message, append(who, attrs...)...)
	}
}

// connHandler is a Conn as its endpoint sees it, which keeps these methods from the transport.
type connHandler Conn

func (h *connHandler) Opened(open *wire.Open) *wire.Error {
	c := (*Conn)(h)
	c.container = open.ContainerID
	c.keepProperties(open.Properties)
	if refusal := c.divertRouter(open); refusal != nil {
		return refusal
	}
	switch core, user := c.core, c.requester.User; {
	case c.isOurOwn():
	case core.IsDraining():
		return errShutdown
	case c.isOutgoing():
	case core.openConns >= core.settings.MaxConnections:
		return wire.Errorf(wire.ResourceLimitExceeded, "the router has reached its max_connections of %d", core.settings.MaxConnections)
	case c.rights.MaxConnections > 0 && core.userConns[user] >= c.rights.MaxConnections:
		return wire.Errorf(wire.ResourceLimitExceeded, "the user %q has reached its max_connections of %d", user, c.rights.MaxConnections)
	}
	if refusal := c.applyPolicy(open); refusal != nil {
		return refusal
	}
	c.setOpen(true)
	c.joinContainers()
	c.logOpened()
	if w := c.watcher(); w != nil {
		failover, _ := open.Properties.Lookup(wire.FailoverProperty) // malformed properties name no server
		w.Opened(c.container, failover.Servers(maxFailoverServers))
	}
	return nil
}

// comingAndGoing returns the level at which a connection's open and close are logged.
func (c *Conn) comingAndGoing() slog.Level {
	if c.core.settings.LogsConnections && !c.isOurOwn() {
		return slog.LevelInfo
	}
	return slog.LevelDebug
}

func (c *Conn) logOpened() {
	if c.core.settings.LogLevel > c.comingAndGoing() {
		return
	}
	direction := "in"
	if c.isOutgoing() {
		direction = "out"
	}
	attrs := []slog.Attr{slog.String("direction", direction), slog.String("mechanism", string(c.mechanism))}
	if c.arrival.TLS {
		attrs = append(attrs, slog.String("tls", tls.VersionName(c.arrival.TLSVersion)))
	}
	if c.tenant != "" {
		attrs = append(attrs, slog.String("tenant", c.tenant))
	}
	if !c.isOutgoing() && c.listener.Name != "" {
		attrs = append(attrs, slog.String("listener", c.listener.Name))
	}
	c.log(c.comingAndGoing(), "connection opened", attrs...)
}

func (c *Conn) setOpen(open bool) {
	if c.open = open; c.isOurOwn() {
		return
	}
	change, user := -1, c.requester.User
	if open {
		change = +1
	}
	if c.core.openConns += change; c.isOutgoing() {
		return
	}
	if c.core.userConns[user] += change; c.core.userConns[user] == 0 {
		delete(c.core.userConns, user)
	}
}

func (h *connHandler) AttachInbound(l *endpoint.Inbound, r *endpoint.Request) (endpoint.InboundHandler, *wire.Error) {
	return (*Conn)(h).attachSender(l, r)
}

func (h *connHandler) AttachOutbound(l *endpoint.Outbound, r *endpoint.Request) (endpoint.OutboundHandler, *wire.Error) {
	return (*Conn)(h).attachReceiver(l, r)
}

func (h *connHandler) Dismissed(cause *wire.Error) {
	if w := (*Conn)(h).watcher(); w != nil {
		w.Ending(cause)
	}
}

func (h *connHandler) Faulted(scope string, cause *wire.Error) {
	(*Conn)(h).countFault(cause)
	if w := (*Conn)(h).watcher(); w != nil && scope == "connection" {
		w.Ending(cause) // its connector logs it, and only once
	} else if cause != errShutdown {
		(*Conn)(h).log(slog.LevelWarn, "ended a client's "+scope,
			slog.String("condition", string(cause.Condition)), slog.String("cause", cause.Description))
	}
}

func (h *connHandler) Closed() {
	c := (*Conn)(h)
	c.armTimer()
	if c.open {
		c.setOpen(false)
		c.leavePolicy()
		c.leaveContainers()
		c.log(c.comingAndGoing(), "connection closed")
	}
	if w := c.watcher(); w != nil {
		w.Closed()
	}
}

func (h *connHandler) Wake() { h.transport.Wake() }
