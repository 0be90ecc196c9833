// Package routertest runs Signalbox routers inside a test, for testing programs
// that send and receive through them.
//
//	func TestOrders(t *testing.T) {
//		r := routertest.Start(t, `address = [{ prefix = "orders", fanout = "single" }]`)
//		go runWorker(r.URL())
//		r.WaitForConsumers("orders", 1)
//		…
//	}
//
// Routers are real, and listen on free ports of 127.0.0.1. They log to the
// test, and are stopped when it ends. A function that cannot do its job within
// half a minute fails the test, so call them from the test's own goroutine.
package routertest

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/testhook"
	"github.com/signalbox-router/signalbox/router"
)

const (
	patience = 30 * time.Second
	freePort = "127.0.0.1:0"
)

// T is what this package needs of a [testing.T], [testing.B] or [testing.F]. It will not gain methods.
type T interface {
	Cleanup(func())
	Fatalf(format string, args ...any)
	Helper()
	Logf(format string, args ...any)
}

// A Router is a running router.
type Router struct {
	t       T
	router  *router.Router
	config  router.Config
	inspect func(func(*core.Core))
	serving sync.WaitGroup
	stopped atomic.Bool
}

// Start runs a standalone router, given the text of its router.toml. Whatever
// the text says, listeners are on free ports and there is no mesh.
func Start(t T, config string) *Router {
	t.Helper()
	r := newRouter(t, "router.toml", config, func(c *router.Config) { c.Mesh = nil })
	r.serve(testhook.Hooks{})
	return r
}

func newRouter(t T, name, text string, adapt func(*router.Config)) *Router {
	t.Helper()
	config, err := router.ParseConfig(name, []byte(text), onFreePorts, adapt)
	if err == nil {
		config, err = config.Effective()
	}
	r := &Router{t: t, config: config}
	if err == nil {
		r.router, err = router.New(config, &router.Options{LogOutput: logWriter{t, config.Router.ID}})
	}
	if err != nil {
		t.Fatalf("routertest: %v", err)
	}
	t.Cleanup(r.Stop)
	return r
}

func onFreePorts(c *router.Config) {
	if len(c.Listeners) == 0 {
		c.Listeners = make([]router.ListenerConfig, 1)
	}
	for i := range c.Listeners {
		c.Listeners[i].Listen = freePort
	}
	if c.HTTP != nil {
		c.HTTP.Listen = freePort
	}
}

type logWriter struct {
	t  T
	id string
}

func (w logWriter) Write(line []byte) (int, error) {
	w.t.Logf("%s", strings.TrimSpace(w.id+" "+string(line)))
	return len(line), nil
}

func (r *Router) serve(hooks testhook.Hooks) {
	serving := make(chan func(func(*core.Core)))
	hooks.Serving = func(inspect func(func(*core.Core))) { serving <- inspect }
	r.serving.Go(func() {
		_ = r.router.Serve(testhook.With(context.Background(), hooks)) // it fails only if it is called twice
	})
	r.inspect = <-serving
}

// ID returns the router's id.
func (r *Router) ID() string { return r.router.ID() }

// URL returns the address of the router's first listener, as in "amqp://127.0.0.1:40123".
func (r *Router) URL() string { return "amqp://" + r.router.Addrs()[0].String() }

// HTTPURL returns the address of the console, the API and the metrics, as in
// "http://127.0.0.1:40124". It fails the test if the configuration has no [http] table.
func (r *Router) HTTPURL() string {
	r.t.Helper()
	if r.config.HTTP == nil {
		r.t.Fatalf("routertest: %s serves no HTTP: add [http] to its configuration", r.ID())
	}
	scheme := "http://"
	if r.config.HTTP.TLS != "" {
		scheme = "https://"
	}
	return scheme + r.router.HTTPAddr().String()
}

// Connect returns a new connection to the router, which is closed when the test ends.
func (r *Router) Connect() *amqp.Conn {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	conn, err := amqp.Dial(ctx, r.URL(), nil)
	if err != nil {
		r.t.Fatalf("routertest: cannot connect to %s: %v", r.ID(), err)
	}
	r.t.Cleanup(func() { conn.Close() })
	return conn
}

// WaitForConsumers waits until this router knows of exactly n receiving links
// that consume the address, on itself or anywhere in its mesh. The members of
// the address's queues count; taps do not.
func (r *Router) WaitForConsumers(address string, n int) {
	r.t.Helper()
	var seen int
	var err error
	arrived := eventually(func() bool {
		var explanation core.Explanation
		r.inspect(func(c *core.Core) { explanation, err = c.Explain(address) })
		seen = explanation.Consumers + explanation.Members
		return err != nil || seen == n
	})
	switch {
	case err != nil:
		r.t.Fatalf("routertest: %v", err)
	case !arrived:
		r.t.Fatalf("routertest: after %v, %s sees %d consumers of %q, not %d", patience, r.ID(), seen, address, n)
	}
}

func eventually(holds func() bool) bool {
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// Stop ends the router before the test does, as [router.Router.Close] would: with no drain. Later calls do nothing.
func (r *Router) Stop() {
	r.stopped.Store(true)
	_ = r.router.Close() // it does not fail
	r.serving.Wait()
}
