package core

import (
	"time"

	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/overlay"
)

// A Neighbor is the router at the other end of a mesh link, as the handshake found it.
type Neighbor = overlay.Neighbor

// A MeshLink is a connection to another router, as its transport drives it.
// Its methods mean what those of a [Conn] do.
type MeshLink struct {
	core      *Core
	link      *overlay.Link
	transport Transport
	timer     timer
	released  bool
	id        int64
	info      NeighborInfo
	origin    LinkOrigin
	since     time.Duration
}

// AdmitNeighbor returns why a router may not link to this one, if it may not.
// Like all that concerns the mesh, it needs [Settings.Mesh].
func (c *Core) AdmitNeighbor(n Neighbor) error { return c.mesh.overlay.Admit(n) }

// AddMeshLink adds a link whose handshake is complete. It is closed at once if the neighbour is not admitted.
func (c *Core) AddMeshLink(t Transport, n Neighbor, now time.Time) *MeshLink {
	c.begin(now)
	defer c.end()
	l := &MeshLink{core: c, transport: t, id: c.newID(), since: c.now(), info: NeighborInfo{ID: n.ID, Edge: n.Edge, Cost: n.Cost}}
	c.mesh.links.Append(l.id, l)
	l.link = c.mesh.overlay.AddLink(n, l.wake)
	l.wake()
	return l
}

func (l *MeshLink) wake() {
	if l.link != nil && !l.released {
		l.core.timers.Arm(&l.timer, l, l.link.Deadline())
	}
	l.transport.Wake()
}

// onTimer has the transport find that a closed link is overdue.
func (l *MeshLink) onTimer() { l.transport.Wake() }

// Feed handles what the neighbour sent.
func (l *MeshLink) Feed(b []byte, now time.Time) (consumed int) {
	l.core.begin(now)
	consumed = l.link.Feed(b)
	l.info.BytesIn += uint64(consumed)
	l.core.end()
	return consumed
}

// InputEnded says that the neighbour will send no more.
func (l *MeshLink) InputEnded(now time.Time) {
	l.core.begin(now)
	l.link.InputEnded()
	l.core.end()
}

// Dismiss closes a link that the router no longer needs.
func (l *MeshLink) Dismiss(now time.Time) {
	l.core.begin(now)
	l.link.Dismiss()
	l.core.end()
}

// TakeOutput returns the bytes to write next.
func (l *MeshLink) TakeOutput() (segments [][]byte, ok bool) {
	segments, ok = l.link.TakeOutput()
	for _, segment := range segments {
		l.info.BytesOut += uint64(len(segment))
	}
	return segments, ok
}

func (l *MeshLink) isUp() bool { return l.link.IsUp() }

// Written says whether all the output that was taken has been written.
func (l *MeshLink) Written(ok bool, now time.Time) {
	l.core.begin(now)
	l.link.Written(ok)
	l.core.end()
}

// Status returns what the transport should do with its socket.
func (l *MeshLink) Status() endpoint.Status { return l.link.Status() }

// Release forgets a link whose socket is closed.
func (l *MeshLink) Release() {
	l.released = true
	l.origin.Call.leaveVhost()
	l.core.mesh.links.Remove(l.id)
	l.core.timers.Disarm(&l.timer)
	l.link.Release()
}
