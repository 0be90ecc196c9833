package endpoint

import (
	"math"

	"github.com/signalbox-router/signalbox/internal/wire"
)

// This file has the sessions that the router begins, and the links that it attaches.

// A Session is a session as those outside this package hold it.
type Session session

// Begin begins a session on an open connection. Links may be offered on it at once.
func (c *Conn) Begin() (*Session, *wire.Error) {
	channel := c.channels.next()
	switch {
	case c.phase != opened:
		return nil, wire.Errorf(wire.IllegalState, "the connection is not open")
	case channel > c.channelMax:
		return nil, wire.Errorf(wire.ResourceLimitExceeded, "the channel-max of %d leaves no channel for another session", c.channelMax)
	}
	s := &session{conn: c, channel: uint16(channel), isOurs: true, unanswered: true, handleMax: math.MaxUint32}
	c.channels.add(s)
	s.sendBegin(wire.Optional{})
	return (*Session)(s), nil
}

// SpareChannels returns how many more sessions the connection can have, whoever begins them.
func (c *Conn) SpareChannels() int { return c.channelMax + 1 - c.channels.len() }

// onBegun takes the peer's answer to [Conn.Begin].
func (c *Conn) onBegun(peerChannel uint16, begin *wire.Begin) {
	s := c.channels.get(int(begin.RemoteChannel.Value))
	if s == nil || !s.unanswered {
		c.Close(wire.Errorf(wire.IllegalState, "begin answers channel %d, on which no session was begun", begin.RemoteChannel.Value))
		return
	}
	s.unanswered, s.peerChannel, s.handleMax = false, peerChannel, begin.HandleMax
	s.nextIncoming, s.window = begin.NextOutgoingID, begin.IncomingWindow
	c.sessions[peerChannel] = s
}

// IsClosed reports whether the connection has been closed, or is being so.
func (c *Conn) IsClosed() bool { return c.phase == closed }

// End ends the session, and with it any links that it still has.
func (s *Session) End() { (*session)(s).end(nil) }

// Ended reports whether either side has ended the session, or its connection.
func (s *Session) Ended() bool { return s.ended }

// An Offerer learns what becomes of an [Offer]. Exactly one of its methods is
// called, unless the offer is withdrawn, and never from within [Session.Offer].
type Offerer interface {
	// InboundAttached takes the link, on which the peer sends, or returns why not.
	// The link can be used once the call has returned, and the answer only until then.
	InboundAttached(l *Inbound, answer *wire.Attach) (InboundHandler, *wire.Error)
	// OutboundAttached does the same for a link on which the peer receives.
	OutboundAttached(l *Outbound, answer *wire.Attach) (OutboundHandler, *wire.Error)
	// Refused says that there will be no link: the peer has refused it, or the
	// session has ended. The cause is nil if nobody gave one.
	Refused(cause *wire.Error)
}

// An Offer is a link that the router has attached, and that the peer has not taken.
type Offer struct {
	link
	offerer     Offerer
	hasNode     bool // it names the peer's terminus, so an answer without one is a refusal
	sendMode    wire.SenderSettleMode
	receiveMode wire.ReceiverSettleMode
}

// Offer attaches a link, or returns why it cannot. The attach's Role is the
// router's, and its Handle and InitialDeliveryCount are ignored.
func (s *Session) Offer(attach wire.Attach, offerer Offerer) (*Offer, *wire.Error) {
	c := s.conn
	o := &Offer{
		link: link{
			session: (*session)(s), name: linkName{name: attach.Name, role: !attach.Role}, handle: uint32(s.handles.next()),
			state: offered, isOurs: true, creditSpentAt: c.host.Now,
		},
		offerer: offerer, hasNode: !attach.Node().IsNull(),
		sendMode: attach.SenderSettleMode, receiveMode: attach.ReceiverSettleMode,
	}
	if refusal := o.check(); refusal != nil {
		return nil, refusal
	}
	attach.Handle, attach.InitialDeliveryCount = o.handle, 0
	if attach.Role == wire.Receiver {
		attach.MaxMessageSize = c.limitMessageSize(attach.MaxMessageSize)
	}
	if refusal := o.session.sendAttach(&attach); refusal != nil {
		return nil, refusal
	}
	s.handles.add(o)
	holdName(o)
	c.handles++
	return o, nil
}

func (o *Offer) check() *wire.Error {
	switch s, c := o.session, o.session.conn; {
	case s.ended:
		return wire.Errorf(wire.IllegalState, "the session has ended")
	case len(o.Name()) > MaxNameLength:
		return wire.Errorf(wire.InvalidField, "the link's name has %d bytes, but the limit is %d", len(o.Name()), MaxNameLength)
	case c.named[o.name] != nil:
		return wire.Errorf(wire.ResourceLocked, "a link named %q is attached already", o.Name())
	case o.handle > s.handleMax:
		return wire.Errorf(wire.ResourceLimitExceeded, "the peer's handle-max of %d leaves no handle for another link", s.handleMax)
	case c.Links() >= MaxLinks || c.handles >= 2*MaxLinks:
		return wire.Errorf(wire.ResourceLimitExceeded, "the connection has reached the limit of %d links", MaxLinks)
	}
	return nil
}

// HasLink reports whether the name is taken for a link on which the router has the given role.
func (s *Session) HasLink(name string, role wire.Role) bool {
	return s.conn.named[linkName{name: name, role: !role}] != nil
}

// Withdraw detaches the link without waiting for the peer's answer. The offerer
// hears no more. It does nothing once the offerer has been called.
func (o *Offer) Withdraw(p Parting) {
	if o.state == offered {
		o.state = released
		o.sendDetach(p)
	}
}

// onAnswer takes the peer's attach. The offer keeps its name until then, or that attach would seem to be a new link's.
func (o *Offer) onAnswer(answer *wire.Attach) {
	s, c := o.session, o.session.conn
	o.peerHandle = answer.Handle
	if o.state != offered || o.hasNode && answer.Origin().IsNull() {
		s.links.put(o.peerHandle, o) // for the detach that follows, and says why
		o.dropName()
		return
	}
	l := o.take(answer)
	s.links.put(o.peerHandle, l)
	s.handles.values[o.handle], c.named[o.name] = l, l

	var refusal *wire.Error
	switch l := l.(type) {
	case *Inbound:
		l.handler, refusal = o.offerer.InboundAttached(l, answer)
	case *Outbound:
		l.handler, refusal = o.offerer.OutboundAttached(l, answer)
	}
	if b := l.base(); refusal == nil {
		b.state = attached
	} else {
		b.state = released
		b.dropName()
		b.sendError(refusal)
	}
}

// take makes the link that replaces the offer. Each end chooses the settle mode of its own role (§2.7.3).
func (o *Offer) take(answer *wire.Attach) roleLink {
	base := o.link
	base.state, o.state = attaching, released
	if answer.Role == wire.Sender {
		l := newInbound(base, answer)
		l.settleSecond = o.receiveMode == wire.SettleSecond
		return l
	}
	l := newOutbound(base, answer)
	l.settleMode = o.sendMode
	return l
}

func (o *Offer) onFlow(wire.Flow) {}

func (o *Offer) detached(cause *wire.Error) {
	if cause == nil {
		cause = o.PeerError()
	}
	o.offerer.Refused(cause)
}
