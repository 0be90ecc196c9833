package coretest

import (
	"fmt"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/wire"
)

// A Link is what a [Sender] and a [Consumer] have in common.
type Link struct {
	Ending
	Peer    *Peer
	Session *Session
	Request *wire.Attach
	Reply   *wire.Attach // nil until it arrives
	Closed  bool         // by the router's detach

	t    T
	role role
}

// A role is a *Sender or a *Consumer.
type role interface {
	noteFlowSent(flow *wire.Flow)
	noteFlowReceived(f Frame, flow *wire.Flow)
}

func newLink(s *Session, attach *wire.Attach) *Link {
	l := &Link{Peer: s.Peer, Session: s, Request: attach, t: s.Peer.t}
	if attach.Role == wire.Sender {
		l.role = &Sender{Link: l, count: attach.InitialDeliveryCount, limit: attach.InitialDeliveryCount}
	} else {
		l.role = &Consumer{Link: l}
	}
	return l
}

// A LinkOption changes an attach, or the terminus in it that is the router's.
type LinkOption func(attach *wire.Attach, node *wire.Terminus)

// Dynamic asks the router to make up the address.
func Dynamic() LinkOption { return func(_ *wire.Attach, node *wire.Terminus) { node.Dynamic = true } }

// LinkName names the link. For the link option "name", write "address?name=x".
func LinkName(name string) LinkOption {
	return func(a *wire.Attach, _ *wire.Terminus) { a.Name = name }
}

// SettleModes sets both settle modes, which otherwise are mixed and first.
func SettleModes(sender wire.SenderSettleMode, receiver wire.ReceiverSettleMode) LinkOption {
	return func(a *wire.Attach, _ *wire.Terminus) { a.SenderSettleMode, a.ReceiverSettleMode = sender, receiver }
}

// Property adds an attach property with an encoded value.
func Property(key string, value wire.Value) LinkOption {
	return func(a *wire.Attach, _ *wire.Terminus) {
		b, start := wire.BeginMap(nil)
		for items := a.Properties.Map(); items.More(); {
			b = append(b, items.Next()...)
		}
		a.Properties = wire.EndCompound(append(wire.AppendSymbol(b, key), value...), start)
	}
}

// attach sends an attach. A source or target that an option sets is left as it is.
func (s *Session) attach(role wire.Role, address string, options []LinkOption) *Link {
	s.Peer.linksNamed++
	attach := &wire.Attach{
		Name: fmt.Sprint("link-", s.Peer.linksNamed), Handle: freeKey(s.links), Role: role, SenderSettleMode: wire.SendMixed,
	}
	source, target := wire.Terminus{Kind: wire.CodeSource}, wire.Terminus{Kind: wire.CodeTarget}
	node := &source
	if role == wire.Sender {
		node = &target
	}
	node.Address = address
	for _, option := range options {
		option(attach, node)
	}
	if attach.Source == nil {
		attach.Source = source.Encode()
	}
	if attach.Target == nil {
		attach.Target = target.Encode()
	}
	s.Write(attach)
	require.NoError(s.Peer.t, s.Peer.sent.err, "the peer has written a malformed frame")
	return s.links[attach.Handle]
}

// Handle returns the peer's handle for the link.
func (l *Link) Handle() uint32 { return l.Request.Handle }

// Node returns the router's terminus from its reply. Its kind is 0 if it refused, or has not replied.
func (l *Link) Node() (node wire.Terminus) {
	if l.Reply == nil {
		return node
	}
	encoded := l.Reply.Source
	if l.Request.Role == wire.Sender {
		encoded = l.Reply.Target
	}
	require.NoError(l.t, node.Decode(encoded))
	return node
}

// Address returns the address in the router's reply.
func (l *Link) Address() string { return l.Node().Address }

// ReplyProperties returns the link properties in the router's reply, which must have arrived.
func (l *Link) ReplyProperties() map[string]any {
	l.t.Helper()
	require.NotNil(l.t, l.Reply, "the router should have answered the attach")
	return DecodeMap(l.t, l.Reply.Properties)
}

// Detach closes the link, or answers the router's detach.
func (l *Link) Detach() { l.Session.Write(&wire.Detach{Handle: l.Handle(), Closed: true}) }

// Gone reports whether the router has ended the link or its session, or the connection is closed.
func (l *Link) Gone() bool { return l.Ended || l.Session.Gone() }

// WantAttached expects the link to have been admitted, and not to have ended.
func (l *Link) WantAttached(why string) {
	l.t.Helper()
	l.Session.WantActive(why)
	require.True(l.t, l.Node().Kind != 0 && !l.Ended, "the link should be attached: %s (the error is %v)", why, l.Error)
}

// WantDetached expects a detach with the given condition, or with no error for "".
func (l *Link) WantDetached(why string, condition wire.Condition) wire.Error {
	l.t.Helper()
	return l.want(l.t, "link", why, condition)
}

// WantRefused expects an attach without the router's terminus, and a detach with the given condition.
func (l *Link) WantRefused(why string, condition wire.Condition) wire.Error {
	l.t.Helper()
	cause := l.WantDetached(why, condition)
	require.Zero(l.t, l.Node().Kind, "a refusal has a null terminus: %s", why)
	return cause
}

func (l *Link) flow(count, credit uint32) *wire.Flow {
	flow := l.Session.Flow()
	flow.Handle, flow.DeliveryCount, flow.LinkCredit = wire.Some(l.Handle()), wire.Some(count), wire.Some(credit)
	return flow
}
