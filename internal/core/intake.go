package core

import (
	"fmt"
	"time"

	"github.com/signalbox-router/signalbox/internal/idlist"
	"github.com/signalbox-router/signalbox/internal/overlay"
	"github.com/signalbox-router/signalbox/internal/policy"
	"github.com/signalbox-router/signalbox/internal/record"
	"github.com/signalbox-router/signalbox/internal/wire"
)

const (
	maxFlowWindow = 8 << 20

	// spareIntakes is how many an edge may have open beyond max_links.
	spareIntakes = 4096

	// largeGrantTime is how long an intake may keep others from a large grant without using its own.
	largeGrantTime = 5 * time.Second
)

// An intake is the far end of another router's [flow]. It grants that router
// bytes as the address has room, so that no number of them can flood this one.
type intake struct {
	peer    *peer
	id      int64
	address *address // held until it is closed
	closed  bool
	waiting
	relayed idlist.List[relayedTarget] // by number

	received, limit, wanted int64
	window                  int64 // the size of the last grant
	due                     bool  // it is in meshState.due
}

func (p *peer) openIntake(id int64, name string) error {
	if fault := checkAddress(name); fault != nil || id <= p.lastIntake {
		return fmt.Errorf("flow %d to %.80q cannot be opened", id, name)
	}
	// An honest router has a flow for each address with a consumer here, and for a few that have just lost theirs.
	if limit := p.core.settings.MaxLinks + spareIntakes; p.IsEdge() && p.intakes.Len() >= limit {
		return fmt.Errorf("the edge router has more than %d flows open", limit)
	}
	in := &intake{peer: p, id: id, address: p.core.address(name), limit: firstFlowWindow}
	in.address.hold()
	in.address.remoteSide().promised += in.limit
	in.address.remote.intakes++
	p.lastIntake = id
	p.intakes.Append(id, in)
	return nil
}

func (in *intake) close() {
	r := in.address.remote
	if r.promised -= in.unused(); r.large == in {
		r.large = nil
	}
	r.intakes--
	in.closed = true
	in.settleDecided()
	in.address.release()
}

func (in *intake) unused() int64 { return in.limit - in.received }

func (in *intake) onNote(n *record.Note) {
	switch n.Kind {
	case record.NoteWant:
		in.wanted = n.Number
		in.retry()
	case record.NoteGiveUp:
		if in.address.isStuck() {
			in.address.giveUpStuck(func(m *message) bool { return m.intake == in && m.anonymous == n.Number })
		}
	default:
		in.peer.intakes.Remove(in.id)
		in.close()
	}
}

// retry has the grant reviewed at the end of the batch.
func (in *intake) retry() {
	if m := in.peer.core.mesh; !in.due {
		in.due, m.due = true, append(m.due, in)
	}
}

func (in *intake) review() {
	if in.due = false; in.closed {
		return
	}
	r := in.address.remote
	memory := &r.core.memory
	room := int64(memory.room(&r.account))
	// Half of what is not promised to others; but where they hold it all, still a little.
	window := min(max((room-r.promised+in.unused())/2, min(room, firstFlowWindow)), maxFlowWindow)
	if need := in.wanted - in.received; need > max(window, in.unused()) && in.mayHave(need, room) {
		window = need
	}
	if limit := in.received + window; window > 2*in.unused() || limit >= in.wanted && in.wanted > in.limit {
		r.promised += window - in.unused()
		in.limit, in.window = limit, window
		in.peer.Answer(&record.Note{Kind: record.NoteGrant, Subject: in.id, Number: limit})
	}
	if in.wanted > in.limit {
		memory.await(&r.account, in)
	}
}

// mayHave reports whether the intake may be granted one message that is larger than its window.
func (in *intake) mayHave(need, room int64) bool {
	c, r := in.peer.core, in.address.remote
	switch {
	case need > flowCost(c.settings.MaxMessageSize): // it will be stripped, and cost nothing
		return true
	case need <= room-r.promised:
		return true
	case r.large != nil && c.now() < r.largeUntil:
		return false
	case room > 0 && c.memory.admitsReservation(&r.account, int(need)):
		r.large, r.largeLimit, r.largeUntil = in, in.wanted, c.now()+largeGrantTime
		return true
	}
	return false
}

// Parcel implements [overlay.PeerHandler].
func (p *peer) Parcel(label []byte, payload overlay.Payload) error {
	parcel := &p.core.mesh.incoming
	if err := parcel.Parse(label); err != nil {
		return fmt.Errorf("a parcel: %w", err)
	}
	return p.takeParcel(parcel, payload)
}

