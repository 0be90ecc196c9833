package core

import (
	"time"

	"github.com/signalbox-router/signalbox/internal/overlay"
	"github.com/signalbox-router/signalbox/internal/record"
)

// convoyPatience is how long a message waits for a flow that does not move, in
// order to cross a link once for all its routers. Then it goes without that one.
const convoyPatience = time.Second

// dispatch sends all that the address's flows have queued and room for.
func (r *remoteSide) dispatch() {
	if r.gathering {
		return
	}
	// A flow that waits for another's older message may move once that has.
	for moved := len(r.loaded) > 0; moved; {
		moved = false
		for _, f := range r.loaded {
			for f.queue.head != nil && r.sendFirst(f) {
				moved = len(r.loaded) > 1
			}
		}
	}
	stalled := r.loaded[:0]
	for i, f := range r.loaded {
		if r.loaded[i] = nil; !r.unload(f) {
			stalled = append(stalled, f)
		}
	}
	r.loaded = stalled
}

// unload reports whether a flow's queue is empty, and otherwise marks the flow as stalled.
func (r *remoteSide) unload(f *flow) bool {
	c := r.core
	if f.queue.head != nil {
		if !f.stalled {
			f.stalled, f.stalledSince = true, c.now()
			c.timers.Arm(&f.timer, f, c.now()+convoyPatience)
		}
		return false
	}
	if f.stalled && len(f.parked) > 0 {
		c.mesh.relieved = append(c.mesh.relieved, f)
	}
	f.loaded, f.stalled = false, false
	return true
}

// sendFirst sends the first message of f's queue, together with the other flows
// that have it, and reports whether it could.
func (r *remoteSide) sendFirst(f *flow) bool {
	if !f.hasRoom() {
		return false
	}
	c, first := r.core, f.queue.head
	if m := first.message; !m.inSeveralFlows && m.size() <= maxNotedSize {
		f.sendAsNote(m)
		return true
	}
	convoy := c.mesh.convoy[:0]
	convoy = append(convoy, f)
	defer func() { c.mesh.convoy = convoy; clear(convoy) }()
	for _, other := range r.loaded {
		head := other.queue.head
		switch {
		case other == f || head == nil || first.precedes(head) || !first.message.inSeveralFlows:
		case head.message == first.message && other.hasRoom():
			convoy = append(convoy, other)
		case other.consumers > 0 && other.peer.SharesLinkWith(f.peer.Peer) && !other.isLagging():
			return false
		}
	}
	r.send(first.message, convoy)
	return true
}

func (f *flow) isLagging() bool {
	return f.stalled && f.peer.core.now() >= f.stalledSince+convoyPatience
}

// send takes m off the front of each flow's queue, and sends it as one packet.
func (r *remoteSide) send(m *message, convoy []*flow) {
	mesh := r.core.mesh
	m.pin() // a copy for taps may be the last, and is done with below
	mesh.stops, mesh.labels = mesh.stops[:0], mesh.labels[:0]
	for _, f := range convoy {
		start := len(mesh.labels)
		mesh.labels = f.pack(m, &mesh.outgoing).Append(mesh.labels)
		mesh.stops = append(mesh.stops, overlay.Stop{Peer: f.peer.Peer, Label: mesh.labels[start:]})
	}
	mesh.overlay.Send(m.body, mesh.stops)
	clear(mesh.stops)
	m.unpin()
}

// maxNotedSize is the size up to which a packet of its own would cost more than copying a message.
const maxNotedSize = 1 << 10

// sendAsNote is send for a small message that no other flow has.
func (f *flow) sendAsNote(m *message) {
	mesh := f.peer.core.mesh
	m.pin()
	mesh.labels = f.pack(m, &mesh.outgoing).Append(mesh.labels[:0])
	labelSize := len(mesh.labels)
	mesh.labels = m.body.AppendPrefix(mesh.labels, maxNotedSize)
	f.peer.Note(&record.Note{Kind: record.NoteParcel, Subject: int64(labelSize), Data: mesh.labels})
	m.unpin()
}

// pack turns the deliveries of m at the front of the queue into a parcel.
func (f *flow) pack(m *message, parcel *record.Parcel) *record.Parcel {
	p, now := f.peer, f.peer.core.now()
	*parcel = record.Parcel{Flow: f.id, Size: m.size(), Presettled: m.presettled, Format: m.format, Targets: parcel.Targets[:0]}
	if m.expires != 0 {
		parcel.TTL = max(m.expires-now, 1)
	}
	if m.from != nil && m.from.isAnonymous() {
		parcel.Anonymous = m.from.id
	}
	parcel.HasTrace, parcel.KeepsTrace = m.hasTrace, m.keepsTrace
	m.packRelay(parcel)
	f.sent += flowCost(parcel.Size)
	f.lastUsed, f.stalledSince = now, now
	if f.queue.head.parcel != nil {
		f.packTask(parcel)
		return parcel
	}
	for f.queue.head != nil && f.queue.head.message == m && f.queue.head.parcel == nil {
		d := f.queue.pop()
		if d.forTaps {
			parcel.Taps = true
			d.conclude(result{})
			continue
		}
		// It goes on reading the message, which may yet come back.
		d.target.sending(d)
		p.lastTarget++
		p.underWay.Append(p.lastTarget, d)
		if f.underWay++; m.relayed {
			d.follow(p.lastTarget)
		}
		parcel.Targets = append(parcel.Targets, record.Target{Link: d.target.link, Metered: d.metered})
		if d.target.link == record.AnyTarget {
			if parcel.Mode = m.mode; m.address.rule == p.core.management.rule && m.requester != nil {
				parcel.User, parcel.FromLoopback, parcel.Denied = m.requester.User, m.requester.Loopback, uint8(m.requester.Denied)
			}
		}
	}
	return parcel
}
