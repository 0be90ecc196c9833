package dq

import (
	"encoding/binary"
	"slices"
)

// strandedTasks are those that no available member could take when their turn
// came. They wait out of the way, grouped by the members that they exclude, so
// that later tasks pay nothing for them.
//
// Invariant: unless recheck is set, every group excludes every available member.
type strandedTasks struct {
	groups     map[string]*strandedGroup // none is empty
	excludedBy map[MemberID]int          // how many groups exclude each
	recheck    bool
}

type strandedGroup struct {
	name     string     // encodes excluded
	excluded []MemberID // sorted
	tasks    line[task] // by age
}

// strand puts t out of the way until a member that may take it is available.
func (s *Scheduler) strand(t *task) {
	g := s.stranded.groupFor(t.wishes())
	t.retry.group = g
	g.tasks.put(&t.retry.stranded, byAge(t.id))
	s.reconsider(t)
	s.reviewTouched()
}

// rescue brings back the oldest stranded task that an available member may take,
// unless rival, which may be nil, is older. It reports whether it did.
func (s *Scheduler) rescue(rival *task) bool {
	var oldest *task
	for _, g := range s.stranded.groups {
		t := g.tasks.first()
		if (oldest == nil || t.id.Compare(oldest.id) < 0) && s.members.choose(wishes{refused: g.excluded}) != nil {
			oldest = t
		}
	}
	if oldest == nil {
		s.stranded.recheck = false
		return false
	}
	if rival != nil && rival.id.Compare(oldest.id) < 0 {
		return false
	}
	s.stranded.remove(oldest)
	s.reconsider(oldest)
	s.reviewTouched()
	return true
}

// noteAvailable must be told of each member that becomes available.
func (st *strandedTasks) noteAvailable(id MemberID) {
	if len(st.groups) > 0 && st.excludedBy[id] < len(st.groups) {
		st.recheck = true
	}
}

func (st *strandedTasks) groupFor(w wishes) *strandedGroup {
	excluded := slices.Clone(w.refused)
	if i, found := slices.BinarySearchFunc(excluded, w.barred, MemberID.Compare); !found {
		excluded = slices.Insert(excluded, i, w.barred)
	}
	var name []byte
	for _, id := range excluded {
		name = binary.AppendUvarint(name, uint64(id.Router))
		name = binary.AppendVarint(name, id.Link)
	}
	g := st.groups[string(name)]
	if g == nil {
		g = &strandedGroup{name: string(name), excluded: excluded}
		st.groups[g.name] = g
		for _, id := range excluded {
			st.excludedBy[id]++
		}
	}
	return g
}

// remove takes a retried task out of its group, if it is in one.
func (st *strandedTasks) remove(t *task) {
	g := t.retry.group
	if g == nil {
		return
	}
	t.retry.group = nil
	t.retry.stranded.leave()
	if g.tasks.len() > 0 {
		return
	}
	delete(st.groups, g.name)
	for _, id := range g.excluded {
		if st.excludedBy[id]--; st.excludedBy[id] == 0 {
			delete(st.excludedBy, id)
		}
	}
}
