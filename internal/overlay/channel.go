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
	peer    *Peer
	express bool // its items travel with the control records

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
	isDirty  bool  // it is in Overlay.dirty
}

// An item is a parcel or notes, kept until it is acknowledged.
type item struct {
	label []byte
	body  *buffer.Body // nil for notes
	size  int
}

// reset gives up the channel's contents.
func (c *channel) reset() {
	for _, it := range c.unacked.From(0) {
		c.peer.overlay.free(it)
	}
	*c = channel{
		peer: c.peer, express: c.express, isDirty: c.isDirty, window: maxWindow, mayRewind: true,
		probeAt: endpoint.Never, probeWait: probeAfter, ackAt: endpoint.Never,
	}
}

// note needs no room: there are only as many as messages and links give cause for.
func (c *channel) note(n *record.Note) {
	if c.notes = n.Append(c.notes); len(c.notes) >= maxNotesSize {
		c.sendNotes()
	} else {
		c.markDirty()
	}
}

func (c *channel) markDirty() {
	if !c.isDirty {
		c.isDirty, c.peer.overlay.dirty = true, append(c.peer.overlay.dirty, c)
	}
}

func (c *channel) flush() {
	c.isDirty = false
	if c.sendNotes(); c.unsaid >= ackAfterBytes {
		c.signal(record.ItemAck, 0)
	}
}

func (c *channel) sendNotes() {
	if len(c.notes) == 0 {
		return
	}
	caughtUp := c.sent == c.next
	if it := c.push(c.notes, nil); caughtUp {
		c.transmit(it)
	}
	c.notes = c.notes[:0]
}

// push numbers an item and keeps it.
func (c *channel) push(label []byte, body *buffer.Body) item {
	o := c.peer.overlay
	it := item{body: body, size: itemOverhead + len(label)}
	if body != nil {
		it.size += body.Len()
	} else {
		c.unackedNotes += it.size
	}
	if len(label) <= buffer.MaxChunk {
		it.label = o.pool.Get(len(label))
	}
	it.label = append(it.label, label...)
	c.unacked.Append(c.next, it)
	c.next++
	if c.peer.used = true; c.probeAt == endpoint.Never {
		c.probeIn(probeAfter)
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
func (c *channel) addStop(it item) {
	kind := record.ItemParcel
	if it.body == nil {
		kind = record.ItemNotes
	}
	c.address(&record.Item{Kind: kind, Round: c.round, Seq: c.sent, Label: it.label})
	c.sent++
	c.inFlight += it.size
}

// transmit sends the first item that is not in flight, in a packet of its own.
func (c *channel) transmit(it item) {
	c.addStop(it)
	c.peer.overlay.originate(it.body, c.express)
}

func (c *channel) address(it *record.Item) {
	if c.peer.via == nil {
		return // as good as lost; a probe finds out once there is a route
	}
	it.Express, it.Generation, it.Ack = c.express, c.peer.generation, c.received
	c.unsaid, c.ackAt = 0, endpoint.Never
	fork := c.peer.overlay.router.fork(c.peer.via)
	fork.stops = it.AppendStop(fork.stops, c.peer.node)
}

// signal sends an item that has no number of its own.
func (c *channel) signal(kind record.ItemKind, round int64) {
	c.address(&record.Item{Kind: kind, Round: round, Seq: c.sent})
	// A probe must follow the items that it asks about.
	c.peer.overlay.originate(nil, c.express || kind != record.ItemProbe)
}

func (c *channel) probeIn(wait time.Duration) {
	c.probeWait, c.probeAt = wait, c.peer.overlay.host.Now()+wait
	c.peer.overlay.tickPeersBy(c.probeAt)
}

func (c *channel) probe(nextIn time.Duration) {
	c.mayRewind = true
	c.signal(record.ItemProbe, c.round)
	c.probeIn(nextIn)
}

// checkPath follows a change anywhere in the mesh, which may have swallowed what was in flight.
func (c *channel) checkPath() {
	if c.acked < c.next {
		c.probe(probeAfterReroute)
	} else if c.unsaid > 0 {
		c.signal(record.ItemAck, 0)
	}
}

func (c *channel) tick() {
	if c.peer.overlay.isPeerDue(c.probeAt) {
		c.probe(min(2*c.probeWait, maxProbeAfter))
	}
	if c.peer.overlay.isPeerDue(c.ackAt) {
		c.signal(record.ItemAck, 0)
	}
}

func (c *channel) onItem(it *record.Item, payload Payload) error {
	if it.Ack > c.next {
		return fmt.Errorf("%d items are acknowledged, but only %d were sent", it.Ack, c.next)
	}
	if it.Ack > c.acked {
		c.acknowledge(it.Ack)
	}
	switch {
	case it.Kind == record.ItemAck:
	case it.Kind == record.ItemGap:
		c.rewind(it.Round)
	case it.Seq > c.received:
		if it.Kind == record.ItemProbe || c.gapRound != it.Round+1 {
			c.gapRound = it.Round + 1
			c.signal(record.ItemGap, it.Round)
		}
	case it.Kind == record.ItemProbe:
		c.signal(record.ItemAck, 0)
	default:
		return c.onNumbered(it, payload)
	}
	return nil
}

func (c *channel) onNumbered(it *record.Item, payload Payload) error {
	if c.unsaid += itemOverhead + len(it.Label) + payload.Len(); c.unsaid >= ackAfterBytes {
		c.markDirty()
	}
	if c.ackAt == endpoint.Never {
		c.ackAt = c.peer.overlay.host.Now() + ackDelay
		c.peer.overlay.tickPeersBy(c.ackAt)
	}
	if it.Seq < c.received {
		return nil // a repeat
	}
	c.received++
	if c.peer.used = true; it.Kind == record.ItemParcel {
		return c.peer.handler.Parcel(it.Label, payload)
	}
	return c.peer.handler.Notes(it.Label)
}

func (c *channel) acknowledge(upTo int64) {
	for ; c.acked < upTo; c.acked++ {
		_, it, _ := c.unacked.Take(c.acked, c.acked)
		if c.acked < c.sent {
			c.inFlight -= it.size
		}
		if it.body == nil {
			c.unackedNotes -= it.size
		}
		c.window = min(c.window+it.size/8, maxWindow)
		c.peer.overlay.free(it)
	}
	c.sent, c.mayRewind, c.probeAt = max(c.sent, upTo), true, endpoint.Never
	if c.acked < c.next {
		c.probeIn(probeAfter)
	}
	c.resume()
}

// rewind starts a new round from the first item that is missing. Without
// progress it waits for the next probe, so as not to flood a path that drops everything.
func (c *channel) rewind(round int64) {
	if round == c.round && c.mayRewind && c.acked < c.next {
		c.round++
		c.sent, c.inFlight, c.mayRewind = c.acked, 0, false
		c.window = max(c.window/2, minWindow)
		c.resume()
	}
}

// resume sends again what the window allows, and then lets the handler go on.
func (c *channel) resume() {
	if c.sent < c.next {
		for _, it := range c.unacked.From(c.sent) {
			if c.inFlight >= c.window {
				return
			}
			c.transmit(it)
		}
	}
	if c.blocked && c.inFlight < c.window {
		c.blocked = false
		c.peer.handler.Unblocked()
	}
}
