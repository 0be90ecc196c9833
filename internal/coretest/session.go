package coretest

import (
	"math"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/wire"
)

// A Session is one that a peer has begun.
type Session struct {
	Ending
	Peer    *Peer
	Channel uint16
	Reply   *wire.Begin // nil until it arrives

	links          map[uint32]*Link // by our handle
	byRouterHandle map[uint32]*Link
	unanswered     []*Link

	nextOutgoing, nextDelivery uint32
	unsettled                  map[uint32]*Sent

	window            allowance // of transfers
	nextIncomingID    uint32    // of a delivery
	awaitConfirmation []*Received

	heard   map[deliveryKey]hearing // nil unless it is [Session.Relayed]
	routed  bool                    // see [Session.Routed]
	unbegun bool                    // the router has begun it, and we have not answered
}

// An allowance is a window or a credit that the peer has granted.
type allowance struct {
	count uint32 // of what the router has used
	left  int64  // by the latest grant
	most  int64  // by any grant under which the router may have sent what is still to arrive
}

// grant notes a grant of n that was made when the count stood at seen.
func (a *allowance) grant(seen, n uint32, bindsAtOnce bool) {
	if bindsAtOnce {
		a.most = 0
	}
	a.left = int64(n) - int64(int32(a.count-seen))
	a.most = max(a.most, a.left)
}

// use reports whether n more were allowed.
func (a *allowance) use(n uint32) bool {
	a.count += n
	a.left -= int64(n)
	a.most -= int64(n)
	return n == 0 || a.most >= 0
}

func (a *allowance) remaining() uint32 { return uint32(min(max(a.left, 0), math.MaxUint32)) }

func newSession(p *Peer, channel uint16, begin *wire.Begin) *Session {
	s := &Session{
		Peer: p, Channel: channel, nextOutgoing: begin.NextOutgoingID, nextDelivery: begin.NextOutgoingID,
		links: map[uint32]*Link{}, byRouterHandle: map[uint32]*Link{}, unsettled: map[uint32]*Sent{},
	}
	s.window.grant(0, begin.IncomingWindow, true)
	return s
}

// Begin begins a session on the lowest free channel. Unless edits change them,
// its windows never close. Delivery ids start at its next-outgoing-id.
func (p *Peer) Begin(edits ...func(*wire.Begin)) *Session {
	begin := &wire.Begin{IncomingWindow: math.MaxInt32, OutgoingWindow: math.MaxInt32, HandleMax: math.MaxUint32}
	for _, edit := range edits {
		edit(begin)
	}
	channel := freeKey(p.sessions)
	p.Write(channel, begin)
	return p.sessions[channel]
}

// freeKey returns a key that m lacks: 0 for an empty map, and never above its size.
func freeKey[K uint16 | uint32, V any](m map[K]*V) K {
	key := K(len(m))
	for m[key] != nil {
		key--
	}
	return key
}

// Window sets how many transfers a session takes until [Session.OpenWindow].
func Window(n uint32) func(*wire.Begin) { return func(b *wire.Begin) { b.IncomingWindow = n } }

// Write sends a frame for each performative, in one write.
func (s *Session) Write(bodies ...wire.Performative) { s.Peer.Write(s.Channel, bodies...) }

// End sends an end.
func (s *Session) End() { s.Write(&wire.End{}) }

// Flow returns a flow that restates the session's state.
func (s *Session) Flow() *wire.Flow {
	return &wire.Flow{
		NextIncomingID: wire.Some(s.window.count), IncomingWindow: s.window.remaining(),
		NextOutgoingID: s.nextOutgoing, OutgoingWindow: math.MaxInt32,
	}
}

// OpenWindow lets the router send n more transfers from now.
func (s *Session) OpenWindow(n uint32) {
	flow := s.Flow()
	flow.IncomingWindow = n
	s.Write(flow)
}

// Gone reports whether the router has ended the session, or the connection is closed.
func (s *Session) Gone() bool { return s.Ended || s.Peer.Gone() }

// WantActive expects the session to be in use.
func (s *Session) WantActive(why string) {
	s.Peer.t.Helper()
	s.Peer.WantOpen(why)
	require.True(s.Peer.t, s.Reply != nil && !s.Ended, "the session should be active: %s (the error is %v)", why, s.Error)
}

