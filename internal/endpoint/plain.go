package endpoint

import "github.com/signalbox-router/signalbox/internal/wire"

// This file takes plain frames (see wire/plain.go) many at a time. It acts only where the general way,
// frame by frame, would find nothing wrong and would do the same.

// MaxRun is the most messages in a run: small whole ones of format 0 that follow
// each other on one link, with consecutive delivery ids.
const MaxRun = 64

// A RunHandler is an [InboundHandler] that can take a run of messages in one call.
type RunHandler interface {
	// ReceiveRun returns how many of the messages it took, which are valid only during
	// the call. They have the receipts from first on. The rest are offered to Receive.
	// Their credit is spent after the call, so the handler must neither grant nor drain in it.
	ReceiveRun(first Receipt, messages [][]byte) (taken int)
}

// Plus returns the receipt of the message that is n further on in a run.
func (r Receipt) Plus(n int) Receipt {
	r.id += uint32(n)
	return r
}

// feedRun hands a link the run of messages that starts b, if one does.
func (c *Conn) feedRun(b []byte) (consumed int) {
	var first wire.PlainTransfer
	if !first.Parse(b) {
		return 0
	}
	s := c.session(first.Channel)
	if s == nil {
		return 0
	}
	l := s.inbound(first.Handle)
	if l == nil || l.state != attached || l.receiving {
		return 0
	}
	handler, ok := l.handler.(RunHandler)
	if !ok {
		return 0
	}

	// The session's window is renewed by the general way, at the frame that is due to.
	limit := int(min(MaxRun, l.credit, max(c.options.sessionWindow()/2, s.sinceFlow+1)-s.sinceFlow-1))
	maxSize := min(MaxCopiedSize, c.options.MaxFrameSize, c.maxMessageSize)
	messages, ends := &c.host.run.messages, &c.host.run.ends
	n, end := 0, 0
	for t := first; n < limit && t.Size <= maxSize; {
		messages[n] = b[end+t.Offset : end+t.Size]
		end += t.Size
		ends[n] = end
		n++
		// A run stops where ids wrap around, as its outcomes must.
		if !t.Parse(b[end:]) || t.ID != first.ID+uint32(n) || t.ID == 0 ||
			t.Handle != first.Handle || t.Channel != first.Channel || t.Settled != first.Settled {
			break
		}
	}
	if n == 0 {
		return 0
	}
	taken := handler.ReceiveRun(Receipt{id: first.ID, settled: first.Settled, second: l.settleSecond}, messages[:n])
	clear(messages[:n])
	if taken == 0 {
		return 0
	}
	s.nextIncoming += uint32(taken)
	s.sinceFlow += uint32(taken)
	l.spend(uint32(taken))
	return ends[taken-1]
}

// A runScratch holds the run that is being received, with the end of each message's frame.
type runScratch struct {
	messages [MaxRun][]byte
	ends     [MaxRun]int
}

// feedAccepts acts on the acceptances that start b as on one, for as long as each range follows on from the last.
// Most client libraries send a frame for each message.
func (c *Conn) feedAccepts(b []byte) (consumed int) {
	var all, next wire.PlainAccept
	if !all.Parse(b) || all.Size > c.options.MaxFrameSize {
		return 0
	}
	s := c.session(all.Channel)
	if s == nil || s.ended {
		return 0
	}
	const maxSpan = 1 << 30 // well short of where a range would turn round
	for next.Parse(b[all.Size:]) && next.Size <= c.options.MaxFrameSize && next.Channel == all.Channel &&
		next.First == all.Last+1 && all.First <= all.Last && all.Last < next.First && next.First <= next.Last && next.Last-all.First < maxSpan {
		all.Last, all.Size = next.Last, all.Size+next.Size
	}
	s.apply(&wire.Disposition{Role: wire.Receiver, First: all.First, Last: all.Last, Settled: true, State: wire.Accepted})
	return all.Size
}
