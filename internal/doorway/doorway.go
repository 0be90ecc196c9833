// Package doorway takes a client's socket up to its first byte of AMQP: it accepts
// it, bounds the unfinished handshakes, and does those of TLS, WebSocket and an auth service.
// It does the same for the sockets that the router dials.
package doorway

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"time"

	"github.com/signalbox-router/signalbox/internal/admission"
)

// lingerTime is how long a refused peer has to read why, and hang up.
const lingerTime = time.Second

// A Doorway serves all of one router's listeners. It is safe for concurrent use.
type Doorway struct {
	log        *slog.Logger
	complaints Ration
	crowd      crowd
	computing  Meter
}

// New returns a Doorway that allows limit unfinished handshakes, and half as many from one source.
func New(limit int, log *slog.Logger) *Doorway {
	return &Doorway{log: log, crowd: newCrowd(limit), computing: NewMeter()}
}

// Options say what a listener speaks beneath AMQP.
type Options struct {
	TLS             *admission.ServerTLS // nil for none
	WantCertificate bool                 // a client may present one
	NeedCertificate bool                 // and must
	TLSOptional     bool                 // a client may do without
	AuthService     *AuthService         // nil for none
	WebSocket       bool                 // beside plain AMQP
	HTTP            bool                 // other requests too, which the caller answers
	Origins         []string             // whose pages may open a WebSocket, such as "https://app.example"; "*" is any
}

// IsBare reports whether a client's first byte is for the router's own AMQP, so that there is nothing to open.
func (o Options) IsBare() bool {
	return o.TLS == nil && o.AuthService == nil && !o.WebSocket && !o.HTTP
}

// An Arrival is a connection whose next byte is AMQP.
type Arrival struct {
	// Conn is the socket itself where that can be. Otherwise its NetConn method
	// returns the layer beneath, and its CloseWrite may have to wait, as a Write may.
	Conn net.Conn

	CertificateName string   // the user that a verified client certificate names
	Verdict         *Verdict // of the auth service, if there is one
	TLS, WebSocket  bool
	HTTP            bool // what comes next is an HTTP request instead
}

// Open does the handshakes that the options ask for, which ctx must bound. If they
// fail or ctx ends first, it closes the socket and logs why, at a bounded rate.
func (d *Doorway) Open(ctx context.Context, socket net.Conn, options Options) (Arrival, error) {
	stop := context.AfterFunc(ctx, func() { socket.Close() })
	arrival, err := d.shake(ctx, socket, options)
	if err != nil && ctx.Err() == nil {
		d.report(socket, err)
		linger(socket)
		stop()
		socket.Close()
		return Arrival{}, err
	}
	if !stop() || err != nil {
		socket.Close()
		d.report(socket, context.Cause(ctx))
		return Arrival{}, context.Cause(ctx)
	}
	return arrival, nil
}

func (d *Doorway) shake(ctx context.Context, socket net.Conn, options Options) (a Arrival, err error) {
	if a, err = d.secureIfDue(ctx, socket, options); err != nil {
		return a, err
	}
	if options.WebSocket || options.HTTP {
		var first byte
		if a.Conn, first, err = peek(a.Conn); err == nil && beginsHTTP(first) {
			err = a.takeHTTP(options)
		}
	}
	if err == nil && options.AuthService != nil && !a.HTTP {
		a.Verdict, err = options.AuthService.authenticate(ctx, a.Conn)
	}
	return a, err
}

// beginsHTTP tells the first letter of a method from that of "AMQP", and from what is neither.
func beginsHTTP(first byte) bool { return 'A' < first && first <= 'Z' }

// linger lets the peer read a refusal: closing with input unread would reset the connection.
func linger(socket net.Conn) {
	if closeWrite(socket) == nil && socket.SetDeadline(time.Now().Add(lingerTime)) == nil {
		_, _ = io.CopyN(io.Discard, socket, 64<<10) // whatever ends it will do
	}
}

func (d *Doorway) report(socket net.Conn, err error) {
	attrs := []any{"remote", socket.RemoteAddr().String(), "listener", socket.LocalAddr().String(), "cause", err}
	if isHangUp(err) || errors.Is(err, context.Canceled) {
		d.log.Debug("handshake ended", attrs...) // most likely a health check
	} else if withheld, ok := d.complaints.Take(); ok {
		d.log.Warn("handshake failed", withCount(attrs, withheld)...)
	}
}

func isHangUp(err error) bool {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Op == "read" || op.Op == "raw-read" || op.Op == "write"
	}
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}
