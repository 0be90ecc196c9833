package core

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/internal/addr"
)

// maxConnectionRoutes bounds the routes that one connection makes to itself.
const maxConnectionRoutes = 1000

// A ConnectionRoute is a link route that a peer has made to itself. It ends with its connection.
type ConnectionRoute struct {
	ID        int64
	Name      string // optional
	Pattern   string
	Inbound   bool
	Container string // the peer's id
}

func (r ConnectionRoute) route() LinkRoute { return LinkRoute{Match: r.Pattern, Inbound: r.Inbound} }

// ErrNoConnection says that a route has no open connection to live on.
var ErrNoConnection = errors.New("such a link route leads to the connection that asks for it, which must be to this router")

// AddConnectionRoute gives a connection a route, and returns it with its ID and Container.
func (c *Core) AddConnectionRoute(connection int64, route ConnectionRoute, now time.Time) (ConnectionRoute, error) {
	c.begin(now)
	defer c.end()
	conn, ok := c.conns.Get(connection)
	if !ok || !conn.open || conn.isOurOwn() {
		return route, ErrNoConnection
	}
	own := c.routes.own[conn]
	switch _, err := addr.ParsePattern(route.Pattern); {
	case err != nil:
		return route, err
	case len(route.Name) > addr.MaxLength:
		return route, fmt.Errorf("the name has %d bytes, but the limit is %d", len(route.Name), addr.MaxLength)
	case len(own) >= maxConnectionRoutes:
		return route, fmt.Errorf("the connection has reached the limit of %d link routes", maxConnectionRoutes)
	case route.Name != "" && slices.ContainsFunc(own, func(other ConnectionRoute) bool { return other.Name == route.Name }):
		return route, fmt.Errorf("the connection has a link route named %q already", route.Name)
	}
	route.ID, route.Container = c.newID(), conn.container
	c.routes.own[conn] = append(c.routes.own[conn], route)
	c.reviewContainers()
	return route, nil
}

// RemoveConnectionRoute removes a connection's route, if it has that.
func (c *Core) RemoveConnectionRoute(connection, id int64, now time.Time) {
	c.begin(now)
	defer c.end()
	if conn, ok := c.conns.Get(connection); ok && c.routes.own[conn] != nil {
		c.routes.own[conn] = slices.DeleteFunc(c.routes.own[conn], func(r ConnectionRoute) bool { return r.ID == id })
		c.reviewContainers()
	}
}

// ConnectionRoutes returns a connection's routes, oldest first.
func (c *Core) ConnectionRoutes(connection int64) []ConnectionRoute {
	conn, _ := c.conns.Get(connection)
	return slices.Clone(c.routes.own[conn])
}

// dropOwnRoutes follows the close of any connection.
func (c *Conn) dropOwnRoutes() {
	if _, has := c.core.routes.own[c]; has {
		delete(c.core.routes.own, c)
		c.core.reviewContainers()
	}
}
