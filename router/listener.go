package router

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/doorway"
	"github.com/signalbox-router/signalbox/internal/source"
)

// A listener takes clients to the engine:
//
//	accept → doorway: TLS, WebSocket, an auth service → engine: SASL and open, then messages
type listener struct {
	net.Listener
	configured string // its address, as the configuration spells it
	ipVersion  int
	terms      atomic.Pointer[listenerTerms] // a reload replaces them
}

// listenerTerms are how a listener treats new connections.
type listenerTerms struct {
	door doorway.Options
	core *core.Listener
	http *ListenerHTTPConfig // nil if it answers none
}

func listen(address string) (net.Listener, error) { return listenOver(network(0), address) }

func listenOver(network, address string) (net.Listener, error) {
	bound, err := net.Listen(network, address)
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %s: %w", address, errors.Unwrap(err))
	}
	return bound, nil
}

// accept serves a listener until it is closed.
func (r *Router) accept(l *listener) {
	attrs, terms := []any{"address", l.Addr().String(), "router", r.id}, l.terms.Load()
	if host, _, _ := net.SplitHostPort(l.configured); terms.core.Label != "" || !strings.HasPrefix(l.Addr().String(), net.JoinHostPort(host, "")) {
		attrs = append(attrs, "configured", l.configured)
	}
	if terms.core.Label != "" {
		attrs = append(attrs, "name", terms.core.Label)
	}
	if terms.http != nil {
		attrs = append(attrs, "http", true)
	}
	r.log.Info("listening", attrs...)
	r.accepting.Go(func() {
		doorway.Accept(l, r.log, func(conn net.Conn) { r.admit(conn, l.terms.Load()) })
	})
}

func errNotOpenedWithin(limit time.Duration) error {
	return fmt.Errorf("the connection was not opened within %v", limit)
}

// admit does not wait for the client.
func (r *Router) admit(conn net.Conn, terms *listenerTerms) {
	h := newHandshake()
	h.leave = r.doorway.Enter(source.Of(conn), h.cancel)
	if terms.door.IsBare() {
		r.engine.serve(conn, terms.core, core.Arrival{}, h)
	} else {
		r.accepting.Go(func() { r.open(conn, terms, h) })
	}
}

// open takes a client through the doorway.
func (r *Router) open(conn net.Conn, terms *listenerTerms, h *handshake) {
	connected, limit := time.Now(), terms.core.TimeToOpen()
	ctx, cancel := context.WithTimeoutCause(h.ctx, limit, errNotOpenedWithin(limit))
	defer cancel()
	defer context.AfterFunc(r.stopping, cancel)()
	switch opened, err := r.doorway.Open(ctx, conn, terms.door); {
	case err != nil: // the doorway has logged it
		if h.end(); errors.Is(err, doorway.ErrLoginRefused) {
			r.engine.inspect((*core.Core).LoginRefused)
		}
	case opened.HTTP:
		h.end()
		r.servePages(opened, terms.http)
	default:
		r.engine.serve(opened.Conn, terms.core, coreArrival(opened, time.Since(connected)), h)
	}
}

func coreArrival(opened doorway.Arrival, waited time.Duration) core.Arrival {
	state := doorway.TLSState(opened.Conn)
	arrival := core.Arrival{
		Waited: waited, WebSocket: opened.WebSocket, TLS: opened.TLS, TLSVersion: state.Version, Cipher: state.CipherSuite,
		Certified: len(state.VerifiedChains) > 0, CertificateName: opened.CertificateName,
	}
	if v := opened.Verdict; v != nil {
		arrival.Prelude = &core.Prelude{User: v.User, Mechanism: core.Mechanism(v.Mechanism)}
		if v.Restricted {
			arrival.Prelude.Grant = &core.Grant{Send: v.Send, Receive: v.Receive}
		}
	}
	return arrival
}
