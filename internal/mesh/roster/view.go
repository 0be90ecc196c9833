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
	changed signal

	mu     sync.Mutex
	self   Member
	others map[string]entry // by router id
}

type entry struct {
	Member
	garbled  bool // its metadata is unreadable, so it is not listed
	outdated bool // its last datagram came from another run than the one described
}

func newView(self Member) *view {
	v := &view{id: self.ID, self: self, changed: newSignal(), others: make(map[string]entry)}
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
}

// NotifyLeave implements memberlist.EventDelegate.
func (v *view) NotifyLeave(n *memberlist.Node) {
	v.mu.Lock()
	defer v.mu.Unlock()
	delete(v.others, routerID(n.Name))
	v.changed.raise()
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

// heardFrom notes which run of a router has sent us a datagram.
func (v *view) heardFrom(id string, boot uint64) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if e, ok := v.others[id]; ok && !e.garbled {
		e.outdated = e.Boot != boot
		v.others[id] = e
	}
}

// lacking returns those of ids that are not members, or whose entries are outdated.
func (v *view) lacking(ids idSet) []string {
	v.mu.Lock()
	defer v.mu.Unlock()
	var lacking []string
	for id := range ids {
		if e, ok := v.others[id]; !ok || e.outdated {
			lacking = append(lacking, id)
		}
	}
	return lacking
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
