package doorway

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"

	"github.com/signalbox-router/signalbox/internal/wire"
)

// headerTLS is how AMQP says that TLS must come first (AMQP 1.0 §5.2.1).
const headerTLS = "AMQP\x02\x01\x00\x00"

// The first bytes of TLS records (RFC 8446 §5.1).
const (
	recordAlert     = 21
	recordHandshake = 22
)

// TLSState returns that of a connection's TLS, under whatever layers. Without TLS it is zero.
func TLSState(conn net.Conn) tls.ConnectionState {
	switch l := conn.(type) {
	case *tls.Conn:
		return l.ConnectionState()
	case interface{ NetConn() net.Conn }:
		return TLSState(l.NetConn())
	}
	return tls.ConnectionState{}
}

func (d *Doorway) secureIfDue(ctx context.Context, socket net.Conn, options Options) (_ Arrival, err error) {
	if options.TLS == nil {
		return Arrival{Conn: socket}, nil
	}
	if options.TLSOptional {
		var first byte
		if socket, first, err = peek(socket); err != nil || first != recordHandshake {
			return Arrival{Conn: socket}, err
		}
	}
	return d.secure(ctx, socket, options)
}

func (d *Doorway) secure(ctx context.Context, socket net.Conn, options Options) (Arrival, error) {
	meter := d.computing.Start(ctx, socket)
	config := options.TLS.Config(options.WantCertificate)
	if options.NeedCertificate {
		config = options.TLS.MutualConfig()
	}
	conn := tls.Server(meter, config)
	err := conn.Handshake() // Open closes the socket when ctx ends
	meter.Stop()
	if err != nil {
		return Arrival{}, explainTLS(socket, options.TLS.Versions(), err)
	}
	arrival := Arrival{Conn: conn, TLS: true}
	if chains := conn.ConnectionState().VerifiedChains; len(chains) > 0 {
		arrival.CertificateName = options.TLS.UserOf(chains[0][0])
	}
	return arrival, nil
}

// explainTLS says what to do about a failed handshake, also to a peer that speaks no TLS.
func explainTLS(socket net.Conn, versions string, err error) error {
	if record, ok := errors.AsType[tls.RecordHeaderError](err); ok && record.Conn != nil {
		if strings.HasPrefix(string(record.RecordHeader[:]), wire.HeaderAMQP[:4]) {
			_, _ = io.WriteString(socket, headerTLS) // it is refused whether it hears or not
			return errors.New("the client spoke AMQP without TLS, which this listener requires; have it connect to amqps://")
		}
		if beginsHTTP(record.RecordHeader[0]) {
			return refuseHTTP(socket, http.StatusBadRequest, errors.New("this port requires TLS; connect to wss:// or amqps://"))
		}
	}
	if invalid, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("the client's certificate is not accepted: %w; it must be in date, "+
			"signed by the listener's ca_file, and for client authentication", invalid.Err)
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "remote error" {
		return fmt.Errorf("the client broke off: %w; check that it trusts the authority of cert_file, "+
			"and that the certificate is in date and names the host that it dials", op.Err)
	}
	return fmt.Errorf("%w; the client must speak TLS %s, and trust the certificate in cert_file", err, versions)
}
