package coretest

import (
	"math"
	"time"

	"github.com/signalbox-router/signalbox/internal/addr"
	"github.com/signalbox-router/signalbox/internal/core"
)

// Drain begins a drain. Once the core is drained, a real owner would go on with [Router.Shutdown].
func (r *Router) Drain(timeout time.Duration) {
	r.Do(func(c *core.Core, now time.Time) { c.Drain(timeout, now) })
}

// Reload replaces the rules by those among the options, which may change the rest of the Config too.
// A restart keeps the result. After an error nothing has changed.
func (r *Router) Reload(options ...Option) (err error) {
	next := r.Config
	next.Rules = addr.Table[*core.Rule]{}
	for _, option := range options {
		option(&next)
	}
	Rule("#", func(*core.Rule) {})(&next)
	listener := next.Listener
	r.Do(func(c *core.Core, now time.Time) {
		if err = c.Reload(next.Settings, map[string]*core.Listener{listener.Name: &listener}, now); err == nil {
			r.noteResized(next.Rules)
			r.Config = next
		}
	})
	return err
}

// noteResized notes the addresses on which the next rules change a queue's lanes.
func (r *Router) noteResized(next addr.Table[*core.Rule]) {
	for _, a := range r.Core.Addresses(core.Page{Limit: math.MaxInt32}, nil) {
		was, _ := r.Config.Rules.Lookup(a.Name)
		is, _ := next.Lookup(a.Name)
		for i := range min(len(was.Queues), len(is.Queues)) {
			if was.Queues[i].Settings.Lanes != is.Queues[i].Settings.Lanes {
				r.resized = append(r.resized, a.Name)
			}
		}
	}
}
