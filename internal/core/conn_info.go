package core

import (
	"iter"
	"log/slog"
	"time"

	"github.com/signalbox-router/signalbox/internal/wire"
)

// A ConnectionKind says what a connection is for.
type ConnectionKind uint8

// The kinds of connections.
const (
	OfClient    ConnectionKind = iota
	OfContainer                // which may serve link routes and auto links
	OfInteriors                // a mesh link between two
	OfEdge                     // a mesh link, at either of its ends
)

// ConnectionInfo describes an open connection.
type ConnectionInfo struct {
	ID         int64
	Kind       ConnectionKind
	Dialled    bool   // by this router
	Remote     string // host:port; as it is configured, if it was dialled
	Container  string
	Properties string // of the peer's open: a valid encoded map, or empty
	Links      int
	Uptime     time.Duration
	Standby    bool // an edge's link that is not its uplink

	HasDelivered  bool // a message has crossed it, either way
	SinceDelivery time.Duration

	Listener, User, Tenant string
	Mechanism              Mechanism
	SkippedSASL            bool
	TLS, WebSocket         bool
	TLSVersion, TLSCipher  uint16
}

func (c *Conn) isListed() bool { return c.open && !c.isOurOwn() }

// Connections lists open connections, but for mesh links.
func (c *Core) Connections(p Page, buffer []ConnectionInfo) []ConnectionInfo {
	return listPage(buffer, &c.conns, p, (*Conn).isListed, (*Conn).info)
}

// ConnectionIDs yields those of the open connections and mesh links. The core may do other work between any two.
func (c *Core) ConnectionIDs() iter.Seq[int64] {
	return func(yield func(int64) bool) {
		for id, conn := range c.conns.From(0) {
			if conn.isListed() && !yield(id) {
				return
			}
		}
		if c.mesh == nil {
			return
		}
		for id, l := range c.mesh.links.From(0) {
			if l.isUp() && !yield(id) {
				return
			}
		}
	}
}

// Connection describes an open connection or a mesh link.
func (c *Core) Connection(id int64) (ConnectionInfo, bool) {
	if conn, ok := c.conns.Get(id); ok && conn.isListed() {
		return conn.info(), true
	}
	if c.mesh != nil {
		if l, ok := c.mesh.links.Get(id); ok && l.isUp() {
			return l.connectionInfo(), true
		}
	}
	return ConnectionInfo{}, false
}

// CloseConnection closes an open connection at somebody's request. It reports false if there is
// none with that id, as for a mesh link: that would only be dialled again.
func (c *Core) CloseConnection(id int64, by Requester, now time.Time) bool {
	c.begin(now)
	defer c.end()
	conn, ok := c.conns.Get(id)
	if ok = ok && conn.isListed(); ok {
		conn.log(slog.LevelInfo, "closing a connection at a manager's request", slog.String("manager", by.User))
		conn.endpoint.Close(c.word(CauseClosedByManagement, wire.Errorf(wire.ConnectionForced, "a manager of the router has closed the connection")))
	}
	return ok
}

// A sighting is what the core keeps of a connection only to show it.
type sighting struct {
	properties                string // of the peer's open, encoded
	lastDelivery              time.Duration
	hasDelivered, skippedSASL bool
}

// maxShownProperties bounds the bytes of a sighting. Clients name their product and platform in a few hundred.
const maxShownProperties = 2048

func (s *sighting) keepProperties(properties wire.Value) {
	if len(properties) <= maxShownProperties && !properties.IsNull() && wire.Validate(properties) == nil {
		s.properties = string(properties)
	}
}

// info describes an open connection.
func (c *Conn) info() ConnectionInfo {
	info := ConnectionInfo{
		ID: c.id, Remote: c.arrival.Remote, Container: c.container, Links: c.endpoint.Links(), Uptime: c.core.now() - c.acceptedAt,
		Listener: c.listener.Name, User: c.requester.User, Mechanism: c.mechanism, TLS: c.arrival.TLS, WebSocket: c.arrival.WebSocket,
		Tenant: c.tenant, Dialled: c.isOutgoing(), Properties: c.properties, SkippedSASL: c.skippedSASL,
		TLSVersion: c.arrival.TLSVersion, TLSCipher: c.arrival.Cipher,
		HasDelivered: c.hasDelivered, SinceDelivery: c.core.now() - c.lastDelivery,
	}
	if c.isOutgoing() && c.arrival.Prelude.User != "" {
		info.User = c.arrival.Prelude.User
	}
	if c.listener.Role == RoleContainer {
		info.Kind = OfContainer
	}
	return info
}
