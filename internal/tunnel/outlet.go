package tunnel

import (
	"errors"
	"math"

	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/idlist"
	"github.com/signalbox-router/signalbox/internal/record"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// An outlet hands a link's messages to its receiver.
type outlet struct {
	*Link
	link *endpoint.Outbound

	position int64
	limit    int64 // as last signalled
	drain    bool  // likewise
	progress progress

	unsettled idlist.List[*departure] // by number
}

// A departure is a message that has left, and is not settled.
type departure struct {
	outlet *outlet
	number int64
	serial endpoint.Serial
}

func (l *Link) newOutlet(link *endpoint.Outbound) *outlet {
	o := &outlet{Link: l, link: link}
	link.Pass(l)
	l.side = o
	return o
}

func (o *outlet) party() party        { return o.link }
func (o *outlet) start()              { o.signalCredit() }
func (o *outlet) isIdle() bool        { return o.unsettled.Len() == 0 && !o.link.IsStreaming() }
func (o *outlet) unsettledCount() int { return o.unsettled.Len() }

// Supply implements [endpoint.OutboundHandler]. Only the sender can end a drain that has credit left.
func (o *outlet) Supply() (waiting bool) {
	o.signalCredit()
	o.end.Resume()
	return true
}

// signalCredit waits for the container's answer, as credit would overtake the attach.
func (o *outlet) signalCredit() {
	limit, drain := o.position+int64(o.link.Credit()), o.link.Draining()
	if o.attached && (limit != o.limit || drain != o.drain) && !o.escort.HoldsCredit() {
		o.limit, o.drain = limit, drain
		o.end.signal(&record.Signal{Kind: record.SignalCredit, Flags: record.SignalDrain.If(drain), Link: o.id, Number: limit})
	}
}

// onTransfer sends a piece from its given byte on, which it moves. It reports whether that is done.
func (o *outlet) onTransfer(s *record.Signal, streamed *int) (done bool, err error) {
	if o.link.IsDetached() {
		return true, nil // it was under way, and stays unsettled
	}
	piece := endpoint.Piece{
		Bytes: s.Data[*streamed:], Settled: s.Has(record.SignalSettled), Last: s.Has(record.SignalLast), Aborted: s.Has(record.SignalAborted),
	}
	first := s.Has(record.SignalFirst) && *streamed == 0
	if !o.attached || first == o.link.IsStreaming() || len(s.Tag) > wire.MaxTagLength || s.Number > math.MaxUint32 {
		return false, errors.New("a piece of a message is out of place")
	}
	if *streamed == 0 {
		if piece.State, err = decodeState(s.State); err != nil {
			return false, err
		}
	}
	var ok bool
	if piece.State, ok = o.conform(piece.State); !ok {
		return true, nil
	}
	if !o.link.FitsTransfer(piece.State) {
		o.Detach(wire.Errorf(wire.FrameSizeTooSmall, "the state of a transfer does not fit the receiver's frames"))
		return true, nil
	}
	for ; o.link.CanStream(o.end); first, piece.State = false, nil {
		if first {
			o.begin(s)
		} else if piece.Settled || piece.Aborted {
			o.stopFollowing(o.position)
		}
		n := o.link.Stream(&piece)
		if o.link.IsStreaming() {
			o.progress.add(n, first, o.end.site.Now())
		}
		if piece.Bytes, *streamed = piece.Bytes[n:], *streamed+n; len(piece.Bytes) == 0 {
			return true, nil
		}
	}
	return false, nil
}

func (o *outlet) begin(s *record.Signal) {
	o.position++
	presettled := s.Has(record.SignalSettled)
	if o.escort.Carried(presettled); presettled {
		o.link.BeginStream(o.end, nil, s.Tag, uint32(s.Number))
		return
	}
	d := o.end.host.departures.Get()
	*d = departure{o, o.position, o.link.BeginStream(o.end, d, s.Tag, uint32(s.Number))}
	o.unsettled.Append(d.number, d)
	o.end.site.Charge(deliveryCost)
}

// abort ends the message under way, if there is room to say so. The detach that follows says the same.
func (o *outlet) abort() {
	if o.link.IsStreaming() && !o.link.IsDetached() && o.link.CanStream(o.end) {
		o.stopFollowing(o.position)
		o.link.Stream(&endpoint.Piece{Aborted: true})
	}
}

func (o *outlet) onSignal(s record.Signal, state *wire.State) error {
	switch s.Kind {
	case record.SignalAdvance:
		if n := s.Number - o.position; n > 0 && n <= math.MaxInt32 {
			o.position = s.Number
			o.link.Forgo(int(n))
		}
	case record.SignalUpdate:
		if d, ok := o.unsettled.Get(s.Number); ok {
			settled := s.Has(record.SignalSettled)
			if o.link.Update(d.serial, state, settled); settled {
				o.stopFollowing(s.Number)
			}
		}
	default:
		return errors.New("a sender signals as a receiver would")
	}
	return nil
}

// Detached implements [endpoint.OutboundHandler].
func (o *outlet) Detached() {
	for number := range o.unsettled.From(0) {
		o.stopFollowing(number)
	}
	o.ended()
}

// stopFollowing is for a departure that the endpoint forgets as well.
func (o *outlet) stopFollowing(number int64) {
	if _, d, ok := o.unsettled.Take(number, number); ok {
		*d = departure{}
		o.end.host.departures.Put(d)
		o.end.site.Charge(-deliveryCost)
	}
}

// Updated implements [endpoint.Follower].
func (d *departure) Updated(state *wire.State, settled bool) {
	o := d.outlet
	o.end.signal(&record.Signal{
		Kind: record.SignalOutcome, Flags: record.SignalSettled.If(settled), Link: o.id, Number: d.number, State: o.end.host.encodeState(state),
	})
	if settled {
		o.stopFollowing(d.number)
		o.escort.Concluded(state)
	}
}

// Settled says that the link has ended first. The sender learns that from its detach.
func (*departure) Settled(*wire.State) {}

// A streamed message is copied, so the endpoint has nothing to say about its bytes.

func (*departure) Flushed(bool) {}
func (*departure) Abandoned()   {}
