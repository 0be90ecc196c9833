package core

import (
	"errors"
	"fmt"

	"github.com/signalbox-router/signalbox/internal/overlay"
	"github.com/signalbox-router/signalbox/internal/queue"
	"github.com/signalbox-router/signalbox/internal/record"
)

// This file acts on the notes that another router sends.

func (p *peer) Notes(label []byte) (err error) {
	var note record.Note
	for len(label) > 0 && err == nil {
		if label, err = note.Cut(label); err == nil {
			err = p.onNote(&note)
		}
	}
	return err
}

// onNote ignores one whose subject has gone, since notes cross each other.
func (p *peer) onNote(n *record.Note) error {
	switch n.Kind {
	case record.NoteParcel:
		label, message, err := n.SplitParcel()
		if err != nil {
			return fmt.Errorf("a parcel: %w", err)
		}
		return p.Parcel(label, overlay.Payload{Borrowed: message, Stripped: len(message) > p.core.settings.MaxMessageSize})
	case record.NoteQueue:
		return p.toQueue(n.Data, (*queue.Queue).Hear)
	case record.NoteLink:
		return p.onLinkNote(n)
	case record.NoteResult:
		return p.onResult(n)
	case record.NoteGrant:
		if f, ok := p.flows.Get(n.Subject); ok {
			f.limit = max(f.limit, n.Number)
			f.address.remote.dispatch()
		}
	case record.NoteReady:
		var readiness record.Readiness
		err := readiness.Parse(n.Data)
		if c := p.polls[n.Subject]; c != nil && err == nil {
			c.answered(n.Number, readiness)
		}
		return err
	case record.NoteOpen:
		return p.openIntake(n.Subject, string(n.Data))
	case record.NoteClose, record.NoteWant, record.NoteGiveUp:
		if in, ok := p.intakes.Get(n.Subject); ok {
			in.onNote(n)
		}
	case record.NoteUpdate, record.NoteSettle:
		if in, ok := p.intakes.Get(n.Subject); ok {
			return in.onUpdate(n)
		}
	case record.NotePoll, record.NoteRecall, record.NoteStalled:
		if c := p.core.localConsumer(n.Subject); c != nil {
			c.onNote(p, n)
		}
	}
	return nil
}

func (p *peer) onResult(n *record.Note) error {
	if len(n.Data) == 0 {
		return errors.New("a result has no fate")
	}
	fate := record.Fate(n.Data[0])
	if fate == record.FateUnsettled {
		return p.advanceTargets(n.Subject, n.Subject+n.Number, n.Data[1:])
	}
	r, err := resultOf(fate, n.Data[1:])
	if err != nil {
		return fmt.Errorf("a result: %w", err)
	}
	for first, last := n.Subject, n.Subject+n.Number; ; {
		number, d, ok := p.underWay.Take(first, last)
		if !ok {
			return nil
		}
		if first = number + 1; r.verdict == superseded {
			d.returned(fate == record.FateGone)
		} else {
			d.arrived(r)
		}
	}
}

// arrived concludes a delivery that was sent to another router.
func (d *delivery) arrived(r result) {
	d.target.flow.underWay--
	switch {
	case d.awaited && r.verdict == accepted && !d.followed:
		d.settle(resultAccepted) // only a relayed message may end with another state
	case d.awaited:
		d.settle(r)
	case r.verdict == released || r.verdict == modified || r.verdict == rejected:
		d.conclude(resultAccepted) // a consumer had it, and has no say in a pre-settled message
	default:
		d.conclude(r)
	}
}

// returned takes back a delivery that was sent to another router, and that no consumer had.
func (d *delivery) returned(consumerIsGone bool) {
	c := d.target
	c.flow.underWay--
	c.holding--
	c.counts.Out--
	c.address.counts.Out--
	d.message.handedOver--
	d.unfollow()
	if d.consumer = nil; d.awaited {
		c.member.Settled(d.sentAt, c.address.core.now(), false)
	}
	if consumerIsGone {
		c.remove()
	} else {
		c.recall() // its router may have begun this, for want of memory
	}
	c.placeAgain(d)
}
