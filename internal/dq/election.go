package dq

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// outbidPause is the least time between two answers to being outdated. Two routers that do not
// yet know of each other's members would otherwise outbid each other as fast as they can talk.
const outbidPause = 20 * time.Millisecond

// A Candidate is a member, as the election sees it.
type Candidate struct {
	ID     MemberID
	Name   string
	Weight uint16 // its scheduler weight
}

// A Claim says that a member is the scheduler. The zero value is none.
type Claim struct {
	Member MemberID
	Epoch  int64
}

// An Election is one router's view of who schedules a queue. There are no votes:
// each router claims the role for its own member if that is the best it knows of,
// and gives the role up on hearing a better claim.
//
// The best has the greatest weight; among equals an incumbent, then the lowest name.
type Election struct {
	self       RouterID
	candidates map[MemberID]Candidate
	ranking    ranking
	own        Claim
	ownSince   int64 // the epoch from which our claims have followed each other undisputed
	rivals     []*rival
	silent     map[RouterID]bool // their members are passed over
	epoch      int64             // the greatest that is known
	outdated   bool              // some router has seen a later claim than ours
	outbidAt   time.Duration     // from when that may be answered

	// The last count, which stands until it is stale.
	best    Candidate
	awaited time.Duration // since when it has been the best while nobody schedules; 0: somebody does
	stale   bool
}

// A rival is another router's claim.
type rival struct {
	Claim
	heard time.Duration
	lost  bool // its router is out of reach, and the claim lasts until it is silent
	met   bool // our own claim was made in the knowledge of it
}

// NewElection returns the election at the given router, with no candidate.
func NewElection(self RouterID) *Election {
	return &Election{self: self, candidates: map[MemberID]Candidate{}, silent: map[RouterID]bool{}}
}

// Join adds a member, on any router, or changes its weight.
func (e *Election) Join(c Candidate) {
	e.candidates[c.ID] = c
	e.ranking.add(c, e.candidates)
	e.stale = e.stale || e.best.ID == MemberID{} || c.ID == e.best.ID || e.compare(c, e.best) >= 0
}

// Leave removes a member that has detached.
func (e *Election) Leave(id MemberID) {
	e.stale = e.stale || id == e.best.ID || e.isIncumbent(id)
	delete(e.candidates, id)
}

// Claimed takes in another router's claim, in place of its last.
func (e *Election) Claimed(c Claim, now time.Duration) {
	if r := e.rival(c.Member.Router); r == nil || r.Claim != c {
		e.Withdrawn(c.Member.Router)
		e.rivals = append(e.rivals, &rival{Claim: c})
		e.epoch, e.stale = max(e.epoch, c.Epoch), true
	}
	e.Heard(c.Member.Router, now)
}

// Withdrawn says that a router makes no claim any more.
func (e *Election) Withdrawn(router RouterID) {
	if r := e.rival(router); r != nil {
		if r.lost {
			delete(e.candidates, r.Member)
		}
		e.rivals = slices.DeleteFunc(e.rivals, func(other *rival) bool { return other == r })
		e.stale = true
	}
}

// Heard takes in a heartbeat, or another sign of a router's life.
func (e *Election) Heard(router RouterID, now time.Duration) {
	if r := e.rival(router); r != nil {
		r.heard = now
	}
	if e.silent[router] {
		delete(e.silent, router)
		e.stale = true
	}
}

// Lost removes the members of a router that is out of reach. A scheduler among
// them keeps the role until it has been silent for the activation time.
// Should the router return, it must be [Election.Withdrawn] before they join again.
func (e *Election) Lost(router RouterID) {
	r := e.rival(router)
	maps.DeleteFunc(e.candidates, func(id MemberID, _ Candidate) bool {
		return id.Router == router && (r == nil || id != r.Member)
	})
	if r != nil {
		r.lost = true
	}
	delete(e.silent, router)
	e.stale = true
}

// Outdated says that some router follows a later claim than ours, of the given epoch.
func (e *Election) Outdated(epoch int64) {
	e.epoch, e.outdated = max(e.epoch, epoch), true
}

// IsSilent reports whether a router has been passed over, and has not been heard since.
func (e *Election) IsSilent(router RouterID) bool { return e.silent[router] }

