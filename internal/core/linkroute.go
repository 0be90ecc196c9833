package core

import (
	"cmp"
	"maps"
	"slices"

	"github.com/signalbox-router/signalbox/internal/addr"
	"github.com/signalbox-router/signalbox/internal/idlist"
	"github.com/signalbox-router/signalbox/internal/mesh"
	"github.com/signalbox-router/signalbox/internal/record"
	"github.com/signalbox-router/signalbox/internal/tunnel"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// This file knows where link routes lead, here and on other routers. A routed link's way is in these:
//
//	linkroute_attach.go   chooses its container
//	linkroute_tunnel.go   finds it a tunnel to that, which package tunnel runs
//	linkroute_session.go  finds that tunnel a session at the container
//	linkroute_link.go     lists it, counts for it, and respells its address

// A LinkRoute passes the links of some addresses on to a container.
type LinkRoute struct {
	Peering
	Name     string
	Match    string // a valid pattern or prefix, as it was written
	IsPrefix bool
	Inbound  bool // it routes senders

	AddPrefix, RemovePrefix string // of the address that the container sees
	RefusesResumable        bool
}

func (r LinkRoute) pattern() RoutePattern { return RoutePattern{r.Match, r.IsPrefix, r.Inbound} }

func (p RoutePattern) parse() (addr.Pattern, error) {
	if p.IsPrefix {
		return addr.ParsePrefix(p.Text)
	}
	return addr.ParsePattern(p.Text)
}

// An exit is one container that one route leads to. The directory has an entry for each.
type exit struct {
	id      int64 // of that entry
	pattern RoutePattern
	parsed  addr.Pattern
	destination

	// Of one on this router.
	conn  *Conn
	route LinkRoute
}

// A destination is a container's connection, on any router.
type destination struct {
	peer      *peer // nil: this one
	container int64
}

// linkRoutes is what a core keeps of them.
type linkRoutes struct {
	exits idlist.List[*exit]
	own   map[*Conn][]ConnectionRoute
	index *routeIndex // nil once a route or an exit has changed

	host     tunnel.Host
	ends     idlist.List[*tunnelEnd]
	byClient map[tunnelKey]*tunnelEnd
	usage    map[containerUse]int // tunnels
	sessions map[*Conn][]*containerSession
	woken    []*tunnelEnd // that are to be flushed by the end of the batch
}

func (r *linkRoutes) init(c *Core) {
	*r = linkRoutes{
		own: map[*Conn][]ConnectionRoute{}, byClient: map[tunnelKey]*tunnelEnd{},
		usage: map[containerUse]int{}, sessions: map[*Conn][]*containerSession{},
		host: tunnel.Host{
			Pool: c.host.Pool,
			Lost: c.word(CauseContainerLost, wire.Errorf(wire.DetachForced, "the other party to the routed link has gone, or is out of reach")),
		},
	}
}

// reviewLinkRoutes follows the start, a reload, the start of a drain, and a container's coming or going.
// The links that have been routed stay as they are.
func (c *Core) reviewLinkRoutes() {
	type lead struct {
		route LinkRoute
		conn  *Conn
	}
	var wanted []lead
	for _, route := range c.settings.LinkRoutes {
		for _, conn := range c.containers {
			if route.matches(conn) {
				wanted = append(wanted, lead{route, conn})
			}
		}
	}
	for _, conn := range slices.SortedFunc(maps.Keys(c.routes.own), func(a, b *Conn) int { return cmp.Compare(a.id, b.id) }) {
		for _, own := range c.routes.own[conn] {
			wanted = append(wanted, lead{own.route(), conn})
		}
	}
	if c.routes.index = nil; c.IsDraining() {
		wanted = nil
	}

	// Additions come first, so that a route that has changed never seems to lead nowhere.
	held, stays := map[lead]bool{}, map[lead]bool{}
	for _, x := range c.routes.exits.From(0) {
		held[lead{x.route, x.conn}] = true
	}
	for _, l := range wanted {
		if !held[l] && !stays[l] {
			c.addExit(l.route, l.conn)
		}
		stays[l] = true
	}
	for id, x := range c.routes.exits.From(0) {
		if !stays[lead{x.route, x.conn}] {
			c.routes.exits.Remove(id)
			c.publishExit(mesh.Change{Entry: mesh.Entry{Link: uint64(id)}, Removed: true})
		}
	}
}

func (c *Core) addExit(route LinkRoute, conn *Conn) {
	x := &exit{id: c.newID(), pattern: route.pattern(), destination: destination{container: conn.id}, conn: conn, route: route}
	x.parsed, _ = x.pattern.parse() // it is valid
	c.routes.exits.Append(x.id, x)
	data := record.Route{Container: conn.id, IsPrefix: route.IsPrefix, Inbound: route.Inbound}
	details := record.Receiver{Role: record.RoleRoute, Name: route.Match, Container: conn.container, Data: string(data.Append(nil))}
	c.publishExit(mesh.Change{Entry: mesh.Entry{Link: uint64(x.id), Address: routesEntry, Details: details.Details()}})
}

// routesEntry is the address of every exit's entry. No client can spell it, so no consumers are sought there.
const routesEntry = "?routes"

func (c *Core) publishExit(change mesh.Change) {
	if c.mesh != nil {
		c.mesh.overlay.Publish(change)
	}
}

func (p *peer) listRoute(mesh.Change) { p.core.routes.index = nil }

// remoteExits returns those of the routers that are present, in an order that depends on nothing else.
func (c *Core) remoteExits() (exits []*exit) {
	if c.mesh == nil {
		return nil
	}
	for handler, entry := range c.mesh.overlay.Lookup(routesEntry) {
		var route record.Route
		details := record.ReceiverOf(entry.Details)
		if details.Role != record.RoleRoute || route.Parse([]byte(details.Data)) != nil {
			continue
		}
		x := &exit{
			id: int64(entry.Link), pattern: RoutePattern{details.Name, route.IsPrefix, route.Inbound},
			destination: destination{handler.(*peer), route.Container},
		}
		if parsed, err := x.pattern.parse(); err == nil {
			x.parsed, exits = parsed, append(exits, x)
		}
	}
	return exits
}

// A routeIndex holds every route that the router knows of, active or not.
type routeIndex struct {
	senders, receivers addr.Table[*routeGroup]
	groups             map[groupKey]*routeGroup
	patterns           []RoutePattern // as they were written; each once
	byPattern          map[RoutePattern]*routeGroup
}

type groupKey struct {
	pattern addr.Pattern
	inbound bool
}

// A routeGroup is the routes whose patterns mean the same.
type routeGroup struct {
	key              groupKey
	exits            []*exit
	turn             int
	refusesResumable bool
}

func (c *Core) routeIndex() *routeIndex {
	if c.routes.index != nil {
		return c.routes.index
	}
	index := &routeIndex{groups: map[groupKey]*routeGroup{}, byPattern: map[RoutePattern]*routeGroup{}}
	for _, route := range c.settings.LinkRoutes {
		parsed, _ := route.pattern().parse()
		g := index.group(route.pattern(), parsed)
		g.refusesResumable = g.refusesResumable || route.RefusesResumable
	}
	exits := c.remoteExits()
	for _, x := range c.routes.exits.From(0) {
		exits = append(exits, x)
	}
	for _, x := range exits {
		g := index.group(x.pattern, x.parsed)
		g.exits = append(g.exits, x)
	}
	c.routes.index = index
	return index
}

func (index *routeIndex) table(inbound bool) *addr.Table[*routeGroup] {
	if inbound {
		return &index.senders
	}
	return &index.receivers
}

func (index *routeIndex) group(written RoutePattern, parsed addr.Pattern) *routeGroup {
	key := groupKey{parsed, written.In}
	g := index.groups[key]
	if g == nil {
		g = &routeGroup{key: key}
		index.groups[key] = g
		index.table(written.In).Add(parsed, g)
	}
	if index.byPattern[written] == nil {
		index.byPattern[written], index.patterns = g, append(index.patterns, written)
	}
	return g
}