// WantEnded expects an end with the given condition, or with no error for "".
func (s *Session) WantEnded(why string, condition wire.Condition) wire.Error {
	s.Peer.t.Helper()
	return s.want(s.Peer.t, "session", why, condition)
}

func (s *Session) noteSent(f Frame) {
	switch body := f.Body.(type) {
	case *wire.Attach:
		l := newLink(s, body)
		s.links[body.Handle], s.unanswered = l, append(s.unanswered, l)
	case *wire.Detach:
		delete(s.links, body.Handle)
	case *wire.Flow:
		s.window.grant(body.NextIncomingID.Value, body.IncomingWindow, s.Peer.bindsAtOnce)
		if l := s.links[body.Handle.Value]; l != nil && body.Handle.Set {
			l.role.noteFlowSent(body)
		}
	case *wire.Transfer:
		s.nextOutgoing++
		if l := s.links[body.Handle]; l != nil {
			if sender, ok := l.role.(*Sender); ok {
				sender.noteTransfer(body)
			}
		}
	}
}

func (s *Session) noteReceived(f Frame) {
	p := s.Peer
	switch body := f.Body.(type) {
	case *wire.End:
		s.Ending = Ending{true, body.Error}
		delete(p.byRouterChannel, f.Channel)
	case *wire.Attach:
		if s.routed {
			s.noteRoutedAttach(f, body)
			return
		}
		answers := len(s.unanswered) > 0 && s.unanswered[0].Request.Name == body.Name && s.unanswered[0].Request.Role != body.Role
		if p.police(answers && s.byRouterHandle[body.Handle] == nil, f, "an attach must answer ours, with a free handle") {
			l := s.unanswered[0]
			l.Reply, s.byRouterHandle[body.Handle], s.unanswered = body, l, s.unanswered[1:]
		}
	case *wire.Detach:
		if l := s.routerLink(f, body.Handle); l != nil {
			l.Ending, l.Closed = Ending{true, body.Error}, body.Closed
			delete(s.byRouterHandle, body.Handle)
		}
	case *wire.Flow:
		s.noteFlow(f, body)
	case *wire.Transfer:
		p.police(s.window.use(1), f, "a transfer needs room in the session's window")
		if l := s.routerLink(f, body.Handle); l != nil {
			if c, ok := l.role.(*Consumer); p.police(ok, f, "only a receiver is sent transfers") {
				c.noteTransfer(f, body)
			}
		}
	case *wire.Disposition:
		s.noteDisposition(f, body)
	}
}

func (s *Session) routerLink(f Frame, handle uint32) *Link {
	l := s.byRouterHandle[handle]
	s.Peer.police(l != nil, f, "a handle must be that of an attached link")
	return l
}

func (s *Session) noteFlow(f Frame, flow *wire.Flow) {
	s.Peer.police(flow.NextIncomingID.Set && flow.NextOutgoingID == s.window.count, f, "a flow must count the transfers both ways")
	if !flow.Handle.Set {
		return
	}
	s.Peer.police(flow.DeliveryCount.Set && flow.LinkCredit.Set, f, "a link's flow needs a count and a credit")
	if l := s.routerLink(f, flow.Handle.Value); l != nil {
		l.role.noteFlowReceived(f, flow)
	}
}

func (s *Session) noteDisposition(f Frame, d *wire.Disposition) {
	p := s.Peer
	if !p.police(d.First <= d.Last, f, "a range must not be reversed") {
		return
	}
	if s.heard != nil {
		s.noteUpdates(f, d)
		return
	}
	if d.Role == wire.Sender {
		p.police(d.Settled && d.Last < s.nextIncomingID, f, "the router confirms only what it has sent")
		s.confirm(d)
		return
	}
	p.police(d.State.IsOutcome(), f, "a sender is told nothing but outcomes")
	for id := d.First; ; id++ {
		sent := s.unsettled[id]
		if !p.police(sent != nil, f, "only an unsettled delivery gets an outcome, and only one") {
			return
		}
		p.police(!sent.Sender.Ended, f, "an outcome must come before its link's detach")
		sent.Outcome, sent.Settled = d.State, d.Settled
		delete(s.unsettled, id)
		if id == d.Last {
			return
		}
	}
}
