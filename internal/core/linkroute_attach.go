package core

import (
	"math"
	"strconv"
	"strings"

	"github.com/signalbox-router/signalbox/internal/addr"
	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/linkopt"
	"github.com/signalbox-router/signalbox/internal/tunnel"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// CoordinatorAddress is what link routes know a transaction coordinator as, which has no address of its own.
const CoordinatorAddress = "$coordinator"

// routeSender takes a link if a link route matches it, and then reports true.
func (c *Conn) routeSender(link *endpoint.Inbound, at *attachment) (handler endpoint.InboundHandler, refusal *wire.Error, routed bool) {
	l, refusal := c.route(link.Session(), at)
	if l == nil {
		return nil, refusal, refusal != nil
	}
	if l.link, handler, refusal = l.end.AddSender(link, l.exit, c.passedOn(at, l), l); refusal == nil {
		l.list()
		c.usedRoutes.count(l.routedBy, +1, c.core.now())
	}
	return handler, refusal, true
}

func (c *Conn) routeReceiver(link *endpoint.Outbound, at *attachment) (handler endpoint.OutboundHandler, refusal *wire.Error, routed bool) {
	l, refusal := c.route(link.Session(), at)
	if l == nil {
		return nil, refusal, refusal != nil
	}
	if l.link, handler, refusal = l.end.AddReceiver(link, l.exit, c.passedOn(at, l), l); refusal == nil {
		l.list()
		c.usedRoutes.count(l.routedBy, +1, c.core.now())
	}
	return handler, refusal, true
}

// route returns the client's half of a routed link, or why there can be none. It returns neither if no route matches.
func (c *Conn) route(session *endpoint.Session, at *attachment) (*routedLink, *wire.Error) {
	core, name := c.core, c.routedName(at)
	var group *routeGroup
	if name != "" && isMobile(name) {
		group, _ = core.routeIndex().table(at.sends).Lookup(name)
	}
	switch {
	case group == nil && at.Node.Kind == wire.CodeCoordinator:
		return nil, core.word(CauseNoCoordinator, wire.Errorf(wire.NotImplemented,
			"the router has no transactions of its own, and no link route for %q leads to a broker that has", name))
	case group == nil && c.usedRoutes.match(name, at.sends, core.now()):
		return nil, core.errNoContainer(name)
	case group == nil:
		return nil, nil
	case core.IsDraining():
		return nil, errShutdown
	}
	l := &routedLink{clientLink: clientLink{conn: c}, name: name, sends: at.sends, hasAddress: at.name != ""}
	if spelled, _ := linkopt.Split(at.Node.Address); l.hasAddress {
		l.options = at.Node.Address[len(spelled):]
	}
	if refusal := l.checkRights(); refusal != nil {
		return nil, refusal
	}
	if group.refusesResumable && wire.IsResumable(*at.Attach.Node()) {
		return nil, core.errResumable()
	}
	x := c.chooseExit(session, group)
	if x == nil {
		return nil, core.errNoContainer(name)
	}
	end, refusal := c.tunnelTo(session, x)
	if refusal != nil {
		return nil, refusal
	}
	l.end, l.exit, l.routedBy = end, x.id, group.key
	return l, nil
}

// routedName returns the name by which a link's route is looked up, if it has one.
func (c *Conn) routedName(at *attachment) string {
	switch {
	case at.Node.Kind == wire.CodeCoordinator:
		return string(c.qualify([]byte(CoordinatorAddress)))
	case at.Node.Dynamic:
		value, _ := wire.NodeProperties(*at.Attach.Node()).Lookup(c.core.settings.Vocabulary.RouteProperty)
		if text, _ := value.Text(); len(text) > 0 && len(text) <= addr.MaxLength {
			return string(c.qualify(addr.Normalize(text)))
		}
	case len(at.name) <= addr.MaxLength:
		return at.name
	}
	return ""
}

// checkRights returns why a client may not have its half. The address must be permitted with its options
// as well as without: they mean nothing here, but a broker may read further destinations from them.
func (l *routedLink) checkRights() *wire.Error {
	names := []string{l.name}
	if l.options != "" {
		names = append(names, l.name+l.options)
	}
	for _, name := range names {
		refusal := l.conn.mayRoute(name, l.sends)
		if refusal == nil && l.hasAddress {
			refusal = l.conn.reviewUse(l.sends, name)
		}
		if refusal != nil {
			return refusal
		}
	}
	return nil
}

func (c *Conn) mayRoute(name string, sends bool) *wire.Error {
	if sends {
		return c.maySend(name)
	}
	return c.mayReceive(name)
}

func (c *Core) errNoContainer(name string) *wire.Error {
	return c.word(CauseNoContainer, wire.Errorf(wire.NotFound, "the link route for %q has no container that is connected", name))
}

func (c *Core) errResumable() *wire.Error {
	return c.word(CauseResumableLink, wire.Errorf(wire.NotAllowed,
		"the link route says resumable = false, so the terminus may have no timeout, nor the expiry policy \"never\""))
}

// chooseExit takes the nearest containers in turn. But a broker ties a transaction to a session or
// a connection, so where there can be any, a client stays with the containers that it has links to.
func (c *Conn) chooseExit(session *endpoint.Session, g *routeGroup) (chosen *exit) {
	const sameSession, sameConnection, outOfReach = -2, -1, math.MaxInt - 1
	routes := &c.core.routes
	_, transacts := c.core.routeIndex().senders.Lookup(string(c.qualify([]byte(CoordinatorAddress))))
	best, start := math.MaxInt, g.turn
	for i := range g.exits {
		at := (start + i) % len(g.exits)
		x, cost := g.exits[at], 0
		switch {
		case x.peer == nil && !x.conn.open:
			continue
		case transacts && routes.byClient[tunnelKey{session, x.destination}] != nil:
			cost = sameSession
		case transacts && routes.usage[containerUse{c, x.destination}] > 0:
			cost = sameConnection
		case x.peer != nil && !x.peer.Reachable():
			cost = outOfReach
		case x.peer != nil:
			cost = x.peer.Cost()
		}
		if cost < best {
			chosen, best, g.turn = x, cost, at+1
		}
	}
	return chosen
}

// passedOn returns a client's attach as the container's router is to see it.
func (c *Conn) passedOn(at *attachment, l *routedLink) *wire.Attach {
	attach := *at.Attach
	attach.Name += "@" + c.container // many clients share the container's connection
	if c.tenant != "" {
		l.spelling = spelling{added: c.tenant + "/", ours: at.Node.Address}
	}
	if l.hasAddress && (c.tenant != "" || isURL(at.Node.Address)) {
		l.spelling.ours, l.spelling.theirs = at.Node.Address, l.name+l.options
		*attach.Node() = wire.Readdress(*attach.Node(), l.spelling.theirs)
	}
	return &attach
}

// isURL reports whether an address may have a host part, which no check has seen and so no container may.
// One that only starts with "/" keeps that, since RabbitMQ's addresses need it.
func isURL(address string) bool {
	return strings.HasPrefix(address, "amqp:/") || strings.HasPrefix(address, "amqps:/")
}

// Admit implements [tunnel.Site]. The client's router has checked its rights. This one sees to it that the route covers the link.
func (t *tunnelEnd) Admit(link *tunnel.Link, entry int64, attach *wire.Attach) (tunnel.Escort, *wire.Error) {
	c, sends := t.core, attach.Role == wire.Sender
	var node wire.Terminus
	if err := node.Decode(*attach.Node()); err != nil {
		return nil, wire.Errorf(wire.InvalidField, "%v", err)
	}
	if node.Dynamic {
		node.Address = "" // which no route has covered, and a container might go by
	}
	name, _ := linkopt.Split(node.Address)
	name = addr.Normalize(name)
	x, ok := c.routes.exits.Get(entry)
	switch {
	case !ok || x.conn != t.conn || !x.conn.open || x.route.Inbound != sends,
		!node.Dynamic && node.Kind != wire.CodeCoordinator && !x.parsed.Match(name):
		return nil, c.errNoContainer(name)
	case x.route.RefusesResumable && wire.IsResumable(*attach.Node()):
		return nil, c.errResumable()
	case c.links.Len() >= c.settings.MaxLinks:
		return nil, wire.Errorf(wire.ResourceLimitExceeded, "the container's router has reached its max_links of %d", c.settings.MaxLinks)
	}
	var refusal *wire.Error
	if link.Session, refusal = t.containerSession(); refusal != nil {
		return nil, refusal
	}
	l := &routedLink{clientLink: clientLink{conn: t.conn}, end: t, link: link, name: name, sends: !sends}
	l.spelling = respelling(node.Address, x.route.RemovePrefix, x.route.AddPrefix)
	*attach.Node() = wire.Readdress(*attach.Node(), l.spelling.theirs)
	l.list()
	// Clients share container ids freely. But a lasting terminus goes by its link's name, so that must stay as it is.
	if link.Session.HasLink(attach.Name, attach.Role) && !link.IsLasting() {
		attach.Name += "-" + strconv.FormatInt(l.id, 10)
	}
	return l, nil
}
