package core

import (
	"time"

	"github.com/signalbox-router/signalbox/internal/fanout"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// A delivery is one copy of a message, on its way to one consumer. It may wait
// in a backlog, is handed over, and is recycled once it has a result and has
// left the outbox.
type delivery struct {
	message *message

	// What it is meant for, should its consumer have to be chosen again.
	scope fanout.Scope
	bias  fanout.Bias

	open     bool // it has no result yet
	reading  bool // it is one of the message's readers
	inOutbox bool
	awaited  bool // its consumer's outcome is, rather than its being written

	forTaps bool // of another router; it has no part in the message's outcome
	pinned  bool // the router that sent it chose the consumer, so this one may not choose again
	metered bool // at both routers; see [record.Target]

	copied int32 // bytes in the outbox that are charged to it

	// While it waits.
	backlog    *backlog
	prev, next *delivery // also in its message's copies, while it is followed
	timer      timer

	// From its hand-over to a consumer until its result.
	consumer *consumer
	sentAt   time.Duration

	// At the router where its message entered the mesh.
	target *remoteConsumer // that it is queued for, or on its way to
	parcel *taskParcel     // if it is a task's

	// At its consumer's router, if the message came from another.
	number int64 // by which that router awaits its result; 0 if it does not

	relayedDelivery
}

func (m *message) newDelivery() *delivery {
	d := &m.first
	if m.firstUsed {
		d = m.core.deliveries.Get()
		m.core.memory.charge(m.account, deliveryOverhead)
	}
	d.message, d.open = m, true
	m.firstUsed = true
	m.deliveries++
	m.open++
	if m.holdsUpDrain() {
		m.core.underWay++
	}
	return d
}

func (d *delivery) close() {
	if d.open = false; d.message.holdsUpDrain() {
		d.message.core.underWay--
	}
}

func (d *delivery) startReading() {
	if !d.reading {
		d.reading = true
		d.message.addReader()
	}
}

func (d *delivery) stopReading() {
	if d.reading {
		d.reading = false
		d.message.dropReader()
	}
}

// conclude gives the delivery its result. It must be in no backlog.
func (d *delivery) conclude(r result) {
	if d.parcel != nil {
		d.strand()
		return
	}
	if c := d.consumer; c != nil {
		c.holding--
		c.lastSettled, d.consumer = c.address.core.now(), nil
	} else if d.target != nil {
		d.target.withdraw(d)
	}
	m := d.message
	d.unfollow()
	if d.close(); d.pinned {
		m.intake.pass(d.number, r)
	}
	if m.presettled && r.verdict != accepted && r.verdict != superseded && d.isOursToCount() {
		m.address.lose(r)
	}
	if !d.forTaps {
		m.merge(r)
	}
	d.recycleIfDone()
}

// isOursToCount reports whether nobody else would hear of the loss of a pre-settled delivery.
func (d *delivery) isOursToCount() bool {
	m := d.message
	return m.address != nil && !d.forTaps && (m.intake == nil || m.intake.closed || d.number == 0 && m.number == 0)
}

func (d *delivery) recycleIfDone() {
	if d.open || d.inOutbox {
		return
	}
	d.stopReading()
	m := d.message
	if d != &m.first {
		*d = delivery{}
		m.core.deliveries.Put(d)
		m.core.memory.refund(m.account, deliveryOverhead)
	}
	m.dropDelivery()
}

// Flushed implements [endpoint.Delivery]. Being written is all the acceptance
// that a delivery gets if no outcome is awaited.
func (d *delivery) Flushed(written bool) {
	m := d.message
	m.core.memory.refund(m.account, int(d.copied))
	d.inOutbox, d.copied = false, 0
	d.stopReading()
	switch {
	case !d.open || d.awaited:
		d.recycleIfDone()
	case written:
		d.conclude(resultAccepted)
	default:
		d.conclude(resultInDoubt)
	}
}

// Abandoned implements [endpoint.Delivery].
func (d *delivery) Abandoned() {
	if d.open && !d.awaited {
		d.conclude(resultInDoubt)
	}
}

// Settled implements [endpoint.Delivery].
func (d *delivery) Settled(outcome *wire.State) { d.settle(consumerResult(outcome)) }

// settle concludes a delivery whose consumer's outcome was awaited.
func (d *delivery) settle(r result) {
	r = d.final(r)
	d.consumer.settled(1, d.sentAt, r.verdict)
	d.conclude(r)
}

// onTimer expires a delivery that waits.
func (d *delivery) onTimer() {
	d.backlog.remove(d)
	d.conclude(result{refused, errExpired})
}
