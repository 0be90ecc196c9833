package overlay

import (
	"fmt"
	"time"

	"github.com/signalbox-router/signalbox/internal/buffer"
	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/idlist"
	"github.com/signalbox-router/signalbox/internal/record"
)

const (
	// The window is the bytes that may be unacknowledged. It halves after a
	// loss, since a router on the way may have run out of room, and then recovers.
	minWindow, maxWindow = 64 << 10, 8 << 20

	itemOverhead = 64 // beside a label and a payload

	// Acknowledgements ride on other items where they can.
	ackAfterBytes = minWindow / 2
	ackDelay      = 20 * time.Millisecond

	// A probe is sent when nothing has been acknowledged for a while; sooner when routes have changed.
	probeAfterReroute, probeAfter, maxProbeAfter = 20 * time.Millisecond, 100 * time.Millisecond, time.Second

	// maxNotesSize is the size at which notes leave without waiting for the end of the batch.
	maxNotesSize = 32 << 10
)

// A channel carries items to and from one peer, once each and in order.
//
// Links lose nothing while they last, so an item is sent again only on
// evidence: the peer reports a gap, by itself or in answer to a probe that
// followed the items along their path. A slow path causes no repeats.
//
// Invariant: acked ≤ sent ≤ next, and unacked holds the items from acked to next.
type channel struct {
	generation int64
	used       bool // in this generation

	unacked           idlist.List[item]
	acked, sent, next int64
	inFlight, window  int // bytes; in flight are the items from acked to sent
	round             int64
	mayRewind         bool
	blocked           bool // the handler was refused room
	probeAt           time.Duration
	probeWait         time.Duration
	notes             []byte // that are not yet an item
	unackedNotes      int    // bytes

	received int64
	unsaid   int // bytes received and not acknowledged
	ackAt    time.Duration
	gapRound int64 // the last round of which a gap was reported, plus one
	isDirty  bool  // the peer is in Overlay.dirty
}

// An item is a parcel or notes, kept until it is acknowledged.
type item struct {
	label []byte
	body  *buffer.Body // nil for notes
	size  int
}

func newChannel(generation int64) channel {
	return channel{
		generation: generation, window: maxWindow, mayRewind: true,
		probeAt: endpoint.Never, probeWait: probeAfter, ackAt: endpoint.Never,
	}
}

// restart gives up the channel's contents. Since a generation is never entered
// twice, both ends agree on the state of one that they share.
func (p *Peer) restart(generation int64) {
	for _, it := range p.unacked.From(0) {
		p.overlay.free(it)
	}
	isDirty := p.isDirty
	p.channel = newChannel(generation)
	p.isDirty = isDirty
}

// startOver restarts the channel of our own accord. The peer may be waiting for
// results that will now never come, so it is told by an item, which cannot get lost.
func (p *Peer) startOver(generation int64) {
	p.restart(generation)
	p.addStop(p.push(nil, nil))
	p.overlay.originate(nil)
}

// HasRoom reports whether a message may be sent now. After a no, the handler is
// told when that may have changed: it is unblocked, rerouted or reset.
func (p *Peer) HasRoom() bool {
	room := p.reachable && p.sent == p.next && p.inFlight < p.window
	p.blocked = p.blocked || !room
	return room
}

// A Stop is one destination of a message, with what that router is to be told about it.
type Stop struct {
	Peer  *Peer
	Label []byte
}

// Send sends a message to routers that have room, with one copy on each link.
// It copies the labels and shares the body.
func (o *Overlay) Send(body *buffer.Body, stops []Stop) {
	for _, s := range stops {
		s.Peer.sendNotes() // what was said before goes first
	}
	for _, s := range stops {
		s.Peer.addStop(s.Peer.push(s.Label, body.Share()))
	}
	o.originate(body)
}

// Note sends a note, in order with the channel's messages. Notes need no room:
// there are only as many as messages and links give cause for.
func (p *Peer) Note(n *record.Note) {
	if p.notes = n.Append(p.notes); len(p.notes) >= maxNotesSize {
		p.sendNotes()
	} else {
		p.markDirty()
	}
}

func (p *Peer) markDirty() {
	if !p.isDirty {
		p.isDirty, p.overlay.dirty = true, append(p.overlay.dirty, p)
	}
}

func (p *Peer) flush() {
	p.isDirty = false
	if p.sendNotes(); p.unsaid >= ackAfterBytes {
		p.signal(record.ItemAck, 0)
	}
}

func (p *Peer) sendNotes() {
	if len(p.notes) == 0 {
		return
	}
	caughtUp := p.sent == p.next
	if it := p.push(p.notes, nil); caughtUp {
		p.addStop(it)
		p.overlay.originate(nil)
	}
	p.notes = p.notes[:0]
}

// push numbers an item and keeps it.
func (p *Peer) push(label []byte, body *buffer.Body) item {
	o := p.overlay
	it := item{body: body, size: itemOverhead + len(label)}
	if body != nil {
		it.size += body.Len()
	} else {
		p.unackedNotes += it.size
	}
	if len(label) <= buffer.MaxChunk {
		it.label = o.pool.Get(len(label))
	}
	it.label = append(it.label, label...)
	p.unacked.Append(p.next, it)
	p.next++
	if p.used = true; p.probeAt == endpoint.Never {
		p.probeIn(probeAfter)
	}
	return it
}

func (o *Overlay) free(it item) {
	if len(it.label) <= buffer.MaxChunk {
		o.pool.Put(it.label)
	}
	if it.body != nil {
		it.body.Release()
	}
}

