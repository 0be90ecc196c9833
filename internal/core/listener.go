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
