package main

import (
	"context"
	"fmt"
	"time"

	"github.com/signalbox-router/signalbox/internal/client"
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

func hasAttributes(e client.Entity, want map[string]any) bool {
	for attribute, value := range want {
		if e.Get(attribute) != value {
			return false
		}
	}
	return true
}
