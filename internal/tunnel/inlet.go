package tunnel

import (
	"errors"

	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/idlist"
	"github.com/signalbox-router/signalbox/internal/record"
	"github.com/signalbox-router/signalbox/internal/wire"
)

const (
	// deliveryCost is what an End is charged for each message that is not settled.
	deliveryCost = 128

	// A sender gets its receiver's credit as far as messages of its typical size would fit the
	// End's room, and none while as much waits, or maxBacklog bytes. Else it could only be held back by not reading its connection.
	leastTypical = 1 << 10
	maxBacklog   = 1 << 20
)

var (
	errEmpty     = wire.Errorf(wire.DecodeError, "the message is empty")
	errTagLength = wire.Errorf(wire.InvalidField, "a delivery tag may have at most %d bytes", wire.MaxTagLength)
	errStateSize = wire.Errorf(wire.InvalidField, "the state of a transfer may have at most %d bytes", maxState)
)

// An inlet takes a link's messages from its sender.
type inlet struct {
	*Link
	link *endpoint.Inbound

	position, limit int64
	drain           bool
	news            bool // the sender has not heard of limit or drain
	isDue           bool // it is in End.due
	topUpAt         int  // the credit at which the sender gets more of what was held back
	typical         int  // bytes of a message

	unsettled idlist.List[*arrival] // by number

	// The message under way.
	begun   bool        // the other End knows of it
	size    int         // so far
	state   *wire.State // as last signalled
	refusal *wire.Error // for which the rest is discarded
	wants   int         // bytes, while it is End.paused
}

// An arrival is a message that has entered, and is not settled.
type arrival struct {
	inlet   *inlet
	number  int64
	receipt endpoint.Receipt
}

func (l *Link) newInlet(link *endpoint.Inbound) *inlet {
	i := &inlet{Link: l, link: link, typical: leastTypical}
	link.Pass(l)
	l.side = i
	return i
}

func (i *inlet) party() party        { return i.link }
func (i *inlet) start()              { i.markDue() }
func (i *inlet) isIdle() bool        { return i.unsettled.Len() == 0 && !i.begun }
func (i *inlet) unsettledCount() int { return i.unsettled.Len() }

// Receive implements [endpoint.InboundHandler].
func (i *inlet) Receive(f *endpoint.Fragment) (taken bool) {
	e := i.end
	if i.link.IsDetached() {
		return true // it was under way, and stays unsettled
	}
	if i.refusal == nil && !e.admit(len(f.Bytes)) {
		e.paused, i.wants = i, len(f.Bytes)
		return false
	}
	if i.size += len(f.Bytes); i.refusal == nil {
		i.refusal = i.check(f)
	}
	switch {
	case i.refusal != nil:
		i.abort()
	case i.size > 0:
		i.forward(f)
	}
	if f.Last {
		if i.refusal != nil {
			i.link.Settle(f.Receipt, wire.Rejected(i.refusal))
		}
		i.finish()
	}
	return true
}

// check refuses what would cost the receiver more than this message: it may share its connection with many.
func (i *inlet) check(f *endpoint.Fragment) *wire.Error {
	switch _, valid := i.link.Tag(); {
	case !valid:
		return errTagLength
	case f.Last && i.size == 0:
		return errEmpty
	case f.State.Size() > maxState:
		return errStateSize
	}
	return i.escort.Inspect(f)
}

// forward signals a fragment, in pieces that fit a chunk.
func (i *inlet) forward(f *endpoint.Fragment) {
	presettled := f.Receipt.Presettled()
	s := record.Signal{Kind: record.SignalTransfer, Flags: record.SignalSettled.If(presettled), Link: i.id}
	if !i.begun {
		i.begin(f.Receipt)
		s.Flags, s.Number = s.Flags|record.SignalFirst, int64(f.Format)
		s.Tag, _ = i.link.Tag()
	} else if presettled {
		i.stopFollowing(i.position)
	}
	if f.State != i.state {
		i.state, s.State = f.State, i.end.host.encodeState(f.State)
	}
	for rest := f.Bytes; ; s.Flags, s.Tag, s.State = s.Flags&^record.SignalFirst, nil, nil {
		n := min(len(rest), maxPiece)
		s.Data, rest = rest[:n], rest[n:]
		s.Flags |= record.SignalLast.If(f.Last && len(rest) == 0)
		if i.end.signal(&s); len(rest) == 0 {
			return
		}
	}
}

