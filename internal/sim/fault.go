package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/overlay"
)

// A fault takes some cables, a router or a disk out for a while. No two at once touch the same cable or router.
type fault struct {
	name   string
	cables []*cable
	router *coretest.Router // may be nil
	kills  bool             // the router starts afresh
	silent bool             // others notice it only by a timeout
	// graceful marks a drain with no other fault about, until its time is up.
	graceful bool
	late     bool // a drain whose time is up

	begin, heal func()
	hasStruck   func() bool // if not nil, the fault lasts from when this is true
	healed      bool
}

func (f *fault) String() string {
	if f.router != nil {
		return f.name + " of " + f.router.Config.ID
	}
	if f.cables == nil {
		return f.name
	}
	return fmt.Sprint(f.name, " of ", f.cables)
}

func (s *run) drawFaults() {
	if s.class == calm || s.class == targeted || s.inStorm(8) {
		return
	}
	strike := s.strike
	if s.class == rolling {
		strike = s.drainInTurn
	}
	for range 1 + s.IntN(6) {
		s.sometime(strike)
	}
}

// strike begins a fault, if it can draw one that the run allows.
func (s *run) strike() {
	const attempts = 8
	for range attempts {
		f := pick(s, s.cableFault, s.cableFault, s.partition, s.routerFault, s.routerFault)()
		if !s.overlaps(f) && (s.class == stormy || s.isHidden(f)) {
			s.apply(f)
			return
		}
	}
}

func (s *run) apply(f *fault) {
	lasts := s.upTo(pick(s, 0, 100*time.Millisecond, 2*overlay.LeaveAfter, 2*overlay.LeaveAfter, 2*s.routers[0].Config.Mesh.LinkTimeout))
	if s.oneIn(40) {
		lasts += overlay.ForgetAfter
	}
	s.tracef("FAULT: %v, for %v", f, lasts)
	s.faults, s.disturbed = append(s.faults, f), s.class == stormy || s.class == rolling
	o := s.recordOutage(f)
	f.begin()
	s.healAfter(o, lasts)
}

func (s *run) healAfter(o *outage, lasts time.Duration) {
	f := o.fault
	if f.hasStruck != nil && !f.hasStruck() {
		s.after(20*time.Millisecond, func() { s.healAfter(o, lasts) })
		return
	}
	o.healedAt = s.now() + lasts
	s.after(lasts, func() {
		s.tracef("HEALED: %v", f)
		f.healed = true
		f.heal()
		// Until its links are back, a sheltered run cannot count on them.
		s.after(healTime/2, func() { s.faults = slices.DeleteFunc(s.faults, func(other *fault) bool { return other == f }) })
	})
}

func (s *run) overlaps(f *fault) bool {
	return slices.ContainsFunc(s.faults, func(other *fault) bool {
		return !other.healed && (f.router != nil && f.router == other.router ||
			slices.ContainsFunc(f.cables, func(c *cable) bool { return slices.Contains(other.cables, c) }))
	})
}

func (s *run) cableFault() *fault {
	c := pick(s, s.cables...)
	if !s.oneIn(5) {
		return s.sever([]*cable{c})
	}
	delay := s.upTo(100 * time.Millisecond)
	if s.inStorm(2) {
		delay *= 15
	}
	return &fault{
		name: fmt.Sprint("delay by ", delay), cables: []*cable{c}, silent: true,
		begin: func() { c.Set(coretest.Delay(delay)) }, heal: func() { c.Set(coretest.Delay(c.delay)) },
	}
}

func (s *run) partition() *fault {
	var side []*coretest.Router
	for _, i := range s.Perm(len(s.routers))[:1+s.IntN(len(s.routers)/2)] {
		side = append(side, s.routers[i])
	}
	return s.sever(s.cablesWhere(func(c *cable) bool { return slices.Contains(side, c.A) != slices.Contains(side, c.B) }))
}

func (s *run) cablesWhere(match func(*cable) bool) []*cable {
	return slices.DeleteFunc(slices.Clone(s.cables), func(c *cable) bool { return !match(c) })
}

func (s *run) sever(cables []*cable) *fault {
	f := &fault{name: "cut", cables: cables, begin: each(cables, (*cable).Cut), heal: each(cables, (*cable).Restore)}
	if s.oneIn(2) {
		f.name, f.begin, f.silent = "black hole", each(cables, (*cable).BlackHole), true
	}
	return f
}

func each(cables []*cable, do func(*cable)) func() {
	return func() {
		for _, c := range cables {
			do(c)
		}
	}
}

func (s *run) routerFault() *fault { return s.faultOf(pick(s, s.routers...)) }

func crash(r *coretest.Router) *fault {
	return &fault{name: "crash", router: r, kills: true, begin: r.Crash, heal: r.Restart}
}

func (s *run) faultOf(r *coretest.Router) *fault {
	switch s.IntN(7) {
	case 0, 1:
		return crash(r)
	case 2, 3:
		return &fault{name: "freeze", router: r, silent: true, begin: r.Freeze, heal: r.Thaw}
	case 4:
		return &fault{name: "shutdown", router: r, kills: true, begin: r.Shutdown, heal: r.Restart}
	case 5:
		return s.drain(r, pick(s, 0, 300*time.Millisecond, 3*time.Second))
	}
	cables := s.cablesWhere(func(c *cable) bool { return c.touches(r) })
	silence, restore := each(cables, (*cable).BlackHole), each(cables, (*cable).Restore)
	return &fault{
		name: "power cut", router: r, cables: cables, kills: true, silent: true,
		begin: func() { silence(); r.Crash() }, heal: func() { r.Restart(); restore() },
	}
}

// isHidden reports whether the mesh can hide f from its clients, whichever other fault is over first.
func (s *run) isHidden(f *fault) bool {
	if len(s.faults) > 1 || slices.Contains(s.hosts, f.router) {
		return false
	}
	if len(s.faults) == 1 && (f.stranding(s.faults[0]) || s.faults[0].stranding(f)) {
		return false
	}
	return s.holdsTogether(f) && s.holdsTogether(append(slices.Clone(s.faults), f)...)
}

// stranding reports whether f may keep an edge from learning that the other fault has
// taken its uplink away. The mesh then misses the edge for up to its link timeout.
func (f *fault) stranding(other *fault) bool {
	return slices.ContainsFunc(f.cables, func(c *cable) bool { return isEdge(c.A) && c.B == other.router })
}

// holdsTogether reports whether the routers that the faults spare are connected, with no edge in between.
func (s *run) holdsTogether(faults ...*fault) bool {
	spared, cables := slices.Clone(s.routers), slices.Clone(s.cables)
	for _, f := range faults {
		spared = slices.DeleteFunc(spared, func(r *coretest.Router) bool { return r == f.router })
		cables = slices.DeleteFunc(cables, func(c *cable) bool { return c.touches(f.router) || slices.Contains(f.cables, c) })
	}
	costs := pathCosts(spared[0], cables)
	return !isEdge(spared[0]) && len(costs) == len(spared)
}
