// Package router is a Signalbox router that a Go program can embed.
//
//	config, err := router.LoadConfig("router.toml")
//	…
//	r, err := router.New(config, nil)
//	…
//	err = r.Serve(ctx)
//
// The package has no global state, so any number of routers fit in one process.
package router

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/signalbox-router/signalbox/internal/core"
)

// ErrClosed is returned by [Router.Dial] once the router is shutting down.
var ErrClosed = errors.New("router: shut down")

// Options are what a program may give a router beside its [Config].
type Options struct {
	// LogOutput gets the log, in the configured format. The default is standard error.
	LogOutput io.Writer

	// LogHandler, if set, gets the log instead, from the configured level up.
	LogHandler slog.Handler
}

// A Router routes messages between the AMQP 1.0 clients that connect to it.
// Its methods are safe for concurrent use.
type Router struct {
	id        string
	engine    *engine
	log       *slog.Logger
	listeners []listener
	inMemory  core.Listener // the settings for Dial

	serving  atomic.Bool
	stopOnce sync.Once
	stopping chan struct{}
}

type listener struct {
	net.Listener
	settings core.Listener
}

// New validates the configuration and binds its listeners. Connections to them
// wait until [Router.Serve] is called. The options may be nil.
//
// End the router with [Router.Shutdown], or by the context given to Serve.
func New(config Config, options *Options) (*Router, error) {
	config, err := config.Effective()
	if err != nil {
		return nil, err
	}
	r := &Router{log: newLogger(config.Log, options), inMemory: inMemorySettings(config), stopping: make(chan struct{})}
	for _, l := range config.Listeners {
		bound, err := net.Listen("tcp", l.Listen)
		if err != nil {
			r.closeListeners()
			return nil, fmt.Errorf("cannot listen on %s: %w", l.Listen, errors.Unwrap(err))
		}
		r.listeners = append(r.listeners, listener{bound, l.coreSettings()})
	}
	if config.Router.ID == "" {
		port := 0
		if len(r.listeners) > 0 {
			port = r.listeners[0].Addr().(*net.TCPAddr).Port
		}
		config.Router.ID = defaultID(port)
	}
	r.id = config.Router.ID
	r.engine = newEngine(config.coreSettings(), r.log.Handler())
	return r, nil
}

// ID returns the router's id: the configured one, or else its default.
func (r *Router) ID() string { return r.id }

// Addrs returns the addresses that the listeners are bound to, in the order of the configuration.
func (r *Router) Addrs() []net.Addr {
	addrs := make([]net.Addr, len(r.listeners))
	for i, l := range r.listeners {
		addrs[i] = l.Addr()
	}
	return addrs
}

// Serve accepts connections until ctx is done or [Router.Shutdown] is called.
// It returns nil once the router has shut down, and may be called only once.
func (r *Router) Serve(ctx context.Context) error {
	if r.serving.Swap(true) {
		return errors.New("router: Serve was called twice")
	}
	var acceptors sync.WaitGroup
	for _, l := range r.listeners {
		r.log.Info("listening", "address", l.Addr().String(), "router", r.id)
		acceptors.Go(func() { r.accept(l) })
	}
	select {
	case <-ctx.Done():
	case <-r.stopping:
	}
	err := r.Shutdown(context.WithoutCancel(ctx))
	acceptors.Wait()
	return err
}

func (r *Router) accept(l listener) {
	const firstPause, longestPause = 5 * time.Millisecond, time.Second
	for pause := firstPause; ; {
		conn, err := l.Accept()
		if err == nil {
			r.engine.serve(conn, l.settings)
			pause = firstPause
			continue
		}
		if errors.Is(err, net.ErrClosed) {
			return
		}
		// Most likely the process is out of file descriptors, which passes.
		r.log.Error("cannot accept a connection", "address", l.Addr().String(), "error", err, "retry_in", pause)
		select {
		case <-time.After(pause):
			pause = min(2*pause, longestPause)
		case <-r.stopping:
			return
		}
	}
}

// Dial returns a connection to the router that uses no socket, such as go-amqp's
// NewConn takes. It has the settings of the first listener, and needs no call of Serve.
func (r *Router) Dial() (net.Conn, error) {
	client, server := net.Pipe()
	if !r.engine.serve(server, r.inMemory) {
		return nil, ErrClosed
	}
	return client, nil
}

// Shutdown stops listening, settles each message that is under way as
// undelivered or in doubt, and closes every connection. It gives clients two
// seconds to hang up. If ctx is done before then, it cuts them off and returns ctx's error.
func (r *Router) Shutdown(ctx context.Context) error {
	r.stopOnce.Do(func() {
		close(r.stopping)
		r.closeListeners()
		r.engine.stop()
	})
	return r.engine.wait(ctx)
}

func (r *Router) closeListeners() {
	for _, l := range r.listeners {
		l.Close()
	}
}