func (i *inlet) begin(receipt endpoint.Receipt) {
	i.begun = true
	i.position++
	i.escort.Carried(receipt.Presettled())
	if !receipt.Presettled() {
		a := i.end.host.arrivals.Get()
		*a = arrival{i, i.position, receipt}
		i.unsettled.Append(a.number, a)
		i.link.Follow(receipt, a)
		i.end.site.Charge(deliveryCost)
	}
}

// abort takes back the message under way, if the other End knows of it.
func (i *inlet) abort() {
	if i.begun {
		i.begun = false
		i.stopFollowing(i.position)
		i.end.signal(&record.Signal{Kind: record.SignalTransfer, Flags: record.SignalAborted, Link: i.id})
	}
}

// finish follows the last of a message. One that went nowhere has used none of its receiver's credit.
func (i *inlet) finish() {
	i.typical = max(i.size, leastTypical, i.typical-i.typical/8)
	i.begun, i.size, i.state, i.refusal = false, 0, nil, nil
	if credit := i.link.Credit(); credit <= i.topUpAt && int64(credit) < i.limit-i.position {
		i.markDue()
	}
}

// Aborted implements [endpoint.InboundHandler].
func (i *inlet) Aborted() {
	i.abort()
	i.finish()
}

// CreditReturned implements [endpoint.InboundHandler].
func (i *inlet) CreditReturned() {
	position := i.position + int64(i.link.Forgone())
	if i.drain && !i.news && i.link.Credit() == 0 {
		position = i.limit // it has nothing for what was held back either
	}
	if position = min(position, i.limit); position > i.position && !i.begun {
		i.position = position
		i.end.signal(&record.Signal{Kind: record.SignalAdvance, Link: i.id, Number: position})
	}
	i.markDue()
}

// Detached implements [endpoint.InboundHandler].
func (i *inlet) Detached(*wire.Error) {
	i.abort()
	for number := range i.unsettled.From(0) {
		i.stopFollowing(number)
	}
	if i.end.paused == i {
		i.end.paused = nil
	}
	i.ended()
}

func (i *inlet) stopFollowing(number int64) {
	if _, a, ok := i.unsettled.Take(number, number); ok {
		i.link.Unfollow(a.receipt)
		*a = arrival{}
		i.end.host.arrivals.Put(a)
		i.end.site.Charge(-deliveryCost)
	}
}

// Updated implements [endpoint.Follower].
func (a *arrival) Updated(state *wire.State, settled bool) {
	i := a.inlet
	i.end.signal(&record.Signal{
		Kind: record.SignalUpdate, Flags: record.SignalSettled.If(settled), Link: i.id, Number: a.number, State: i.end.host.encodeState(state),
	})
	if settled {
		i.stopFollowing(a.number)
	}
}

func (i *inlet) onSignal(s record.Signal, state *wire.State) error {
	switch s.Kind {
	case record.SignalCredit:
		i.limit, i.drain, i.news = s.Number, s.Has(record.SignalDrain), true
		i.markDue()
	case record.SignalOutcome:
		if a, ok := i.unsettled.Get(s.Number); ok {
			settled := s.Has(record.SignalSettled)
			if i.link.Update(a.receipt, state, settled); settled {
				i.stopFollowing(s.Number)
				i.escort.Concluded(state)
			}
		}
	default:
		return errors.New("a receiver signals as a sender would")
	}
	return nil
}

func (i *inlet) markDue() {
	if !i.isDue && i.attached {
		i.isDue, i.end.due = true, append(i.end.due, i)
		i.end.site.Wake()
	}
}

// reviewCredit gives the senders that are due what credit there is room for.
func (e *End) reviewCredit() {
	if len(e.due) == 0 {
		return
	}
	room := e.site.Room()
	if e.out[record.OrderedLane].size >= min(maxBacklog, room) {
		e.site.Await()
		return
	}
	for _, i := range e.due {
		i.isDue = false
		i.offerCredit(room)
	}
	clear(e.due)
	e.due = e.due[:0]
}

func (i *inlet) offerCredit(room int) {
	if i.link.IsDetached() {
		return
	}
	wanted, held := i.limit-i.position, i.link.Credit()
	if i.link.Receiving() && !i.begun {
		wanted-- // it has used its credit, but has no number yet
	}
	allowed := max(room/2/i.typical, 1)
	if i.escort.HoldsCredit() {
		allowed = 0
	}
	credit := int(max(min(wanted, int64(max(allowed, held))), 0))
	if i.topUpAt = credit / 2; i.news || credit != held {
		i.news = false
		i.link.SetCredit(credit, i.drain)
	}
}
