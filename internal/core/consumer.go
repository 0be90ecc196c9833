package core

import (
	"time"

	"github.com/signalbox-router/signalbox/fanout"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// A consumer is a receiving link that messages are routed to.
type consumer struct {
	outlet
	member *fanout.Link[*consumer]
	group  *group
	timer  timer

	// ready is what member was last told. It can be true though the link's
	// connection has filled up, which isReady finds out when it matters.
	ready bool

	holding               int // deliveries that it has neither settled nor, if they are pre-settled, read
	lastTook, lastSettled time.Duration
}

func newConsumer(base outlet, groupName string) *consumer {
	a := base.address
	c := &consumer{outlet: base, group: a.join(groupName), lastTook: a.core.now()}
	a.core.links.Append(c.id, c)

	formerFirsts := a.firstsInOrder(c.group)
	c.member = a.consumers.Add(c, fanout.LinkOptions{Name: c.name, Group: groupName})
	if a.consumers.Len() == 1 {
		a.gainedFirstConsumer()
	}
	a.yieldToNewFirsts(c.group, formerFirsts)
	return c
}

func (c *consumer) setReady(ready bool) {
	c.ready = ready
	c.member.SetReady(ready)
}

func (c *consumer) isReady() bool {
	if c.ready && !c.link.Ready() {
		c.setReady(false)
	}
	return c.ready
}

// nextBacklog returns the backlog that the consumer takes from next. Taking the
// oldest of the three keeps a sender's order, whatever modes its messages have.
func (c *consumer) nextBacklog() *backlog {
	return older(&c.backlog, older(&c.group.backlog, &c.address.any))
}

// Supply implements [endpoint.OutboundHandler].
func (c *consumer) Supply() (waiting bool) {
	// Said even if the backlog uses up the credit, for round robin to see it.
	c.setReady(c.link.Ready())
	for c.isReady() {
		b := c.nextBacklog()
		if b.head == nil {
			c.setReady(!c.link.Draining())
			return false
		}
		c.handOver(b.pop())
	}
	return c.nextBacklog().head != nil
}

// handOver sends a delivery to the consumer, which must be ready.
func (c *consumer) handOver(d *delivery) {
	m, a := d.message, c.address
	if !c.accepts(m) {
		d.conclude(result{refused, wire.Rejected(wire.Errorf(wire.MessageSizeExceeded,
			"the message has %d bytes, but its consumer's max-message-size is %d", m.size(), c.link.MaxMessageSize()))})
		return
	}
	now := a.core.now()
	m.handedOver, c.lastTook, a.lastMoved = true, now, now
	a.counts.Out++
	c.holding++
	d.consumer, d.sentAt, d.awaited = c, now, !m.presettled && !c.link.SendsSettled()
	if d.awaited {
		c.member.Sent(now)
	}
	c.send(d, d.awaited)
	if c.link.Credit() == 0 {
		c.setReady(false)
	}
}

// keep makes a delivery wait for this very consumer.
func (c *consumer) keep(d *delivery) {
	a := c.address
	switch d.bias {
	case fanout.RoundRobin:
		a.core.timers.arm(&c.timer, c, a.core.now()+turnTimeout)
	case fanout.Sorted:
		a.waitsSorted = true
	default:
	}
	a.wait(d, &c.backlog)
}

func (c *consumer) settled(sentAt time.Duration, v verdict) {
	c.member.Settled(sentAt, c.address.core.now(), v == accepted)
	c.counts.add(v, false)
}

// Detached implements [endpoint.OutboundHandler]. What waited for the
// consumer, and now has nobody to wait for, is placed again in order.
func (c *consumer) Detached() {
	a := c.address
	a.core.timers.disarm(&c.timer)
	a.consumers.Remove(c.member)
	a.leave(c.group)

	var none backlog
	ofGroup, ofAny := &none, &none
	if c.group.links == 0 {
		ofGroup = &c.group.backlog
	}
	if a.consumers.Len() == 0 {
		ofAny = &a.any
		a.lostLastConsumer()
	}
	for {
		b := older(&c.backlog, older(ofGroup, ofAny))
		if b.head == nil {
			break
		}
		a.placeAgain(b.pop(), c.group)
	}
	c.forget()
}
