package core

import (
	"log/slog"
	"time"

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

	id           int64
	remote       string
	requester    Requester
	container    string
	linkCapacity int
	acceptedAt   time.Duration
	open         bool
	reservations int // held by its senders
	members      idlist.List[*member]
	resumedAt    time.Duration // when a pause for memory last ended
}

// Accept adds a connection from the given remote address.
func (c *Core) Accept(t Transport, listener Listener, remote string, now time.Time) *Conn {
	c.begin(now)
	defer c.end()
	conn := &Conn{
		core: c, transport: t, id: c.newID(), remote: remote, requester: requesterAt(remote),
		linkCapacity: listener.LinkCapacity, acceptedAt: c.now(),
	}
	conn.endpoint = c.host.NewConn(listener.Options, (*connHandler)(conn))
	c.conns.Append(conn.id, conn)
	conn.armTimer()
	if c.stopping {
		conn.endpoint.Close(errShutdown)
	}
	return conn
}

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
		c.core.journal.log(level, message, append([]slog.Attr{
			slog.Int64("connection", c.id), slog.String("remote", c.remote), slog.String("container", c.container),
		}, attrs...)...)
	}
}

// connHandler is a Conn as its endpoint sees it, which keeps these methods from the transport.
type connHandler Conn

func (h *connHandler) Opened(open *wire.Open) *wire.Error {
	c := h.core
	h.container = open.ContainerID
	if c.openConns >= c.settings.MaxConnections {
		return wire.Errorf(wire.ResourceLimitExceeded, "the router has reached its max_connections of %d", c.settings.MaxConnections)
	}
	h.open = true
	c.openConns++
	(*Conn)(h).log(slog.LevelDebug, "connection opened")
	return nil
}

func (h *connHandler) AttachInbound(l *endpoint.Inbound, r *endpoint.Request) (endpoint.InboundHandler, *wire.Error) {
	return (*Conn)(h).attachSender(l, r)
}

func (h *connHandler) AttachOutbound(l *endpoint.Outbound, r *endpoint.Request) (endpoint.OutboundHandler, *wire.Error) {
	return (*Conn)(h).attachReceiver(l, r)
}

func (h *connHandler) Faulted(scope string, cause *wire.Error) {
	if cause != errShutdown {
		(*Conn)(h).log(slog.LevelWarn, "ended a client's "+scope,
			slog.String("condition", string(cause.Condition)), slog.String("cause", cause.Description))
	}
}

func (h *connHandler) Closed() {
	c := (*Conn)(h)
	c.armTimer()
	if c.open {
		c.open = false
		c.core.openConns--
		c.log(slog.LevelDebug, "connection closed")
	}
}

func (h *connHandler) Wake() { h.transport.Wake() }
