package client

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"

	"github.com/Azure/go-amqp"
)

// A Server says where and as whom to connect.
type Server struct {
	HostPort string
	User     *url.Userinfo // for SASL PLAIN; nil means EXTERNAL if TLS has a certificate, and else ANONYMOUS
	TLS      *tls.Config   // nil means none
}

// String returns the server's URL without user and password.
func (s Server) String() string {
	if s.TLS != nil {
		return "amqps://" + s.HostPort
	}
	return "amqp://" + s.HostPort
}

func (s Server) hasCertificate() bool { return s.TLS != nil && len(s.TLS.Certificates) > 0 }

func (s Server) mechanism() amqp.SASLType {
	switch {
	case s.User != nil:
		password, _ := s.User.Password()
		return amqp.SASLTypePlain(s.User.Username(), password)
	case s.hasCertificate():
		return amqp.SASLTypeExternal("")
	}
	return amqp.SASLTypeAnonymous()
}

// ParseURL reads amqp[s]://[user[:password]@]host[:port]. Its errors never quote
// the URL, since any part of a malformed one may be a password.
func ParseURL(raw string) (server Server, err error) {
	const form = "the URL must have the form amqp[s]://[user[:password]@]host[:port]"
	u, err := url.Parse(raw)
	if err != nil || u.Hostname() == "" || u.Path != "" && u.Path != "/" || u.RawQuery != "" || u.Fragment != "" {
		return Server{}, errors.New(form)
	}
	port := u.Port()
	switch u.Scheme {
	case "amqp":
		port = cmp.Or(port, "5672")
	case "amqps":
		port, server.TLS = cmp.Or(port, "5671"), &tls.Config{ServerName: u.Hostname()}
	default:
		return Server{}, fmt.Errorf("the scheme %q is not supported: %s", u.Scheme, form)
	}
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return Server{}, errors.New("the URL's port must be from 1 to 65535")
	}
	if u.User != nil && u.User.Username() == "" {
		return Server{}, errors.New(`the URL has no user before its "@"`)
	}
	server.HostPort, server.User = net.JoinHostPort(u.Hostname(), port), u.User
	return server, nil
}
