package core

import (
	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// Listener holds the settings of the connections that one listener accepts, or that one connector makes.
type Listener struct {
	endpoint.Options
	Name     string // by which a reload finds it; empty if it follows none
	Label    string // the name that the configuration gives it, if any
	Outgoing bool   // it is a connector
	Role     Role
	Cost     int // the least of a link that a router makes to it; 0 if unset

	LinkCapacity int
	Properties   wire.Value    // a map, whose entries join the properties of the router's open
	Failover     []wire.Server // for that open to name
	MultiTenant  bool
	Vhost        string

	// Whether messages keep the annotations of routers, from the peer and to it.
	// Unless they are Traced, no annotation is looked at.
	Traced, KeepsTraceIn, KeepsTraceOut bool

	Mechanisms       []Mechanism
	AuthService      string // authenticates every client, in place of Mechanisms
	TLS              bool   // every client must use it
	NeedsCertificate bool   // of every client that uses TLS
	PasswordsNeedTLS bool
	WebSocket        bool
}

// A Role says who the peers of a listener or a connector are.
type Role uint8

// The roles.
const (
	RoleClient    Role = iota
	RoleContainer      // clients that auto links and link routes may lead to
	RoleMesh           // interior routers
	RoleEdge           // edge routers, and clients
)

// String returns the role as the configuration spells it.
func (r Role) String() string { return [...]string{"client", "container", "mesh", "edge"}[r] }

// followReload brings a connection up to date, or returns why it would not be admitted now.
func (c *Conn) followReload() *wire.Error {
	if c.core.listeners != nil && c.listener.Name != "" {
		next := c.core.listeners[c.listener.Name]
		if refusal := c.mayMoveTo(next); refusal != nil {
			return refusal
		}
		if c.listener.Label != next.Label && next.Role == RoleContainer {
			c.core.reviewContainers()
		}
		c.listener = next
	}
	if c.requester != nil {
		c.findRights()
	}
	return c.reviewLogin()
}

// mayMoveTo returns why the connection cannot take its listener's new settings.
func (c *Conn) mayMoveTo(l *Listener) *wire.Error {
	switch was := c.listener; {
	case l == nil:
		return wire.Errorf(wire.ConnectionForced, "the listener %s was removed", was.Name)
	case l.TLS && !c.arrival.TLS:
		return wire.Errorf(wire.UnauthorizedAccess, "the listener %s needs TLS now", l.Name)
	case l.NeedsCertificate && c.arrival.TLS && !c.arrival.Certified:
		return wire.Errorf(wire.UnauthorizedAccess, "the listener %s needs a client certificate now", l.Name)
	case l.AuthService != was.AuthService:
		return wire.Errorf(wire.UnauthorizedAccess, "the listener %s has another auth_service now", l.Name)
	case c.arrival.WebSocket && !l.WebSocket:
		return wire.Errorf(wire.ConnectionForced, "the listener %s no longer takes WebSocket", l.Name)
	case l.Role != was.Role, l.MultiTenant != was.MultiTenant, l.Vhost != was.Vhost:
		return wire.Errorf(wire.ConnectionForced, "the listener %s has another role, multi_tenant or vhost now", l.Name)
	}
	return nil
}

func (h *connHandler) Introduce(open *wire.Open) {
	c := (*Conn)(h)
	words, l := c.core.settings.Vocabulary, c.listener
	if c.isOutgoing() {
		open.Hostname = c.arrival.Prelude.Hostname
	}
	if len(words.Capabilities) > 0 {
		open.OfferedCapabilities = append(open.OfferedCapabilities, words.Capabilities...)
		open.DesiredCapabilities = open.OfferedCapabilities
	}
	if words.ConnectionIDProperty == "" && l.Properties == nil && l.Failover == nil {
		return
	}
	b, start := wire.BeginMap(nil)
	b = appendEntries(b, open.Properties, "")
	if words.ConnectionIDProperty != "" {
		b = wire.AppendLong(wire.AppendSymbol(b, words.ConnectionIDProperty), c.id)
	}
	if l.Failover != nil {
		b = wire.AppendServers(wire.AppendSymbol(b, wire.FailoverProperty), l.Failover)
	}
	open.Properties = wire.EndCompound(appendEntries(b, l.Properties, words.ConnectionIDProperty), start)
}

// appendEntries appends the keys and values of one of our own maps, except the one under a key.
func appendEntries(b []byte, properties wire.Value, except string) []byte {
	for entries := properties.Map(); entries.More(); {
		key, value := entries.Next(), entries.Next()
		if name, _ := key.Text(); string(name) != except {
			b = append(append(b, key...), value...)
		}
	}
	return b
}
