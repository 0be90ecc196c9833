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
	return limit == 0 || uint64(m.size()) <= limit
}

// send puts a delivery in the outbox. The link must be ready.
func (o *outlet) send(d *delivery, wantOutcome bool) {
	m := d.message
	memory := &m.core.memory
	d.inOutbox = true
	if !o.conn.isOurOwn() {
		o.address.metrics.Out++
		o.countOut(!wantOutcome)
	}
	// When memory is short even small messages are shared, since one with many
	// consumers would otherwise multiply after it was admitted.
	if bytes, ok := m.contiguous(); ok && o.link.CanCopy(len(bytes), m.format) && memory.sharedFree() > 0 {
		o.link.SendCopy(d, bytes, wantOutcome)
		d.copied = int32(len(bytes))
		memory.charge(m.account, len(bytes))
		d.stopReading()
	} else {
		d.startReading()
		o.link.SendShared(d, m.body, m.format, wantOutcome)
	}
}
