package core

import (
	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/linkopt"
)

// An outlet is a link on which a client receives: a consumer or a tap.
type outlet struct {
	clientLink
	link   *endpoint.Outbound
	name   string      // the link option
	chosen linkopt.Set // all of its options
}

func (o *outlet) accepts(m *message) bool {
	limit := o.link.MaxMessageSize()
	return limit == 0 || uint64(o.sizeOf(m)) <= limit
}

// sizeOf returns the size of the outlet's copy of a message.
func (o *outlet) sizeOf(m *message) int {
	if !o.retraces(m) {
		return m.size()
	}
	head, replaced := o.retrace(m)
	return m.size() + len(head) - replaced
}

// send puts a delivery in the outbox. The link must be ready.
func (o *outlet) send(d *delivery, wantOutcome bool) {
	m := d.message
	d.inOutbox = true
	o.countSent(1, wantOutcome)
	var heard endpoint.Delivery = d
	followed := m.relayed && wantOutcome
	if followed {
		heard = consumerSide{d}
	}
	switch bytes, contiguous := m.contiguous(); {
	case m.senderState != nil || o.retraces(m):
		o.sendAltered(d, heard, wantOutcome)
	case contiguous && o.mayCopy(m, len(bytes)):
		o.link.SendCopy(heard, bytes, wantOutcome)
		d.chargeCopy(len(bytes))
	default:
		d.startReading()
		o.link.SendShared(heard, m.body, m.format, wantOutcome)
	}
	if followed {
		d.follow(int64(o.link.Follow()))
	}
}

func (o *outlet) countSent(n int, wantOutcome bool) {
	if !o.conn.isOurOwn() {
		o.address.metrics.Out += uint64(n)
		o.countOut(n, !wantOutcome)
	}
}

// mayCopy has even small messages shared when memory is short, since one with
// many consumers would otherwise multiply after it was admitted.
func (o *outlet) mayCopy(m *message, size int) bool {
	return o.link.CanCopy(size, m.format) && m.core.memory.sharedFree() > 0
}

func (d *delivery) chargeCopy(size int) {
	d.copied = int32(size)
	d.message.core.memory.charge(d.message.account, size)
	d.stopReading()
}

// sendAltered is for a copy that goes with its sender's state, or with another trace.
func (o *outlet) sendAltered(d *delivery, heard endpoint.Delivery, wantOutcome bool) {
	m := d.message
	var head []byte
	var replaced int
	if o.retraces(m) {
		head, replaced = o.retrace(m)
	}
	size := m.size() + len(head) - replaced
	if whole, contiguous := m.contiguous(); contiguous && m.senderState == nil && o.mayCopy(m, size) {
		o.link.SendCopyOf(heard, head, whole[replaced:], wantOutcome)
		d.chargeCopy(size)
		return
	}
	d.startReading()
	o.link.SendAs(heard, endpoint.Outgoing{Head: head, Body: m.body, Skip: replaced, Format: m.format, State: m.senderState}, wantOutcome)
}
