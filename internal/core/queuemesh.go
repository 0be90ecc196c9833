package core

import (
	"log/slog"

	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/mesh"
	"github.com/signalbox-router/signalbox/internal/queue"
	"github.com/signalbox-router/signalbox/internal/record"
)

// This file carries what the routers of a queue say to each other.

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
