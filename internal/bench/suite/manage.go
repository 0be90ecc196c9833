package main

import (
	"context"
	"fmt"
	"time"

	"github.com/signalbox-router/signalbox/internal/client"
	"github.com/signalbox-router/signalbox/internal/management"
)

// manage calls use with a connection to a router's management.
func manage(ctx context.Context, p *routerProcess, use func(*client.Manager) error) error {
	conn, err := client.Dial(ctx, client.Server{HostPort: p.address}, client.DialOptions{Purpose: "bench"})
	if err != nil {
		return err
	}
	defer conn.Close()
	manager, err := conn.Manage(ctx, client.LocalManagement)
	if err != nil {
		return err
	}
	return use(manager)
}

// awaitEntity waits until a router lists a wanted entity. Lack says what it has until then.
func awaitEntity(ctx context.Context, p *routerProcess, entityType string, wanted func(client.Entity) bool, lack string) error {
	return manage(ctx, p, func(manager *client.Manager) error {
		for deadline := time.Now().Add(startTimeout); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
			for e, err := range manager.Query(ctx, entityType) {
				if err != nil || wanted(e) {
					return err
				}
			}
		}
		return fmt.Errorf("after %v, router %s has %s", startTimeout, p.id, lack)
	})
}

// attributes are those that an entity should have, with values of the types that AMQP gives them.
type attributes map[string]any

func (want attributes) match(e client.Entity) bool {
	for attribute, value := range want {
		if e.Get(attribute) != value {
			return false
		}
	}
	return true
}

// awaitRoute waits until the entry for router to in the routing table of from has the wanted attributes.
func awaitRoute(ctx context.Context, from, to *routerProcess, want attributes) error {
	return awaitEntity(ctx, from, management.RouteType, func(route client.Entity) bool {
		return route.Get("id") == to.id && want.match(route)
	}, fmt.Sprintf("no route to %s with %v", to.id, want))
}

// awaitRoutes waits until the routes both ways between two routers have the wanted attributes.
func awaitRoutes(ctx context.Context, a, b *routerProcess, want attributes) error {
	if err := awaitRoute(ctx, a, b, want); err != nil {
		return err
	}
	return awaitRoute(ctx, b, a, want)
}

func reachable(is bool) attributes { return attributes{"reachable": is} }

// describeQueue returns what a router knows of its one queue. Without one, that has no attributes.
func describeQueue(ctx context.Context, p *routerProcess) (q client.Entity, err error) {
	err = manage(ctx, p, func(manager *client.Manager) (err error) {
		for q, err = range manager.Query(ctx, management.QueueType) {
			break
		}
		return err
	})
	return q, err
}

// awaitQueue waits until a router's one queue has the wanted attributes.
func awaitQueue(ctx context.Context, p *routerProcess, want attributes) error {
	return awaitEntity(ctx, p, management.QueueType, want.match, fmt.Sprintf("no queue with %v", want))
}
