package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/internal/coretest"
)

// This file has what an operator does to routers on purpose.

// drain stops a router as SIGTERM does.
func (s *run) drain(r *coretest.Router, timeout time.Duration) *fault {
	f := &fault{name: fmt.Sprint("drain within ", timeout), router: r, kills: true, heal: r.Restart}
	f.begin = func() { r.Drain(timeout) }
	f.hasStruck = func() bool {
		if !r.Core.IsDrained() {
			return false
		}
		if s.tracef("%s is drained", r.Config.ID); f.graceful {
			s.load.checkDrained(r)
		}
		r.Shutdown()
		return true
	}
	return f
}

// drainInTurn drains a router, more likely one with clients, if the last is back and the others can do without it.
func (s *run) drainInTurn() {
	f := s.drain(pick(s, slices.Concat(s.hosts, s.hosts, s.routers)...), pick(s, time.Second, 8*time.Second))
	if f.graceful = true; len(s.history.since(s.now())) == 0 && s.holdsTogether(f) {
		s.apply(f)
	}
}

func (s *run) noteLateDrain(r *coretest.Router) {
	for _, f := range s.faults {
		if f.router == r {
			f.graceful, f.late = false, true
		}
	}
}

// drainsOnlyInTime reports whether nothing has befallen the routers but drains that ended in time.
func (s *run) drainsOnlyInTime() bool {
	return s.class == rolling && !slices.ContainsFunc(s.history, func(o *outage) bool { return !o.graceful })
}

func (s *run) drawReloads() {
	for range pick(s, 0, 0, 1, 3) {
		s.sometime(s.reload)
	}
}

// reload gives most routers other rules, one after another.
func (s *run) reload() {
	rules := s.load.reloadedRules()
	for _, r := range s.routers {
		s.after(s.upTo(100*time.Millisecond), func() {
			if takesClients(r) && !s.oneIn(5) {
				s.tracef("%s is reloaded (error: %v)", r.Config.ID, r.Reload(rules...))
			}
		})
	}
}
