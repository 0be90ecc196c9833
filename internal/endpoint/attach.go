package endpoint

import (
	"cmp"

	"github.com/signalbox-router/signalbox/internal/wire"
)

// A Request is a peer's attach. Its Values are valid only during the handler's call.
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
	var attach wire.Attach
	if err := attach.Decode(fields); err != nil {
		return err
	}
	c, handle := s.conn, s.handles.next()
	offer, isAnswer := c.named[linkName{name: attach.Name, role: attach.Role}].(*Offer)
	switch {
	case s.links[attach.Handle] != nil:
		// §2.7.3 asks for a close here, though the condition is a session's.
		c.Close(wire.Errorf(wire.HandleInUse, "handle %d already has a link", attach.Handle))
	case isAnswer && offer.session == s:
		offer.onAnswer(&attach)
	case uint64(handle) > uint64(s.handleMax):
		s.end(wire.Errorf(wire.ResourceLimitExceeded, "the client's handle-max of %d leaves no handle for another link", s.handleMax))
	case c.handles >= 2*MaxLinks:
		c.Close(wire.Errorf(wire.ResourceLimitExceeded, "over %d refused links were never detached", MaxLinks))
	default:
		s.attach(&attach, link{
			session: s, name: linkName{name: attach.Name, role: attach.Role},
			handle: uint32(handle), peerHandle: attach.Handle, creditSpentAt: c.host.Now,
		})
	}
	return nil
}

func (s *session) attach(attach *wire.Attach, base link) {
	c := s.conn
	for c.options.DuplicateLinkNames && c.named[base.name] != nil {
		c.lastTwin++
		base.name.twin = c.lastTwin
	}
	var l roleLink
	if attach.Role == wire.Sender {
		l = newInbound(base, attach)
	} else {
		l = newOutbound(base, attach)
	}
	s.register(l)
	s.handles.add(l)
	c.handles++

	request := Request{
		Properties:  attach.Properties,
		Attach:      attach,
		SettledOnly: attach.Role == wire.Receiver && attach.SenderSettleMode == wire.SendSettled,
	}
	refusal := c.check(attach, &request)
	if refusal == nil {
		if earlier := c.named[base.name]; earlier != nil {
			detach(earlier, wire.Errorf(wire.LinkStolen, "another link with the same name and role was attached"))
		}
		refusal = c.admit(l, &request)
	}

	// §2.6.3: a refusal is an attach without our terminus, and then a detach.
	reply := c.attachReply(attach, base.handle)
	if refusal == nil {
		l.base().state = attached
		if holdName(l); l.base().passage != nil {
			return
		}
		request.answer(l, reply)
	} else {
		l.base().state = released
	}
	if fault := s.sendAttach(reply); fault != nil {
		c.Close(fault)
	} else if refusal != nil {
		l.base().sendError(refusal)
	}
}

// register has the peer's handle lead to a link.
func (s *session) register(l roleLink) {
	handle := l.base().peerHandle
	s.links[handle], s.handlesUsed = l, max(s.handlesUsed, uint64(handle)+1)
}

// sendAttach sends an attach, unless it is too large for the peer.
func (s *session) sendAttach(attach *wire.Attach) *wire.Error {
	c := s.conn
	frame := c.encode(s.channel, attach)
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

// check reads the request's terminus, and refuses what no handler could admit.
func (c *Conn) check(attach *wire.Attach, r *Request) *wire.Error {
	kind := wire.CodeSource
	if attach.Role == wire.Sender {
		kind = wire.CodeTarget
	}
	switch err := r.Node.Decode(*attach.Node()); {
	case err != nil:
		return wire.Errorf(wire.InvalidField, "%v: %v", kind, err)
	case r.Node.Kind != kind && r.Node.Kind != 0 && (r.Node.Kind != wire.CodeCoordinator || kind != wire.CodeTarget):
		return wire.Errorf(wire.InvalidField, "the link's %v is a %v", kind, r.Node.Kind)
	case len(attach.Name) > MaxNameLength:
		return wire.Errorf(wire.InvalidField, "the link's name has %d bytes, but the limit is %d", len(attach.Name), MaxNameLength)
	case c.isOffered(linkName{name: attach.Name, role: attach.Role}):
		return wire.Errorf(wire.ResourceLocked, "the router is attaching a link of the same name on another session")
	case c.Links() >= MaxLinks:
		return wire.Errorf(wire.ResourceLimitExceeded, "the connection has reached the limit of %d links", MaxLinks)
	}
	r.Node.Kind = cmp.Or(r.Node.Kind, kind) // a null terminus in the reply would mean a refusal
	return nil
}

func (c *Conn) isOffered(name linkName) bool {
	_, is := c.named[name].(*Offer)
	return is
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

// attachReply echoes the peer's settle modes and its own terminus.
func (c *Conn) attachReply(attach *wire.Attach, handle uint32) *wire.Attach {
	reply := &wire.Attach{
		Name: attach.Name, Handle: handle, Role: !attach.Role,
		SenderSettleMode: attach.SenderSettleMode, ReceiverSettleMode: attach.ReceiverSettleMode,
		Target: attach.Target,
	}
	if attach.Role == wire.Sender {
		reply.Source, reply.Target = attach.Source, nil
		reply.MaxMessageSize = c.limitMessageSize(0)
	}
	return reply
}

// answer completes the reply for a link that was admitted.
func (r *Request) answer(l roleLink, reply *wire.Attach) {
	r.Node.Filter = nil // we apply none, and the reply lists those applied
	reply.Properties = r.ReplyProperties
	switch l := l.(type) {
	case *Inbound:
		reply.Target = r.Node.Encode()
	case *Outbound:
		if r.SettledOnly && r.SendUnsettled {
			l.settleMode = wire.SendUnsettled
		}
		reply.Source, reply.SenderSettleMode = r.Node.Encode(), l.settleMode
	}
}
