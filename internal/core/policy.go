package core

import (
	"cmp"
	"net/netip"

	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/policy"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// This file admits a connection to its virtual host, and chooses its tenant.
// What it may do there is in policy_link.go.

// policyState is what a core keeps for its policy.
type policyState struct {
	ledger policy.Ledger
	totals policy.Counts // of all connections, in a virtual host or not
}

// A connPolicy governs a connection that has a virtual host, or rights from an authentication service, or both.
type connPolicy struct {
	rights  *policy.Rights // those in force
	granted *policy.Rights // by the service; nil if by none

	// Without a virtual host, group and account are nil.
	hostname string // that it asked for
	vhost    string // that it got
	group    *policy.Group
	account  *policy.Account
	seat     policy.Seat
}

// PolicyReport is what policy has admitted and denied.
type PolicyReport struct {
	policy.Counts     // of all connections
	Connections   int // that are open
	Vhosts        []policy.Report
}

// PolicyReport returns a copy of the counts. It has virtual hosts only if asked for them.
func (c *Core) PolicyReport(withVhosts bool) PolicyReport {
	report := PolicyReport{Counts: c.policy.totals, Connections: c.openConns}
	if withVhosts {
		report.Vhosts = c.policy.ledger.Reports(c.settings.Policy)
	}
	return report
}

// needsVhost reports whether the connection may stay only within a virtual host.
func (c *Conn) needsVhost() bool {
	l := c.listener
	return c.core.settings.Policy != nil && !c.isOurOwn() && l.Role != RoleMesh && (!l.Outgoing || l.Vhost != "")
}

// applyPolicy admits a connection that opens, and sets its policy and its tenant.
func (c *Conn) applyPolicy(open *wire.Open) *wire.Error {
	if p := c.arrival.Prelude; p != nil && p.Grant != nil {
		c.policy = &connPolicy{granted: policy.Granted(p.Grant.Send, p.Grant.Receive)}
	}
	tenant := open.Hostname
	if c.needsVhost() {
		v, err := c.joinVhost(open.Hostname)
		if err != nil {
			return c.connectionDenial(err)
		}
		tenant = v.Tenant()
	} else if p := c.policy; p != nil {
		c.setRights(p.granted)
	}
	if c.listener.MultiTenant {
		if err := policy.CheckTenant(tenant); err != nil {
			c.leavePolicy()
			return wire.Errorf(wire.InvalidField, "%v", err)
		}
		c.tenant = tenant
	}
	if !c.isOurOwn() {
		c.count(func(n *policy.Counts) { n.ConnectionsApproved++ })
	}
	return nil
}

func (c *Conn) joinVhost(hostname string) (*policy.Vhost, error) {
	v, err := c.findVhost(hostname)
	if err != nil {
		return nil, err
	}
	if c.policy == nil {
		c.policy = &connPolicy{}
	}
	p := c.policy
	p.hostname, p.vhost, p.account = hostname, v.Name, c.core.policy.ledger.Account(v)
	p.seat = policy.Seat{User: c.requester.User, Remote: c.remoteAddr()}
	g, err := c.groupIn(v)
	if err == nil && !c.listener.Outgoing {
		err = p.account.Take(&p.seat, v, g)
	}
	if err != nil {
		return nil, err
	}
	c.endpoint.Limit(endpoint.Limits{MaxFrameSize: g.MaxFrameSize, MaxSessions: g.MaxSessions, SessionWindow: g.SessionWindow})
	c.setGroup(g)
	return v, nil
}

func (c *Conn) findVhost(hostname string) (*policy.Vhost, error) {
	return c.core.settings.Policy.Find(cmp.Or(c.listener.Vhost, hostname))
}

func (c *Conn) groupIn(v *policy.Vhost) (*policy.Group, error) {
	if c.listener.Outgoing {
		return v.GroupOfConnectors()
	}
	return v.GroupOf(c.requester.User, c.remoteAddr().Addr())
}

// remoteAddr counts a client in the router's own process as one on loopback.
func (c *Conn) remoteAddr() netip.AddrPort {
	if c.arrival.Remote == inMemory {
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), 0)
	}
	remote, _ := netip.ParseAddrPort(c.arrival.Remote) // a connector's may be a name, and is not asked about
	return netip.AddrPortFrom(remote.Addr().Unmap(), remote.Port())
}

func (c *Conn) setGroup(g *policy.Group) {
	p, rights := c.policy, &g.Rights
	if p.group = g; p.granted != nil {
		rights = p.granted.Within(g)
	}
	c.setRights(rights)
	c.endpoint.Limit(endpoint.Limits{MaxMessageSize: cmp.Or(g.MaxMessageSize, policy.Unlimited)})
}

// setRights takes nil for a connection that nothing governs any more.
func (c *Conn) setRights(rights *policy.Rights) {
	requester := *c.requester // messages under way keep the former
	if requester.Denied = 0; rights == nil {
		c.policy = nil
	} else {
		c.policy.rights, requester.Denied = rights, ^rights.Abilities&managementAbilities
	}
	c.requester = &requester
}

// managementAbilities are those that travel with a request, for the router that answers it.
const managementAbilities = policy.LinkRoutes | policy.CloseConnections

// leavePolicy undoes applyPolicy.
func (c *Conn) leavePolicy() {
	if p := c.policy; p != nil && p.account != nil {
		p.account.Leave(&p.seat)
	}
}

// reviewPolicy follows a reload, or returns why the connection would not be admitted now.
// It keeps its seat even where the limits of connections were lowered.
func (c *Conn) reviewPolicy() *wire.Error {
	p := c.policy
	inVhost := p != nil && p.group != nil
	switch needed := c.needsVhost(); {
	case !c.open || !needed && !inVhost:
		return nil
	case !inVhost:
		return wire.Errorf(wire.ConnectionForced, "clients need a virtual host now; connect again")
	case !needed:
		c.leavePolicy()
		*p = connPolicy{granted: p.granted}
		c.setRights(p.granted)
		c.endpoint.Limit(endpoint.Limits{MaxMessageSize: policy.Unlimited})
		return nil
	}
	v, err := c.findVhost(p.hostname)
	if err != nil {
		return c.connectionDenial(err)
	}
	if c.core.policy.ledger.Account(v) != p.account {
		return wire.Errorf(wire.ConnectionForced, "the connection would be in the virtual host %q now; connect again", v.Name)
	}
	g, err := c.groupIn(v)
	if err != nil {
		return c.connectionDenial(err)
	}
	c.setGroup(g)
	return nil
}

func (c *Conn) connectionDenial(cause error) *wire.Error {
	return c.refusal(CauseConnectionDenied, wire.Errorf(wire.ResourceLimitExceeded, "%v", cause))
}

// countFault counts a connection whose open was refused, by a virtual host or for a max_connections.
func (c *Conn) countFault(cause *wire.Error) {
	if !c.open && c.requester != nil && cause.Condition == wire.ResourceLimitExceeded {
		c.count(func(n *policy.Counts) { n.ConnectionsDenied++ })
	}
}

// count changes the router's counts, and those of the connection's virtual host.
func (c *Conn) count(change func(*policy.Counts)) {
	change(&c.core.policy.totals)
	if p := c.policy; p != nil && p.account != nil {
		change(&p.account.Counts)
	}
}
