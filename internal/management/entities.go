package management

import (
	"cmp"
	"strings"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/fanout"
)

// TypePrefix begins the name of each entity type.
const TypePrefix = "signalbox."

// The names of the entity types. They and the names of their attributes are
// public: add to them, but never rename or remove one.
const (
	RouterType     = "signalbox.router"
	RouteType      = "signalbox.route"
	NeighbourType  = "signalbox.neighbour"
	AddressType    = "signalbox.address"
	ConnectionType = "signalbox.connection"
	LinkType       = "signalbox.link"
	QueueType      = "signalbox.queue"
	MemberType     = "signalbox.member"
	TaskType       = "signalbox.task"
	LaneType       = "signalbox.lane"
	KeyType        = "signalbox.key"
)

var entityTypes = []entityType{routers, routes, neighbours, addresses, connections, links, queues, members, tasks, lanes, keys}

var routers = &routerTable[core.RouterInfo]{
	list: func(c *core.Core) []core.RouterInfo { return []core.RouterInfo{c.Router()} },
	schema: schema[core.RouterInfo]{RouterType, append([]attribute[core.RouterInfo]{
		{"id", func(r *core.RouterInfo) cell { return text(r.ID) }},
		{"version", func(r *core.RouterInfo) cell { return text(r.Version) }},
		{"uptime_ms", func(r *core.RouterInfo) cell { return milliseconds(r.Uptime) }},
		{"connections", func(r *core.RouterInfo) cell { return number(r.Connections) }},
		{"links", func(r *core.RouterInfo) cell { return number(r.Links) }},
		{"addresses", func(r *core.RouterInfo) cell { return number(r.Addresses) }},
		{"memory_bytes", func(r *core.RouterInfo) cell { return number(r.MemoryUsed) }},
		{"memory_limit_bytes", func(r *core.RouterInfo) cell { return number(r.MemoryLimit) }},
		{"draining", func(r *core.RouterInfo) cell { return flag(r.Draining) }},
	}, counters(func(r *core.RouterInfo) *core.Counts { return &r.Counts })...)},
}

var routes = &routerTable[core.RouteInfo]{
	list: (*core.Core).Routers,
	schema: schema[core.RouteInfo]{RouteType, []attribute[core.RouteInfo]{
		{"id", func(r *core.RouteInfo) cell { return text(r.ID) }},
		{"self", func(r *core.RouteInfo) cell { return flag(r.Self) }},
		{"role", func(r *core.RouteInfo) cell { return text(role(r)) }},
		{"zone", func(r *core.RouteInfo) cell { return textOrNull(r.Zone) }},
		{"reachable", func(r *core.RouteInfo) cell { return flag(r.Reachable) }},
		{"cost", func(r *core.RouteInfo) cell { return number(r.Cost).when(r.Reachable) }},
		{"next_hop", func(r *core.RouteInfo) cell { return textOrNull(r.NextHop) }},
		{"neighbour", func(r *core.RouteInfo) cell { return flag(r.Neighbor) }},
		{"in_roster", func(r *core.RouteInfo) cell { return flag(r.InRoster) }},
		{"rules_differ", func(r *core.RouteInfo) cell { return flag(r.RulesDiffer).when(r.InRoster) }},
		{"draining", func(r *core.RouteInfo) cell { return flag(r.Draining).when(r.Reachable) }},
	}},
}

var neighbours = &routerTable[core.NeighborInfo]{
	list: (*core.Core).Neighbors,
	schema: schema[core.NeighborInfo]{NeighbourType, []attribute[core.NeighborInfo]{
		{"id", func(n *core.NeighborInfo) cell { return text(n.ID) }},
		{"role", func(n *core.NeighborInfo) cell { return text(meshRole(n.Edge)) }},
		{"cost", func(n *core.NeighborInfo) cell { return number(n.Cost) }},
		{"bytes_in", func(n *core.NeighborInfo) cell { return number(n.BytesIn) }},
		{"bytes_out", func(n *core.NeighborInfo) cell { return number(n.BytesOut) }},
	}},
}

// The roles of routers, as the attribute "role" of a route gives them.
const (
	RoleStandalone = "standalone"
	RoleInterior   = "interior"
	RoleEdge       = "edge"
)

func role(r *core.RouteInfo) string {
	if r.Boot == 0 {
		return RoleStandalone
	}
	return meshRole(r.Edge)
}

func meshRole(isEdge bool) string {
	if isEdge {
		return RoleEdge
	}
	return RoleInterior
}

var addresses = &table[core.AddressInfo]{
	list:     (*core.Core).Addresses,
	position: func(a *core.AddressInfo) int64 { return a.ID },
	matches:  func(a *core.AddressInfo, s *selection) bool { return strings.Contains(a.Name, s.contains) },
	find: func(c *core.Core, name string) (core.AddressInfo, bool) {
		e, err := c.Explain(name)
		return e.AddressInfo, err == nil && e.ID != 0
	},
	schema: schema[core.AddressInfo]{AddressType, append([]attribute[core.AddressInfo]{
		{"id", func(a *core.AddressInfo) cell { return number(a.ID) }},
		{"address", func(a *core.AddressInfo) cell { return text(a.Name) }},
		{"rule", func(a *core.AddressInfo) cell { return text(a.Rule.Pattern.String()) }},
		{"fanout", func(a *core.AddressInfo) cell { return text(a.Rule.Mode.Fanout.String()) }},
		{"bias", func(a *core.AddressInfo) cell { return text(effectiveBias(a.Rule.Mode).String()) }},
		{"senders", func(a *core.AddressInfo) cell { return number(a.Senders) }},
		{"consumers", func(a *core.AddressInfo) cell { return number(a.Consumers) }},
		{"remote_consumers", func(a *core.AddressInfo) cell { return number(a.RemoteConsumers) }},
		{"taps", func(a *core.AddressInfo) cell { return number(a.Taps) }},
		{"queues", func(a *core.AddressInfo) cell { return number(a.Queues) }},
		{"members", func(a *core.AddressInfo) cell { return number(a.Members) }},
		{"tasks", func(a *core.AddressInfo) cell { return number(a.Tasks) }},
		{"waiting", func(a *core.AddressInfo) cell { return number(a.Waiting) }},
		{"memory_bytes", func(a *core.AddressInfo) cell { return number(a.Memory) }},
	}, counters(func(a *core.AddressInfo) *core.Counts { return &a.Counts })...)},
}

