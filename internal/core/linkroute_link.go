package core

import (
	"strings"

	"github.com/signalbox-router/signalbox/internal/addr"
	"github.com/signalbox-router/signalbox/internal/buffer"
	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/linkopt"
	"github.com/signalbox-router/signalbox/internal/policy"
	"github.com/signalbox-router/signalbox/internal/tunnel"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// A routedLink is the client's half of a routed link, or the container's. It implements [tunnel.Escort].
type routedLink struct {
	clientLink
	end        *tunnelEnd
	link       *tunnel.Link
	exit       int64    // of the client's half: the entry that it chose
	routedBy   groupKey // of the client's half
	name       string   // by which it was routed
	options    string   // of the client's half: its address from the "?" on
	sends      bool     // its party does
	hasAddress bool     // of the client's half: it is neither dynamic nor to a coordinator
	spelling   spelling
	other      int64 // the id that its other half is listed by on this router
	counts     Counts

	// The message under way, while its user-id is still to be checked.
	copied  *buffer.Body
	account account
}

// A spelling is how an address changes on its way to a container.
type spelling struct {
	removed, added string
	ours, theirs   string // the link's own address
}

// respelling leaves the prefix on if no name would remain. The container would take
// that link for an anonymous one, whose messages go anywhere under the router's login.
func respelling(address, remove, add string) spelling {
	s := spelling{removed: remove, added: add, ours: address}
	if address == "" {
		return s
	}
	if !strings.HasPrefix(address, remove) && strings.HasPrefix(address, "/"+remove) {
		address = address[1:] // the route has matched it without
	}
	rest := strings.TrimPrefix(address, remove)
	if name, _ := linkopt.Split(rest); addr.Normalize(name) == "" {
		rest = address
	}
	s.theirs = add + rest
	return s
}

func (s *spelling) changes() bool { return s.added != "" || s.removed != "" || s.ours != s.theirs }

// undo returns what a client must call an address of the container's.
func (s *spelling) undo(address string) string {
	if address == s.theirs {
		return s.ours
	}
	return s.removed + strings.TrimPrefix(address, s.added)
}

// list lists the link. If its other half is on another router, a stand-in shows where it goes.
func (l *routedLink) list() {
	c := l.conn.core
	l.id = c.newID()
	c.links.Append(l.id, l)
	switch t := l.end; {
	case t.peer != nil:
		l.other = c.newID()
		c.links.Append(l.other, (*farHalf)(l))
	case !t.isClient:
		if twin, ok := t.twin.Twin(l.link).(*routedLink); ok {
			l.other, twin.other = twin.id, l.id
		}
	}
}

func (l *routedLink) Ended() {
	if l.exit != 0 {
		l.conn.usedRoutes.count(l.routedBy, -1, l.conn.core.now())
	}
	l.dropCopy()
	if l.forget(); l.end.peer != nil {
		l.conn.core.links.Remove(l.other)
	}
}

func (l *routedLink) Answered(answer *wire.Attach) {
	var node wire.Terminus
	if s := &l.spelling; s.changes() && node.Decode(*answer.Origin()) == nil && node.Address != "" {
		*answer.Origin() = wire.Readdress(*answer.Origin(), s.undo(node.Address))
	}
}

// Inspect checks a client's user-id. That takes the whole message, so one that comes in pieces
// is copied as it passes, and its receiver sees it aborted if the last piece is refused.
func (l *routedLink) Inspect(f *endpoint.Fragment) *wire.Error {
	if f.First {
		l.dropCopy()
	}
	if !l.end.isClient || !l.checksUserID() || !f.First && l.copied == nil {
		return nil
	}
	c, whole := l.conn.core, content{borrowed: f.Bytes}
	if !f.First || !f.Last {
		if !c.memory.withinShare(&l.account, len(f.Bytes)+maxExcess) {
			l.dropCopy()
			return wire.Errorf(wire.ResourceLimitExceeded, "the memory_limit leaves no room to check the message's user-id")
		}
		if f.First {
			l.copied = c.host.Pool.NewBody()
		}
		l.copied.Append(f.Bytes, f.Last)
		if c.memory.charge(&l.account, l.copied.Footprint()-l.account.used); !f.Last {
			return nil
		}
		defer l.dropCopy()
		whole = content{body: l.copied}
	}
	return l.conn.checkUserID(nil, whole)
}

// checksUserID reports whether the client's messages must be its own. A broker passes on those of others.
func (l *routedLink) checksUserID() bool {
	c := l.conn
	if c.policy != nil {
		return !c.policy.rights.Abilities.Has(policy.UserIDProxy)
	}
	return c.core.settings.ChecksUserID && !c.isOutgoing()
}

func (l *routedLink) dropCopy() {
	if l.copied != nil {
		l.copied.Release()
		l.copied = nil
		l.conn.core.memory.refund(&l.account, l.account.used)
	}
}

func (l *routedLink) Carried(presettled bool) {
	if l.countCrossing(); l.sends {
		l.counts.In++
		l.countIn(1, presettled)
	} else {
		l.counts.Out++
		l.countOut(1, presettled)
	}
}

func (l *routedLink) Concluded(outcome *wire.State) {
	if outcome.IsOutcome() {
		l.countOutcome(consumerResult(outcome).verdict)
	}
}

// HoldsCredit lets a drain come to an end. Clients may go on sending for
// its first half, since a consumer may have to before it can settle.
func (l *routedLink) HoldsCredit() bool {
	c := l.conn.core
	return c.IsDraining() && (l.sends != l.end.isClient || c.now() >= c.retirement.halfTime)
}

func (l *routedLink) review() {
	if !l.end.isClient {
		return
	}
	if refusal := l.checkRights(); refusal != nil {
		l.link.Detach(refusal)
	}
}

func routedRole(sends bool) LinkRole {
	if sends {
		return RoleSender
	}
	return RoleConsumer
}

func (l *routedLink) info() LinkInfo {
	info := l.describe(routedRole(l.sends), l.link.Party(), l.counts)
	info.Address, info.Peer, info.Unsettled = l.name, l.other, l.link.Unsettled()
	info.Paused = l.sends && l.end.IsPaused()
	return info
}

// A farHalf is a routedLink as it stands in for its other half, on the mesh link that leads there.
type farHalf routedLink

func (*farHalf) review()            {}
func (h *farHalf) isOfClient() bool { return h.clientLink.isOfClient() }

func (h *farHalf) info() LinkInfo {
	l, p := (*routedLink)(h), h.end.peer
	info := l.info()
	info.ID, info.Peer, info.Role, info.Paused = l.other, l.id, routedRole(!l.sends), false
	info.In, info.Out = info.Out, info.In
	info.ConnectionID, info.Container, info.Router, info.Cost = 0, p.ID(), p.ID(), p.Cost()
	if hop, ok := p.NextHop(); ok {
		for id, link := range p.core.mesh.links.From(0) {
			if link.info.ID == hop.ID && link.isUp() {
				info.ConnectionID = id
			}
		}
	}
	return info
}
