package core

import (
	"fmt"

	"github.com/signalbox-router/signalbox/internal/overlay"
	"github.com/signalbox-router/signalbox/internal/queue"
	"github.com/signalbox-router/signalbox/internal/record"
)

// This file carries a task's message to a member on another router.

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
