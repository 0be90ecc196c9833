package client

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"syscall"

	"github.com/signalbox-router/signalbox/internal/amqpfix"
)

// A DialError says why no connection was made, and what to do about it.
type DialError struct {
	// Denied says that the server has turned the client away for who it is.
	Denied bool
	// Mismatched says that the two sides disagree about TLS, which lasts until one of them is set up otherwise.
	Mismatched bool

	server  Server
	problem string
}

func (e *DialError) Error() string {
	return fmt.Sprintf("cannot connect to %v: %s", e.server, e.problem)
}

func (c *Conn) dialError(err error) error {
	if errors.Is(err, context.Canceled) {
		return ErrInterrupted
	}
	e := &DialError{server: c.server, Denied: amqpfix.Denial(err) != nil}
	if failure, ok := amqpfix.FailedLogin(err); ok {
		e.problem = c.server.loginProblem(failure)
	} else if e.problem = c.server.tlsProblem(err); e.problem != "" {
		e.Mismatched = true
	} else {
		e.problem = c.transportProblem(err)
	}
	return e
}

func (c *Conn) transportProblem(err error) string {
	switch remote := remoteError(err); {
	case remote != nil:
		return "it refused: " + Describe(remote)
	case errors.Is(err, syscall.ECONNREFUSED):
		return "connection refused; start a router with 'signalbox run', or name one with --url"
	case isTimeout(err):
		return fmt.Sprintf("no answer within %v; check --url, and that the router is running", c.patience)
	case c.socket == nil:
		if op, ok := errors.AsType[*net.OpError](err); ok {
			err = op.Err // without the address once more
		}
		return Escape(err.Error()) + "; check --url"
	case !errors.Is(err, io.EOF) && !errors.Is(err, syscall.ECONNRESET) && !errors.Is(err, syscall.EPIPE):
		return Escape(err.Error()) + "; check that --url names an AMQP listener"
	case c.server.hasCertificate():
		return "it hung up; check --cert, and that --url names an AMQP listener with TLS, and see the router's log"
	case c.server.TLS != nil:
		return "it hung up; check that --url names an AMQP listener, with amqp:// if that has no TLS, and see the router's log"
	}
	return "it hung up; check that --url names an AMQP listener, with amqps:// if that has TLS, and see the router's log"
}

// tlsProblem returns "" unless err is a disagreement about TLS.
func (s Server) tlsProblem(err error) string {
	if unverified, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return s.certificateProblem(unverified.Err)
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return "it does not speak TLS on that port; write amqp:// in --url, or name a listener that has TLS"
	}
	// The first is how go-amqp reports the protocol header of TLS (AMQP 1.0 §5.2), and the second an alert.
	if text := err.Error(); s.TLS == nil &&
		(strings.HasPrefix(text, "unexpected protocol header 0x2,") || strings.HasPrefix(text, `unexpected protocol "\x15\x03`)) {
		return "it speaks TLS on that port; write amqps:// in --url"
	}
	alert, ok := errors.AsType[*net.OpError](err)
	if !ok || alert.Op != "remote error" {
		return ""
	}
	switch reason := strings.TrimPrefix(alert.Err.Error(), "tls: "); {
	case !strings.Contains(reason, "certificate"):
		return "it ended the TLS handshake (" + reason + "); check --url and --cert, and see the router's log"
	case s.hasCertificate():
		return "it refused the certificate of --cert (" + reason + "); give a valid one, from an authority in the listener's ca_file"
	}
	return "it demands a client certificate; give --cert and --cert-key"
}

func (s Server) certificateProblem(err error) string {
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		if s.TLS.RootCAs != nil {
			return "its certificate is not from an authority in the file of --ca; give --ca the certificate of the one that signed it"
		}
		return "its certificate is from an authority that this system does not know; give that authority's certificate with --ca"
	}
	reason := Escape(strings.TrimPrefix(err.Error(), "x509: "))
	if _, ok := errors.AsType[x509.HostnameError](err); ok {
		return "its certificate is for another host (" + reason + "); give --url a host name that the certificate has"
	}
	return "its certificate is not valid (" + reason + "); have it replaced, or check --ca and this machine's clock"
}

func (s Server) loginProblem(failure amqpfix.LoginFailure) string {
	var reason string
	if failure.Reason != "" {
		reason = " (" + Escape(failure.Reason) + ")"
	}
	switch {
	case len(failure.Offered) > 0:
		return s.mechanismProblem(failure.Offered)
	case failure.Temporary:
		return "it is too busy to check the credentials" + reason + "; try again"
	case s.User != nil:
		return "it refused the user or the password" + reason + "; check --url and --password-file"
	case s.hasCertificate():
		return "it refused the certificate of --cert" + reason + "; the certificate's common name must be that of a [[user]]"
	}
	return "it refused an anonymous client" + reason + "; give a user in --url with --password-file, or --cert"
}

// mechanismProblem says how to come in by one of the mechanisms that are offered.
func (s Server) mechanismProblem(offered []string) string {
	problem, unwanted := "it admits no anonymous client", ""
	if s.User != nil {
		problem, unwanted = "it takes no user and password here", "leave the user out of --url"
	} else if s.hasCertificate() {
		problem, unwanted = "it takes no certificate in place of a password here", "leave --cert out"
	}
	var ways []string
	if s.User != nil && s.TLS == nil {
		ways = append(ways, "name a listener that has TLS, with --url amqps://")
	}
	if slices.Contains(offered, "PLAIN") {
		ways = append(ways, "give a user in --url, with --password-file")
	}
	if slices.Contains(offered, "EXTERNAL") {
		ways = append(ways, "give --cert and --cert-key, and no user")
	}
	if slices.Contains(offered, "ANONYMOUS") {
		ways = append(ways, unwanted)
	}
	if len(ways) == 0 {
		return problem + ", only SASL " + Escape(strings.Join(offered, " or "))
	}
	return problem + "; " + strings.Join(ways, ", or ")
}
