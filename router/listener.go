package router

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/doorway"
	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/source"
)

// A listener takes clients to the engine:
//
//	accept → doorway: TLS, WebSocket → engine: SASL and open, then messages
type listener struct {
	net.Listener
	configured string                        // its address, as the configuration spells it
	terms      atomic.Pointer[listenerTerms] // a reload replaces them
}

// listenerTerms are how a listener treats new connections.
type listenerTerms struct {
	door doorway.Options
	core *core.Listener
	http *ListenerHTTPConfig // nil if it answers none
}

func listen(address string) (net.Listener, error) {
	bound, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %s: %w", address, errors.Unwrap(err))
	}
	return bound, nil
}

// accept serves a listener until it is closed.
func (r *Router) accept(l *listener) {
	r.log.Info("listening", "address", l.Addr().String(), "router", r.id)
	r.accepting.Go(func() {
		doorway.Accept(l, r.log, func(conn net.Conn) { r.admit(conn, l.terms.Load()) })
	})
}

var errHandshakeTimeout = fmt.Errorf("the connection was not opened within %v", endpoint.HandshakeTimeout)

// admit does not wait for the client.
func (r *Router) admit(conn net.Conn, terms *listenerTerms) {
	h := newHandshake()
	h.leave = r.doorway.Enter(source.Of(conn), h.cancel)
	if terms.door.TLS == nil && !terms.door.WebSocket && !terms.door.HTTP {
		r.engine.serve(conn, terms.core, core.Arrival{}, h)
		return
	}
	connected := time.Now()
	r.accepting.Go(func() {
		ctx, cancel := context.WithTimeoutCause(h.ctx, endpoint.HandshakeTimeout, errHandshakeTimeout)
		defer cancel()
		defer context.AfterFunc(r.stopping, cancel)()
		opened, err := r.doorway.Open(ctx, conn, terms.door)
		if err != nil {
			h.end() // the doorway has logged it
			return
		}
		if opened.HTTP {
			h.end()
			r.servePages(opened, terms.http)
			return
		}
		arrival := core.Arrival{Waited: time.Since(connected), TLS: opened.TLS, WebSocket: opened.WebSocket, CertificateName: opened.CertificateName}
		r.engine.serve(opened.Conn, terms.core, arrival, h)
	})
}
