package endpoint

import (
	"math"

	"github.com/signalbox-router/signalbox/internal/wire"
)

// An unsettledDelivery is one that we sent, and whose outcome is wanted. A [Run] has only one, under its last id.
type unsettledDelivery struct {
	link     *Outbound
	delivery Delivery
	open     uint64 // a bit for each id that is unsettled; the highest is for the last
}

const lastOfRun = 1 << (MaxRun - 1)

// within returns the open bits of the ids from first to last, for a delivery that is kept under an id of at least first.
func (u *unsettledDelivery) within(id, first, last int64) uint64 {
	tooLow, tooHigh := uint64(max(MaxRun-1-(id-first), 0)), uint64(max(id-last, 0))
	return u.open >> tooLow << tooLow << tooHigh >> tooHigh
}

func (s *session) onDisposition(fields wire.Value) error {
	var d wire.Disposition
	if err := d.Decode(fields); err != nil {
		return err
	}
	s.apply(&d)
	return nil
}

func (s *session) apply(d *wire.Disposition) {
	switch first, last := s.deliveryRange(d); {
	case s.relay == nil && d.Role == wire.Sender: // we forget what we received as soon as we give its outcome
	case s.relay == nil:
		s.conclude(d, first, last)
	case d.Role == wire.Sender:
		s.relay.onSenderDisposition(d)
	default:
		s.tellFollowers(d, first, last)
	}
}

// conclude hands the peer's outcomes to their deliveries, in time bounded by
// what is unsettled rather than by the range.
func (s *session) conclude(d *wire.Disposition, first, last int64) {
	outcome := d.State
	switch {
	case outcome.IsOutcome():
	case d.Settled && (outcome == nil || outcome.Kind == wire.CodeReceived):
		outcome = wire.Accepted
	case d.Settled:
		outcome = nil // a state that we do not know might mean anything
	case outcome != nil && outcome.Kind == wire.CodeReceived:
		s.reportProgress(first, last)
		return
	default:
		return
	}

	for next := first; next <= last; {
		id, u := s.unsettled.Next(next)
		if u == nil {
			break
		}
		next = id + 1
		switch which, delivery := u.within(id, first, last), u.delivery; which {
		case 0:
		case u.open:
			u.link.unsettled--
			s.unsettled.Remove(id)
			delivery.Settled(outcome)
		default:
			u.open &^= which
			delivery.(Run).SettledSome(which, outcome)
		}
	}
	if !d.Settled {
		s.confirm(first, last, outcome)
	}
}

// deliveryRange returns the ids that a receiver's disposition means.
func (s *session) deliveryRange(d *wire.Disposition) (first, last int64) {
	first = s.nextDelivery - int64(uint32(s.nextDelivery)-d.First)
	return first, first + span(d)
}

// span returns how many ids follow a disposition's first. They are serial numbers (RFC 1982): a
// last id more than half the circle ahead of the first is below it, and the first then stands alone.
func span(d *wire.Disposition) int64 {
	if n := d.Last - d.First; n <= 1<<31 {
		return int64(n)
	}
	return 0
}

func (s *session) reportProgress(first, last int64) {
	last = min(last, s.nextDelivery-1) // a watcher may send more, which the peer cannot mean
	for id, u := range s.unsettled.From(first) {
		if id > last {
			return
		}
		if watcher, ok := u.delivery.(ProgressWatcher); ok {
			watcher.Progressed()
		}
	}
}

// confirm settles deliveries for a peer that settles second (§2.6.12).
func (s *session) confirm(first, last int64, outcome *wire.State) {
	// Clients loop over a range, so it holds only ids that were used, and is split where they wrap.
	first, last = max(first, 0), min(last, s.nextDelivery-1)
	for first <= last {
		end := min(last, first|math.MaxUint32)
		s.sendDisposition(&wire.Disposition{Role: wire.Sender, First: uint32(first), Last: uint32(end), Settled: true, State: outcome})
		first = end + 1
	}
}

// loseUnsettled gives up the deliveries, from the given id on, of one link, or of all for nil.
func (s *session) loseUnsettled(from int64, only *Outbound) {
	for id, u := range s.unsettled.From(from) {
		if only != nil && u.link != only {
			continue
		}
		s.unsettled.Remove(id)
		u.link.unsettled--
		u.delivery.Settled(nil)
		if only != nil && only.unsettled == 0 {
			return
		}
	}
}

// A settlement is a run of deliveries with one outcome, kept back to leave as one frame.
type settlement struct {
	session     *session // nil: none
	disposition wire.Disposition
}

// Settle gives the peer the outcome of a delivery, if it wants one and can still hear it.
func (l *Inbound) Settle(r Receipt, outcome *wire.State) {
	if !r.settled && (l.state == attached || l.state == faulted) {
		l.session.queueDisposition(wire.Receiver, r.id, outcome, !r.second)
	}
}

// SettleRun is [Inbound.Settle] for n messages of a run, from r on.
func (l *Inbound) SettleRun(r Receipt, n int, outcome *wire.State) {
	if r.settled || l.state != attached && l.state != faulted {
		return
	}
	if r.second {
		for i := range n {
			l.Settle(r.Plus(i), outcome)
		}
		return
	}
	l.session.queueDisposition(wire.Receiver, r.id, outcome, true)
	l.session.conn.pending.disposition.Last = r.Plus(n - 1).id
}

func (s *session) queueDisposition(role wire.Role, id uint32, state *wire.State, settled bool) {
	c := s.conn
	run := &c.pending.disposition
	// A run stops where ids wrap around, since clients compare them as plain
	// numbers. And go-amqp answers an unsettled run once for each id in it.
	if c.pending.session == s && run.State == state && id == run.Last+1 && id != 0 && run.Settled && settled && run.Role == role {
		run.Last = id
		return
	}
	c.flushSettlement()
	c.out.open()
	c.pending.session = s
	*run = wire.Disposition{Role: role, First: id, Last: id, Settled: settled, State: state}
}

func (c *Conn) flushSettlement() {
	if s := c.pending.session; s != nil {
		c.pending.session = nil
		s.sendDisposition(&c.pending.disposition)
		c.pending.disposition.State = nil
	}
}

func (s *session) sendDisposition(d *wire.Disposition) {
	c := s.conn
	if d.State == wire.Accepted && d.Settled && d.Role == wire.Receiver {
		wire.PutPlainAccept((*[wire.PlainAcceptSize]byte)(c.out.extend(wire.PlainAcceptSize)), s.channel, d.First, d.Last)
		return
	}
	frameSize := c.frameSize
	if c.out.size() >= outboxExcess {
		frameSize = wire.MinMaxFrameSize
	}
	if s.isOurs {
		conformDisposition(d)
	}
	d.State = d.State.Within(frameSize - wire.MaxDispositionOverhead)
	b, start := wire.BeginFrame(c.host.scratch[:0], wire.FrameAMQP, s.channel)
	c.host.scratch = wire.EndFrame(d.Append(b), start, 0)
	c.out.write(c.host.scratch)
}
