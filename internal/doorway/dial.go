package doorway

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"

	"github.com/signalbox-router/signalbox/internal/admission"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// The SASL mechanisms that a [Dialer] knows.
const (
	external  = "EXTERNAL"
	plain     = "PLAIN"
	anonymous = "ANONYMOUS"
)

// A Dialer takes the router's own connections to AMQP servers up to their first byte of AMQP.
type Dialer struct {
	Network        string               // "tcp", "tcp4" or "tcp6"
	TLS            *admission.ClientTLS // nil for none
	VerifyHostName bool

	Mechanisms []string // those that it may use, of EXTERNAL, PLAIN and ANONYMOUS
	User       string
	Password   func() (string, error)
}

// A Departure is a connection on which the router is to send the AMQP header next.
type Departure struct {
	Conn               net.Conn
	Mechanism          string // empty if the server has no SASL
	User               string // that was given with a password
	TLSVersion, Cipher uint16 // 0 without TLS
}

// Dial connects to "host:port", and does the handshakes of TLS and SASL, which ctx must bound.
// A failure that lasts until somebody changes something is an [*admission.RefusalError].
func (d *Dialer) Dial(ctx context.Context, address string) (Departure, error) {
	var departure Departure
	conn, err := d.connect(ctx, address, func(conn net.Conn) (err error) {
		departure.Mechanism, err = d.logIn(conn, hostOf(address))
		return err
	})
	if errors.Is(err, errNoSASL) && slices.Contains(d.Mechanisms, anonymous) {
		conn, err = d.connect(ctx, address, func(net.Conn) error { return nil })
	}
	if err != nil {
		return Departure{}, err
	}
	if departure.Mechanism == plain {
		departure.User = d.User
	}
	state := TLSState(conn)
	departure.Conn, departure.TLSVersion, departure.Cipher = conn, state.Version, state.CipherSuite
	return departure, nil
}

// connect dials, does the handshake of TLS, and then talks. It closes the connection if any of that fails.
func (d *Dialer) connect(ctx context.Context, address string, talk func(net.Conn) error) (net.Conn, error) {
	socket, err := new(net.Dialer).DialContext(ctx, d.Network, address)
	if err != nil {
		return nil, explainDial(ctx, err)
	}
	stop := context.AfterFunc(ctx, func() { socket.Close() })
	conn := socket
	if d.TLS != nil {
		secured := tls.Client(socket, d.TLS.Config(hostOf(address), d.VerifyHostName))
		if conn, err = secured, secured.Handshake(); err != nil && !isHangUp(err) {
			err = refusef("the TLS handshake failed: %v", err)
		}
	}
	if err == nil {
		err = talk(conn)
	}
	if !stop() || err != nil {
		socket.Close()
		return nil, explainDial(ctx, err)
	}
	return conn, nil
}

func hostOf(address string) string {
	host, _, _ := net.SplitHostPort(address) // a malformed one fails to be dialled
	return host
}

// explainDial leaves out the local port, so that a failure which repeats has one text.
func explainDial(ctx context.Context, err error) error {
	op, isOp := errors.AsType[*net.OpError](err)
	name, isName := errors.AsType[*net.DNSError](err)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case isName && name.IsNotFound:
		return errors.New("there is no such host")
	case isName:
		return errors.New("the host's name could not be looked up")
	case isOp && op.Op == "remote error":
		return refusef("the server broke off: %v; check that it accepts the certificate in cert_file", op.Err)
	case isHangUp(err):
		return errors.New("the server hung up during the handshake")
	case isOp:
		return op.Err
	}
	return err
}

func refusef(format string, args ...any) error {
	return &admission.RefusalError{Kind: admission.Misconfigured, Reason: fmt.Sprintf(format, args...)}
}

var errNoSASL = refusef("the server does not speak SASL, so the router cannot log in")

// greet begins SASL, and returns the mechanisms that the server offers.
func greet(conn net.Conn) ([]string, error) {
	if _, err := io.WriteString(conn, wire.HeaderSASL); err != nil {
		return nil, err
	}
	switch header, err := readHeader(conn); {
	case header == headerTLS, header[0] == recordAlert:
		return nil, refusef("the server requires TLS; name a table in tls")
	case err != nil:
		return nil, err
	case header == wire.HeaderAMQP:
		return nil, errNoSASL
	case header != wire.HeaderSASL:
		return nil, refusef("the server does not speak AMQP 1.0: it began with %q", header)
	}
	var offer wire.SASLMechanisms
	err := expect(conn, wire.FrameSASL, wire.CodeSASLMechanisms, &offer)
	return offer.Mechanisms, err
}

func (d *Dialer) logIn(conn net.Conn, host string) (mechanism string, err error) {
	offered, err := greet(conn)
	if err != nil {
		return "", err
	}
	init := wire.SASLInit{Hostname: host}
	if init.Mechanism, err = d.choose(offered); err != nil {
		return "", err
	}
	if init.Response, err = d.response(init.Mechanism); err != nil {
		return "", err
	}
	if err := send(conn, "", wire.FrameSASL, &init); err != nil {
		return "", err
	}
	var outcome wire.SASLOutcome
	switch err := expect(conn, wire.FrameSASL, wire.CodeSASLOutcome, &outcome); {
	case err != nil:
		return "", err
	case outcome.Code == wire.SASLFailed:
		return "", refusef("the server refused the login by %s; check the credentials", init.Mechanism)
	case outcome.Code != wire.SASLOK:
		return "", fmt.Errorf("the server could not check the login by %s (SASL code %d)", init.Mechanism, outcome.Code)
	}
	return init.Mechanism, nil
}

func (d *Dialer) choose(offered []string) (string, error) {
	if slices.Contains(offered, admission.Mechanism) { // its ANONYMOUS admits nobody
		return "", refusef("that is the port of a [mesh], which takes no login; dial the port of a [[listener]]")
	}
	for _, mechanism := range [...]string{external, plain, anonymous} {
		if slices.Contains(d.Mechanisms, mechanism) && slices.Contains(offered, mechanism) {
			return mechanism, nil
		}
	}
	return "", refusef("the server offers the SASL mechanisms %.200q, and auth allows only %s",
		strings.Join(offered, " "), strings.Join(d.Mechanisms, " and "))
}

func (d *Dialer) response(mechanism string) ([]byte, error) {
	switch mechanism {
	case plain: // RFC 4616 §2
		password, err := d.Password()
		return []byte("\x00" + d.User + "\x00" + password), err
	case anonymous: // some servers insist on the trace of RFC 4505
		return []byte("anonymous"), nil
	}
	return []byte{}, nil
}
