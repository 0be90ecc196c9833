package router

import "time"

// A MeshConfig makes a router part of a mesh.
//
// Once it listens, is advertised or dials anywhere but on loopback, it needs a
// SecretFile or TLS, unless it is Insecure.
type MeshConfig struct {
	// Listen is where other routers connect, in the forms of [ListenerConfig.Listen]
	// but with 7672 as the port of a host alone. If it is empty, the router only dials.
	Listen string `toml:"listen,numeric"`

	// Advertise is the "host:port" at which other routers are told to dial this
	// one. A host alone has the port of Listen. The default is the address that
	// Listen is bound to or, if that is every interface, this end's address on the first link.
	Advertise string `toml:"advertise"`

	// Join lists routers to dial. Any one that is alive is enough, and every
	// address of a DNS name is tried.
	Join []string `toml:"join,numeric"`

	// Topology says which other routers are dialled. The default is [TopologyAuto].
	Topology Topology `toml:"topology"`

	// Role is [RoleInterior] by default.
	Role MeshRole `toml:"role"`

	// Zone names the router's site, in at most 63 bytes.
	Zone string `toml:"zone"`

	// CrossZoneCost is the cost of a link that this router dials to another
	// zone. Inside a zone a link costs 1. The default is 10.
	CrossZoneCost int `toml:"cross_zone_cost"`

	// LinkTimeout is the silence after which a link is down. The default is 3 seconds.
	LinkTimeout time.Duration `toml:"link_timeout"`

	// SecretFile holds one secret a line, each of at least 16 bytes. The first is
	// offered and all are accepted. It is read again for each new link.
	SecretFile string `toml:"secret_file,path"`

	// EdgeSecretFile is like SecretFile, but its secrets admit only edges. On an
	// edge it is another name for SecretFile.
	EdgeSecretFile string `toml:"edge_secret_file,path"`

	// TLS names the entry of [Config.TLS] to use for mutual TLS. With a
	// SecretFile as well, a router needs both to be admitted.
	TLS string `toml:"tls"`

	// Insecure allows links off loopback with neither a secret nor TLS, and
	// listeners there that admit routers as [AuthAnonymous].
	Insecure bool `toml:"insecure"`

	// TrustEdges lets the clients of edge routers use this router's management and
	// events, with the rights of the users whom those edges say that they are.
	TrustEdges bool `toml:"trust_edges"`

	// Links are routers to dial whatever the topology, each with its own cost.
	Links []MeshLinkConfig `toml:"link"`
}

// A MeshLinkConfig is a link that a router keeps to another.
//
// It dials the other's mesh port, where the mesh's secret or TLS admits it. With
// any field of its [LoginConfig] set, it instead logs in at one of the other's
// listeners, whose role must be mesh or edge.
type MeshLinkConfig struct {
	// Name is optional, and tells the link from others in management.
	Name string `toml:"name"`

	// To is the address of the other router's mesh port or listener, as "host:port".
	To string `toml:"to,numeric"`

	// Failover lists listeners to try in turn when that one cannot be reached. Those
	// that a listener names come after them. All get the same TLS and credentials.
	Failover []string `toml:"failover,numeric"`

	// IPVersion, 4 or 6, keeps a link that logs in to that version. By default it follows the host.
	IPVersion int `toml:"ip_version"`

	// Cost is from 1 to 65,535, and holds in both directions. Where the listener has
	// a cost too, the higher counts. With neither, it follows the zones.
	Cost int `toml:"cost"`

	LoginConfig
}

// A Topology says which routers a router dials.
type Topology string

// The topologies.
const (
	TopologyAuto     Topology = "auto"     // also those that it hears of from the others
	TopologyExplicit Topology = "explicit" // only those in Join and Links
)

// A MeshRole is a router's place in a mesh.
type MeshRole string

// The roles.
const (
	RoleInterior MeshRole = "interior" // carries traffic for others
	RoleEdge     MeshRole = "edge"     // dials interior routers, uses one at a time, and carries only its own clients' traffic
)
