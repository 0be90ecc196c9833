package mesh

import (
	"cmp"
	"iter"
	"maps"
	"slices"
)

// An Entry says that one of a router's links has to do with an address.
type Entry struct {
	// Link is the link's number on its router, which uses none twice.
	Link    uint64
	Address string
	// Details is whatever else other routers need to know of the link. The
	// directory does not read it.
	Details string
}

// A Change adds an entry, replaces its details, or removes it.
type Change struct {
	Entry
	Removed bool
}

// A Directory lists the receiving links of every router. A router's list has a
// version, which starts at 0 and grows by one with each change. The zero
// Directory is empty and ready to use.
type Directory struct {
	lists     map[Node]*list
	addresses map[string]*listing // the oldest of each
}

type list struct {
	version  uint64
	listings map[uint64]*listing
}

// A listing is an entry, in a ring with the others of its address.
type listing struct {
	Entry
	node       Node
	prev, next *listing
}

// Version returns the version of a node's list.
func (d *Directory) Version(n Node) uint64 {
	if l := d.lists[n]; l != nil {
		return l.version
	}
	return 0
}

// Apply makes the next change to a node's list. A removal needs only its Link,
// and is returned whole. Apply reports false for a change that has no effect,
// though even that one counts towards the version.
func (d *Directory) Apply(n Node, c Change) (Change, bool) {
	l := d.list(n)
	l.version++
	return d.apply(n, l, c)
}

// Replace sets a node's list to a later version, and returns the changes that this amounts to.
func (d *Directory) Replace(n Node, version uint64, entries []Entry) []Change {
	l := d.list(n)
	l.version = version
	stays := make(map[uint64]bool, len(entries))
	for _, e := range entries {
		stays[e.Link] = true
	}
	var changes []Change
	apply := func(c Change) {
		if c, ok := d.apply(n, l, c); ok {
			changes = append(changes, c)
		}
	}
	old := d.Entries(n)
	// Additions come first, so that an address whose consumer was replaced never seems to have none.
	for _, e := range entries {
		apply(Change{Entry: e})
	}
	for _, e := range old {
		if !stays[e.Link] {
			apply(Change{e, true})
		}
	}
	return changes
}

// Forget drops a node's list.
func (d *Directory) Forget(n Node) {
	d.Replace(n, 0, nil)
	delete(d.lists, n)
}

// Entries returns a node's list, oldest link first.
func (d *Directory) Entries(n Node) []Entry {
	l := d.lists[n]
	if l == nil {
		return nil
	}
	entries := make([]Entry, 0, len(l.listings))
	for listing := range maps.Values(l.listings) {
		entries = append(entries, listing.Entry)
	}
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Compare(a.Link, b.Link) })
	return entries
}

// Lookup yields the entries of an address with their nodes, in the order that
// they were added. The loop may not change the directory.
func (d *Directory) Lookup(address string) iter.Seq2[Node, Entry] {
	return func(yield func(Node, Entry) bool) {
		first := d.addresses[address]
		for l := first; l != nil && yield(l.node, l.Entry) && l.next != first; {
			l = l.next
		}
	}
}

// Addresses yields the addresses that have entries, in no order. The directory may
// change meanwhile: an address that comes or goes may be left out, or yielded twice.
func (d *Directory) Addresses() iter.Seq[string] { return maps.Keys(d.addresses) }

func (d *Directory) list(n Node) *list {
	if d.lists == nil {
		d.lists, d.addresses = map[Node]*list{}, map[string]*listing{}
	}
	if d.lists[n] == nil {
		d.lists[n] = &list{listings: map[uint64]*listing{}}
	}
	return d.lists[n]
}

func (d *Directory) apply(n Node, l *list, c Change) (Change, bool) {
	held := l.listings[c.Link]
	switch {
	case held == nil && c.Removed:
		return c, false
	case held == nil:
		held = &listing{Entry: c.Entry, node: n}
		l.listings[c.Link] = held
		d.link(held)
	case c.Removed:
		delete(l.listings, c.Link)
		d.unlink(held)
	case held.Details == c.Details:
		return c, false
	default:
		held.Details = c.Details // a link never changes its address
	}
	return Change{held.Entry, c.Removed}, true
}

func (d *Directory) link(l *listing) {
	first := d.addresses[l.Address]
	if first == nil {
		l.prev, l.next, d.addresses[l.Address] = l, l, l
		return
	}
	l.Address = first.Address // one copy of the name serves them all
	l.prev, l.next = first.prev, first
	l.prev.next, first.prev = l, l
}

func (d *Directory) unlink(l *listing) {
	l.prev.next, l.next.prev = l.next, l.prev
	switch {
	case l.next == l:
		delete(d.addresses, l.Address)
	case d.addresses[l.Address] == l:
		d.addresses[l.Address] = l.next
	}
}
