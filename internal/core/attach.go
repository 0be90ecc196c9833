package core

import (
	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/linkopt"
	"github.com/signalbox-router/signalbox/internal/record"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// clientLink is what the core keeps of any link that a client attached.
type clientLink struct {
	id      int64
	conn    *Conn
	address *address // nil for an anonymous sender
	listed  bool     // in the mesh's directory
	isAuto  bool     // the router attached it, so no rights of its peer govern it

	presettled uint64 // messages that have crossed it so
}

// A listedLink is a link on any router.
type listedLink interface {
	info() LinkInfo
}

// An attachedLink is a *sender, a *localConsumer, a *member or a *tap.
type attachedLink interface {
	listedLink
	isOfClient() bool
	// review follows a reload, or the start of a drain.
	review()
}

func (c *Conn) newLink(a *address) clientLink {
	if a != nil {
		a.hold()
	}
	return clientLink{id: c.core.newID(), conn: c, address: a}
}

// forget undoes newLink, and the link's listing.
func (l *clientLink) forget() {
	l.conn.core.links.Remove(l.id)
	l.withdraw()
	if a := l.address; a != nil {
		if a.dynamic != nil && a.dynamic.creator == l.id {
			a.delete()
		}
		a.release()
	}
}

func (c *Conn) attachSender(link *endpoint.Inbound, r *endpoint.Request) (endpoint.InboundHandler, *wire.Error) {
	at, refusal := c.readAttachment(r, true)
	if refusal != nil {
		return nil, refusal
	}
	if handler, refusal, routed := c.routeSender(link, at); routed {
		return handler, refusal
	}
	options, refusal := readOptions(at, linkopt.ParseSender)
	if refusal == nil {
		refusal = c.readStage(at, &options.Stage)
	}
	if refusal != nil {
		return nil, refusal
	}
	if !r.Node.Dynamic && at.name == "" {
		return c.newSender(link, nil, options), nil
	}
	a := c.addressOf(at, options.Stage)
	a.hold()
	defer a.release()
	if refusal := c.maySendTo(a, options); refusal != nil {
		return nil, refusal
	}
	a.openStoredQueues()
	s := c.newSender(link, a, options)
	if r.Node.Dynamic && a.dynamic != nil {
		a.dynamic.creator = s.id
		s.publish(record.Receiver{Role: record.RoleCreator})
	}
	return s, nil
}

func (c *Conn) attachReceiver(link *endpoint.Outbound, r *endpoint.Request) (endpoint.OutboundHandler, *wire.Error) {
	at, refusal := c.readAttachment(r, false)
	if refusal != nil {
		return nil, refusal
	}
	if handler, refusal, routed := c.routeReceiver(link, at); routed {
		return handler, refusal
	}
	options, refusal := readOptions(at, linkopt.ParseReceiver)
	if refusal == nil {
		refusal = c.checkSource(at)
	}
	if refusal == nil {
		refusal = c.readStage(at, &options.Stage)
	}
	if refusal != nil {
		return nil, refusal
	}
	base := outlet{clientLink: c.newLink(c.addressOf(at, options.Stage)), link: link, name: options.Name, chosen: options.Given()}
	if r.Node.Dynamic {
		base.address.dynamic.creator = base.id
	}
	handler, refusal := newReceiver(base, &options, r)
	if refusal != nil {
		base.forget()
	}
	return handler, refusal
}

// checkSource returns why a receiver may not have the source that it asks for.
func (c *Conn) checkSource(at *attachment) *wire.Error {
	if at.Node.HasSelector() && !c.core.rule(at.name).IgnoresSelectors {
		return wire.Errorf(wire.NotImplemented, "selectors are not supported")
	}
	if at.Node.Dynamic {
		return nil
	}
	switch refusal, router := c.mayReceive(at.name), home(at.name); {
	case refusal != nil:
		return refusal
	case isDynamic(at.name):
		return c.mayReceiveDynamic(at.name)
	case router != "" && router != c.core.settings.ID:
		return c.core.word(CauseForbiddenNode, wire.Errorf(wire.NotAllowed, "only clients of the router %q can receive from %q", router, at.name))
	}
	return nil
}

// addressOf returns the address that a link attaches to. The caller must hold it.
func (c *Conn) addressOf(at *attachment, chosen linkopt.Stage) *address {
	switch {
	case at.Node.Dynamic:
		return c.newDynamicAddress(at)
	case !isMobile(at.name):
		return c.core.address(at.name)
	}
	return c.core.address(c.core.rule(at.name).stageOf(at.sends, chosen).Of(at.name))
}

func newReceiver(base outlet, options *linkopt.Receiver, r *endpoint.Request) (endpoint.OutboundHandler, *wire.Error) {
	if refusal := base.address.mayChoose(base.chosen); refusal != nil {
		return nil, refusal
	}
	queue, refusal := base.address.queueFor(options)
	switch {
	case refusal != nil:
		return nil, refusal
	case queue != "":
		return newMember(base, queue, options, r)
	}
	base.address.awaitCreator()
	if options.Tap {
		return newTap(base), nil
	}
	return newLocalConsumer(base, options.Group), nil
}
