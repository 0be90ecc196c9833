package core

import (
	"slices"

	"github.com/signalbox-router/signalbox/internal/idlist"
	"github.com/signalbox-router/signalbox/internal/mesh"
	"github.com/signalbox-router/signalbox/internal/record"
)

// This file keeps addresses in step with the mesh's directory. An entry costs
// this router nothing more until an address of that name exists here.

// publish lists a link in the directory, or changes what it says of it.
func (l *clientLink) publish(details record.Receiver) {
	if m := l.conn.core.mesh; m != nil && l.address.isListed() {
		details.Container, l.listed = l.conn.container, true
		m.overlay.Publish(mesh.Change{Entry: mesh.Entry{Link: uint64(l.id), Address: l.address.name, Details: details.Details()}})
	}
}

func (l *clientLink) withdraw() {
	if l.listed {
		l.conn.core.mesh.overlay.Publish(mesh.Change{Entry: mesh.Entry{Link: uint64(l.id)}, Removed: true})
		l.listed = false
	}
}

// isListed reports whether the directory says where the address's consumers are.
func (a *address) isListed() bool { return !a.isBuiltIn() && home(a.name) == "" }

// isAtHome reports whether the address's name points to this router.
func (a *address) isAtHome() bool {
	return a == a.core.management || home(a.name) == a.core.settings.ID
}

// discover makes an address for which another router has a consumer, and holds it to the end of the batch.
func (m *meshState) discover(name string) *address {
	found := m.peer(home(name)) != nil
	for _, entry := range m.overlay.Lookup(name) {
		if !record.IsOfRoute(entry.Details) {
			found = true
			break
		}
	}
	if !found {
		return nil
	}
	a := m.core.address(name)
	a.hold()
	m.discovered = append(m.discovered, a)
	return a
}

// findRemotes gives a new address the consumers that it has on other routers.
func (a *address) findRemotes() {
	m := a.core.mesh
	if m == nil {
		return
	}
	id := home(a.name)
	if id == "" {
		for handler, entry := range m.overlay.Lookup(a.name) {
			if record.IsOfLink(entry.Details) {
				handler.(*peer).list(a, entry)
			}
		}
		return
	}
	if id != a.core.settings.ID {
		if m.homed[id] == nil {
			m.homed[id] = &idlist.List[*address]{}
		}
		m.homed[id].Append(a.id, a)
		if p := m.peer(id); p != nil {
			p.addHomed(a)
		}
	}
}

// forgetRemotes undoes findRemotes, for an address that nothing holds any more.
func (a *address) forgetRemotes() {
	m := a.core.mesh
	if m == nil {
		return
	}
	for link := range a.consumers.All() {
		link.Value.way.(*remoteConsumer).forget()
	}
	if a.remote != nil {
		for _, f := range a.remote.flows {
			a.core.timers.Disarm(&f.timer)
		}
	}
	if id := home(a.name); m.homed[id] != nil {
		if m.homed[id].Remove(a.id); m.homed[id].Len() == 0 {
			delete(m.homed, id)
		}
	}
}

// addHomed gives an address whose name points to the peer one consumer that stands for whatever is there.
func (p *peer) addHomed(a *address) {
	p.addConsumer(a, record.AnyTarget, record.Receiver{Container: p.ID(), FirstCredit: 1})
}

// Listed implements [overlay.PeerHandler].
func (p *peer) Listed(change mesh.Change) {
	if record.IsOfRoute(change.Details) {
		p.listRoute(change)
		return
	}
	if record.IsOfQueue(change.Details) {
		p.listQueue(change)
		return
	}
	a := p.core.addresses[change.Address]
	if a == nil || !a.isListed() || change.Link == record.AnyTarget {
		return
	}
	a.hold()
	defer a.release()
	if change.Removed {
		p.unlist(a, change.Entry)
	} else {
		p.list(a, change.Entry)
	}
}

func (p *peer) list(a *address, entry mesh.Entry) {
	if !p.mayManage() && a.name == EventsAddress {
		return // its clients cannot manage this router
	}
	link := int64(entry.Link)
	details := record.ReceiverOf(entry.Details)
	// No link changes its role, but an entry that did must leave nothing behind.
	p.dropTapOrConsumer(a, link, details.Role)
	switch {
	case details.Role == record.RoleTap:
		a.flowTo(p).addTap(link)
	case details.Role == record.RoleCreator:
		if p.made(a) {
			*a.dynamic = dynamic{creator: remoteCreator}
			a.reviewSenders()
		}
	case details.Role != record.RoleConsumer: // of a later version
	case p.consumers[link] != nil:
		p.consumers[link].credited(details.FirstCredit)
	case link != record.AnyTarget:
		p.addConsumer(a, link, details)
	}
}

func (p *peer) unlist(a *address, entry mesh.Entry) {
	p.dropTapOrConsumer(a, int64(entry.Link), record.RoleCreator)
	if record.ReceiverOf(entry.Details).Role == record.RoleCreator && p.made(a) {
		a.delete()
	}
}

// dropTapOrConsumer removes what stands for a link here, unless that has the given role.
func (p *peer) dropTapOrConsumer(a *address, link int64, unless record.Role) {
	if c := p.consumers[link]; c != nil && unless != record.RoleConsumer {
		c.remove()
	}
	if a.remote != nil && a.remote.tapped > 0 && unless != record.RoleTap {
		a.flowTo(p).removeTap(link)
	}
}

// made reports whether a is one of the peer's dynamic addresses.
func (p *peer) made(a *address) bool {
	router, _ := splitDynamic(a.name)
	return a.dynamic != nil && router == p.ID()
}

func (f *flow) addTap(link int64) {
	if !slices.Contains(f.taps, link) {
		f.taps = append(f.taps, link)
		f.address.remote.tapped++
	}
}

func (f *flow) removeTap(link int64) {
	if i := slices.Index(f.taps, link); i >= 0 {
		f.taps = slices.Delete(f.taps, i, i+1)
		f.address.remote.tapped--
	}
	f.dropIfUnused()
}
