package core

import (
	"strings"
	"time"

	"github.com/signalbox-router/signalbox/internal/addr"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// ManagementAddress takes requests that the core's owner answers, outside the lock.
const ManagementAddress = "$management"

const maxRequestSize = 1 << 20

func (c *Core) addBuiltIns() {
	// No configured rule applies: a pattern meant for users' addresses must not drop requests.
	c.management = &address{core: c, name: ManagementAddress, holds: 1, any: sharedBacklogs{open: &backlog{}}}
	c.control = &address{core: c, name: ControlAddress, holds: 1}
	c.management.setRule(&Rule{FailWithoutConsumer: true})
	c.control.setRule(c.management.rule)
	c.addresses[ControlAddress] = c.control
	for _, prefix := range []string{"", routerPrefix + c.settings.ID + "/"} {
		c.addresses[prefix+ManagementAddress] = c.management
	}
}

// isManagement reports whether a name is that of any router's management.
func isManagement(name string) bool {
	return strings.HasSuffix(name, ManagementAddress) &&
		(name == ManagementAddress || isManagementOf(name) != "")
}

// isManagementOf returns the id of the router whose management has the given name, if any has.
func isManagementOf(name string) string {
	if id, rest := SplitHomed(name); rest == ManagementAddress {
		return id
	}
	return ""
}

func (c *Core) queueRequest(d *delivery) {
	if d.message.requester == nil {
		d.message.requester = &Requester{} // a router's own reply
	}
	// A command that another router has passed on has no sender to reject it to. Its answer refuses it.
	isPassedOn := d.message.presettled && d.message.intake != nil
	if refusal := c.mayRead(d.message.requester, ManagementAddress); refusal != nil && !isPassedOn {
		d.conclude(result{refused, wire.Rejected(refusal)})
		return
	}
	if size := d.message.size(); size > maxRequestSize {
		d.conclude(result{refused, wire.Rejected(wire.Errorf(wire.MessageSizeExceeded,
			"the request has %d bytes, but the limit is %d", size, maxRequestSize))})
		return
	}
	c.management.any.open.push(d)
}

// A Request is a message for [ManagementAddress]. Its sender waits until it is
// passed to [Core.Answer], [Core.Forward] or [Core.Reject], which must happen once.
type Request struct {
	Message    []byte
	From       Requester
	Connection int64 // that it came by; 0 if that is on another router, or its link is gone
	delivery   *delivery
}

// HasRequest reports whether [Core.NextRequest] has one.
func (c *Core) HasRequest() bool { return c.management.any.open.head != nil }

// NextRequest takes the oldest request.
func (c *Core) NextRequest() (Request, bool) {
	if !c.HasRequest() {
		return Request{}, false
	}
	d := c.management.any.open.pop()
	c.management.lastMoved = c.now()
	body := d.message.body
	r := Request{Message: body.AppendPrefix(nil, body.Len()), From: *d.message.requester, delivery: d}
	if s := d.message.from; s != nil {
		r.Connection = s.conn.id
	}
	return r, true
}

// Answer accepts a request, and sends the reply to an address if it has a consumer.
func (c *Core) Answer(r Request, replyTo string, reply []byte, now time.Time) {
	c.begin(now)
	defer c.end()
	if a := c.find(c.respell([]byte(addr.Normalize(replyTo)))); a != nil && a.consumers.Len() > 0 && a.name != EventsAddress {
		if !c.memory.admitsWhole(&a.account, len(reply)) {
			r.delivery.conclude(result{refused, wire.Rejected(wire.Errorf(wire.ResourceLimitExceeded,
				"%q has no room under the memory_limit for a reply of %d bytes: take the earlier replies, or ask for fewer rows", a.name, len(reply)))})
			return
		}
		a.post(reply, nil)
	}
	r.delivery.conclude(resultAccepted)
}

// Forward accepts a request, and sends a message in its requester's name to the
// management of another router. If it cannot just now, it reports false and does nothing.
func (c *Core) Forward(r Request, router string, message []byte, now time.Time) bool {
	c.begin(now)
	defer c.end()
	a := c.find([]byte(routerPrefix + router + "/" + ManagementAddress))
	if !c.reaches(router) || a == nil || a.consumers.Len() == 0 || !c.memory.admitsWhole(&a.account, len(message)) {
		return false
	}
	a.post(message, &r.From)
	r.delivery.conclude(resultAccepted)
	return true
}

// reaches reports whether there is a route to a router. One that has lost it stays present for a while.
func (c *Core) reaches(router string) bool {
	p := c.mesh.peer(router)
	return router == c.settings.ID || p != nil && p.Reachable()
}

// post sends a message of the router's own, pre-settled.
func (a *address) post(message []byte, from *Requester) {
	a.counts.In++
	m := a.core.newMessage(&a.account, a, content{borrowed: message}, 0)
	m.mode, m.presettled, m.requester = a.rule.Mode, true, from
	a.route(m, nil)
	m.routed()
}

// IsEdge reports whether the router is an edge, whose clients cannot manage others.
func (c *Core) IsEdge() bool { return c.mesh != nil && c.settings.Mesh.Edge }

// Reject rejects a request that is too malformed to be answered.
func (c *Core) Reject(r Request, cause *wire.Error, now time.Time) {
	c.begin(now)
	defer c.end()
	r.delivery.conclude(result{refused, wire.Rejected(cause)})
}
