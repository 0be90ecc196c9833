package core

import (
	"fmt"
	"log/slog"

	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/mesh"
	"github.com/signalbox-router/signalbox/internal/overlay"
	"github.com/signalbox-router/signalbox/internal/queue"
	"github.com/signalbox-router/signalbox/internal/record"
)

// This file carries what the routers of a queue say to each other, and the messages of its tasks.

func (p *peer) router() queue.Router { return queue.Router{ID: dq.RouterID(p.Node()), Name: p.ID()} }

func (q *taskQueue) Publish(id int64, e queue.Entry) {
	m := q.address.core.mesh
	if m == nil {
		return
	}
	details := record.Receiver{Role: record.RoleQueue, Name: e.Name, Container: e.Container, Queue: q.name, Data: e.Data}
	if e.IsMember {
		details.Role = record.RoleMember
	}
	m.overlay.Publish(mesh.Change{Entry: mesh.Entry{Link: uint64(id), Address: q.address.name, Details: details.Details()}})
}

func (q *taskQueue) Withdraw(id int64) {
	if m := q.address.core.mesh; m != nil {
		m.overlay.Publish(mesh.Change{Entry: mesh.Entry{Link: uint64(id)}, Removed: true})
	}
}

// listQueue takes in a change to an entry of a queue's, which makes the queue exist here.
func (p *peer) listQueue(change mesh.Change) {
	c, details := p.core, record.ReceiverOf(change.Details)
	if change.Removed {
		if q := c.findQueue([]byte(change.Address), []byte(details.Queue)); q != nil {
			q.Unlisted(p.router().ID, int64(change.Link))
		}
		return
	}
	if checkAddress(change.Address) != nil {
		return
	}
	a := c.address(change.Address)
	a.hold()
	defer a.release()
	if !a.mayHaveQueues() {
		return
	}
	entry := queue.Entry{IsMember: details.Role == record.RoleMember, Name: details.Name, Container: details.Container, Data: details.Data}
	if err := a.queue(details.Queue).Listed(p.router(), int64(change.Link), entry); err != nil {
		c.journal.log(slog.LevelWarn, "ignored what another router lists of a queue, since it is garbled",
			slog.String("peer", p.ID()), slog.String("address", a.name), slog.String("cause", err.Error()))
	}
}

func (c *Core) findQueue(address, name []byte) *taskQueue {
	if a := c.addresses[string(address)]; a != nil {
		for _, q := range a.queues {
			if q.name == string(name) {
				return q
			}
		}
	}
	return nil
}

func (q *taskQueue) label(payload []byte) []byte {
	m := q.address.core.mesh
	m.result = record.AppendQueueLabel(m.result[:0], q.address.name, q.name, payload)
	return m.result
}

func (q *taskQueue) Tell(to dq.RouterID, notices []byte) {
	if p := q.address.core.mesh.peers[to]; p != nil {
		p.Note(&record.Note{Kind: record.NoteQueue, Data: q.label(notices)})
	}
}

func (q *taskQueue) HasRoom(to dq.RouterID) bool {
	p := q.address.core.mesh.peers[to]
	return p != nil && p.HasRoom()
}

func (q *taskQueue) Announce(beat []byte) { q.address.core.mesh.overlay.Announce(q.label(beat)) }

func (q *taskQueue) Reach() int {
	if m := q.address.core.mesh; m != nil {
		return 1 + m.overlay.Reachable()
	}
	return 1
}

// toQueue passes on what a label holds. A queue that does not exist here has no use for it.
func (p *peer) toQueue(label []byte, hear func(*queue.Queue, queue.Router, []byte) error) error {
	address, name, payload, err := record.CutQueueLabel(label)
	if q := p.core.findQueue(address, name); err == nil && q != nil {
		return hear(q.Queue, p.router(), payload)
	}
	return err
}

// Bulletin implements [overlay.BulletinReader].
func (p *peer) Bulletin(payload []byte) error { return p.toQueue(payload, (*queue.Queue).HearBeat) }

// disconnectQueues tells them that what was under way between the two routers is lost.
func (p *peer) disconnectQueues(tell func(*queue.Queue, dq.RouterID)) {
	for _, q := range p.core.queues.all.From(0) {
		tell(q.Queue, p.router().ID)
		if r := q.address.remote; r != nil {
			r.dropTasksFor(p)
		}
	}
}

// A taskParcel is what makes a delivery in a flow's queue a task's. Such a
// delivery has no part in its message's outcome, and ends when it leaves.
type taskParcel struct {
	queue   *taskQueue
	flow    *flow
	handout queue.Handout
}

// sendAway takes a task's message to its member's router, within the window that this grants the address.
func (q *taskQueue) sendAway(m *message, h *queue.Handout) {
	p := m.core.mesh.peers[h.Member.Router]
	if p == nil {
		q.Stranded(h)
		return
	}
	f, d := q.address.flowTo(p), m.newDelivery()
	m.open--
	d.parcel = m.core.queues.parcels.Get()
	*d.parcel = taskParcel{q, f, *h}
	f.tasks++
	f.enqueue(d)
}

// packTask is the rest of [flow.pack], for a task.
func (f *flow) packTask(parcel *record.Parcel) {
	d, qs := f.queue.pop(), &f.peer.core.queues
	q := d.parcel.queue
	qs.bytes = q.AppendHandout(qs.bytes[:0], &d.parcel.handout)
	qs.label = record.AppendQueueLabel(qs.label[:0], "", q.name, qs.bytes)
	parcel.Task, parcel.Presettled, parcel.TTL, parcel.Anonymous = qs.label, false, 0, 0
	f.address.counts.Out++
	d.endParcel()
}

// strand gives a task whose delivery has not left back to its queue.
func (d *delivery) strand() {
	parcel := *d.parcel
	d.endParcel()
	parcel.flow.dropIfUnused()
	parcel.queue.Stranded(&parcel.handout)
}

func (d *delivery) endParcel() {
	d.parcel.flow.tasks--
	*d.parcel = taskParcel{}
	d.message.core.queues.parcels.Put(d.parcel)
	d.parcel = nil
	d.close()
	d.recycleIfDone()
}

func (r *remoteSide) dropTasksFor(p *peer) {
	for _, f := range r.flows {
		if f.peer == p && f.tasks > 0 {
			var stranded []*delivery
			for d := range f.queue.take(func(d *delivery) bool { return d.parcel != nil }) {
				stranded = append(stranded, d)
			}
			for _, d := range stranded {
				d.strand()
			}
			r.dispatch()
			return
		}
	}
}

// takeTask gives the message of a parcel to the member that it was assigned to.
func (in *intake) takeTask(parcel *record.Parcel, payload overlay.Payload) error {
	a, c := in.address, in.peer.core
	_, name, encoded, err := record.CutQueueLabel(parcel.Task)
	if err != nil || !a.mayHaveQueues() {
		return fmt.Errorf("a task for %q cannot be read, or has no queue to go to", a.name)
	}
	q, h := c.findQueue([]byte(a.name), name), &c.queues.handout
	if q == nil {
		q = a.queue(string(name)) // only to return it
	}
	if err := q.ParseHandout(h, in.peer.router(), encoded); err != nil {
		return fmt.Errorf("a task: %w", err)
	}
	if payload.Stripped || !in.hasRoomFor(parcel) {
		q.TurnAway(h, payload.Stripped)
		return nil
	}
	a.counts.In++
	m := c.newMessage(&a.remote.account, a, content{payload.Borrowed, payload.Body}, parcel.Format)
	q.Arrive(h, c.newAttempt(m))
	m.routed()
	return nil
}
