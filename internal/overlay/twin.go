package overlay

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/mesh"
	"github.com/signalbox-router/signalbox/internal/record"
)

// twinPatience is how long two routers with one id must both seem to be in reach
// before one is cut off. Stale adverts can make a former run seem to be, and the
// link that would be closed may be the only one that can bring the fresh ones.
const twinPatience = time.Second

// Admit returns why a router may not be a neighbour, if it may not.
func (o *Overlay) Admit(n Neighbor) error {
	node := mesh.Node(n.Boot)
	switch {
	case o.stopping:
		return errors.New(shuttingDown)
	case n.ID == o.settings.ID || node == o.settings.Node:
		return twinError(n.ID)
	case n.Edge && o.settings.Edge:
		return fmt.Errorf("%q and %q are both edge routers: let each join an interior one", o.settings.ID, n.ID)
	}
	for p := range o.Peers() {
		switch {
		case p.node == node && (p.ID() != n.ID || p.IsEdge() != n.Edge):
			return fmt.Errorf("%q has the boot id of %q: restart it", n.ID, p.ID())
		case p.node == node || p.ID() != n.ID:
		case p.IsEdge() && !n.Edge: // the edge will have to give way
		case p.reachable:
			return twinError(n.ID)
		case n.Edge && !p.IsEdge():
			return fmt.Errorf("the edge router %q has the id of an interior one: give it an id of its own", n.ID)
		}
	}
	return nil
}

func twinError(id string) error {
	return fmt.Errorf("another router of the mesh has the id %q: give each its own with [router] id or --id. "+
		"If it has just restarted, this passes within the link_timeout", id)
}

// dropTwins settles a clash that admission could not see, as when two meshes
// merge. Every router stops routing to the loser, and its neighbours close their links to it.
func (o *Overlay) dropTwins(routes map[mesh.Node]mesh.Route) {
	former := o.clashes
	o.clashes, o.clashesDueAt = nil, endpoint.Never
	winners := map[string]*record.Advert{o.self.ID: &o.self}
	for _, p := range o.peerList {
		if _, ok := routes[p.node]; !ok {
			continue
		}
		loser, winner := &p.advert, winners[p.ID()]
		if winner == nil {
			winners[p.ID()] = loser
			continue
		}
		lasting := o.noteClash(p.ID(), former) || loser.Edge != winner.Edge
		if winner != &o.self && o.outranks(loser, winner, lasting) {
			winners[p.ID()], loser = loser, winner
		}
		if delete(routes, loser.Node); lasting {
			o.cutOff(loser)
		}
	}
}

// noteClash reports whether the clash over an id has outlasted our patience.
func (o *Overlay) noteClash(id string, former map[string]time.Duration) bool {
	due, known := former[id]
	if !known {
		due = o.host.Now() + twinPatience
	}
	if o.clashes == nil {
		o.clashes = map[string]time.Duration{}
	}
	if o.clashes[id] = due; o.isDue(due) {
		return true
	}
	o.clashesDueAt = min(o.clashesDueAt, due)
	return false
}

// outranks reports whether a keeps the id that it shares with b. In the end the older does.
func (o *Overlay) outranks(a, b *record.Advert, lasting bool) bool {
	isOlder := cmp.Or(cmp.Compare(a.Started, b.Started), cmp.Compare(a.Node, b.Node)) < 0
	switch present := o.byID[a.ID]; {
	case a.Edge != b.Edge: // an edge is trusted less than its clock
		return b.Edge
	case lasting:
		return isOlder
	case present != nil && (present.node == a.Node || present.node == b.Node):
		return present.node == a.Node
	}
	return !isOlder // a restart is likelier than a twin
}

func (o *Overlay) cutOff(twin *record.Advert) {
	for _, l := range slices.Clone(o.links) {
		if l.node() == twin.Node {
			l.fail(twinError(twin.ID))
			o.host.WakeBy(o.pace.next)
		}
	}
}
