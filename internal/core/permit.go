package core

import (
	"github.com/signalbox-router/signalbox/internal/access"
	"github.com/signalbox-router/signalbox/internal/linkopt"
	"github.com/signalbox-router/signalbox/internal/policy"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// This file decides what a connection's user may do. Every name in it is normalised.
//
// No pattern governs a built-in address: send = ["#"] gives no right to manage.

// A Requester is who sent a message, as the router where it entered saw them. It travels
// with a management request, and the router that answers decides what they may do.
type Requester struct {
	User     string
	Loopback bool // they use AMQP on that router's machine, or in its process

	// Denied are the abilities that the policy of their connection withholds, of those that concern management.
	Denied policy.Abilities
}

func (c *Core) denial(format string, args ...any) *wire.Error {
	c.denials++
	return wire.Errorf(wire.UnauthorizedAccess, format, args...)
}

func (c *Conn) maySend(name string) *wire.Error {
	switch {
	case name == EventsAddress:
		return errEventsAreOurs
	case isManagement(name):
		if c.core.addresses[name] == c.core.management {
			return c.core.mayRead(c.requester, ManagementAddress)
		}
		return nil // another router's, which decides
	case c.rights.MaySend(name) || isDynamic(name) || name == ControlAddress:
		return nil
	}
	return c.core.denial("the user %q may not send to %q", c.requester.User, name)
}

// maySendTo is for a link with a target.
func (c *Conn) maySendTo(a *address, options linkopt.Sender) *wire.Error {
	if refusal := c.maySend(a.baseName()); refusal != nil {
		return refusal
	}
	return a.mayChoose(options.Given())
}

func (c *Conn) mayReceive(name string) *wire.Error {
	switch {
	case name == "":
		return c.core.word(CauseNoSource, wire.Errorf(wire.InvalidField, "a receiver needs a source address, or a dynamic source"))
	case isManagement(name):
		return wire.Errorf(wire.NotAllowed, "%q takes requests; receive the replies from a dynamic source, and name that in reply-to", name)
	case name == ControlAddress:
		return wire.Errorf(wire.NotAllowed, "%q only takes messages: the start, renew and leave of a queue's members", name)
	case name == EventsAddress:
		return c.core.mayRead(c.requester, EventsAddress)
	case c.rights.MayReceive(name) || c.hasCreated(name):
		return nil
	}
	return c.core.denial("the user %q may not receive from %q", c.requester.User, name)
}

// MayManage returns a requester's right to this router's management.
func (c *Core) MayManage(r Requester) access.Manage {
	if c.settings.Users.IsOpen() {
		if right := c.settings.Manage; right != nil {
			return *right
		}
		if r.Loopback {
			return access.ManageWrite
		}
	}
	return c.settings.Users.Rights(r.User).Manage
}

// HasUsers reports whether rights go by users.
func (c *Core) HasUsers() bool { return !c.settings.Users.IsOpen() }

// HasDefaultRights reports whether nothing grants any right to management, so that being on loopback decides.
func (c *Core) HasDefaultRights() bool { return !c.HasUsers() && c.settings.Manage == nil }

func (c *Core) mayRead(r *Requester, address string) *wire.Error {
	if c.MayManage(*r) == access.ManageNone {
		return c.denial(`the user %q may not use %s on the router %q: that needs manage = "read"`, r.User, address, c.settings.ID)
	}
	return nil
}

// MayBeAnswered returns why a reply may not go to an address. It is sent in the requester's name.
func (c *Core) MayBeAnswered(r Requester, replyTo string) *wire.Error {
	if isDynamic(string(c.respell([]byte(replyTo)))) || c.settings.Users.Rights(r.User).MaySend(replyTo) {
		return nil
	}
	return c.denial("the user %q may not send to %q, which is the request's reply-to", r.User, replyTo)
}

// mayChoose returns why a client may not set some options or modes on an address.
func (a *address) mayChoose(chosen linkopt.Set) *wire.Error {
	if forbidden := chosen & a.rule.ForbiddenOptions; forbidden != 0 {
		return a.core.denial("%v: not among the client_options of the rule for %q", forbidden, a.name)
	}
	return nil
}

// checkUserID returns why a message is not its sender's own. Its head has been read if its format is 0.
func (s *sender) checkUserID(head *wire.Head, format uint32, content content) *wire.Error {
	if format != 0 { // it is opaque to us, but most consumers would decode it all the same
		head = nil
	}
	return s.conn.checkUserID(head, content)
}

// checkUserID reads the message's head, if it is given none.
func (c *Conn) checkUserID(head *wire.Head, content content) *wire.Error {
	if head == nil {
		var read wire.Head
		if head = &read; c.core.parseHead(head, content) != nil {
			read = wire.Head{}
		}
	}
	user := c.requester.User
	if claimed, ok := head.UserID(); !ok || len(claimed) > 0 && string(claimed) != user {
		return c.core.word(CauseUserID, c.core.denial("the message's user-id is %.200q, but its sender is the user %q", claimed, user))
	}
	// Decoders take sections in any order, and the last of a kind.
	pieces := [][]byte{content.borrowed}
	if content.body != nil {
		pieces = content.body.Chunks()
	}
	switch n, err := wire.CountSections(pieces, wire.CodeProperties); {
	case err != nil:
		return malformed(err)
	case n > min(len(head.Properties), 1):
		return c.core.denial("the message has an unknown section, or properties out of their place, which could hold another's user-id")
	}
	return nil
}
