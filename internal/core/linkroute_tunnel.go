package core

import (
	"fmt"
	"time"

	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/idlist"
	"github.com/signalbox-router/signalbox/internal/record"
	"github.com/signalbox-router/signalbox/internal/tunnel"
	"github.com/signalbox-router/signalbox/internal/wire"
)

const (
	// tunnelOverhead is what each end of a tunnel is charged while it lasts.
	tunnelOverhead = 1 << 10

	// clientHoldUpLimit is how long a routed link may hold up a client's own connection. A stalled
	// message of another client may be the cause, and that must be aborted first.
	clientHoldUpLimit = 2 * holdUpLimit
)

// A tunnelEnd is one end of a tunnel, as the core keeps it. It implements [tunnel.Site].
type tunnelEnd struct {
	*tunnel.End
	core     *Core
	id       int64 // among the core's
	conn     *Conn // nil if the container had gone when the tunnel was opened
	isClient bool
	woken    bool

	// The other end is on another router, where notes name it by the id of the client's end; or else it is here.
	peer    *peer
	subject int64
	blocked bool // it is in routedLinks.blocked
	twin    *tunnelEnd

	key     tunnelKey         // of a client's end
	session *containerSession // of a container's

	account account
	waiting
	timer    timer
	watching bool // for a hold-up, since its connection was paused
	taken    int  // bytes, since then
}

// A client's session has one tunnel to each container, and there a session of its own.
type tunnelKey struct {
	session *endpoint.Session
	destination
}

type containerUse struct {
	client *Conn
	destination
}

// routedLinks are the tunnels between this router and one other.
type routedLinks struct {
	ours    idlist.List[*tunnelEnd] // whose clients are here
	theirs  idlist.List[*tunnelEnd]
	last    int64        // of theirs
	blocked []*tunnelEnd // that wait for room in the channel
}

func (c *Core) newTunnelEnd(conn *Conn, isClient bool) *tunnelEnd {
	t := &tunnelEnd{core: c, id: c.newID(), conn: conn, isClient: isClient}
	t.End = c.routes.host.NewEnd(t, isClient)
	c.routes.ends.Append(t.id, t)
	t.Charge(tunnelOverhead)
	return t
}

func (c *Core) hasRoomForTunnel() bool { return c.memory.used+2*tunnelOverhead <= c.memory.limit/16*15 }

// tunnelTo returns the client's end of the tunnel from one of its sessions to an exit.
func (c *Conn) tunnelTo(session *endpoint.Session, x *exit) (*tunnelEnd, *wire.Error) {
	routes, key := &c.core.routes, tunnelKey{session, x.destination}
	if t := routes.byClient[key]; t != nil && t.IsOpen() {
		return t, nil
	}
	if !c.core.hasRoomForTunnel() {
		return nil, wire.Errorf(wire.ResourceLimitExceeded, "the memory_limit leaves no room for another routed link")
	}
	t := c.core.newTunnelEnd(c, true)
	t.key, routes.byClient[key] = key, t
	routes.usage[containerUse{c, x.destination}]++
	if x.peer == nil {
		t.twin = c.core.newTunnelEnd(x.conn, false)
		t.twin.twin = t
	} else {
		t.peer, t.subject = x.peer, t.id
		x.peer.routed.ours.Append(t.id, t)
		t.Send(record.TunnelNote{Verb: record.TunnelOpen, Number: x.container})
	}
	return t, nil
}

// onLinkNote ignores one whose tunnel has gone, since notes cross each other.
func (p *peer) onLinkNote(note *record.Note) error {
	n, ends := record.TunnelNoteOf(note), &p.routed.ours
	if n.FromClient {
		if ends = &p.routed.theirs; n.Verb == record.TunnelOpen {
			return p.acceptTunnel(n.Tunnel, n.Number)
		}
	}
	if t, ok := ends.Get(n.Tunnel); ok {
		return t.Hear(n)
	}
	return nil
}

func (p *peer) acceptTunnel(id, container int64) error {
	if id <= p.routed.last {
		return fmt.Errorf("the tunnel %d is opened again", id)
	}
	if p.routed.last = id; !p.core.hasRoomForTunnel() {
		refusal := record.TunnelNote{Tunnel: id, Verb: record.TunnelClose}
		p.Note(new(refusal.Note()))
		return nil
	}
	conn, _ := p.core.conns.Get(container) // each link has to show a route that leads there
	t := p.core.newTunnelEnd(conn, false)
	t.peer, t.subject = p, id
	p.routed.theirs.Append(id, t)
	return nil
}

