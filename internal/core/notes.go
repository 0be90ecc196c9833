package core

import (
	"fmt"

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
	case record.NoteRun:
		return p.onRun(record.RunOf(n))
	case record.NoteParcel:
		label, message, err := n.SplitParcel()
		if err != nil {
			return fmt.Errorf("a parcel: %w", err)
		}
		return p.Parcel(label, p.borrowed(message))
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
