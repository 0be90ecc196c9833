// Package web is a router's HTTP server: probes, metrics, the console's files, /api/v1 and profiles.
//
// The API has no model of its own. Each request becomes one to $management, in
// the name of its caller. A request passes, in this order:
//
//	conns.go  the bound on connections
//	guard.go  Host and Origin, against pages of other sites
//	auth.go   who the caller is, and whether they may manage
//
// Probes and metrics are public, and pass only the first. So do the pages on the port of an AMQP listener (pages.go).
package web

import (
	"context"
	"crypto/tls"
	"errors"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/signalbox-router/signalbox/internal/access"
	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/doorway"
	"github.com/signalbox-router/signalbox/internal/management"
	"github.com/signalbox-router/signalbox/internal/password"
)

// The limits of a server.
const (
	maxConnections = 512
	maxRequests    = 32 // to the API at once; more wait for a turn
	maxStreams     = 64
	maxHeaderBytes = 32 << 10
	maxBodyBytes   = 32 << 10

	readTimeout  = 10 * time.Second // for a whole request, and for a TLS handshake
	writeTimeout = time.Minute      // from a request to the end of its response
	idleTimeout  = 2 * time.Minute
	closeGrace   = time.Second // for the responses that are under way
)

// A Host is the router that a server speaks for.
type Host interface {
	// Dial returns an AMQP connection on which the requester is known already.
	Dial(core.Requester) (net.Conn, error)
	// Do calls f with the core locked. F must be brief.
	Do(f func(*core.Core, time.Time))
	// Users returns the current users. The pointer changes when they do.
	Users() *access.Users
	// Ready says why the router should get no new clients, or returns nil.
	Ready() error
}

// Config holds the settings of a [Server].
type Config struct {
	Host    Host
	Checker *password.Checker
	Console fs.FS
	Logger  *slog.Logger

	MoreMetrics func() []management.Metric // beside the core's; may be nil

	Listen         string      // the configured host and port
	Hosts          []string    // further names that requests may have in Host
	TLS            *tls.Config // nil for plain HTTP
	AllowPasswords bool        // they do not cross a network in the clear, or the operator does not mind
}

// A Server answers HTTP requests for one router.
type Server struct {
	config Config
	http   http.Server
	pages  http.Server // for the connections of [Server.ServePages]
	hosts  map[string]bool
	served []route // all but the console's files

	ctx     context.Context // ends when the server begins to close
	cancel  context.CancelFunc
	running sync.WaitGroup // each connection, and what its requests have started

	loginLog, serverLog *throttledLog
	refusedLogins       atomic.Uint64
	health              *shared[struct{}]
	metrics             *shared[[]byte]
	conns               connSet
	handshakes          doorway.Meter
	sessions            sessionPool
	requests, streams   chan struct{} // each holds a token for each one under way
	querying            sync.Mutex    // this router answers one query at a time, as over AMQP
}

// New returns a server that has no listener yet.
func New(config Config) *Server {
	s := &Server{
		config:    config,
		hosts:     ownNames(config),
		loginLog:  &throttledLog{log: config.Logger},
		serverLog: &throttledLog{log: config.Logger},
		sessions:  sessionPool{host: config.Host},
		requests:  make(chan struct{}, maxRequests),
		streams:   make(chan struct{}, maxStreams),
	}
	s.handshakes = doorway.NewMeter()
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.health = newShared(s, s.touchCore)
	registry := s.newRegistry()
	s.metrics = newShared(s, func() []byte { return s.scrape(registry) })
	s.conns.limit, s.conns.running = maxConnections, &s.running
	s.configure(&s.http, withSafeHeaders(s.routes()))
	s.configurePages()
	return s
}

func (s *Server) configure(server *http.Server, handler http.Handler) {
	*server = http.Server{
		Handler:        handler,
		ReadTimeout:    readTimeout,
		WriteTimeout:   writeTimeout,
		IdleTimeout:    idleTimeout,
		MaxHeaderBytes: maxHeaderBytes,
		ConnState:      s.conns.track,
		ErrorLog:       s.serverLog.forServer(),
		Protocols:      new(http.Protocols),
	}
	server.Protocols.SetHTTP1(true) // so the bound on connections is one on requests too
}

func (s *Server) routes() http.Handler {
	guarded := http.NewServeMux()
	guarded.Handle("/api/", guardOrigin(s.api()))
	guarded.Handle("/debug/pprof/", guardOrigin(s.profiles()))
	guarded.Handle("/", s.needing(access.ManageRead, s.serveConsole))

	mux := http.NewServeMux()
	s.handle(mux, http.MethodGet, "/healthz", http.HandlerFunc(s.serveHealth))
	s.handle(mux, http.MethodGet, "/readyz", http.HandlerFunc(s.serveReadiness))
	s.handle(mux, http.MethodGet, "/metrics", http.HandlerFunc(s.serveMetrics))
	mux.Handle("/", s.guardHost(guarded))
	return mux
}

// A route is kept in every later release.
type route struct{ method, path string }

func (s *Server) handle(mux *http.ServeMux, method, path string, h http.Handler) {
	mux.Handle(path, only(method, h))
	s.served = append(s.served, route{method, path})
}

func (s *Server) serveConsole(w http.ResponseWriter, r *http.Request, _ caller) error {
	only(http.MethodGet, http.FileServerFS(s.config.Console)).ServeHTTP(w, r)
	return nil
}

// Serve answers the connections of a plain TCP listener, and closes it. It returns nil once the server is closed.
func (s *Server) Serve(l net.Listener) error {
	if s.config.TLS != nil {
		l = tls.NewListener(meteredListener{l, s.handshakes}, s.config.TLS)
	}
	if err := s.http.Serve(l); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// Close ends the server and all that it has started. Responses that are under way get a
// moment to finish. It waits for calls of the [Host], so it must not be called from one.
func (s *Server) Close() {
	s.cancel()
	s.conns.closeQuiet()
	grace, cancel := context.WithTimeout(context.Background(), closeGrace)
	defer cancel()
	for _, server := range []*http.Server{&s.http, &s.pages} {
		if server.Shutdown(grace) != nil {
			server.Close()
		}
	}
	s.running.Wait()
	s.sessions.close()
}

// untilClose returns a context that also ends when the server begins to close.
func (s *Server) untilClose(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(s.ctx, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}