var connections = &table[core.ConnectionInfo]{
	list:     (*core.Core).Connections,
	position: func(c *core.ConnectionInfo) int64 { return c.ID },
	schema: schema[core.ConnectionInfo]{ConnectionType, []attribute[core.ConnectionInfo]{
		{"id", func(c *core.ConnectionInfo) cell { return number(c.ID) }},
		{"container", func(c *core.ConnectionInfo) cell { return text(c.Container) }},
		{"peer", func(c *core.ConnectionInfo) cell { return text(c.Remote) }},
		{"links", func(c *core.ConnectionInfo) cell { return number(c.Links) }},
		{"uptime_ms", func(c *core.ConnectionInfo) cell { return milliseconds(c.Uptime) }},
		{"listener", func(c *core.ConnectionInfo) cell { return textOrNull(c.Listener) }},
		{"user", func(c *core.ConnectionInfo) cell { return text(c.User) }},
		{"auth", func(c *core.ConnectionInfo) cell { return text(strings.ToLower(string(c.Mechanism))) }},
		{"tls", func(c *core.ConnectionInfo) cell { return flag(c.TLS) }},
		{"websocket", func(c *core.ConnectionInfo) cell { return flag(c.WebSocket) }},
	}},
}

var links = &table[core.LinkInfo]{
	list:     (*core.Core).Links,
	position: func(l *core.LinkInfo) int64 { return l.ID },
	matches:  func(l *core.LinkInfo, s *selection) bool { return l.Address == s.address },
	schema: schema[core.LinkInfo]{LinkType, append([]attribute[core.LinkInfo]{
		{"id", func(l *core.LinkInfo) cell { return number(l.ID) }},
		{"connection_id", func(l *core.LinkInfo) cell { return number(l.ConnectionID) }},
		{"container", func(l *core.LinkInfo) cell { return text(l.Container) }},
		{"link_name", func(l *core.LinkInfo) cell { return text(l.LinkName) }},
		{"role", func(l *core.LinkInfo) cell { return text(string(l.Role)) }},
		{"address", func(l *core.LinkInfo) cell { return textOrNull(l.Address) }},
		{"name", func(l *core.LinkInfo) cell { return text(displayName(l)) }},
		{"group", func(l *core.LinkInfo) cell { return textOrNull(l.Group) }},
		{"queue", func(l *core.LinkInfo) cell { return textOrNull(l.Queue) }},
		{"credit", func(l *core.LinkInfo) cell { return number(l.Credit) }},
		{"no_credit_ms", func(l *core.LinkInfo) cell { return milliseconds(l.NoCreditFor).when(l.Credit == 0) }},
		{"unsettled", func(l *core.LinkInfo) cell { return number(l.Unsettled) }},
		{"capacity", func(l *core.LinkInfo) cell { return number(l.Capacity).when(l.Role == core.RoleSender) }},
		{"paused_ms", func(l *core.LinkInfo) cell { return milliseconds(l.PausedFor).when(l.Paused) }},
		{"waiting", func(l *core.LinkInfo) cell {
			return number(l.Waiting).when(l.Role == core.RoleConsumer || l.Role == core.RoleTap)
		}},
		{"blocked", func(l *core.LinkInfo) cell { return flag(l.Blocked).when(l.Role == core.RoleConsumer) }},
	}, counters(func(l *core.LinkInfo) *core.Counts { return &l.Counts })...)},
}

// counters returns the attributes that routers, addresses and links have in common.
func counters[Info any](of func(*Info) *core.Counts) []attribute[Info] {
	return []attribute[Info]{
		{"messages_in", func(i *Info) cell { return number(of(i).In) }},
		{"messages_out", func(i *Info) cell { return number(of(i).Out) }},
		{"accepted", func(i *Info) cell { return number(of(i).Accepted) }},
		{"rejected", func(i *Info) cell { return number(of(i).Rejected) }},
		{"released", func(i *Info) cell { return number(of(i).Released) }},
		{"modified", func(i *Info) cell { return number(of(i).Modified) }},
		{"undelivered", func(i *Info) cell { return number(of(i).Undelivered) }},
		{"in_doubt", func(i *Info) cell { return number(of(i).InDoubt) }},
		{"lost", func(i *Info) cell { return number(of(i).Lost) }},
	}
}

// displayName returns what people call a link.
func displayName(l *core.LinkInfo) string { return cmp.Or(l.Name, l.Container) }

// effectiveBias returns the bias that chooses among links under a mode.
func effectiveBias(m fanout.Mode) fanout.Bias {
	switch {
	case m.Bias != fanout.DefaultBias:
		return m.Bias
	case m.Fanout == fanout.Single:
		return fanout.Closest
	}
	return fanout.Spread
}
