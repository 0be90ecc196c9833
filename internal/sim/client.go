package sim

import (
	"fmt"

	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// A client is one link, on a connection of its own.
type client struct {
	run    *run
	name   string // also its container id
	router *coretest.Router
	link   *coretest.Link
	left   bool
}

func (s *run) newClient(role string, number int, r *coretest.Router) client {
	return client{run: s, name: fmt.Sprintf("%s%d@%s", role, number, r.Config.ID), router: r}
}

func (c *client) String() string { return c.name }

// connect needs a router that is running.
func (c *client) connect() *coretest.Session {
	return c.router.Connect(func(open *wire.Open) {
		open.ContainerID, open.MaxFrameSize = c.name, pick[uint32](c.run, 8*kib, 64*kib)
	}).Begin()
}

func (c *client) isLive() bool { return !c.left && !c.link.Gone() }

// wasClosedByDrain reports whether the link lasted until its router closed it.
func (c *client) wasClosedByDrain() bool {
	cause := c.link.Peer.Error
	return !c.left && c.link.Error == nil && cause != nil && cause.Condition == wire.ConnectionForced
}

func (c *client) leave() {
	if !c.isLive() {
		return
	}
	c.run.tracef("%v leaves", c)
	if c.left = true; c.run.oneIn(2) {
		c.link.Detach()
	} else {
		c.link.Peer.HangUp()
	}
}

// withHost calls do with a router that may have clients, unless the one that is drawn takes none just now.
func (s *run) withHost(do func(*coretest.Router)) {
	if r := pick(s, s.hosts...); takesClients(r) {
		do(r)
	}
}

func takesClients(r *coretest.Router) bool { return r.Running() && !r.Core.IsDraining() }
