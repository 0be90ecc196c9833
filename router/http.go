package router

import (
	"crypto/tls"
	"errors"
	"net"
	"time"

	"github.com/signalbox-router/signalbox/internal/access"
	"github.com/signalbox-router/signalbox/internal/console"
	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/doorway"
	"github.com/signalbox-router/signalbox/internal/management"
	"github.com/signalbox-router/signalbox/internal/web"
)

// serveHTTP starts the server of [http], if there is one.
func (r *Router) serveHTTP() {
	settings := r.current().config.HTTP
	if settings == nil {
		return
	}
	config := r.webConfig()
	config.Listen, config.Hosts, config.AllowPasswords = settings.Listen, settings.Hosts, settings.allowsPasswords()
	scheme := "http"
	if settings.TLS != "" {
		scheme, config.TLS = "https", &tls.Config{GetConfigForClient: r.httpTLSFor}
	}
	r.web = web.New(config)
	r.log.Info("http listening", "address", r.httpListener.Addr().String(), "console", scheme+"://"+r.httpListener.Addr().String()+"/", "router", r.id)
	r.accepting.Go(func() {
		if err := r.web.Serve(r.httpListener); err != nil {
			r.log.Error("the HTTP server has failed, so probes, metrics and the console are down: restart the router", "error", err)
		}
	})
}

func (r *Router) webConfig() web.Config {
	return web.Config{Host: (*webHost)(r), Checker: r.engine.passwords, Console: console.Files(), Logger: r.log, MoreMetrics: r.extensionMetrics}
}

func (r *Router) extensionMetrics() []management.Metric {
	var extension management.Extension
	r.engine.inspect(func(*core.Core) { extension = r.engine.node.Extension })
	if extension == nil {
		return nil
	}
	return extension.Metrics()
}

// servePages has a request on a listener's port answered. It does not wait for that.
func (r *Router) servePages(arrival doorway.Arrival, config *ListenerHTTPConfig) {
	server := r.webServer()
	if server == nil {
		closeAtOnce(arrival.Conn)
		return
	}
	server.ServePages(arrival.Conn, web.Pages{Health: *config.Health, Metrics: *config.Metrics, Root: config.Root})
}

// webServer returns the server of [http], or else one that it makes for the listeners.
// It returns nil once the router is stopping.
func (r *Router) webServer() *web.Server {
	r.turning.Lock()
	defer r.turning.Unlock()
	if r.stopping.Err() != nil {
		return nil
	}
	if r.web == nil {
		r.web = web.New(r.webConfig())
	}
	return r.web
}

// httpTLSFor follows a reload.
func (r *Router) httpTLSFor(hello *tls.ClientHelloInfo) (*tls.Config, error) {
	return r.current().httpTLS.Config(true).GetConfigForClient(hello)
}

func (r *Router) closeHTTP() {
	if r.web != nil {
		r.web.Close()
	}
	if r.httpListener != nil {
		r.httpListener.Close()
	}
}

// webHost is a Router as its HTTP server sees it, which keeps these methods out of the API.
type webHost Router

func (h *webHost) Dial(as core.Requester) (net.Conn, error) { return (*Router)(h).dial(&as) }

func (h *webHost) Do(f func(*core.Core, time.Time)) { h.engine.do(f) }

func (h *webHost) Users() *access.Users { return (*Router)(h).current().users }

func (h *webHost) Ready() error {
	if h.stopping.Err() != nil {
		return errors.New("the router is draining")
	}
	return nil
}
