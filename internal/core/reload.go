package core

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/internal/queue"
)

// Reload takes the settings that may change while the router runs: rules, users, the limits
// of connections and links, and the log level. Listeners are all that there are now, by name.
//
// After an error nothing has changed. Otherwise what is no longer permitted
// is closed, by the time that [Core.IsReviewing] is false.
func (c *Core) Reload(next Settings, listeners map[string]*Listener, now time.Time) error {
	err := c.Update(next, listeners, now)
	if err == nil {
		c.lastReloadRefused = false
	}
	return err
}

// Update is [Core.Reload] for an edit of the running settings, which does not mend a source that was refused.
func (c *Core) Update(next Settings, listeners map[string]*Listener, now time.Time) error {
	c.begin(now)
	defer c.end()
	if err := c.checkReload(&next); err != nil {
		return err
	}
	s := &c.settings
	s.Rules, s.Users, s.ChecksUserID = next.Rules, next.Users, next.ChecksUserID
	s.MaxConnections, s.MaxLinks, s.LogLevel = next.MaxConnections, next.MaxLinks, next.LogLevel
	s.LogsConnections = next.LogsConnections
	s.Manage, s.Policy, s.LinkRoutes, s.AutoLinks = next.Manage, next.Policy, next.LinkRoutes, next.AutoLinks
	if c.mesh != nil {
		c.mesh.overlay.SetMaxLinks(next.MaxLinks)
	}
	c.policy.ledger.Follow(s.Policy)
	c.listeners = listeners
	c.reloads++
	for _, q := range c.queues.all.From(0) {
		q.address.followRule() // before a task can come that would have had the reload refused
	}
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
		if err := q.CheckReload(q.reloadWith(rule)); err != nil && len(errs) < enough {
			errs = append(errs, fmt.Errorf("the queue %q of %q: %w", q.name, q.address.name, err))
		}
	}
	return errors.Join(errs...)
}

// reloadWith is for a queue whose address still has its former rule.
func (q *taskQueue) reloadWith(rule *Rule) *queue.Reload {
	isOurs := func(declared QueueRule) bool { return declared.Name == q.name }
	return &queue.Reload{
		Options:  q.address.queueOptions(rule, q.name),
		Declared: slices.ContainsFunc(rule.Queues, isOurs) || slices.ContainsFunc(q.address.rule.Queues, isOurs),
	}
}

// followRule gives the address the rule that matches it now.
func (a *address) followRule() {
	rule := a.core.rule(a.name)
	if rule == a.rule {
		return
	}
	for _, q := range a.queues {
		q.Reload(q.reloadWith(rule))
	}
	a.setRule(rule)
	if a.senders.Len() > 0 {
		a.openStoredQueues()
	}
}
