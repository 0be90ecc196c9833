package agent

import (
	"errors"
	"strconv"
	"time"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/dispatch/schema"
	"github.com/signalbox-router/signalbox/internal/policy"
)

// connectionRouteTypes returns the type of the link routes that live on a connection.
// A request sees only those of the connection that it came by.
func (a *agent) connectionRouteTypes() []*entityType {
	return []*entityType{{Type: schema.ConnectionLinkRoute, list: a.connectionRoutes, create: a.addConnectionRoute, remove: a.removeConnectionRoute}}
}

func connectionRouteEntity(route core.ConnectionRoute) entity {
	e := entity{"identity": strconv.FormatInt(route.ID, 10), "pattern": route.Pattern, "direction": "out", "containerId": route.Container}
	if route.Inbound {
		e["direction"] = "in"
	}
	if route.Name != "" {
		e["name"] = route.Name
	}
	return e
}

func (a *agent) connectionRoutes(r *request) (entities []entity) {
	var routes []core.ConnectionRoute
	a.inspect(func(c *core.Core) { routes = c.ConnectionRoutes(r.connection) })
	for _, route := range routes {
		entities = append(entities, connectionRouteEntity(route))
	}
	return entities
}

func (a *agent) addConnectionRoute(r *request, given *schema.Entity) (entity, error) {
	if r.from.Denied.Has(policy.LinkRoutes) {
		return nil, errForbidden
	}
	route := core.ConnectionRoute{Name: given.String("name"), Pattern: given.String("pattern"), Inbound: given.String("direction") == "in"}
	var err error
	a.do(func(c *core.Core, now time.Time) { route, err = c.AddConnectionRoute(r.connection, route, now) })
	switch {
	case errors.Is(err, core.ErrNoConnection):
		return nil, errForbidden
	case err != nil:
		return nil, err
	}
	return connectionRouteEntity(route), nil
}

func (a *agent) removeConnectionRoute(r *request, current entity) error {
	id, err := strconv.ParseInt(current.text("identity"), 10, 64)
	if err == nil {
		a.do(func(c *core.Core, now time.Time) { c.RemoveConnectionRoute(r.connection, id, now) })
	}
	return err
}
