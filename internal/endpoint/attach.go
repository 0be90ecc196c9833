package endpoint

import (
	"cmp"

	"github.com/signalbox-router/signalbox/internal/wire"
)

// A Request is a peer's attach. It is valid, like its Values, only during the handler's call.
type Request struct {
	// Node is the router's end of the link: a receiver's source, or a sender's target
	// or coordinator. It is echoed in the reply, so the handler of a dynamic one sets its Address.
	Node       wire.Terminus
	Properties wire.Value
	// Attach is all that the peer said, for a link that is to be passed on.
	Attach *wire.Attach
	// SettledOnly says that the peer receives, and asks for every message settled.
	SettledOnly bool

	// The handler may set the rest. They count once it has admitted the link.

	// ReplyProperties are those of the reply, a map.
	ReplyProperties wire.Value
	// SendUnsettled overrules SettledOnly, as the sending end may (§2.7.3). A peer
	// that asked for another mode keeps it, since go-amqp gives up a link whose mode was changed.
	SendUnsettled bool
}

func (s *session) onAttach(fields wire.Value) error {
	c, handle := s.conn, s.handles.next()
	attach := &c.host.attach
	defer c.host.forgetAttach()
	if err := attach.Decode(fields); err != nil {
		return err
	}
	name := linkName{name: attach.Name, role: attach.Role}
	namesake := c.named[name]
	switch offer, isAnswer := namesake.(*Offer); {
	case s.links.get(attach.Handle) != nil:
		// §2.7.3 asks for a close here, though the condition is a session's.
		c.Close(wire.Errorf(wire.HandleInUse, "handle %d already has a link", attach.Handle))
	case isAnswer && offer.session == s:
		offer.onAnswer(attach)
	case uint64(handle) > uint64(s.handleMax):
		s.end(wire.Errorf(wire.ResourceLimitExceeded, "the client's handle-max of %d leaves no handle for another link", s.handleMax))
	case c.handles >= 2*MaxLinks:
		c.Close(wire.Errorf(wire.ResourceLimitExceeded, "over %d refused links were never detached", MaxLinks))
	default:
		base := link{session: s, name: name, handle: uint32(handle), peerHandle: attach.Handle, creditSpentAt: c.host.Now}
		s.attach(s.addLink(base, attach), attach, namesake)
	}
	return nil
}

// forgetAttach lets go of the bytes that were fed.
func (h *Host) forgetAttach() { h.attach, h.request = wire.Attach{}, Request{} }

// addLink makes a link that has both of its handles. Even one that is refused keeps them until its peer detaches.
func (s *session) addLink(base link, attach *wire.Attach) (l roleLink) {
	if attach.Role == wire.Sender {
		l = newInbound(base, attach)
	} else {
		l = newOutbound(base, attach)
	}
	s.links.put(base.peerHandle, l)
	s.handles.add(l)
	s.conn.handles++
	return l
}

// attach admits or refuses a link. Its namesake is the link that has its name and role already, if any has.
func (s *session) attach(l roleLink, attach *wire.Attach, namesake roleLink) {
	c, b, r := s.conn, l.base(), &s.conn.host.request
	*r = Request{
		Properties:  attach.Properties,
		Attach:      attach,
		SettledOnly: attach.Role == wire.Receiver && attach.SenderSettleMode == wire.SendSettled,
	}
	refusal := c.check(r, namesake)
	if refusal == nil {
		c.freeName(&b.name, namesake)
		refusal = c.admit(l, r)
	}
	if refusal != nil {
		b.state = released
		b.refuse(attach, refusal)
		return
	}
	b.state = attached
	if holdName(l); b.passage == nil { // else its third party answers
		r.answer(l)
	}
}

// freeName settles a clash of names: the new link becomes a twin where that is allowed, and else steals the name.
func (c *Conn) freeName(name *linkName, namesake roleLink) {
	switch {
	case namesake == nil:
	case c.options.DuplicateLinkNames:
		for c.named[*name] != nil {
			c.lastTwin++
			name.twin = c.lastTwin
		}
	default:
		detach(namesake, wire.Errorf(wire.LinkStolen, "another link with the same name and role was attached"))
	}
}

