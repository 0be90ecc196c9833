package core

import (
	"bytes"
	"log/slog"

	"github.com/signalbox-router/signalbox/internal/access"
	"github.com/signalbox-router/signalbox/internal/policy"
	"github.com/signalbox-router/signalbox/internal/record"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// This file tells routers from clients. Both log in at a listener in the same
// way, and only the open shows which it is.

// A Call is a router that a listener has admitted. Its connection is closed as
// far as the core goes: the peer has been sent the AMQP header, and awaits our open.
type Call struct {
	Open wire.Open // its container id, hostname and properties

	// The listener's terms.
	Cost      int
	EdgesOnly bool
	Failover  []wire.Server

	conn *Conn

	// Its place in a virtual host, which only a link that is up holds.
	seat    policy.Seat
	account *policy.Account
}

// A Switchboard is a [Transport] whose connection can become a mesh link.
type Switchboard interface {
	// PutThrough is called from within [Conn.Feed]. The transport must read no more,
	// finish writing, and then complete the handshake for [Core.AddMeshLink].
	PutThrough(call *Call)
}

var (
	errClientsOnly = wire.Errorf(wire.NotAllowed,
		`this listener is for AMQP clients; a router must dial one whose role is "mesh" or "edge"`)
	errRoutersOnly = wire.Errorf(wire.NotAllowed,
		`this listener's role is "mesh", so it is for other routers; attach links at a listener for clients`)
	// errPutThrough is never sent, as the connection has been closed by then.
	errPutThrough = wire.Errorf(wire.InternalError, "the connection has become a mesh link")
)

// divertRouter returns nil for a client's open. After a router's, the connection is at an end.
func (c *Conn) divertRouter(open *wire.Open) *wire.Error {
	if !record.IsRouter(open) || c.isOutgoing() {
		return nil
	}
	switchboard, ok := c.transport.(Switchboard)
	if !ok {
		return errClientsOnly
	}
	call := &Call{
		Open: wire.Open{ContainerID: open.ContainerID, Hostname: open.Hostname, Properties: bytes.Clone(open.Properties)},
		Cost: c.listener.Cost, EdgesOnly: c.listener.Role == RoleEdge, Failover: c.listener.Failover, conn: c,
		seat: policy.Seat{User: c.requester.User, Remote: c.remoteAddr()},
	}
	// The seat is not taken yet, since the core does not hear of a handshake that fails.
	if refusal := call.admit((*policy.Account).CheckRoom); refusal != nil {
		return refusal
	}
	switchboard.PutThrough(call)
	c.log(slog.LevelDebug, "a router has logged in")
	c.endpoint.InputEnded() // which closes it without a word
	return errPutThrough
}

// admit returns why the router may not link, or stay linked. It calls
// seat if the router is in a virtual host where it has no seat yet.
func (call *Call) admit(seat func(*policy.Account, *policy.Seat, *policy.Vhost, *policy.Group) error) *wire.Error {
	c := call.conn
	if refusal := c.mayLink(); refusal != nil {
		return refusal
	}
	if !c.needsVhost() {
		call.leaveVhost()
		return c.policyMayLink(nil)
	}
	v, err := c.findVhost(call.Open.Hostname)
	if err != nil {
		return c.connectionDenial(err)
	}
	g, err := c.groupIn(v)
	if err != nil {
		return c.connectionDenial(err)
	}
	if refusal := c.policyMayLink(g); refusal != nil {
		return refusal
	}
	if account := c.core.policy.ledger.Account(v); account != call.account {
		call.leaveVhost()
		if err := seat(account, &call.seat, v, g); err != nil {
			return c.connectionDenial(err)
		}
	}
	return nil
}

func (call *Call) takeSeat(account *policy.Account, s *policy.Seat, v *policy.Vhost, g *policy.Group) error {
	err := account.Take(s, v, g)
	if err == nil {
		call.account = account
	}
	return err
}

func (call *Call) leaveVhost() {
	if call != nil && call.account != nil {
		call.account.Leave(&call.seat)
		call.account = nil
	}
}

// mayLink keeps a user from gaining rights by posing as a router. No address
// is closed to one, and an interior router names the users of management requests.
func (c *Conn) mayLink() *wire.Error {
	needed := max(access.ManageWrite, c.core.settings.Users.HighestManage())
	switch role, user := c.listener.Role, c.requester.User; {
	case c.core.mesh == nil || role != RoleMesh && role != RoleEdge:
		return errClientsOnly
	case !c.rights.MayUseEveryAddress():
		return c.core.denial(`the user %q may not link as a router: that needs send = ["#"] and receive = ["#"]`, user)
	case c.core.HasUsers() && c.rights.Manage < needed && (role == RoleMesh || c.core.TrustsEdges()):
		return c.core.denial(`the user %q may not link as a router whose clients can manage this one: that needs manage = %q`, user, needed)
	}
	return nil
}

// policyMayLink does the same for an authentication service's rights, and for a group's unless that is nil.
//
// A denial cannot be attached to the link instead: an edge talks to each router
// through a channel of their own, which the routers between them do not read.
func (c *Conn) policyMayLink(g *policy.Group) *wire.Error {
	var rights *policy.Rights
	if p := c.arrival.Prelude; p != nil && p.Grant != nil {
		rights = policy.Granted(p.Grant.Send, p.Grant.Receive)
	} else if g != nil {
		rights = &g.Rights
	}
	const lacks = "the user %q may not link as a router, since the group %q does not allow %s"
	switch user := c.requester.User; {
	case rights != nil && !rights.CoverEveryAddress():
		return c.core.denial("the user %q may not link as a router, since its policy does not allow every source and target", user)
	case g == nil:
	case c.core.TrustsEdges() && !g.Abilities.Has(policy.CloseConnections):
		return c.core.denial(lacks, user, g.Name, "close_connections, and a trusted edge decides that for its own clients")
	case user != access.Anonymous && !g.Abilities.Has(policy.UserIDProxy): // a listener that lets anybody link vouches for no user-id
		return c.core.denial(lacks, user, g.Name, "user_id_proxy, and a router passes on the messages of other users")
	}
	return nil
}

// checkRole returns why no link may attach on the connection.
func (c *Conn) checkRole() *wire.Error {
	if c.listener.Role == RoleMesh {
		return c.core.word(CauseRoutersOnly, errRoutersOnly)
	}
	return nil
}
