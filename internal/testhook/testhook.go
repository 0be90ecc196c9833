// Package testhook lets tests reach into a router by way of the context that
// it is served with, which keeps these seams out of the public API.
package testhook

import (
	"context"
	"net"

	"github.com/signalbox-router/signalbox/internal/core"
)

// Hooks are the seams. Any may be nil.
type Hooks struct {
	// Dial and Resolve replace the network for the mesh links that the router dials.
	Dial    func(ctx context.Context, address string) (net.Conn, error)
	Resolve func(ctx context.Context, host string) ([]string, error)

	// Serving is called once, with a function that runs another under the core's lock.
	Serving func(inspect func(func(*core.Core)))
}

type key struct{}

// With returns a context that carries the hooks.
func With(ctx context.Context, hooks Hooks) context.Context {
	return context.WithValue(ctx, key{}, hooks)
}

// From returns the context's hooks, which are zero outside tests.
func From(ctx context.Context) Hooks {
	hooks, _ := ctx.Value(key{}).(Hooks)
	return hooks
}
