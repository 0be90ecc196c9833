package endpoint

import (
	"time"

	"github.com/signalbox-router/signalbox/internal/wire"
)

type linkState uint8

const (
	attaching linkState = iota // its handler has not admitted it
	offered                    // by us; the peer has not taken it
	attached
	faulted  // we are ending it; its deliveries can still be settled
	dropped  // the peer has ended it; nothing more may be sent on it
	released // its handler has been told
)

// A linkName identifies a link within its connection. The specification would
// have it unique between two containers, but clients share container ids freely.
type linkName struct {
	name string
	role wire.Role // the peer's
	twin uint32    // tells it from an earlier link of that name and role, where duplicates are allowed
}

// link is what an [Inbound] and an [Outbound] have in common.
type link struct {
	session            *session
	name               linkName
	handle, peerHandle uint32
	state              linkState
	isOurs             bool // the router attached it
	isNamed            bool // it holds its name in Conn.named

	deliveryCount, credit uint32
	creditSpentAt         time.Duration

	passage *passage // nil unless it is passed on
}

// A roleLink is an *Inbound, an *Outbound or an *Offer.
type roleLink interface {
	base() *link
	onFlow(flow wire.Flow)
	// detached gives up the link's deliveries and tells its handler.
	detached(cause *wire.Error)
}

func (l *link) base() *link { return l }

// Name returns the link's name.
func (l *link) Name() string { return l.name.name }

// Session returns the link's session.
func (l *link) Session() *Session { return (*Session)(l.session) }

// PeerError returns the error with which the peer has ended the link or its
// session, if it gave one. It is valid only while the link's handler is being told.
func (l *link) PeerError() *wire.Error { return l.session.peerError }

// PeerLinks returns how many links the peer has attached in the given role, which is its own.
func (c *Conn) PeerLinks(role wire.Role) int { return int(*c.peerLinksOf(role)) }

func (c *Conn) peerLinksOf(role wire.Role) *int32 {
	if role == wire.Sender {
		return &c.peerLinks[0]
	}
	return &c.peerLinks[1]
}

// holdName keeps other links from having a link's name.
func holdName(l roleLink) {
	b := l.base()
	c := b.session.conn
	if b.isNamed, c.named[b.name] = true, l; !b.isOurs {
		*c.peerLinksOf(b.name.role)++
	}
}

func (l *link) dropName() {
	if c := l.session.conn; l.isNamed {
		l.isNamed = false
		if delete(c.named, l.name); !l.isOurs {
			*c.peerLinksOf(l.name.role)--
		}
	}
}

// Credit returns how many more messages the link's sending end may start.
func (l *link) Credit() int { return int(min(l.credit, 1<<31-1)) }

// CreditSpentAt returns since when the link has had no credit, if it has none.
func (l *link) CreditSpentAt() time.Duration { return l.creditSpentAt }

func (l *link) setCredit(credit uint32) {
	if credit == 0 && l.credit > 0 {
		l.creditSpentAt = l.session.conn.host.Now
	}
	l.credit = credit
}

// spend uses n of the link's credit.
func (l *link) spend(n uint32) {
	l.deliveryCount += n
	l.setCredit(l.credit - n)
}

func (l *link) sendFlow(drain bool) {
	if l.state != attached || l.passage.isSilent() {
		return // a handler may end a link from within any call
	}
	l.session.sendFlow(wire.Flow{
		Handle: wire.Some(l.handle), DeliveryCount: wire.Some(l.deliveryCount), LinkCredit: wire.Some(l.credit), Drain: drain,
	})
}

// stop is the first half of a link's end: no message moves on it any more. A
// nil cause means that the peer ended it.
func (l *link) stop(cause *wire.Error) {
	switch {
	case l.state != attached && l.state != offered:
	case cause != nil:
		l.state = faulted
	default:
		l.state = dropped
	}
}

// release is the second half: its handler is told.
func release(l roleLink, cause *wire.Error) {
	b := l.base()
	if b.dropName(); b.state == faulted || b.state == dropped {
		l.detached(cause)
	}
	b.state = released
}

// detach ends a link for the given cause. It keeps its handles until the peer answers.
func detach(l roleLink, cause *wire.Error) {
	if b := l.base(); b.state == attached {
		b.stop(cause)
		release(l, cause)
		b.sendError(cause)
	}
}

// A Parting is what a detach says.
type Parting struct {
	Closed bool // for good, rather than to be attached again
	Error  *wire.Error
}

// leave is detach for a link that is at no fault.
func leave(l roleLink, p Parting) {
	if b := l.base(); b.state == attached {
		b.state = faulted
		release(l, p.Error)
		b.sendDetach(p)
	}
}

func (l *link) sendError(cause *wire.Error) {
	l.sendDetach(Parting{Closed: true, Error: cause})
	l.session.conn.handler.Faulted("link", cause)
}

func (l *link) sendDetach(p Parting) {
	if s := l.session; !s.ended && (l.passage == nil || l.prepareDetach()) {
		if s.isOurs {
			p.Error = p.Error.Conformed()
		}
		s.send(&wire.Detach{Handle: l.handle, Closed: p.Closed, Error: p.Error.Within(s.conn.errorRoom())})
	}
}

func (s *session) onDetach(fields wire.Value) error {
	var d wire.Detach
	if err := d.Decode(fields); err != nil {
		return err
	}
	l := s.link(d.Handle, wire.CodeDetach)
	if l == nil {
		return nil
	}
	b := l.base()
	if b.state == attached && b.passage != nil {
		b.onParting(&d)
		s.resume()
		return nil
	}
	if b.state == attached || b.state == offered {
		b.stop(nil)
		s.peerError = d.Error
		release(l, nil)
		s.peerError = nil
		b.sendDetach(Parting{Closed: d.Closed})
	}
	if s.ended {
		return nil // by the link's handler
	}
	s.unregister(b)
	s.freeHandle(b)
	s.resume() // the link may have been in the middle of a message
	return nil
}

func (s *session) unregister(l *link) {
	s.links.remove(l.peerHandle)
	s.lastInbound = nil
}

func (s *session) freeHandle(l *link) {
	s.handles.remove(int(l.handle))
	s.conn.handles--
}
