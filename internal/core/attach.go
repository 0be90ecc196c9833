package core

import (
	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/fanout"
	"github.com/signalbox-router/signalbox/internal/linkopt"
	"github.com/signalbox-router/signalbox/internal/record"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// This file admits a client's link, in these steps:
//
//	attachment.go        its address is read, and the limits and the policy are asked
//	linkroute_attach.go  a link route takes it, if one matches
//	attachment.go        its options are read
//	permit.go            its user's rights and its rule's client_options are asked
//
// It then becomes a sender, a member, a tap or a consumer.

func (c *Conn) attachSender(link *endpoint.Inbound, r *endpoint.Request) (endpoint.InboundHandler, *wire.Error) {
	at := &attachment{Request: r, sends: true}
	if refusal := c.readAddress(at); refusal != nil {
		return nil, refusal
	}
	if handler, refusal, routed := c.routeSender(link, at); routed {
		return handler, refusal
	}
	options, refusal := c.readSenderOptions(at)
	switch {
	case refusal != nil:
		return nil, refusal
	case at.name == "" && !r.Node.Dynamic:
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
	at := &attachment{Request: r}
	if refusal := c.readAddress(at); refusal != nil {
		return nil, refusal
	}
	if handler, refusal, routed := c.routeReceiver(link, at); routed {
		return handler, refusal
	}
	options, refusal := c.readReceiverOptions(at)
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

// newReceiver makes a member, a tap or a consumer of a link.
func newReceiver(base outlet, options *linkopt.Receiver, r *endpoint.Request) (endpoint.OutboundHandler, *wire.Error) {
	if refusal := base.address.mayChoose(base.chosen); refusal != nil {
		return nil, refusal
	}
	queue, refusal := base.address.queueFor(options)
	switch rule := base.address.rule; {
	case refusal != nil:
		return nil, refusal
	case r.Node.Browses && !options.Tap && !rule.IgnoresSelectors && (queue != "" || rule.Mode.Fanout == fanout.Single):
		return nil, wire.Errorf(wire.NotImplemented, "browsing is not supported: the link would take messages from other consumers; watch with tap=true instead")
	case queue != "":
		return newMember(base, queue, options, r)
	}
	base.address.awaitCreator()
	if options.Tap {
		return newTap(base), nil
	}
	return newLocalConsumer(base, options.Group), nil
}
