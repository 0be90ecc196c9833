package bench

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
)

// An Endpoint says where and as whom to connect.
type Endpoint struct {
	HostPort string
	User     *url.Userinfo // nil means SASL ANONYMOUS, and anything else PLAIN

	skipSASL bool // through the relay, there is no server to authenticate to
}

// A Server is what gets measured.
type Server struct {
	SendAt    Endpoint
	ReceiveAt Endpoint // the zero value means SendAt
	PIDs      []int    // its processes on this machine, for CPU and memory figures
}

func (s Server) receiveAt() Endpoint { return cmp.Or(s.ReceiveAt, s.SendAt) }

// ParseURL reads amqp://[user[:password]@]host[:port]. Its errors never quote the password.
func ParseURL(raw string) (Endpoint, error) {
	const form = "amqp://[user[:password]@]host[:port]"
	u, err := url.Parse(raw)
	switch {
	case err != nil || u.Hostname() == "" || u.Path != "" && u.Path != "/" || u.RawQuery != "" || u.Fragment != "":
		return Endpoint{}, errors.New("the URL must have the form " + form)
	case u.Scheme != "amqp":
		return Endpoint{}, fmt.Errorf("scheme %q cannot be measured: the URL must have the form %s", u.Scheme, form)
	}
	return Endpoint{HostPort: net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "5672")), User: u.User}, nil
}
