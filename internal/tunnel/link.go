package tunnel

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/record"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// An Escort is what the router has to do with one End of a link, beside passing it on.
type Escort interface {
	// Answered may change the container's attach on its way to the client.
	Answered(answer *wire.Attach)
	// Inspect is shown each piece of a message that enters here. It returns why the message may not pass.
	Inspect(f *endpoint.Fragment) *wire.Error
	// Carried counts a message that enters or leaves here, and Concluded its receiver's outcome.
	Carried(presettled bool)
	Concluded(outcome *wire.State)
	// HoldsCredit reports whether the link's sender is to get no more credit.
	HoldsCredit() bool
	// Ended is the last call.
	Ended()
}

// A Link is one End of a routed link.
type Link struct {
	// Session is its party's. At the container's End, [Site.Admit] sets it.
	Session *endpoint.Session

	end    *End
	id     int64
	escort Escort
	offer  *endpoint.Offer // until the container has answered
	side   side            // from then on, and at the client's End from the start

	attached bool // at both Ends
	lasting  bool // closing it would destroy what its party has stored
	told     bool // the other End needs no detach from us any more
}

// A side is an *inlet or an *outlet.
type side interface {
	party() party
	// start follows the container's answer.
	start()
	// onSignal takes a copy, since an interface would move the original to the heap.
	onSignal(s record.Signal, state *wire.State) error
	isIdle() bool
	unsettledCount() int
}

// A Party is an *endpoint.Inbound, an *endpoint.Outbound or an *endpoint.Offer, as far as listings go.
type Party interface {
	Name() string
	Credit() int
	CreditSpentAt() time.Duration
}

type party interface {
	Party
	Detach(cause *wire.Error)
	Answer(answer wire.Attach) *wire.Error
	Part(p endpoint.Parting)
	Leave(p endpoint.Parting)
	PeerError() *wire.Error
}

var errAttachSize = wire.Errorf(wire.ResourceLimitExceeded, "the attach of a routed link may have at most %d bytes", maxAttach)

// AddSender passes on a link that a client is attaching to send, by the route that has
// the given entry at the other End. The attach is as that is to see it.
func (e *End) AddSender(link *endpoint.Inbound, route int64, attach *wire.Attach, escort Escort) (*Link, endpoint.InboundHandler, *wire.Error) {
	l, refusal := e.add(link.Session(), route, attach, escort)
	if refusal != nil {
		return nil, nil, refusal
	}
	return l, l.newInlet(link), nil
}

// AddReceiver is [End.AddSender] for a link on which the client receives.
func (e *End) AddReceiver(link *endpoint.Outbound, route int64, attach *wire.Attach, escort Escort) (*Link, endpoint.OutboundHandler, *wire.Error) {
	l, refusal := e.add(link.Session(), route, attach, escort)
	if refusal != nil {
		return nil, nil, refusal
	}
	return l, l.newOutlet(link), nil
}

func (e *End) add(session *endpoint.Session, route int64, attach *wire.Attach, escort Escort) (*Link, *wire.Error) {
	e.site.Wake() // to be closed, if this first link is refused
	l := &Link{Session: session, end: e, id: e.lastLink + 1, escort: escort, lasting: isLasting(attach)}
	if refusal := l.signalAttach(route, attach); refusal != nil {
		return nil, refusal
	}
	e.lastLink = l.id
	e.links.Append(l.id, l)
	return l, nil
}

func isLasting(attach *wire.Attach) bool {
	return wire.IsResumable(*attach.Node()) || wire.IsDurable(*attach.Node())
}

func (l *Link) signalAttach(route int64, attach *wire.Attach) *wire.Error {
	encoded := attach.Append(nil)
	if len(encoded) > maxAttach {
		return errAttachSize
	}
	l.end.signal(&record.Signal{Kind: record.SignalAttach, Link: l.id, Number: route, Data: encoded})
	return nil
}

func decodeAttach(b []byte, attach *wire.Attach) error {
	_, fields, _, err := wire.CutDescribed(b)
	if err != nil {
		return err
	}
	return attach.Decode(fields)
}

// onAttach offers the container a link that a client has attached at the other End.
func (e *End) onAttach(s *record.Signal) error {
	var attach wire.Attach
	if err := decodeAttach(s.Data, &attach); err != nil {
		return err
	}
	if s.Link <= e.lastLink {
		return fmt.Errorf("the link %d is attached again", s.Link)
	}
	e.lastLink = s.Link
	l := &Link{end: e, id: s.Link, lasting: isLasting(&attach)}
	refusal := l.admit(s.Number, &attach)
	if refusal != nil {
		l.signalDetach(endpoint.Parting{Closed: true, Error: refusal}, record.SignalLost)
		return nil //nolint:nilerr // a refusal is an answer, and no fault of the tunnel
	}
	e.links.Append(l.id, l)
	if l.offer, refusal = l.Session.Offer(attach, (*offerer)(l)); refusal != nil {
		(*offerer)(l).Refused(refusal)
	}
	return nil
}

// admit refuses an attach over which a strict container would close the connection that all its clients share.
func (l *Link) admit(route int64, attach *wire.Attach) (refusal *wire.Error) {
	if err := attach.Conform(); err != nil {
		return wire.Errorf(wire.InvalidField, "%v", err)
	}
	l.escort, refusal = l.end.site.Admit(l, route, attach)
	return refusal
}

