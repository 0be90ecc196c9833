package core

import (
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/internal/record"
)

const (
	// firstFlowWindow is what a flow may send before its first grant.
	firstFlowWindow = 32 << 10

	// flowIdleTime is how long an unused flow stays open, and keeps its address and its grant.
	flowIdleTime = 5 * time.Second
)

// flowCost returns what a message counts against a flow's window.
func flowCost(size int) int64 { return int64(size + messageOverhead) }

// remoteSide is what an address has to do with other routers.
type remoteSide struct {
	core *Core

	// As the router where messages enter.
	flows     []*flow
	loaded    []*flow // those that have deliveries queued
	tapped    int     // taps on other routers
	transit   uint64  // deliveries that were bound for other routers
	gathering bool    // a message is being routed, whose copies leave together

	// As the router of their consumers. Were their messages on the address's own
	// account, two routers that had filled it with messages for each other would wait for ever.
	account    account
	promised   int64   // granted to intakes, and not yet used
	large      *intake // the one that was promised a message beyond the address's room
	largeLimit int64   // its count of bytes once that has come
	largeUntil time.Duration
	intakes    int // that are open
}

func (a *address) remoteSide() *remoteSide {
	if a.remote == nil {
		a.remote = &remoteSide{core: a.core}
	}
	return a.remote
}

// A flow takes an address's messages to one other router, within the bytes
// that this router has granted. So an address that is stalled there holds up no other.
type flow struct {
	peer    *peer
	address *address
	timer   timer

	consumers int
	tasks     int               // in the queue
	taps      []int64           // their link ids
	parked    []*remoteConsumer // that wait for it to move

	queue        backlog // the deliveries of one message lie together, and leave as one parcel
	loaded       bool    // it is in remoteSide.loaded
	stalled      bool    // the queue could not be emptied
	stalledSince time.Duration
	blocked      bool // it is in peer.blocked

	// While it is open, which holds the address.
	id                  int64
	sent, limit, wanted int64
	underWay            int
	lastUsed            time.Duration
}

func (a *address) flowTo(p *peer) *flow {
	r := a.remoteSide()
	i := slices.IndexFunc(r.flows, func(f *flow) bool { return f.peer == p })
	if i < 0 {
		i, r.flows = len(r.flows), append(r.flows, &flow{peer: p, address: a})
	}
	return r.flows[i]
}

func (f *flow) dropIfUnused() {
	if f.consumers > 0 || f.tasks > 0 || len(f.taps) > 0 {
		return
	}
	f.queue.giveUp(nil) // all that is left is for taps
	if f.id == 0 {
		r := f.address.remote
		r.flows = slices.DeleteFunc(r.flows, func(other *flow) bool { return other == f })
		r.core.timers.Disarm(&f.timer)
	}
}

func (f *flow) enqueue(d *delivery) {
	r := f.address.remote
	if f.queue.push(d); d.message.priority != 0 {
		r.core.mesh.overlay.KeepLanesShort()
	}
	switch m := d.message; {
	case d.parcel != nil: // it travels alone
	case m.firstFlow == nil:
		m.firstFlow = f
	case m.firstFlow != f:
		m.inSeveralFlows = true
	}
	if !f.loaded {
		f.loaded, r.loaded = true, append(r.loaded, f)
	}
	r.dispatch()
}

// priority is that of the first message, which the others wait behind whatever their own.
func (f *flow) priority() int8 {
	if f.queue.head == nil {
		return 0
	}
	return f.queue.head.message.priority
}

// copyToTaps queues m for each router that has taps, unless that is too far behind.
func (r *remoteSide) copyToTaps(m *message) {
	memory := &r.core.memory
	for _, f := range r.flows {
		if len(f.taps) == 0 {
			continue
		}
		// Their bytes are the address's, so they leave most of its share to its senders.
		if f.stalled && (f.queue.len >= maxBehind || m.account.used > memory.share()/2) {
			m.address.counts.failed().Lost++
			continue
		}
		d := m.newDelivery()
		d.forTaps = true
		m.open--
		f.enqueue(d)
	}
}

func (f *flow) park(c *remoteConsumer) {
	if !c.parked {
		c.parked, f.parked = true, append(f.parked, c)
	}
}

func (f *flow) supplyConsumers() {
	parked := f.parked
	f.parked = nil
	for _, c := range parked {
		c.parked = false
		c.supply()
	}
}

// hasRoom reports whether the first message of the queue may leave. After a no,
// the flow is dispatched again when that may have changed.
func (f *flow) hasRoom() bool {
	p := f.peer
	if !p.HasRoom() {
		if !f.blocked {
			f.blocked, p.blocked = true, append(p.blocked, f)
		}
		return false
	}
	if f.id == 0 {
		f.open()
	}
	need := f.sent + flowCost(f.queue.head.message.size())
	if need > f.limit && need != f.wanted {
		f.wanted = need
		p.note(record.NoteWant, f.id, need)
	}
	return need <= f.limit
}

func (f *flow) open() {
	p, c := f.peer, f.peer.core
	p.lastFlow++
	f.id, f.sent, f.limit, f.wanted, f.lastUsed = p.lastFlow, 0, firstFlowWindow, 0, c.now()
	p.flows.Append(f.id, f)
	f.address.hold()
	p.Note(&record.Note{Kind: record.NoteOpen, Subject: f.id, Data: []byte(f.address.name)})
	c.timers.Arm(&f.timer, f, c.now()+flowIdleTime)
}

func (f *flow) close() {
	f.peer.flows.Remove(f.id)
	f.id = 0
	f.dropIfUnused()
	f.address.release()
}

func (f *flow) onTimer() {
	a, c := f.address, f.peer.core
	a.hold()
	defer a.release()
	// Its first message may have expired, or others have waited for it long enough.
	a.remote.dispatch()
	switch {
	case f.stalled:
		c.timers.Arm(&f.timer, f, c.now()+convoyPatience)
	case f.id == 0:
	case f.underWay > 0:
		c.timers.Arm(&f.timer, f, c.now()+flowIdleTime)
	case c.isDue(&f.timer, f, f.lastUsed+flowIdleTime):
		f.peer.note(record.NoteClose, f.id, 0)
		f.close()
	}
}

// askToGiveUp has the routers of a stuck address give up what an anonymous sender has waiting there.
func (a *address) askToGiveUp(s *sender) {
	if a.remote == nil {
		return
	}
	for _, f := range a.remote.flows {
		if f.underWay > 0 {
			f.peer.note(record.NoteGiveUp, f.id, s.id)
		}
	}
}