func (p *peer) abandonRoutedLinks() {
	for _, ends := range []*idlist.List[*tunnelEnd]{&p.routed.ours, &p.routed.theirs} {
		for _, t := range ends.From(0) {
			t.Orphan()
		}
	}
	p.routed = routedLinks{}
}

// unblockRoutedLinks gives the tunnels that wait for the channel their turns, longest waiting first.
func (p *peer) unblockRoutedLinks() {
	blocked := p.routed.blocked
	p.routed.blocked = nil
	for _, t := range blocked {
		t.blocked = false
		t.Wake()
	}
}

func (t *tunnelEnd) Wake() {
	if routes := &t.core.routes; !t.woken {
		t.woken, routes.woken = true, append(routes.woken, t)
	}
}

func (t *tunnelEnd) flush() {
	t.woken = false
	if t.Flush(); t.session != nil && t.IsWaiting() {
		t.session.watch()
	}
}

func (t *tunnelEnd) Now() time.Duration { return t.core.now() }

func (t *tunnelEnd) CanSend() bool {
	p := t.peer
	if p == nil || p.HasRoom() {
		return true
	}
	if !t.blocked {
		t.blocked, p.routed.blocked = true, append(p.routed.blocked, t)
	}
	return false
}

func (t *tunnelEnd) Send(n record.TunnelNote) {
	if t.peer == nil {
		_ = t.twin.Hear(n) // an End understands its like
		return
	}
	n.Tunnel, n.FromClient = t.subject, t.isClient
	if note := n.Note(); n.Verb == record.TunnelGrant {
		t.peer.Answer(&note)
	} else {
		t.peer.Note(&note)
	}
}

func (t *tunnelEnd) Closed() {
	routes := &t.core.routes
	routes.ends.Remove(t.id)
	t.core.timers.Disarm(&t.timer)
	t.Charge(-tunnelOverhead)
	if !t.isClient {
		if t.leaveSession(); t.peer != nil {
			forgetEnd(&t.peer.routed.theirs, t)
		}
		return
	}
	if t.peer != nil {
		forgetEnd(&t.peer.routed.ours, t)
	}
	if routes.byClient[t.key] == t {
		delete(routes.byClient, t.key)
	}
	use := containerUse{t.conn, t.key.destination}
	if routes.usage[use]--; routes.usage[use] == 0 {
		delete(routes.usage, use)
	}
}

func forgetEnd(ends *idlist.List[*tunnelEnd], t *tunnelEnd) {
	if held, _ := ends.Get(t.subject); held == t {
		ends.Remove(t.subject)
	}
}

// routedLinksAreIdle reports whether a drain has nothing to wait for on them.
func (c *Core) routedLinksAreIdle() bool {
	for _, t := range c.routes.ends.From(0) {
		if !t.IsIdle() {
			return false
		}
	}
	return true
}

func (t *tunnelEnd) Charge(n int) {
	if n < 0 {
		t.core.memory.refund(&t.account, -n)
	} else {
		t.core.memory.charge(&t.account, n)
	}
}

func (t *tunnelEnd) Room() int {
	memory := &t.core.memory
	if memory.used > memory.limit {
		return -1
	}
	return max(memory.room(&t.account), 0)
}

func (t *tunnelEnd) Admits(n int, first bool) bool {
	memory := &t.core.memory
	if memory.admitsWhole(&t.account, n) || first && memory.used+wholeCost(n) <= memory.limit {
		t.taken = min(t.taken+n, socketBuffers)
		return true
	}
	if t.Await(); !t.watching {
		t.watch()
	}
	return false
}

func (t *tunnelEnd) Await() { t.core.memory.await(&t.account, t) }
func (t *tunnelEnd) retry() { t.Wake() }

func (t *tunnelEnd) watch() {
	t.watching, t.taken = true, 0
	t.core.timers.Arm(&t.timer, t, t.core.now()+t.patience())
}

func (t *tunnelEnd) patience() time.Duration {
	if t.isClient {
		return clientHoldUpLimit
	}
	return holdUpLimit
}

// onTimer detaches a link that holds up others: one client that takes nothing must not stop a broker's whole connection.
func (t *tunnelEnd) onTimer() {
	switch t.watching = false; {
	case !t.IsPaused():
	case t.taken < socketBuffers && t.conn.endpoint.Links() > 1:
		t.Evict(wire.Errorf(wire.ResourceLimitExceeded,
			"the routed link's receiver takes too little, and the link held up its connection for %v", t.patience()))
	default:
		t.watch()
	}
}
