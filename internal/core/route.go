package core

import (
	"github.com/signalbox-router/signalbox/internal/fanout"
	"github.com/signalbox-router/signalbox/internal/record"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// route gives a message that has no delivery under way to the address's queues and consumers.
// Its head is nil if that has not been read.
func (a *address) route(m *message, head *wire.Head) {
	if a.openQueues > 0 {
		if fault := a.submit(m, head); fault != nil {
			m.newDelivery().conclude(result{refused, wire.Rejected(fault)})
			return
		}
		if a.consumers.Len() == 0 {
			a.tap(m)
			return
		}
	}
	switch c, d := a.core, m.newDelivery(); {
	case a.consumers.Len() > 0:
		a.distribute(d, a.choose(m.mode))
	case a == c.management:
		c.queueRequest(d)
	case m.mayLinger && a.lingers():
		a.linger(d)
	default:
		d.conclude(result{undelivered, a.noConsumerError()})
	}
}

// choose returns where each copy of the next message goes. The result is valid until it is called again.
func (a *address) choose(mode fanout.Mode) []fanout.Choice[*consumer] {
	c := a.core
	c.choices = a.consumers.Choose(c.choices[:0], mode, c.now())
	return c.choices
}

// distribute places d, and a further delivery for each further choice.
func (a *address) distribute(d *delivery, choices []fanout.Choice[*consumer]) {
	m, remote, isTapped := d.message, a.remote, a.isTapped()
	gathers := remote != nil && (isTapped || len(choices) > 1)
	if gathers {
		remote.gathering = true
	}
	if isTapped {
		a.tap(m)
	}
	m.tapped = true
	for i, choice := range choices {
		choices[i].Link = nil
		if i > 0 {
			d = m.newDelivery()
		}
		a.place(d, choice)
	}
	if gathers {
		remote.gathering = false
		remote.dispatch()
	}
}

func (a *address) isTapped() bool { return a.taps != nil || a.remote != nil && a.remote.tapped > 0 }

// tap gives the taps their copies, once.
func (a *address) tap(m *message) {
	if m.tapped {
		return
	}
	if m.tapped = true; a.taps != nil {
		a.copyToTaps(m)
	}
	if a.remote != nil && a.remote.tapped > 0 {
		a.remote.copyToTaps(m)
	}
}

// place hands a delivery to the link that was chosen, or leaves it waiting.
//
// Invariant: a ready consumer has nothing waiting that it could take, so a
// delivery that goes straight to it overtakes none.
func (a *address) place(d *delivery, choice fanout.Choice[*consumer]) {
	d.scope, d.bias = choice.Scope, choice.Bias
	for {
		c := choice.Link.Value
		switch {
		case c.isRemote && c.way.(*remoteConsumer).isAloneIn(d.scope):
			c.way.take(d)
		case choice.Open && d.scope == fanout.AnyLink:
			if a.wait(d, a.any.of(d.bias), a.dropsForAll()) {
				c.dropped++
			}
		case choice.Open:
			if a.wait(d, c.group.shared.of(d.bias), c.drops) {
				c.dropped++
			}
		case c.isRemote && d.waitsForItsLink():
			c.way.keep(d)
		case c.isReady():
			c.way.take(d)
		case d.waitsForItsLink():
			c.way.keep(d)
		default:
			// The link had credit, but its connection has since filled up.
			choice, _ = a.consumers.ChooseAgain(d.scope, c.group.name, d.bias, a.core.now())
			continue
		}
		return
	}
}

// waitsForItsLink reports whether d is not for another link, merely because the chosen one is not ready.
func (d *delivery) waitsForItsLink() bool { return waitsForItsLink(d.scope, d.bias) }

func waitsForItsLink(scope fanout.Scope, bias fanout.Bias) bool {
	return scope == fanout.ThisLink || bias == fanout.RoundRobin || bias == fanout.Sorted
}

// wait puts a delivery in the backlog of one or more consumers, and reports whether that cost it an older one.
func (a *address) wait(d *delivery, b *backlog, mayDrop bool) bool {
	b.push(d)
	if a.stallTimeout > 0 && b.len == 1 {
		a.wakeAt(a.core.now() + a.stallTimeout)
	}
	return mayDrop && b.dropOldest(a.rule)
}

// placeAgain finds another consumer for a delivery that was meant for a link of the given group.
func (a *address) placeAgain(d *delivery, g *group) {
	m := d.message
	if d.pinned {
		d.giveBack(record.FateGone)
	} else if choice, ok := a.consumers.ChooseAgain(d.scope, g.name, d.bias, a.core.now()); ok {
		a.place(d, choice)
	} else if m.open == 1 && m.handedOver == 0 {
		d.reroute()
	} else {
		d.conclude(result{undelivered, errConsumerLeft})
	}
}

var errConsumerLeft = undeliveredError("the consumer left before it took the message")

// reroute starts afresh with a message whose only delivery is d, which was never handed over.
func (d *delivery) reroute() {
	m, a := d.message, d.message.address
	m.result = result{}
	// Nothing admits the copies of a whole backlog. Where they do not fit, one
	// consumer will do: all of them came after the message did.
	if n := a.consumers.Len(); n > 1 && !a.core.memory.withinShare(m.account, n*deliveryOverhead) {
		m.mode = fanout.Mode{Fanout: fanout.Single}
	}
	m.routeAgain()
	d.conclude(result{})
	a.route(m, nil)
	m.routed()
}
