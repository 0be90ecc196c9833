package sim

import (
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/internal/coretest"
)

func (j *jobs) drawDisks() {
	if !slices.ContainsFunc(j.queues, func(q *taskQueue) bool { return q.Stored }) {
		return
	}
	for _, r := range j.routers {
		l := r.Ledger
		l.CommitDelay = pick(j.run, 0, time.Millisecond, 10*time.Millisecond, 60*time.Millisecond)
		l.ReadDelay, l.SyncsAtCrash = pick(j.run, 0, time.Millisecond, 10*time.Millisecond), j.oneIn(2)
	}
	for range pick(j.run, 0, 0, 1, 2) {
		if j.class == sheltered || j.class == stormy {
			j.sometime(func() { j.strikeDisk(pick(j.run, j.hosts...)) })
		}
	}
}

// strikeDisk has a router's disk fail for a while. Other faults may come on top.
func (s *run) strikeDisk(r *coretest.Router) {
	l := r.Ledger
	set := func(name string, state *bool) *fault {
		return &fault{name: name, begin: func() { *state = true }, heal: func() { *state = false }}
	}
	f := pick(s, set("full", &l.Full), set("broken", &l.Broken), set("unreadable", &l.Unreadable), &fault{name: "stuck", begin: l.Hold, heal: l.Release})
	f.name += " disk at " + r.Config.ID
	s.apply(f)
}
