package router

import (
	"context"
	"errors"
	"time"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/testhook"
)

// Serve accepts connections and links to the mesh. Once ctx is done, it drains
// the router as [Router.Shutdown] does. It returns nil when the router has shut
// down, for whatever reason, and may be called only once.
func (r *Router) Serve(ctx context.Context) error {
	if r.serving.Swap(true) {
		return errors.New("router: Serve was called twice")
	}
	hooks := testhook.From(ctx)
	r.extendManagement(ctx)
	r.start(hooks)
	if hooks.Serving != nil {
		hooks.Serving(r.engine.inspect)
	}
	select {
	case <-ctx.Done():
	case <-r.stopping.Done():
	}
	return r.Shutdown(context.WithoutCancel(ctx))
}

// start begins to accept and to dial, unless the router is shutting down already.
func (r *Router) start(hooks testhook.Hooks) {
	r.turning.Lock()
	defer r.turning.Unlock()
	if r.stopping.Err() != nil {
		return
	}
	for _, l := range r.current().listeners {
		r.accept(l)
	}
	r.exchangeConnectors(nil, r.current().connectors)
	if r.mesh != nil {
		r.mesh.start(hooks)
	}
	r.started.Store(true)
	r.serveHTTP()
}

// Shutdown drains the router. It stops listening, takes on nothing new, and waits for
// outcomes for at most the DrainTimeout. It then does what [Router.Close] does.
//
// If ctx is done first, it cuts every connection off and returns ctx's error.
func (r *Router) Shutdown(ctx context.Context) error {
	r.drain()
	select {
	case <-r.engine.when((*core.Core).IsDrained):
	case <-ctx.Done():
	}
	return r.close(ctx)
}

// Close ends the router without waiting for outcomes. It settles each message that is
// under way as undelivered or in doubt, leaves the mesh, and closes every
// connection and the ledger. It gives peers two seconds to hang up.
func (r *Router) Close() error { return r.close(context.Background()) }

// drain begins a drain, unless the router is stopping already.
func (r *Router) drain() {
	r.stopListening(func() {
		timeout := *r.current().config.Router.DrainTimeout
		r.log.Info("draining: clients should connect to another router", "drain_timeout", timeout)
		r.engine.do(func(c *core.Core, now time.Time) { c.Drain(timeout, now) })
	})
}

// stopListening calls then the first time.
func (r *Router) stopListening(then func()) {
	r.turning.Lock()
	defer r.turning.Unlock()
	if r.stopping.Err() == nil {
		r.stop()
		for _, l := range r.current().listeners {
			l.Close()
		}
		then()
	}
}

func (r *Router) close(ctx context.Context) error {
	r.stopListening(func() {})
	r.closeOnce.Do(func() {
		if r.meshListener != nil {
			r.meshListener.Close()
		}
		if r.mesh != nil {
			r.mesh.stop()
		}
		r.engine.stop()
		r.closeHTTP()
		r.accepting.Wait()
	})
	defer r.closeLog()
	return r.engine.wait(ctx)
}
