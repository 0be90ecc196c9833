// Package router is a Signalbox router that a Go program can embed.
//
//	config, err := router.LoadConfig("router.toml")
//	…
//	r, err := router.New(config, nil)
//	…
//	err = r.Serve(ctx)
//
// The package has no global state, so any number of routers fit in one process.
//
// # Compatibility
//
// Later releases keep every name here, and may add fields to any struct and values to any set of
// constants. So name the fields in a struct's literal, and do not compare structs with ==.
package router

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/deepcopy"
	"github.com/signalbox-router/signalbox/internal/doorway"
	"github.com/signalbox-router/signalbox/internal/ledger"
	"github.com/signalbox-router/signalbox/internal/management"
	"github.com/signalbox-router/signalbox/internal/web"
)

// ErrClosed is returned by [Router.Dial] and [Router.Reload] once the router is shutting down.
var ErrClosed = errors.New("router: shut down")

// Options are what a program may give a router beside its [Config].
type Options struct {
	// LogOutput stands for standard error: it gets the log, unless the configuration sends that elsewhere.
	LogOutput io.Writer
	// LogHandler, if set, gets the log instead, from the configured level up.
	LogHandler slog.Handler
	// LoadConfig reads the configuration again, for [Router.Reread] and the command "signalbox reload".
	LoadConfig func() (Config, error)
}

// A Router routes messages between the AMQP 1.0 clients that connect to it.
// Its methods are safe for concurrent use.
type Router struct {
	id           string
	hasDefaultID bool
	engine       *engine
	doorway      *doorway.Doorway
	setup        atomic.Pointer[setup]
	loadConfig   func() (Config, error)

	log       *slog.Logger
	logSwitch logSwitch
	logQueue  logQueue

	mesh         *meshNode    // nil for a standalone router
	meshListener net.Listener // nil if there is none
	web          *web.Server  // nil unless it is being served
	httpListener net.Listener // nil if there is none

	reloading        sync.Mutex
	turning          sync.Mutex // orders the start, reloads and the stop
	serving, started atomic.Bool
	stopping         context.Context // done once it takes no more clients
	stop             context.CancelFunc
	closeOnce        sync.Once
	accepting        sync.WaitGroup // all that leads a client to the engine
}

// New validates the configuration, opens its ledger and binds its listeners. Connections to them
// wait until [Router.Serve] is called. The options may be nil.
//
// End the router with [Router.Shutdown] or [Router.Close], or by the context given to Serve.
func New(config Config, options *Options) (*Router, error) {
	effective, err := config.Effective()
	if err != nil {
		return nil, err
	}
	r, err := newOn(ledger.Options{}, effective, options)
	if err == nil {
		r.hasDefaultID, r.current().given = config.Router.ID == "", deepcopy.Of(config)
	}
	return r, err
}

// newOn takes an effective configuration, and a choice of the ledger's file system.
func newOn(disk ledger.Options, config Config, options *Options) (*Router, error) {
	options = cmp.Or(options, &Options{})
	r := &Router{loadConfig: options.LoadConfig}
	r.stopping, r.stop = context.WithCancel(context.Background())
	if err := r.openLog(config.Log, options); err != nil {
		return nil, err
	}
	r.doorway = doorway.New(config.maxHandshakes(), r.log)
	s, err := r.prepare(config, nil)
	if err != nil {
		r.closeLog()
		return nil, err
	}
	if err := r.init(s, disk); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// init leaves a router that can be closed, even if it fails.
func (r *Router) init(s *setup, disk ledger.Options) (err error) {
	config := &s.config
	if config.Mesh != nil && config.Mesh.Listen != "" {
		r.meshListener, err = listen(config.Mesh.Listen)
	}
	if err == nil && config.HTTP != nil {
		r.httpListener, err = listen(config.HTTP.Listen)
	}
	r.install(s)
	config.Router.ID = cmp.Or(config.Router.ID, defaultID(r.firstPort()))
	r.id = config.Router.ID
	settings := config.coreSettings(s.users)
	r.engine = newEngine(settings, r.log.Handler())
	r.engine.node = management.Node{Do: r.engine.do, Reload: r.Reread, Drain: r.drain, Log: &r.logSwitch.recent}
	if err == nil && config.Router.DataDir != "" {
		disk.Logger = r.log
		err = r.engine.openLedger(config.Router.DataDir, r.id, &disk)
	}
	if err == nil && settings.Mesh != nil {
		r.mesh, err = newMeshNode(*config, settings.Mesh.Boot, r.meshListener, r.engine, r.dialer, r.log)
	}
	return err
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
	listeners := r.current().listeners
	addrs := make([]net.Addr, len(listeners))
	for i, l := range listeners {
		addrs[i] = l.Addr()
	}
	return addrs
}

// MeshAddr returns the address on which the router listens for other routers, or nil if it does not.
func (r *Router) MeshAddr() net.Addr { return addrOf(r.meshListener) }

// HTTPAddr returns the address of the console, the API and the metrics, or nil if there is none.
func (r *Router) HTTPAddr() net.Addr { return addrOf(r.httpListener) }

func addrOf(l net.Listener) net.Addr {
	if l == nil {
		return nil
	}
	return l.Addr()
}

// Dial returns a connection to the router that uses no socket, such as go-amqp's NewConn takes.
// It has the limits of the first listener, and needs no call of Serve. Its client may be
// anonymous or, where there are users, give a password with SASL PLAIN.
func (r *Router) Dial() (net.Conn, error) {
	if r.stopping.Err() != nil {
		return nil, ErrClosed
	}
	return r.dial(nil)
}

// dial takes the requester for whom the router itself connects, if it does.
func (r *Router) dial(as *core.Requester) (net.Conn, error) {
	client, server := net.Pipe()
	if !r.engine.serve(server, r.current().inMemory(), core.Arrival{As: as}, newHandshake()) {
		return nil, ErrClosed
	}
	return client, nil
}
