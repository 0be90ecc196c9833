// Package policy says what the clients of each virtual host may do, and counts
// what they have done. It knows nothing of AMQP, or of how users prove who they are.
//
// A [Policy] never changes once it is built, so it may be shared. What changes is in a [Ledger].
package policy

import (
	"fmt"
	"math"
	"net/netip"

	"github.com/signalbox-router/signalbox/internal/addr"
)

const (
	// AnyUser among a group's users stands for all that no group names.
	AnyUser = "*"
	// ConnectorGroup is the name of the group that governs the connections which the router makes.
	ConnectorGroup = "$connector"
	// Unlimited is the limit that nothing reaches.
	Unlimited = math.MaxInt
)

// A Policy is all the virtual hosts of a router.
type Policy struct {
	vhosts   []*Vhost
	byName   map[string]*Vhost
	patterns addr.Table[*Vhost]
	fallback *Vhost
}

// A Vhost is the rules for the clients that ask for one host name.
type Vhost struct {
	Name           string
	Aliases        []string
	MaxConnections int
	ByUser         map[string]*Group // may have [AnyUser]
	Connectors     *Group            // nil if no connector may use it
}

// A Group is the rules for some users of a virtual host, with all that it inherits filled in.
type Group struct {
	Name  string
	Hosts Hosts
	Rights

	MaxConnectionsPerUser, MaxConnectionsPerHost int
	MaxSenders, MaxReceivers                     int // of one connection

	// Where these are 0, the listener's or the router's apply.
	MaxMessageSize, MaxFrameSize, MaxSessions, SessionWindow int
}

// New takes virtual hosts whose names and aliases are all distinct. With
// asPatterns, those are patterns. The one called fallback, if there is one,
// takes the clients that match no other.
func New(vhosts []*Vhost, fallback string, asPatterns bool) *Policy {
	p := &Policy{vhosts: vhosts, byName: make(map[string]*Vhost, len(vhosts))}
	for _, v := range vhosts {
		if fallback != "" && v.Name == fallback {
			p.fallback = v
		}
		for _, name := range append([]string{v.Name}, v.Aliases...) {
			p.byName[name] = v
			if pattern, err := addr.ParsePattern(name); asPatterns && err == nil {
				p.patterns.Add(pattern, v)
			}
		}
	}
	return p
}

// Find returns the virtual host for the host name that a client asks for.
func (p *Policy) Find(hostname string) (*Vhost, error) {
	if v := p.byName[hostname]; v != nil {
		return v, nil
	}
	if v, ok := p.patterns.Lookup(hostname); ok {
		return v, nil
	}
	if p.fallback == nil {
		return nil, fmt.Errorf("there is no virtual host %.200q", hostname)
	}
	return p.fallback, nil
}

// GroupOf returns the group of a user who connects from a host, or why they may not.
func (v *Vhost) GroupOf(user string, host netip.Addr) (*Group, error) {
	g := v.ByUser[user]
	if g == nil {
		g = v.ByUser[AnyUser]
	}
	switch {
	case g == nil:
		return nil, fmt.Errorf("the user %.200q is in no group of the virtual host %q", user, v.Name)
	case !g.Hosts.Contain(host):
		return nil, fmt.Errorf("the group %q of the virtual host %q may not connect from %v", g.Name, v.Name, host)
	}
	return g, nil
}

// GroupOfConnectors returns the group for a connection that the router makes, or why there is none.
func (v *Vhost) GroupOfConnectors() (*Group, error) {
	if v.Connectors == nil {
		return nil, fmt.Errorf("the virtual host %q has no group %q", v.Name, ConnectorGroup)
	}
	return v.Connectors, nil
}