func (p *peer) takeParcel(parcel *record.Parcel, payload overlay.Payload) error {
	c := p.core
	in, ok := p.intakes.Get(parcel.Flow)
	if !ok || flowCost(parcel.Size) > in.unused() || !payload.Stripped && payload.Len() != parcel.Size {
		return fmt.Errorf("a parcel of %d bytes for flow %d does not fit what came before", parcel.Size, parcel.Flow)
	}
	first := p.targetsSeen + 1
	p.targetsSeen += int64(len(parcel.Targets))
	in.count(flowCost(parcel.Size))

	switch a := in.address; {
	case len(parcel.Task) > 0:
		return in.takeTask(parcel, payload)
	case payload.Stripped:
		in.refuse(parcel, first, wire.Errorf(wire.MessageSizeExceeded,
			"the message has %d bytes, which exceeds the max_message_size of a router on its way", parcel.Size))
	case a == c.management && !p.mayManage():
		in.refuse(parcel, first, c.denial("an edge router's clients cannot manage other routers, unless those have trust_edges: ask at an interior router"))
	case !in.hasRoomFor(parcel):
		in.turnAway(parcel, first)
	default:
		return in.admit(parcel, first, content{payload.Borrowed, payload.Body})
	}
	return nil
}

// hasRoomFor is the last word on a parcel. Grants can add up to too much: others
// may have taken the room since, and each new flow has its first window unasked.
func (in *intake) hasRoomFor(parcel *record.Parcel) bool {
	r := in.address.remote
	memory := &r.core.memory
	return r.account.used < memory.limit/2 && memory.used+wholeCost(parcel.Size)+len(parcel.Targets)*deliveryOverhead <= memory.limit
}

func (in *intake) count(cost int64) {
	r := in.address.remote
	r.promised -= cost
	if in.received += cost; in.unused() < max(in.window, firstFlowWindow)/2 {
		in.retry()
	}
	if r.large == in && in.received >= r.largeLimit {
		r.large = nil
		r.core.memory.ease(&r.account)
	}
}

func (in *intake) refuse(parcel *record.Parcel, first int64, cause *wire.Error) {
	state := wire.Rejected(cause)
	for i := range parcel.Targets {
		in.peer.tell(first+int64(i), record.FateRefused, state)
	}
}

var errNoMemory = undeliveredError("the router of the address has reached its memory_limit")

// turnAway sends back a message that was granted room which others have since taken.
func (in *intake) turnAway(parcel *record.Parcel, first int64) {
	p := in.peer
	for i, t := range parcel.Targets {
		switch c := p.core.localConsumer(t.Link); {
		case t.Link == record.AnyTarget:
			p.tell(first+int64(i), record.FateUndelivered, errNoMemory)
		case c == nil:
			p.tell(first+int64(i), record.FateGone, nil)
		default:
			c.watchOf(p).returning = true
			p.tell(first+int64(i), record.FateReturned, nil)
		}
	}
}

func (in *intake) admit(parcel *record.Parcel, first int64, content content) error {
	a, c := in.address, in.peer.core
	state, err := parseState(parcel.State)
	if err != nil {
		return fmt.Errorf("a parcel's state: %w", err)
	}
	a.counts.In++
	m := c.newMessage(&a.remote.account, a, content, parcel.Format)
	m.intake, m.anonymous, m.presettled, m.mode = in, parcel.Anonymous, parcel.Presettled, parcel.Mode
	m.hasTrace, m.keepsTrace = parcel.HasTrace, parcel.KeepsTrace
	m.relayed = parcel.Relayed && !parcel.Presettled
	m.hearSender(state, parcel.SenderSettled)
	if parcel.TTL != 0 {
		m.expires = c.now() + parcel.TTL
	}
	if parcel.Taps {
		a.copyToTaps(m)
	}
	for i, t := range parcel.Targets {
		if number := first + int64(i); t.Link == record.AnyTarget && len(parcel.Targets) == 1 && a.isAtHome() {
			m.number = in.awaited(number, m.presettled && a.dropsForAll())
			if a == c.management {
				m.requester = &Requester{User: parcel.User, Loopback: parcel.FromLoopback, Denied: policy.Abilities(parcel.Denied)}
			}
			if m.relayed {
				in.relayed.Append(number, relayedTarget{message: m})
			}
			a.route(m, nil)
		} else {
			in.place(m, t, number)
		}
	}
	m.routed()
	return nil
}

// awaited returns a target's number, or 0 if it is done with at once because
// it may be dropped: it must not hold its sender back before that.
func (in *intake) awaited(number int64, mayBeDropped bool) int64 {
	if mayBeDropped {
		in.peer.tell(number, record.FateAccepted, nil)
		return 0
	}
	return number
}

// place gives a message to the consumer that its router chose.
func (in *intake) place(m *message, t record.Target, number int64) {
	p := in.peer
	switch c := p.core.localConsumer(t.Link); {
	case c == nil || c.address != in.address:
		p.tell(number, record.FateGone, nil)
	case c.isReturning(p):
		p.tell(number, record.FateReturned, nil)
	default:
		d := m.newDelivery()
		d.pinned, d.metered, d.number = true, t.Metered, in.awaited(number, m.presettled && c.drops)
		if m.relayed {
			in.relayed.Append(number, relayedTarget{m, d})
		}
		if c.isReady() {
			c.take(d)
		} else {
			c.hold(d)
		}
	}
}

func (c *Core) localConsumer(link int64) *localConsumer {
	l, _ := c.links.Get(link)
	if consumer, ok := l.(*localConsumer); ok && !consumer.isRetired() {
		return consumer
	}
	return nil
}
