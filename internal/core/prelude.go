package core

import (
	"time"

	"github.com/signalbox-router/signalbox/internal/access"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// maxFailoverServers bounds what a peer's open can make its connector remember.
const maxFailoverServers = 32

// A Prelude is a login that was over before the core got the connection:
// a client's at an auth service, or the router's own at a server that it dialled.
type Prelude struct {
	User      string
	Mechanism Mechanism

	// Of a client.
	Grant *Grant // nil if the service says nothing of rights

	// Of the router.
	Hostname string // for its open
	Watcher  Watcher
}

// A Grant lists the addresses that a client may use. A final "*" stands for any rest.
type Grant struct{ Send, Receive []string }

// A Watcher follows a connection that the router has dialled. It is called
// from within the core, so it should only take note.
type Watcher interface {
	// Opened takes the peer's container id, and the other servers that it names.
	Opened(container string, failover []wire.Server)
	// Ending says why either end is closing the connection, if it has said so.
	Ending(cause *wire.Error)
	// Closed is called once, whether or not the connection was ever open.
	Closed()
}

// followPrelude takes the connection past SASL.
func (c *Conn) followPrelude(p *Prelude) {
	if !c.isOutgoing() {
		c.become(p.Mechanism, p.User)
		c.endpoint.SkipSASL()
		return
	}
	// The name that we gave the server says nothing of who that is, so it gets no user's right to manage.
	c.mechanism, c.requester = p.Mechanism, &Requester{User: access.Anonymous}
	c.findRights()
	c.endpoint.Open()
}

// findRights is for a connection that has authenticated. No [[user]] is needed
// for a server that the operator chose, or for a client whose grant bounds it.
func (c *Conn) findRights() {
	users, name := c.core.settings.Users, c.requester.User
	if p := c.arrival.Prelude; c.isOutgoing() || p != nil && p.Grant != nil && users.Find(name) == nil {
		users = nil
	}
	c.rights = users.Rights(name)
}

// watcher returns nil unless the router dialled the connection.
func (c *Conn) watcher() Watcher {
	if c.arrival.Prelude == nil {
		return nil
	}
	return c.arrival.Prelude.Watcher
}

// Dismiss closes a connection that the router has no more use for.
func (c *Conn) Dismiss(reason string, now time.Time) {
	c.core.begin(now)
	c.endpoint.Close(wire.Errorf(wire.ConnectionForced, "%s", reason))
	c.core.end()
}

// LoginRefused counts a login that an auth service has refused.
func (c *Core) LoginRefused() { c.refusedLogins++ }
