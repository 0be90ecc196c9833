package core

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/signalbox-router/signalbox/internal/idlist"
	"github.com/signalbox-router/signalbox/internal/mesh"
	"github.com/signalbox-router/signalbox/internal/overlay"
	"github.com/signalbox-router/signalbox/internal/queue"
	"github.com/signalbox-router/signalbox/internal/record"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// A peer is another router while it is present. It implements [overlay.PeerHandler].
type peer struct {
	*overlay.Peer
	core      *Core
	consumers map[int64]*remoteConsumer // of the addresses that exist here
	resets    int                       // of its channel

	// What we send it.
	flows                          idlist.List[*flow]        // the open ones
	blocked                        []*flow                   // that wait for room in the channel
	underWay                       idlist.List[*delivery]    // by their numbers as targets
	consigned                      idlist.List[*consignment] // likewise, by that of the last car
	polls                          map[int64]*remoteConsumer
	lastFlow, lastTarget, lastPoll int64

	// What it sends us.
	intakes     idlist.List[*intake]
	lastIntake  int64
	targetsSeen int64
	report      report

	routed routedLinks
}

func newPeer(c *Core, router *overlay.Peer) *peer {
	p := &peer{Peer: router, core: c, consumers: map[int64]*remoteConsumer{}, polls: map[int64]*remoteConsumer{}}
	c.mesh.peers[p.router().ID] = p
	c.emit(event{Event: "router-joined", Peer: p.ID()})
	if homed := c.mesh.homed[p.ID()]; homed != nil {
		for _, a := range homed.From(0) {
			p.addHomed(a)
		}
	}
	return p
}

// mayManage reports whether the router's clients may use our management and events.
func (p *peer) mayManage() bool { return !p.IsEdge() || p.core.mesh.trustsEdges }

// note sends a note about the messages that we send, in order with them.
func (p *peer) note(kind record.NoteKind, subject, number int64) {
	p.Note(&record.Note{Kind: kind, Subject: subject, Number: number})
}

// eachConsumer calls do for each, in a fixed order, with its address held. Do may remove any.
func (p *peer) eachConsumer(do func(*remoteConsumer)) {
	for _, key := range slices.Sorted(maps.Keys(p.consumers)) {
		if c := p.consumers[key]; c != nil {
			c.address.hold()
			do(c)
			c.address.release()
		}
	}
}

func (p *peer) Rerouted() {
	p.eachConsumer(func(c *remoteConsumer) { c.member.SetCost(p.Cost()) })
	p.Unblocked()
	p.eachConsumer(func(c *remoteConsumer) {
		c.supply()
		c.address.supplyNearest(c.group)
	})
}

func (p *peer) Unblocked() {
	p.unblockRoutedLinks()
	if p.core.mesh.overlay.KeepsLanesShort() { // or else all are equal
		slices.SortStableFunc(p.blocked, func(a, b *flow) int { return cmp.Compare(b.priority(), a.priority()) })
	}
	// Those that find the channel full again go to the back, so equals get their turns.
	n := 0
	for waiting := len(p.blocked); n < waiting && p.HasRoom(); n++ {
		f := p.blocked[n]
		f.blocked = false
		f.address.remote.dispatch()
	}
	if p.blocked = slices.Delete(p.blocked, 0, n); len(p.blocked) > 0 {
		p.HasRoom() // to be told again
	}
}

func (p *peer) Reset() {
	p.disconnectQueues((*queue.Queue).Reset)
	p.abandon()
	p.Rerouted()
	p.eachConsumer(func(c *remoteConsumer) { c.address.remote.dispatch() }) // those that waited for a grant
}

func (p *peer) Left() {
	delete(p.core.mesh.peers, p.router().ID)
	p.disconnectQueues((*queue.Queue).Lost)
	p.abandon()
	p.eachConsumer((*remoteConsumer).remove)
	for _, entry := range p.Entries() {
		p.Listed(mesh.Change{Entry: entry, Removed: true})
	}
	p.core.emit(event{Event: "router-left", Peer: p.ID()})
}

var resultLost = result{inDoubt, wire.Rejected(wire.Errorf(conditionInDoubt,
	"the message was sent to its consumer's router, which went out of reach before it told the outcome"))}

// abandon forgets all that the two routers have said to each other.
func (p *peer) abandon() {
	p.resets++
	p.abandonRoutedLinks()
	for id, in := range p.intakes.From(0) {
		p.intakes.Remove(id)
		in.close()
	}
	p.report, p.targetsSeen, p.lastIntake = report{}, 0, 0
	clear(p.polls)
	for _, c := range p.consumers {
		c.reset()
	}
	p.conclude(0, math.MaxInt64, record.FateInDoubt, resultLost)
	for _, f := range p.flows.From(0) {
		f.close()
	}
	p.lastTarget = 0
}
