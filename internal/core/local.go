package core

import (
	"cmp"

	"github.com/signalbox-router/signalbox/internal/fanout"
	"github.com/signalbox-router/signalbox/internal/record"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// A localConsumer is a consumer that is attached to this router.
type localConsumer struct {
	consumer
	outlet   outlet
	attached int64   // in Unix microseconds
	credited bool    // it has given credit, at some time
	watches  []watch // of other routers
	waiting          // for room to answer them
	boarding *leg    // its latest of the train that is being made up, if any

	remainder *backlog // not nil once a drain has taken it off its address
}

func newLocalConsumer(o outlet, group string) *localConsumer {
	a := o.address
	c := &localConsumer{outlet: o, attached: a.core.wall.UnixMicro()}
	c.way, c.drops, c.stallTimeout = c, a.rule.DropForSlowConsumer, a.rule.StallTimeout
	a.core.links.Append(o.id, c)
	c.join(a, fanout.LinkOptions{Name: o.name, Group: group, Since: c.attached})
	c.publish()
	c.retireIfDraining()
	return c
}

func (c *localConsumer) publish() {
	c.outlet.publish(record.Receiver{
		Role: record.RoleConsumer, Name: c.outlet.name, Group: c.group.name, Attached: c.attached,
		FirstCredit: c.outlet.link.Credit(), Drops: c.drops, StallTimeout: c.stallTimeout,
	})
}

func (c *localConsumer) canTake() bool { return c.outlet.link.Ready() }

func (c *localConsumer) keep(d *delivery) { c.hold(d) }

func (c *localConsumer) supply() { c.Supply() }

// Supply implements [endpoint.OutboundHandler].
func (c *localConsumer) Supply() (waiting bool) {
	if c.isRetired() {
		return c.supplyRemainder()
	}
	link := c.outlet.link
	if !c.credited && link.Credit() > 0 {
		c.credited = true
		c.publish()
	}
	// Said even if the backlog uses up the credit, for round robin to see it.
	c.setReady(link.Ready())
	if len(c.watches) > 0 && c.ready && link.Draining() {
		// A link that pulls has credit only for this moment. Other routers send
		// ahead for its next pull, which is likely to be for as many.
		defer c.answerWatches(link.Credit())
	}
	for c.isReady() {
		if len(c.watches) > 0 && !link.Draining() {
			c.answerWatches(link.Credit())
		}
		b := c.nextBacklog()
		if b.head == nil {
			c.setReady(!link.Draining())
			return false
		}
		c.take(b.pop())
	}
	return c.nextBacklog().head != nil
}

func (c *localConsumer) take(d *delivery) {
	m, link := d.message, c.outlet.link
	if !c.outlet.accepts(m) {
		d.conclude(result{refused, wire.Rejected(wire.Errorf(wire.MessageSizeExceeded,
			"the message has %d bytes, but its consumer's max-message-size is %d", c.outlet.sizeOf(m), link.MaxMessageSize()))})
		return
	}
	c.expect(d, !m.presettled && !m.senderSettled && !link.SendsSettled())
	c.took(d)
	c.outlet.send(d, d.awaited)
	if link.Credit() == 0 && !c.isRetired() {
		c.setReady(false)
	}
}

func (c *localConsumer) stall() {
	c.address.core.emit(event{Event: "consumer-stalled", Address: c.address.name, Consumer: cmp.Or(c.outlet.name, c.outlet.conn.container)})
	c.outlet.link.Detach(wire.Errorf(conditionStalled,
		"the consumer neither took nor settled a message for the stall_timeout of %v, while messages waited", c.stallTimeout))
}

// Detached implements [endpoint.OutboundHandler].
func (c *localConsumer) Detached() {
	if c.isRetired() {
		for c.remainder.head != nil {
			c.address.placeAgain(c.remainder.pop(), c.group)
		}
	} else {
		c.leave()
	}
	c.outlet.forget()
}