// check reads the request's terminus, and refuses what no handler could admit.
func (c *Conn) check(r *Request, namesake roleLink) *wire.Error {
	attach, kind := r.Attach, wire.CodeSource
	if attach.Role == wire.Sender {
		kind = wire.CodeTarget
	}
	_, isOffered := namesake.(*Offer)
	switch err := r.Node.Decode(*attach.Node()); {
	case err != nil:
		return wire.Errorf(wire.InvalidField, "%v: %v", kind, err)
	case r.Node.Kind != kind && r.Node.Kind != 0 && (r.Node.Kind != wire.CodeCoordinator || kind != wire.CodeTarget):
		return wire.Errorf(wire.InvalidField, "the link's %v is a %v", kind, r.Node.Kind)
	case len(attach.Name) > MaxNameLength:
		return wire.Errorf(wire.InvalidField, "the link's name has %d bytes, but the limit is %d", len(attach.Name), MaxNameLength)
	case isOffered:
		return wire.Errorf(wire.ResourceLocked, "the router is attaching a link of the same name on another session")
	case c.Links() >= MaxLinks:
		return wire.Errorf(wire.ResourceLimitExceeded, "the connection has reached the limit of %d links", MaxLinks)
	}
	r.Node.Kind = cmp.Or(r.Node.Kind, kind) // a null terminus in the reply would mean a refusal
	return nil
}

func (c *Conn) admit(l roleLink, r *Request) (refusal *wire.Error) {
	switch l := l.(type) {
	case *Inbound:
		l.handler, refusal = c.handler.AttachInbound(l, r)
	case *Outbound:
		l.handler, refusal = c.handler.AttachOutbound(l, r)
	}
	return refusal
}

// answer tells the peer that its link was admitted.
func (r *Request) answer(l roleLink) {
	const usualTerminusSize = 256
	b := l.base()
	reply := b.reply(r.Attach)
	reply.Properties = r.ReplyProperties
	r.Node.Filter, r.Node.Browses = nil, false // we apply neither, and the reply says what is applied
	node := r.Node.Append(make([]byte, 0, usualTerminusSize))
	switch l := l.(type) {
	case *Inbound:
		reply.Target = node
	case *Outbound:
		if r.SettledOnly && r.SendUnsettled {
			l.settleMode = wire.SendUnsettled
		}
		reply.Source, reply.SenderSettleMode = node, l.settleMode
	}
	if fault := b.session.sendAttach(&reply); fault != nil {
		b.session.conn.Close(fault)
	}
}

// refuse sends an attach without our terminus, and then a detach (§2.6.3).
func (l *link) refuse(attach *wire.Attach, refusal *wire.Error) {
	reply := l.reply(attach)
	if fault := l.session.sendAttach(&reply); fault != nil {
		l.session.conn.Close(fault)
	} else {
		l.sendError(refusal)
	}
}

// reply echoes the peer's settle modes and its own terminus.
func (l *link) reply(attach *wire.Attach) wire.Attach {
	reply := wire.Attach{
		Name: attach.Name, Handle: l.handle, Role: !attach.Role,
		SenderSettleMode: attach.SenderSettleMode, ReceiverSettleMode: attach.ReceiverSettleMode,
		Target: attach.Target,
	}
	if attach.Role == wire.Sender {
		reply.Source, reply.Target = attach.Source, nil
		reply.MaxMessageSize = l.session.conn.limitMessageSize(0)
	}
	return reply
}

// sendAttach sends an attach, unless it is too large for the peer.
func (s *session) sendAttach(attach *wire.Attach) *wire.Error {
	c := s.conn
	// Encoded here, since an interface would move the attach to the heap.
	c.flushSettlement()
	b, start := wire.BeginFrame(c.host.scratch[:0], wire.FrameAMQP, s.channel)
	frame := wire.EndFrame(attach.Append(b), start, 0)
	c.host.scratch = frame
	if len(frame) > c.frameSize {
		return wire.Errorf(wire.FrameSizeTooSmall, "the router's attach needs %d bytes, but the peer's max-frame-size is %d", len(frame), c.frameSize)
	}
	c.out.write(frame)
	return nil
}

// limitMessageSize returns the max-message-size of a link on which we receive, given that of another party or 0.
func (c *Conn) limitMessageSize(other uint64) uint64 {
	if ours := uint64(c.maxMessageSize); other == 0 || ours < other {
		return ours
	}
	return other
}