// addStop puts the first item that is not in flight into the packet that is being made.
func (p *Peer) addStop(it item) {
	kind := record.ItemParcel
	if it.body == nil {
		kind = record.ItemNotes
	}
	p.address(&record.Item{Kind: kind, Round: p.round, Seq: p.sent, Label: it.label})
	p.sent++
	p.inFlight += it.size
}

func (p *Peer) address(it *record.Item) {
	if p.via == nil {
		return // as good as lost; a probe finds out once there is a route
	}
	it.Generation, it.Ack = p.generation, p.received
	p.unsaid, p.ackAt = 0, endpoint.Never
	fork := p.overlay.router.fork(p.via)
	fork.stops = it.AppendStop(fork.stops, p.node)
}

// signal sends an item that has no number of its own.
func (p *Peer) signal(kind record.ItemKind, round int64) {
	p.address(&record.Item{Kind: kind, Round: round, Seq: p.sent})
	p.overlay.originate(nil)
}

func (p *Peer) probeIn(wait time.Duration) {
	p.probeWait, p.probeAt = wait, p.overlay.host.Now()+wait
	p.overlay.host.WakeBy(p.probeAt)
}

func (p *Peer) probe(nextIn time.Duration) {
	p.mayRewind = true
	p.signal(record.ItemProbe, p.round)
	p.probeIn(nextIn)
}

// checkPath follows a change anywhere in the mesh, which may have swallowed what was in flight.
func (p *Peer) checkPath() {
	if p.acked < p.next {
		p.probe(probeAfterReroute)
	} else if p.unsaid > 0 {
		p.signal(record.ItemAck, 0)
	}
}

func (p *Peer) tickChannel() {
	if p.overlay.isDue(p.probeAt) {
		p.probe(min(2*p.probeWait, maxProbeAfter))
	}
	if p.overlay.isDue(p.ackAt) {
		p.signal(record.ItemAck, 0)
	}
}

// receive handles a stop that has reached us.
func (p *Peer) receive(stop []byte, payload Payload) error {
	var it record.Item
	if err := it.Parse(stop); err != nil {
		return err
	}
	switch {
	case it.Generation < p.generation:
		if it.Kind != record.ItemAck {
			p.signal(record.ItemAck, 0)
		}
		return nil
	case it.Generation > p.generation:
		p.restart(it.Generation)
		p.handler.Reset()
	}
	err := p.onItem(&it, payload)
	if err == nil {
		err = p.checkUnacknowledged()
	}
	if err != nil {
		p.startOver(p.generation + 1) // sent again, it would be garbled again
		p.handler.Reset()
	}
	return err
}

func (p *Peer) onItem(it *record.Item, payload Payload) error {
	if it.Ack > p.next {
		return fmt.Errorf("%d items are acknowledged, but only %d were sent", it.Ack, p.next)
	}
	if it.Ack > p.acked {
		p.acknowledge(it.Ack)
	}
	switch {
	case it.Kind == record.ItemAck:
	case it.Kind == record.ItemGap:
		p.rewind(it.Round)
	case it.Seq > p.received:
		if it.Kind == record.ItemProbe || p.gapRound != it.Round+1 {
			p.gapRound = it.Round + 1
			p.signal(record.ItemGap, it.Round)
		}
	case it.Kind == record.ItemProbe:
		p.signal(record.ItemAck, 0)
	default:
		return p.onNumbered(it, payload)
	}
	return nil
}

func (p *Peer) onNumbered(it *record.Item, payload Payload) error {
	if p.unsaid += itemOverhead + len(it.Label) + payload.Len(); p.unsaid >= ackAfterBytes {
		p.markDirty()
	}
	if p.ackAt == endpoint.Never {
		p.ackAt = p.overlay.host.Now() + ackDelay
		p.overlay.host.WakeBy(p.ackAt)
	}
	if it.Seq < p.received {
		return nil // a repeat
	}
	p.received++
	if p.used = true; it.Kind == record.ItemParcel {
		return p.handler.Parcel(it.Label, payload)
	}
	return p.handler.Notes(it.Label)
}

func (p *Peer) acknowledge(upTo int64) {
	for ; p.acked < upTo; p.acked++ {
		_, it, _ := p.unacked.Take(p.acked, p.acked)
		if p.acked < p.sent {
			p.inFlight -= it.size
		}
		if it.body == nil {
			p.unackedNotes -= it.size
		}
		p.window = min(p.window+it.size/8, maxWindow)
		p.overlay.free(it)
	}
	p.sent, p.mayRewind, p.probeAt = max(p.sent, upTo), true, endpoint.Never
	if p.acked < p.next {
		p.probeIn(probeAfter)
	}
	p.resume()
}

// rewind starts a new round from the first item that is missing. Without
// progress it waits for the next probe, so as not to flood a path that drops everything.
func (p *Peer) rewind(round int64) {
	if round == p.round && p.mayRewind && p.acked < p.next {
		p.round++
		p.sent, p.inFlight, p.mayRewind = p.acked, 0, false
		p.window = max(p.window/2, minWindow)
		p.resume()
	}
}

// resume sends again what the window allows, and then lets the handler go on.
func (p *Peer) resume() {
	if p.sent < p.next {
		for _, it := range p.unacked.From(p.sent) {
			if p.inFlight >= p.window {
				return
			}
			p.addStop(it)
			p.overlay.originate(it.body)
		}
	}
	if p.blocked && p.inFlight < p.window {
		p.blocked = false
		p.handler.Unblocked()
	}
}
