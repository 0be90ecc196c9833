package bench

import (
	"cmp"
	"crypto/tls"
	"net/url"
)

// An Endpoint says where and as whom to connect.
type Endpoint struct {
	HostPort string
	User     *url.Userinfo // for SASL PLAIN; nil means EXTERNAL if TLS has a certificate, and else ANONYMOUS
	TLS      *tls.Config   // nil means none

	isRelay bool // so there is no server to authenticate to
}

// credentials returns the SASL mechanism, and its initial response.
func (e Endpoint) credentials() (mechanism, response string) {
	switch {
	case e.User != nil:
		password, _ := e.User.Password()
		return "PLAIN", "\x00" + e.User.Username() + "\x00" + password
	case e.TLS != nil && len(e.TLS.Certificates) > 0:
		return "EXTERNAL", ""
	}
	return "ANONYMOUS", ""
}

// A ConnectError says that no connection to an endpoint could be made.
type ConnectError struct {
	At  Endpoint
	Err error
}

func (e *ConnectError) Error() string { return "connecting to " + e.At.HostPort + ": " + e.Err.Error() }
func (e *ConnectError) Unwrap() error { return e.Err }

// A Server is what gets measured.
type Server struct {
	SendAt    Endpoint
	ReceiveAt Endpoint // the zero value means SendAt
	PIDs      []int    // its processes on this machine, for CPU and memory figures
}

func (s Server) receiveAt() Endpoint { return cmp.Or(s.ReceiveAt, s.SendAt) }
