package coretest

import (
	"math"
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// LinkRoutes sets the router's link routes.
func LinkRoutes(routes ...core.LinkRoute) Option { return func(c *Config) { c.LinkRoutes = routes } }

// A Container is a peer on which the router begins sessions and attaches links, as on a broker.
// Those sessions are [Session.Routed].
type Container struct {
	*Peer
	Window uint32 // of the sessions that it is yet to answer

	offers []*Offer
}

// Container connects a container with the given id.
func (r *Router) Container(id string, edits ...func(*wire.Open)) *Container {
	role := r.Config.Role
	r.Config.Role = core.RoleContainer
	p := r.Dial()
	r.Config.Role, p.watching = role, false
	p.container = &Container{Peer: p, Window: math.MaxInt32}
	p.Open(append(edits, func(o *wire.Open) { o.ContainerID = id })...)
	return p.container
}

// Routed makes the session [Session.Relayed], and has it bear what a routed link may do
// beside: lower credit, abort a message, and answer attaches in any order. It returns s.
func (s *Session) Routed() *Session {
	s.routed = true
	return s.Relayed()
}

// noteBegin takes a session that the router begins. It is answered along with its first link.
func (c *Container) noteBegin(channel uint16, begin *wire.Begin) {
	s := newSession(c.Peer, channel, &wire.Begin{IncomingWindow: c.Window}).Routed()
	s.Reply, c.sessions[channel], c.byRouterChannel[channel] = begin, s, s
	s.unbegun = true
}

// noteRoutedAttach takes an attach that answers any of ours, or else offers a link.
func (s *Session) noteRoutedAttach(f Frame, attach *wire.Attach) {
	i := slices.IndexFunc(s.unanswered, func(l *Link) bool { return l.Request.Name == attach.Name && l.Request.Role != attach.Role })
	c := s.Peer.container
	switch {
	case !s.Peer.police(s.byRouterHandle[attach.Handle] == nil && (i >= 0 || c != nil), f, "an attach must answer ours, with a free handle"):
	case i >= 0:
		l := s.unanswered[i]
		l.Reply, s.byRouterHandle[attach.Handle], s.unanswered = attach, l, slices.Delete(s.unanswered, i, i+1)
	default:
		answer := *attach
		answer.Role, answer.Properties = !attach.Role, nil
		l := newLink(s, &answer)
		l.Reply, s.byRouterHandle[attach.Handle] = attach, l
		c.offers = append(c.offers, &Offer{l})
	}
}

// An Offer is a link that the router has attached. Its Reply is the router's attach, and its Request the answer to be.
type Offer struct{ *Link }

// TakeOffers returns the links that have been offered since they were last looked at.
func (c *Container) TakeOffers() []*Offer {
	offers := c.offers
	c.offers = nil
	return offers
}

// WantOffer takes the next link that has been offered.
func (c *Container) WantOffer(why string) *Offer {
	c.t.Helper()
	require.NotEmpty(c.t, c.offers, "the router should have attached a link: %s", why)
	o := c.offers[0]
	c.offers = c.offers[1:]
	return o
}

// Asked returns the terminus that the router asks the container for.
func (o *Offer) Asked() (node wire.Terminus) {
	require.NoError(o.t, node.Decode(*o.Reply.Node()))
	return node
}

// answer echoes the router's attach, as changed by edits.
func (o *Offer) answer(edits []func(*wire.Attach)) {
	s := o.Session
	s.Peer.router.Batch(func() {
		if s.unbegun {
			s.unbegun = false
			s.Write(&wire.Begin{RemoteChannel: wire.Some(uint32(s.Channel)), IncomingWindow: s.window.remaining(), HandleMax: math.MaxUint32})
		}
		o.Request.Handle = freeKey(s.links)
		for _, edit := range edits {
			edit(o.Request)
		}
		s.Write(o.Request)
		s.links[o.Request.Handle], s.unanswered = o.Link, s.unanswered[:len(s.unanswered)-1]
	})
}

// Consume takes a link on which the container receives. It has no credit yet.
func (o *Offer) Consume(edits ...func(*wire.Attach)) *Consumer {
	o.answer(edits)
	return o.role.(*Consumer)
}

// Supply takes a link on which the container sends.
func (o *Offer) Supply(edits ...func(*wire.Attach)) *Sender {
	o.answer(edits)
	return o.role.(*Sender)
}

// Refuse answers with no terminus, and then detaches.
func (o *Offer) Refuse(cause *wire.Error) {
	o.answer([]func(*wire.Attach){func(a *wire.Attach) { *a.Origin() = nil }})
	o.Session.Write(&wire.Detach{Handle: o.Handle(), Closed: true, Error: cause})
}
