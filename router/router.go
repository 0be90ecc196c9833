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
	"github.com/signalbox-router/signalbox/internal/ledger"
	"github.com/signalbox-router/signalbox/internal/testhook"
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
	logQueue  logQueue
	listeners []listener
	inMemory  core.Listener // the settings for Dial

	mesh         *meshNode    // nil for a standalone router
	meshListener net.Listener // nil if there is none

	serving  atomic.Bool
	stopOnce sync.Once
	turning  sync.Mutex // keeps the router from starting while or after it stops
	stopping chan struct{}
}

type listener struct {
	net.Listener
	settings core.Listener
}

// New validates the configuration, opens its ledger and binds its listeners. Connections to them
// wait until [Router.Serve] is called. The options may be nil.
//
// End the router with [Router.Shutdown], or by the context given to Serve.
func New(config Config, options *Options) (*Router, error) {
	config, err := config.Effective()
	if err != nil {
		return nil, err
	}
	return newOn(ledger.Options{}, config, options)
}

// newOn takes an effective configuration, and a choice of the ledger's file system.
func newOn(disk ledger.Options, config Config, options *Options) (*Router, error) {
	r := &Router{inMemory: inMemorySettings(config), stopping: make(chan struct{})}
	r.log = slog.New(queuedHandler{newHandler(config.Log, options), &r.logQueue})
	if err := r.init(config, disk); err != nil {
		r.closeListeners()
		r.logQueue.wait()
		return nil, err
	}
	return r, nil
}

func (r *Router) init(config Config, disk ledger.Options) (err error) {
	for _, l := range config.Listeners {
		bound, err := listen(l.Listen)
		if err != nil {
			return err
		}
		r.listeners = append(r.listeners, listener{bound, l.coreSettings()})
	}
	if config.Mesh != nil && config.Mesh.Listen != "" {
		if r.meshListener, err = listen(config.Mesh.Listen); err != nil {
			return err
		}
	}
	if config.Router.ID == "" {
		config.Router.ID = defaultID(r.firstPort())
	}
	r.id = config.Router.ID
	settings := config.coreSettings()
	r.engine = newEngine(settings, r.log.Handler())
	if config.Router.DataDir != "" {
		disk.Logger = r.log
		err = r.engine.openLedger(config.Router.DataDir, r.id, &disk)
	}
	if err == nil && settings.Mesh != nil {
		r.mesh, err = newMeshNode(config, settings.Mesh.Boot, r.meshListener, r.engine, r.log)
	}
	if err != nil {
		r.engine.stop()
		_ = r.engine.wait(context.Background()) // only a context's end is an error
	}
	return err
}

func listen(address string) (net.Listener, error) {
	bound, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %s: %w", address, errors.Unwrap(err))
	}
	return bound, nil
}

// firstPort returns the port of the first listener, else that of the mesh, else 0.
func (r *Router) firstPort() int {
	if first, ok := append(r.Addrs(), r.MeshAddr())[0].(*net.TCPAddr); ok {
		return first.Port
	}
	return 0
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

// MeshAddr returns the address on which the router listens for other routers, or nil if it does not.
func (r *Router) MeshAddr() net.Addr {
	if r.meshListener == nil {
		return nil
	}
	return r.meshListener.Addr()
}

// Serve accepts connections, and links to the mesh, until ctx is done or
// [Router.Shutdown] is called. It returns nil once the router has shut down,
// and may be called only once.
func (r *Router) Serve(ctx context.Context) error {
	if r.serving.Swap(true) {
		return errors.New("router: Serve was called twice")
	}
	var acceptors sync.WaitGroup
	hooks := testhook.From(ctx)
	r.start(&acceptors, hooks)
	if hooks.Serving != nil {
		hooks.Serving(r.engine.inspect)
	}
	select {
	case <-ctx.Done():
	case <-r.stopping:
	}
	err := r.Shutdown(context.WithoutCancel(ctx))
	acceptors.Wait()
	return err
}

// start begins to accept and to dial, unless the router is shutting down already.
func (r *Router) start(acceptors *sync.WaitGroup, hooks testhook.Hooks) {
	r.turning.Lock()
	defer r.turning.Unlock()
	select {
	case <-r.stopping:
		return
	default:
	}
	for _, l := range r.listeners {
		r.log.Info("listening", "address", l.Addr().String(), "router", r.id)
		acceptors.Go(func() {
			acceptLoop(l, r.log, r.stopping, func(conn net.Conn) { r.engine.serve(conn, l.settings) })
		})
	}
	if r.mesh != nil {
		r.mesh.start(hooks)
	}
}

// acceptLoop hands each connection to serve, until the listener is closed.
func acceptLoop(l net.Listener, log *slog.Logger, stopping <-chan struct{}, serve func(net.Conn)) {
	const firstPause, longestPause = 5 * time.Millisecond, time.Second
	for pause := firstPause; ; {
		conn, err := l.Accept()
		if err == nil {
			serve(conn)
			pause = firstPause
			continue
		}
		if errors.Is(err, net.ErrClosed) {
			return
		}
		// Most likely the process is out of file descriptors, which passes.
		log.Error("cannot accept a connection", "address", l.Addr().String(), "error", err, "retry_in", pause)
		select {
		case <-time.After(pause):
			pause = min(2*pause, longestPause)
		case <-stopping:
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

// Shutdown stops listening, leaves the mesh, settles each message that is under
// way as undelivered or in doubt, and closes every connection and the ledger. It gives peers
// two seconds to hang up. If ctx is done before then, it cuts them off and returns ctx's error.
func (r *Router) Shutdown(ctx context.Context) error {
	r.stopOnce.Do(func() {
		r.turning.Lock()
		defer r.turning.Unlock()
		close(r.stopping)
		r.closeListeners()
		if r.mesh != nil {
			r.mesh.stop()
		}
		r.engine.stop()
	})
	defer r.logQueue.wait()
	return r.engine.wait(ctx)
}

func (r *Router) closeListeners() {
	for _, l := range r.listeners {
		l.Close()
	}
	if r.meshListener != nil {
		r.meshListener.Close()
	}
}