// conform returns a state as the link's party may get it. If that is a container
// and the state is ill-typed, it detaches the link and reports false.
func (l *Link) conform(state *wire.State) (_ *wire.State, ok bool) {
	if state == nil || l.end.isClient {
		return state, true
	}
	state, err := state.Conformed()
	if err != nil {
		l.Detach(wire.Errorf(wire.InvalidField, "the state of a delivery: %v", err))
	}
	return state, err == nil
}

// offerer is a Link until the container has answered.
type offerer Link

func (o *offerer) InboundAttached(link *endpoint.Inbound, answer *wire.Attach) (endpoint.InboundHandler, *wire.Error) {
	if refusal := o.answered(answer); refusal != nil {
		return nil, refusal
	}
	return (*Link)(o).newInlet(link), nil
}

func (o *offerer) OutboundAttached(link *endpoint.Outbound, answer *wire.Attach) (endpoint.OutboundHandler, *wire.Error) {
	if refusal := o.answered(answer); refusal != nil {
		return nil, refusal
	}
	return (*Link)(o).newOutlet(link), nil
}

func (o *offerer) answered(answer *wire.Attach) *wire.Error {
	l, passed := (*Link)(o), *answer
	l.escort.Answered(&passed)
	refusal := l.signalAttach(0, &passed)
	if l.offer, l.attached = nil, refusal == nil; refusal != nil {
		o.Refused(refusal)
	}
	return refusal
}

func (o *offerer) Refused(cause *wire.Error) {
	if cause == nil && o.Session.Ended() {
		cause = o.end.host.Lost
	}
	(*Link)(o).signalDetach(endpoint.Parting{Closed: true, Error: cause}, record.SignalLost)
	(*Link)(o).forget()
}

func (l *Link) onSignal(s *record.Signal) error {
	state, err := decodeState(s.State)
	switch {
	case err != nil:
		return err
	case s.Kind == record.SignalDetach:
		l.onDetach(s, state)
		return nil
	case l.side == nil:
		return errors.New("a link is used before it is attached")
	case s.Kind == record.SignalAttach:
		return l.onAnswer(s.Data)
	}
	if state, ok := l.conform(state); ok {
		return l.side.onSignal(*s, state)
	}
	return nil
}

// onAnswer gives the client the container's attach.
func (l *Link) onAnswer(encoded []byte) error {
	var answer wire.Attach
	if err := decodeAttach(encoded, &answer); err != nil {
		return err
	}
	if l.attached {
		return fmt.Errorf("the link %d is answered again", l.id)
	}
	l.escort.Answered(&answer)
	if fault := l.side.party().Answer(answer); fault != nil {
		l.Detach(fault)
		return nil
	}
	l.attached = true
	l.side.start()
	return nil
}

func (l *Link) onDetach(s *record.Signal, state *wire.State) {
	p := endpoint.Parting{Closed: s.Has(record.SignalClosed)}
	if state != nil {
		p.Error = state.Error
	}
	switch {
	case s.Has(record.SignalLost):
		l.told = true
		l.leave(p)
	case l.side == nil: // the container may never answer, and the client need not wait for that
		l.signalDetach(endpoint.Parting{Closed: p.Closed}, record.SignalLost)
		l.leave(p)
	default:
		l.side.party().Part(p)
	}
}

// lose ends a link whose other End is gone.
func (l *Link) lose(cause *wire.Error) {
	l.told = true
	l.leave(endpoint.Parting{Closed: !l.lasting, Error: cause})
}

// leave ends the link without waiting for its party.
func (l *Link) leave(p endpoint.Parting) {
	if l.side == nil {
		l.offer.Withdraw(p)
		l.forget()
		return
	}
	if o, ok := l.side.(*outlet); ok {
		o.abort()
	}
	l.side.party().Leave(p)
}

// Parted implements [endpoint.Intermediary].
func (l *Link) Parted(p endpoint.Parting) {
	if i, ok := l.side.(*inlet); ok {
		i.Aborted()
	}
	l.signalDetach(p, 0)
}

// ended follows the end of the link at its party's connection.
func (l *Link) ended() {
	lost := cmp.Or(l.side.party().PeerError(), l.end.host.Lost)
	l.signalDetach(endpoint.Parting{Closed: !l.lasting, Error: lost}, record.SignalLost)
	l.forget()
}

func (l *Link) signalDetach(p endpoint.Parting, flags record.SignalFlags) {
	if l.told {
		return
	}
	l.told = true
	s := record.Signal{Kind: record.SignalDetach, Flags: flags | record.SignalClosed.If(p.Closed), Link: l.id}
	if p.Error != nil {
		s.State = l.end.host.encodeState(wire.Rejected(p.Error))
	}
	l.end.signal(&s)
}

func (l *Link) forget() {
	l.end.links.Remove(l.id)
	l.end.site.Wake()
	l.escort.Ended()
}

// Detach ends a link that its party has attached, and tells both parties why.
func (l *Link) Detach(cause *wire.Error) {
	if o, ok := l.side.(*outlet); ok {
		o.abort()
	}
	l.signalDetach(endpoint.Parting{Closed: !l.lasting, Error: cause}, record.SignalLost)
	l.side.party().Detach(cause)
}

// Party returns the link on its party's connection.
func (l *Link) Party() Party {
	if l.side == nil {
		return l.offer
	}
	return l.side.party()
}

// IsLasting reports whether the link's terminus is durable, or outlasts its connection.
func (l *Link) IsLasting() bool { return l.lasting }

// Unsettled returns how many messages have passed, and are not settled.
func (l *Link) Unsettled() int {
	if l.side == nil {
		return 0
	}
	return l.side.unsettledCount()
}
