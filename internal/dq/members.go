package dq

import (
	"cmp"
	"slices"

	"github.com/signalbox-router/signalbox/internal/linked"
)

// A Capacity says how much work a member may hold, and how much it is preferred.
type Capacity struct {
	Weight   uint32 // the greatest that is available gets a task
	Tasks    int    // how many hand-outs (a package is one) it may hold, those it holds included
	Messages int    // how many messages it may hold: those it holds plus its credit. 0: not available
}

// SetMember adds a member, or updates one. It keeps its turn unless its weight
// or its availability changes.
func (s *Scheduler) SetMember(id MemberID, c Capacity) {
	if id == (MemberID{}) {
		return
	}
	s.reviewRelieved()
	m := s.members.get(id)
	if m.tier == nil || m.capacity.Weight != c.Weight {
		s.members.leaveTier(m)
		s.members.joinTier(m, c.Weight)
	}
	m.capacity = c
	s.reviewMember(m)
}

// RemoveMember removes a member. Its tasks stay running until they are ended one by one.
func (s *Scheduler) RemoveMember(id MemberID) {
	s.reviewRelieved()
	if m := s.members.byID[id]; m != nil {
		s.members.leaveTier(m)
		s.reviewMember(m)
	}
}

// Running returns the number of hand-outs that a member holds.
func (s *Scheduler) Running(id MemberID) int {
	if m := s.members.byID[id]; m != nil {
		return m.handOuts
	}
	return 0
}

// reviewRelieved must precede any other use of the members.
func (s *Scheduler) reviewRelieved() {
	if m := s.relieved; m != nil {
		s.relieved = nil
		s.reviewMember(m)
	}
}

// reviewMember must follow every change to m.
func (s *Scheduler) reviewMember(m *member) {
	if m.tier == nil {
		if m.handOuts == 0 {
			delete(s.members.byID, m.id)
		}
		return
	}
	if m.bucket == unavailable && m.hasRoom() {
		s.stranded.noteAvailable(m.id)
	}
	s.members.file(m)
}

// A member is one that was set, or one that only holds tasks.
type member struct {
	id       MemberID
	capacity Capacity
	handOuts int
	messages int

	tier   *tier // nil unless it was set
	bucket int   // where turn is in tier.buckets, or unavailable
	turn   linked.Node[*member]
}

const unavailable = -1

func (m *member) hasRoom() bool {
	return m.handOuts < m.capacity.Tasks && m.messages < m.capacity.Messages
}

// A tier is the members of one weight.
type tier struct {
	weight    uint32
	index     int // in memberPool.tiers
	members   int
	available int
	buckets   []linked.List[*member] // the available ones by their hand-outs, each in turn
	filled    bitset                 // the buckets that are not empty
}

// A memberPool finds the best available member in a time that does not grow with their number.
//
// Invariant: a member that was set and has room is in the bucket for its
// hand-outs, in the tier for its weight. No other is in any bucket.
type memberPool struct {
	byID      map[MemberID]*member
	tiers     []*tier // from the greatest weight; each has a member
	open      bitset  // the tiers that have an available member
	available int
}

// get returns the member with that id, which it makes if need be.
func (p *memberPool) get(id MemberID) *member {
	m := p.byID[id]
	if m == nil {
		m = &member{id: id, bucket: unavailable}
		m.turn.Value = m
		p.byID[id] = m
	}
	return m
}

// choose returns the best available member that w allows, or nil.
func (p *memberPool) choose(w wishes) *member {
	var avoided *member
	for i := p.open.next(0); i >= 0; i = p.open.next(i + 1) {
		t := p.tiers[i]
		for b := t.filled.next(0); b >= 0; b = t.filled.next(b + 1) {
			for n := t.buckets[b].Front(); n != nil; n = n.Next() {
				switch m := n.Value; {
				case w.excludes(m.id):
				case m.id == w.avoid:
					avoided = m
				default:
					return m
				}
			}
		}
	}
	return avoided
}

// favourite returns the best available member, and for how many lone tasks in a row it stays so.
func (p *memberPool) favourite() (m *member, turns int) {
	if p.available == 0 {
		return nil, 0
	}
	t := p.tiers[p.open.next(0)]
	bucket := &t.buckets[t.filled.next(0)]
	if m = bucket.Front().Value; bucket.Len() > 1 {
		return m, 1
	}
	turns = min(m.capacity.Tasks-m.handOuts, m.capacity.Messages-m.messages)
	if rival := t.filled.next(m.bucket + 1); rival >= 0 {
		turns = min(turns, rival-m.bucket)
	}
	return m, turns
}

// file moves m to the back of the bucket where it belongs, unless it is there.
func (p *memberPool) file(m *member) {
	t := m.tier
	switch {
	case !m.hasRoom():
		p.unfile(m)
		return
	case m.bucket == m.handOuts:
		return
	case m.bucket != unavailable:
		t.takeOut(m)
	default:
		if t.available++; t.available == 1 {
			p.open.add(t.index)
		}
		p.available++
	}
	for len(t.buckets) <= m.handOuts {
		t.buckets = append(t.buckets, linked.List[*member]{})
	}
	m.bucket = m.handOuts
	bucket := &t.buckets[m.bucket]
	if bucket.PushBack(&m.turn); bucket.Len() == 1 {
		t.filled.add(m.bucket)
	}
}

func (t *tier) takeOut(m *member) {
	bucket := &t.buckets[m.bucket]
	if bucket.Remove(&m.turn); bucket.Len() == 0 {
		t.filled.remove(m.bucket)
	}
}

func (p *memberPool) unfile(m *member) {
	if m.bucket == unavailable {
		return
	}
	t := m.tier
	t.takeOut(m)
	if t.available--; t.available == 0 {
		p.open.remove(t.index)
	}
	p.available--
	m.bucket = unavailable
}

func (p *memberPool) joinTier(m *member, weight uint32) {
	i, found := slices.BinarySearchFunc(p.tiers, weight, func(t *tier, weight uint32) int {
		return cmp.Compare(weight, t.weight)
	})
	if !found {
		p.tiers = slices.Insert(p.tiers, i, &tier{weight: weight})
		p.renumber()
	}
	m.tier = p.tiers[i]
	m.tier.members++
}

func (p *memberPool) leaveTier(m *member) {
	t := m.tier
	if t == nil {
		return
	}
	p.unfile(m)
	m.tier = nil
	if t.members--; t.members == 0 {
		p.tiers = slices.Delete(p.tiers, t.index, t.index+1)
		p.renumber()
	}
}

func (p *memberPool) renumber() {
	p.open.clear()
	for i, t := range p.tiers {
		t.index = i
		if t.available > 0 {
			p.open.add(i)
		}
	}
}