// Decide returns this router's claim, if it makes one. Call it after any input,
// and at the time that it returns, unless that is 0.
func (e *Election) Decide(now, activation time.Duration) (own Claim, again time.Duration) {
	for {
		e.silenceRivals(now - activation)
		e.count()
		e.review(now)
		if _, scheduled := e.Scheduler(); scheduled || e.best.ID == (MemberID{}) {
			e.awaited = 0
			break
		}
		// The best is another router's, which may be as dead as the last scheduler.
		if e.awaited = cmp.Or(e.awaited, now); e.awaited+activation > now {
			return Claim{}, e.awaited + activation
		}
		e.silent[e.best.ID.Router], e.stale = true, true
	}
	if e.outdated {
		again = e.outbidAt
	}
	for _, r := range e.rivals {
		if due := r.heard + activation; !e.silent[r.Member.Router] && (again == 0 || due < again) {
			again = due
		}
	}
	return e.own, again
}

// FirstEpoch returns the epoch since which this router has scheduled undisputed, for
// whichever of its members. While that stays the same, nothing needs to be recovered.
func (e *Election) FirstEpoch() int64 { return e.ownSince }

// Scheduler returns the best claim that stands, this router's included.
func (e *Election) Scheduler() (Claim, bool) {
	best, found := e.own, e.stands(e.own)
	for _, r := range e.rivals {
		if e.stands(r.Claim) && (!found || e.compare(e.candidates[r.Member], e.candidates[best.Member]) > 0) {
			best, found = r.Claim, true
		}
	}
	return best, found
}

func (e *Election) silenceRivals(heardBy time.Duration) {
	for _, r := range slices.Backward(e.rivals) {
		switch router := r.Member.Router; {
		case r.heard > heardBy:
		case r.lost:
			e.Withdrawn(router)
		case !e.silent[router]:
			e.silent[router], e.stale = true, true
		}
	}
}

func (e *Election) count() {
	if !e.stale {
		return
	}
	var best Candidate
	consider := func(id MemberID) {
		if c, ok := e.candidates[id]; ok && !e.silent[id.Router] && (best.ID == MemberID{} || e.compare(c, best) > 0) {
			best = c
		}
	}
	if first := e.ranking.first(e.candidates); e.silent[first.ID.Router] {
		for id := range e.candidates {
			consider(id)
		}
	} else { // only an incumbent can beat it
		consider(first.ID)
		consider(e.own.Member)
		for _, r := range e.rivals {
			consider(r.Member)
		}
	}
	if best.ID != e.best.ID {
		e.awaited = 0
	}
	e.best, e.stale = best, false
}

// review makes, renews or gives up our own claim. It is kept until a better one
// is made, so that a newcomer which is slow to take over stops nothing.
func (e *Election) review(now time.Duration) {
	scheduler, scheduled := e.Scheduler()
	outbids := e.outdated && now >= e.outbidAt
	if outbids {
		e.outbidAt = now + outbidPause
	}
	disputed := outbids || e.own == Claim{}
	for _, r := range e.rivals {
		disputed = disputed || !r.met && e.stands(r.Claim)
		r.met = e.stands(r.Claim)
	}
	e.outdated = e.outdated && !disputed && e.best.ID.Router == e.self
	switch {
	case e.best.ID.Router != e.self:
		if e.own != (Claim{}) && (!scheduled || scheduler != e.own) {
			e.own = Claim{}
		}
	case disputed || e.best.ID != e.own.Member:
		e.epoch = max(now.Milliseconds(), e.epoch+1)
		e.own = Claim{e.best.ID, e.epoch}
		if disputed {
			e.ownSince = e.epoch
		}
	}
}

func (e *Election) stands(c Claim) bool {
	_, isMember := e.candidates[c.Member]
	return isMember && !e.silent[c.Member.Router]
}

func (e *Election) rival(router RouterID) *rival {
	for _, r := range e.rivals {
		if r.Member.Router == router {
			return r
		}
	}
	return nil
}

func (e *Election) isIncumbent(id MemberID) bool {
	r := e.rival(id.Router)
	return id == e.own.Member || r != nil && id == r.Member
}

// compare is positive if a is the better.
func (e *Election) compare(a, b Candidate) int {
	if a.Weight != b.Weight {
		return cmp.Compare(a.Weight, b.Weight)
	}
	switch isA, isB := e.isIncumbent(a.ID), e.isIncumbent(b.ID); {
	case isA && !isB:
		return 1
	case isB && !isA:
		return -1
	}
	return compareNames(a, b)
}
