package endpoint

import "github.com/signalbox-router/signalbox/internal/wire"

// A payload is the part of a transfer frame that is still to be consumed,
// after its performative has been acted on.
type payload struct {
	link     *Inbound // nil: the bytes are discarded
	left     int
	expected bool // even if no byte is left
	last     bool // of its message
	refused  bool // by the link's handler, for now
}

func (s *session) onTransfer(fields wire.Value) error {
	var t wire.Transfer
	if err := t.Decode(fields); err != nil {
		return err
	}
	s.nextIncoming++
	if s.sinceFlow++; s.sinceFlow >= s.conn.options.sessionWindow()/2 {
		s.sendFlow(wire.Flow{})
	}
	l := s.inbound(t.Handle)
	if l == nil {
		if wrong, ok := s.link(t.Handle, wire.CodeTransfer).(*Outbound); ok {
			wrong.Detach(wire.Errorf(wire.IllegalState, "a transfer arrived on a link on which the client receives"))
		}
		return nil
	}
	if l.state == attached {
		if l.passage != nil && !l.receiving {
			l.passage.keepTag(fields)
		}
		if fault := l.onTransfer(&t); fault != nil {
			l.Detach(fault)
		}
	}
	return nil
}

// inbound returns the link with the peer's handle, if there is one on which the peer sends.
func (s *session) inbound(handle uint32) *Inbound {
	if s.lastInbound == nil || s.lastInbound.peerHandle != handle {
		s.lastInbound, _ = s.links.get(handle).(*Inbound)
	}
	return s.lastInbound
}

func (l *Inbound) onTransfer(t *wire.Transfer) *wire.Error {
	receipt := &l.fragment.Receipt
	switch {
	case l.receiving:
		if id := t.DeliveryID.Or(receipt.id); id != receipt.id {
			return wire.Errorf(wire.InvalidField, "delivery %d began while delivery %d was incomplete", id, receipt.id)
		}
	case !t.DeliveryID.Set:
		return wire.Errorf(wire.InvalidField, "the first transfer of a message has no delivery-id")
	default:
		l.receiving, l.resumed, l.size = true, t.Resume, 0
		l.fragment.First, l.fragment.Format, l.fragment.State = true, t.Format, nil
		*receipt = Receipt{id: t.DeliveryID.Value, settled: t.Settled, second: l.settleSecond}
		if l.credit > 0 {
			l.spend(1)
		} else if !l.useRevoked() {
			return wire.Errorf(wire.TransferLimitExceeded, "a message was sent without link credit")
		}
	}
	receipt.settled = receipt.settled || t.Settled
	if t.State != nil {
		l.fragment.State = t.State
	}
	if t.ReceiverSettleMode == wire.Some(uint32(wire.SettleFirst)) {
		receipt.second = false
	}
	// §2.7.5: a resumed delivery is ignored unless it is known from an earlier link, and we keep none.
	if t.Aborted || l.resumed {
		if l.receiving = t.More && !t.Aborted; !l.receiving {
			l.handler.Aborted()
		}
		return nil
	}
	c := l.session.conn
	if l.size += c.payload.left; l.size > c.maxMessageSize {
		return l.oversize()
	}
	c.payload.link, c.payload.last = l, !t.More
	return nil
}

// feedPayload offers the link as much of the expected payload as b holds.
func (c *Conn) feedPayload(b []byte) (consumed int) {
	p := &c.payload
	n := min(len(b), p.left)
	if l := p.link; l != nil && l.state == attached && (n > 0 || p.left == 0) {
		f := &l.fragment
		f.Bytes, f.Last = b[:n], p.last && n == p.left
		taken := l.handler.Receive(f)
		f.Bytes = nil
		if !taken {
			p.refused = true
			return 0
		}
		if f.First, l.receiving = false, !f.Last; f.Last && f.State != nil {
			f.State = nil // an idle link holds nothing that its peer chose
		}
	}
	p.left -= n
	p.expected = p.left > 0
	return n
}
