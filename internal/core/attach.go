package core

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/signalbox-router/signalbox/addr"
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
	name, options, refusal := readRequest(c.core, r, linkopt.ParseSender)
	if refusal != nil {
		return nil, refusal
	}
	var a *address
	switch {
	case r.Node.Dynamic:
		a = c.core.newDynamicAddress(nil)
		r.Node.Address = a.name
	case name != "":
		a = c.core.address(name)
	}
	if a != nil {
		a.hold()
		defer a.release()
		if refusal := c.maySendTo(a, options); refusal != nil {
			return nil, refusal
		}
		a.openStoredQueues()
	}
	s := c.newSender(link, a, options)
	if r.Node.Dynamic {
		a.dynamic.creator = s.id
		s.publish(record.Receiver{Role: record.RoleCreator})
	}
	return s, nil
}

func (c *Conn) attachReceiver(link *endpoint.Outbound, r *endpoint.Request) (endpoint.OutboundHandler, *wire.Error) {
	name, options, refusal := readRequest(c.core, r, linkopt.ParseReceiver)
	switch {
	case refusal != nil:
		return nil, refusal
	case r.Node.HasSelector():
		return nil, wire.Errorf(wire.NotImplemented, "selectors are not supported")
	case r.Node.Dynamic:
		name = c.core.newDynamicAddress(c).name
		r.Node.Address = name
	default:
		if refusal = c.mayReceive(name); refusal == nil && isDynamic(name) {
			refusal = c.mayReceiveDynamic(name)
		}
		if refusal != nil {
			return nil, refusal
		}
	}
	base := outlet{clientLink: c.newLink(c.core.address(name)), link: link, name: options.Name, chosen: options.Given()}
	if r.Node.Dynamic {
		base.address.dynamic.creator = base.id
	}
	handler, refusal := newReceiver(base, &options, r)
	if refusal != nil {
		base.forget()
	}
	return handler, refusal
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

// readRequest returns the normalised address, if there is one, and the options of an attach.
func readRequest[Options any](
	c *Core, r *endpoint.Request, parse func(query string, properties []linkopt.Property) (Options, error),
) (name string, options Options, refusal *wire.Error) {
	if c.links.Len() >= c.settings.MaxLinks {
		return "", options, wire.Errorf(wire.ResourceLimitExceeded, "the router has reached its max_links of %d", c.settings.MaxLinks)
	}
	name, query := linkopt.Split(r.Node.Address)
	if name != "" {
		name = addr.Normalize(name)
		if refusal := checkAddress(name); refusal != nil {
			return "", options, refusal
		}
	}
	properties, err := optionProperties(r.Properties)
	if err == nil {
		options, err = parse(query, properties)
	}
	if err != nil {
		return "", options, wire.Errorf(wire.InvalidField, "%v", err)
	}
	return name, options, nil
}

func checkAddress(name string) *wire.Error {
	switch err := addr.Check(name); {
	case errors.Is(err, addr.ErrWildcard):
		return wire.Errorf(wire.NotImplemented, "%v", err)
	case err != nil:
		return wire.Errorf(wire.InvalidField, "%v", err)
	}
	return nil
}

// optionProperties picks the link options from an attach's properties.
func optionProperties(properties wire.Value) ([]linkopt.Property, error) {
	var options []linkopt.Property
	for items := properties.Map(); items.More(); {
		key, _ := items.Next().Text()
		value := items.Next()
		name, isOption := strings.CutPrefix(string(key), linkopt.Prefix)
		if !isOption {
			continue
		}
		text, ok := optionText(value)
		if !ok {
			return nil, fmt.Errorf("the link property %.80q must be a string, an integer or a boolean", key)
		}
		options = append(options, linkopt.Property{Key: name, Value: text})
	}
	return options, nil
}

func optionText(v wire.Value) (string, bool) {
	if text, ok := v.Text(); ok {
		return string(text), true
	}
	if n, ok := v.Uint(); ok {
		return strconv.FormatUint(n, 10), true
	}
	if n, ok := v.Int(); ok {
		return strconv.FormatInt(n, 10), true
	}
	b, ok := v.Bool()
	return strconv.FormatBool(b), ok
}
