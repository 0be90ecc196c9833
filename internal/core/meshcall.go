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
	if refusal := c.mayLink(open.Hostname); refusal != nil {
		return refusal
	}
	switchboard.PutThrough(&Call{
		Open: wire.Open{ContainerID: open.ContainerID, Hostname: open.Hostname, Properties: bytes.Clone(open.Properties)},
		Cost: c.listener.Cost, EdgesOnly: c.listener.Role == RoleEdge, Failover: c.listener.Failover, conn: c,
	})
	c.log(slog.LevelDebug, "a router has logged in")
	c.endpoint.InputEnded() // which closes it without a word
	return errPutThrough
}

// mayLink keeps a user from gaining rights by posing as a router. No address
// is closed to one, and an interior router names the users of management requests.
func (c *Conn) mayLink(hostname string) *wire.Error {
	switch role, user := c.listener.Role, c.requester.User; {
	case c.core.mesh == nil || role != RoleMesh && role != RoleEdge:
		return errClientsOnly
	case !c.rights.MayUseEveryAddress():
		return c.core.denial(`the user %q may not link as a router: that needs send = ["#"] and receive = ["#"]`, user)
	case c.core.HasUsers() && c.rights.Manage != access.ManageWrite && (role == RoleMesh || c.core.TrustsEdges()):
		return c.core.denial(`the user %q may not link as a router whose clients can manage this one: that needs manage = "write"`, user)
	}
	return c.policyMayLink(hostname)
}

// policyMayLink applies an authentication service's rights, or else those of the
// virtual host. A router takes no seat there, since no limit of a group could bind it.
func (c *Conn) policyMayLink(hostname string) *wire.Error {
	var rights *policy.Rights
	if c.needsVhost() {
		v, err := c.findVhost(hostname)
		if err != nil {
			return c.connectionDenial(err)
		}
		g, err := c.groupIn(v)
		if err != nil {
			return c.connectionDenial(err)
		}
		rights = &g.Rights
	}
	if p := c.arrival.Prelude; p != nil && p.Grant != nil {
		rights = policy.Granted(p.Grant.Send, p.Grant.Receive)
	}
	if rights != nil && !rights.CoverEveryAddress() {
		return c.core.denial("the user %q may not link as a router, since its policy does not allow every source and target", c.requester.User)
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
