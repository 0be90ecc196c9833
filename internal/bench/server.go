package bench

import (
	"cmp"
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
