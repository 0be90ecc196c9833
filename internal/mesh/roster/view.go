package roster

import (
	"cmp"
	"slices"
	"sync"

	"github.com/hashicorp/memberlist"
)

// A view is our own copy of the membership, kept by memberlist's events.
// Memberlist.Members will not do: it points into state that goes on changing.
type view struct {
	id      string // of self
	changed signal // for reportChanges
	touched signal // the same, for followRoutes

	mu     sync.Mutex
	self   Member
	others map[string]entry // by router id
}

type entry struct {
	Member
	garbled bool // its metadata is unreadable, so it is not listed
}

func newView(self Member) *view {
	v := &view{id: self.ID, self: self, changed: newSignal(), touched: newSignal(), others: make(map[string]entry)}
	v.changed.raise()
	return v
}

// NotifyJoin implements memberlist.EventDelegate.
func (v *view) NotifyJoin(n *memberlist.Node) { v.NotifyUpdate(n) }

// NotifyUpdate implements memberlist.EventDelegate.
func (v *view) NotifyUpdate(n *memberlist.Node) {
	id := routerID(n.Name)
	if id == v.id {
		return
	}
	m, ok := parseMember(id, n.Meta)
	v.mu.Lock()
	defer v.mu.Unlock()
	v.others[id] = entry{Member: m, garbled: !ok}
	v.changed.raise()
	v.touched.raise()
}

// NotifyLeave implements memberlist.EventDelegate.
func (v *view) NotifyLeave(n *memberlist.Node) {
	v.mu.Lock()
	defer v.mu.Unlock()
	delete(v.others, routerID(n.Name))
	v.changed.raise()
	v.touched.raise()
}

func (v *view) own() Member {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.self
}

func (v *view) setOwn(self Member) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.self = self
	v.changed.raise()
}

// lacks reports whether a router is no member, or the member is another run of it.
func (v *view) lacks(route Route) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	e, ok := v.others[route.ID]
	return route.ID != v.id && (!ok || !e.garbled && e.Boot != route.Boot)
}

// members returns the roster, sorted by id.
func (v *view) members() []Member {
	v.mu.Lock()
	defer v.mu.Unlock()
	members := append(make([]Member, 0, 1+len(v.others)), v.self)
	for _, e := range v.others {
		if !e.garbled {
			members = append(members, e.Member)
		}
	}
	slices.SortFunc(members, func(a, b Member) int { return cmp.Compare(a.ID, b.ID) })
	return members
}
