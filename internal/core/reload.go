package core

import (
	"errors"
	"fmt"
	"time"

	"github.com/signalbox-router/signalbox/internal/wire"
)

// Reload takes the settings that may change while the router runs: rules, users, the limits
// of connections and links, and the log level. Listeners are all that there are now, by name.
//
// After an error nothing has changed. Otherwise what is no longer permitted
// is closed, by the time that [Core.IsReviewing] is false.
func (c *Core) Reload(next Settings, listeners map[string]*Listener, now time.Time) error {
	c.begin(now)
	defer c.end()
	if err := c.checkReload(&next); err != nil {
		return err
	}
	s := &c.settings
	s.Rules, s.Users, s.ChecksUserID = next.Rules, next.Users, next.ChecksUserID
	s.MaxConnections, s.MaxLinks, s.LogLevel = next.MaxConnections, next.MaxLinks, next.LogLevel
	if c.mesh != nil {
		c.mesh.overlay.SetMaxLinks(next.MaxLinks)
	}
	c.listeners = listeners
	c.reloads++
	c.lastReloadRefused = false
	c.review.start()
	return nil
}

// ReloadRefused counts a reload that changed nothing.
func (c *Core) ReloadRefused() {
	c.refusedReloads++
	c.lastReloadRefused = true
}

func (c *Core) checkReload(next *Settings) error {
	const enough = 10
	var errs []error
	for _, q := range c.queues.all.From(0) {
		rule, _ := next.Rules.Lookup(q.address.name)
		if err := q.CheckOptions(q.address.queueOptions(rule, q.name)); err != nil && len(errs) < enough {
			errs = append(errs, fmt.Errorf("the queue %q of %q: %w", q.name, q.address.name, err))
		}
	}
	return errors.Join(errs...)
}

// followReload brings a connection up to date, or returns why it would not be admitted now.
func (c *Conn) followReload() *wire.Error {
	if c.core.listeners != nil && c.listener.Name != "" {
		switch l := c.core.listeners[c.listener.Name]; {
		case l == nil:
			return wire.Errorf(wire.ConnectionForced, "the listener %s was removed", c.listener.Name)
		case l.TLS && !c.arrival.TLS:
			return wire.Errorf(wire.UnauthorizedAccess, "the listener %s needs TLS now", l.Name)
		case c.arrival.WebSocket && !l.WebSocket:
			return wire.Errorf(wire.ConnectionForced, "the listener %s no longer takes WebSocket", l.Name)
		default:
			c.listener = l
		}
	}
	if c.requester != nil {
		c.rights = c.core.settings.Users.Rights(c.requester.User)
	}
	return c.reviewLogin()
}
