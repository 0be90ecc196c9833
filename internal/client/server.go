package client

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
)

// A Server says where and as whom to connect.
type Server struct {
	HostPort string
	User     *url.Userinfo // nil means SASL ANONYMOUS, and anything else PLAIN
}

// String returns the server's URL without user and password.
func (s Server) String() string { return "amqp://" + s.HostPort }

// ParseURL reads amqp://[user[:password]@]host[:port]. Its errors never quote
// the URL, since any part of a malformed one may be a password.
func ParseURL(raw string) (Server, error) {
	const form = "the URL must have the form amqp://[user[:password]@]host[:port]"
	u, err := url.Parse(raw)
	switch {
	case err != nil || u.Hostname() == "" || u.Path != "" && u.Path != "/" || u.RawQuery != "" || u.Fragment != "":
		return Server{}, errors.New(form)
	case u.Scheme != "amqp":
		return Server{}, fmt.Errorf("the scheme %q is not supported: %s", u.Scheme, form)
	}
	port := cmp.Or(u.Port(), "5672")
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return Server{}, errors.New("the URL's port must be from 1 to 65535")
	}
	return Server{HostPort: net.JoinHostPort(u.Hostname(), port), User: u.User}, nil
}
