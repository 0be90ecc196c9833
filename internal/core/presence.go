package core

import (
	"iter"
	"slices"

	"github.com/signalbox-router/signalbox/internal/overlay"
	"github.com/signalbox-router/signalbox/internal/record"
)

// A Spread says which other routers have consumers of something, as the links of this one lead to them.
type Spread struct {
	Edges     []string // that have this router as their uplink
	Interiors []string // that have such consumers, or an edge with some
}

// add counts a router that has consumers.
func (s *Spread) add(o *overlay.Overlay, p *overlay.Peer) {
	list, id := &s.Interiors, p.ID()
	if p.IsEdge() {
		for uplink := range o.LinksOf(p) {
			if uplink == nil {
				list = &s.Edges
			} else {
				id = uplink.ID()
			}
			break
		}
	}
	if i, found := slices.BinarySearch(*list, id); !found {
		*list = slices.Insert(*list, i, id)
	}
}

// IsEmpty reports whether no other router has any.
func (s *Spread) IsEmpty() bool { return len(s.Edges)+len(s.Interiors) == 0 }

// A Presence describes an address of the mesh, whether or not this router uses it.
type Presence struct {
	Name               string
	Rule               *Rule // never changed
	IsBuiltIn          bool
	Senders, Consumers int // links to this router; the consumers include members of queues
	Spread

	Counts            // with what went to other routers and came from them
	Transit    uint64 // deliveries that went to other routers
	ToFallback uint64 // deliveries that its fallback has handed over
}

// AddressNames yields the addresses that are in use here, and if asked those that have
// consumers elsewhere. Some come twice. The core may do other work between any two.
func (c *Core) AddressNames(elsewhere bool) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, a := range c.addressList.From(0) {
			if a.isOfClients() && !yield(a.name) {
				return
			}
		}
		if c.mesh == nil || !elsewhere {
			return
		}
		for name := range c.mesh.overlay.Addresses() {
			if (c.addresses[name] != nil || c.hasRemoteConsumer(name)) && !yield(name) {
				return
			}
		}
	}
}

// consumingPeers yields the router of each consumer that the directory lists for an address.
func (c *Core) consumingPeers(name string) iter.Seq[*overlay.Peer] {
	return func(yield func(*overlay.Peer) bool) {
		if c.mesh == nil {
			return
		}
		for handler, entry := range c.mesh.overlay.Lookup(name) {
			role := record.ReceiverOf(entry.Details).Role
			if (role == record.RoleConsumer || role == record.RoleMember) && !yield(handler.(*peer).Peer) {
				return
			}
		}
	}
}

func (c *Core) hasRemoteConsumer(name string) bool {
	for range c.consumingPeers(name) {
		return true
	}
	return false
}

// Presence describes the address with a normalised name, if any router uses it.
func (c *Core) Presence(name string) (Presence, bool) {
	p := Presence{Name: name}
	for other := range c.consumingPeers(name) {
		p.Spread.add(c.mesh.overlay, other)
	}
	a := c.addresses[name]
	if a == nil {
		p.Rule = c.rule(name)
		return p, !p.IsEmpty()
	}
	p.Rule, p.IsBuiltIn, p.Senders, p.Counts = a.rule, a.isBuiltIn(), a.senders.Len(), a.counts.total()
	for link := range a.consumers.All() {
		if !link.Value.isRemote {
			p.Consumers++
		}
	}
	if a.remote != nil {
		p.Transit = a.remote.transit
	}
	if a.fallback != nil {
		p.ToFallback = a.fallback.counts.Out
	}
	return p, a.isOfClients()
}
