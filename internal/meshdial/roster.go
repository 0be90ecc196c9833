package meshdial

import (
	"maps"
	"slices"
	"time"
)

const (
	// secondDelay is how long the second end of a pair waits for the first to dial.
	secondDelay = 750 * time.Millisecond

	// A member that has vanished may be beyond a partition, which only dialling
	// can find to have healed. So the latest few are dialled for a long while.
	rememberFor = 24 * time.Hour
	maxVanished = FullMeshLimit

	// retireAfter is how long a link that is no longer chosen stays, in case the roster changes back.
	retireAfter = time.Minute

	reviewEvery = 15 * time.Second
)

// SetMembers gives the whole roster, this router included, and keeps the slice.
// A router that is never given one dials only what is configured. Calls must not overlap.
func (d *Dialer) SetMembers(members []Member) {
	select {
	case <-d.members:
	default:
	}
	d.members <- members
}

// An acquaintance is who was in the latest roster. Its maps are nil before the first, and never change.
type acquaintance struct{ ids, addresses map[string]bool }

// An autoTarget dials a member of the roster, or a former one.
type autoTarget struct {
	*target
	vanished time.Time // when it left the roster; zero while it is in it
	unchosen time.Time // since when it is in the roster but not chosen; zero otherwise
}

// automatic holds the targets that come from the roster, by id. One goroutine owns it.
type automatic struct {
	dialer  *Dialer
	targets map[string]*autoTarget
}

func (d *Dialer) followRoster() {
	a := automatic{d, map[string]*autoTarget{}}
	review := time.NewTicker(reviewEvery)
	defer review.Stop()
	for {
		select {
		case <-d.ctx.Done():
			return
		case roster := <-d.members:
			a.follow(roster)
		case <-review.C:
			a.retire()
		}
		a.forget()
	}
}

func (a *automatic) follow(roster []Member) {
	present, ids, addresses := map[string]Member{}, map[string]bool{}, map[string]bool{}
	for _, m := range roster {
		present[m.ID], ids[m.ID], addresses[m.Address] = m, true, true
	}
	a.dialer.mu.Lock()
	a.dialer.known = acquaintance{ids, addresses}
	a.dialer.mu.Unlock()
	now := time.Now()
	for id, t := range a.targets {
		switch m, ok := present[id]; {
		case ok && m.Address != t.Address, !ok && addresses[t.Address]: // it has moved, or another has its place
			a.drop(id)
		case ok:
			t.vanished = time.Time{}
			if t.unchosen.IsZero() {
				t.unchosen = now // unless it is chosen below
			}
		case t.vanished.IsZero():
			t.vanished, t.unchosen = now, time.Time{}
		}
	}
	self := present[a.dialer.config.ID]
	for _, m := range choose(self, roster) {
		if a.targets[m.ID] == nil {
			t := &target{Fixed: Fixed{Address: m.Address}, host: hostOf(m.Address), member: m.ID, longestPause: longestPause}
			if !dialsFirst(self, m) {
				t.delay = secondDelay
			}
			a.targets[m.ID] = &autoTarget{target: a.dialer.start(a.dialer.ctx, t)}
		}
		a.targets[m.ID].unchosen = time.Time{}
	}
	a.dropSuperseded()
}

// dropSuperseded stops dialling the members that are no longer chosen, and have no link yet.
func (a *automatic) dropSuperseded() {
	a.dialer.mu.Lock()
	defer a.dialer.mu.Unlock()
	for id, t := range a.targets {
		if !t.unchosen.IsZero() && !t.claimed {
			a.drop(id)
		}
	}
}

func (a *automatic) drop(id string) {
	a.targets[id].stop()
	delete(a.targets, id)
}

// forget drops the members that vanished too long ago, or before too many others.
func (a *automatic) forget() {
	ids := slices.DeleteFunc(slices.Sorted(maps.Keys(a.targets)), func(id string) bool { return a.targets[id].vanished.IsZero() })
	slices.SortStableFunc(ids, func(x, y string) int { return a.targets[y].vanished.Compare(a.targets[x].vanished) })
	for i, id := range ids {
		if i >= maxVanished || time.Since(a.targets[id].vanished) > rememberFor {
			a.drop(id)
		}
	}
}

// retire closes the links that a mesh has outgrown, once the chosen ones are
// there to take their place. Otherwise its oldest routers would gather ever more.
func (a *automatic) retire() {
	d := a.dialer
	var closers []func()
	d.mu.Lock()
	replaced := true
	for _, t := range a.targets {
		if t.vanished.IsZero() && t.unchosen.IsZero() && !d.isServed(t.target) {
			replaced = false
		}
	}
	for id, t := range a.targets {
		if t.unchosen.IsZero() || time.Since(t.unchosen) < retireAfter || t.claimed && !replaced {
			continue
		}
		if t.link.Close != nil {
			closers = append(closers, t.link.Close)
		}
		a.drop(id)
	}
	d.mu.Unlock()
	for _, closeLink := range closers {
		closeLink()
	}
}
