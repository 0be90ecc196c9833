package core

import (
	"errors"

	"github.com/signalbox-router/signalbox/internal/overlay"
	"github.com/signalbox-router/signalbox/internal/record"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// A report is a run of targets with one fate, kept back to leave as one note.
type report struct {
	first, count int64
	fate         record.Fate
	state        *wire.State
	listed       bool // its peer is in meshState.reporting
}

// tell reports what became of a target that the peer sent.
func (p *peer) tell(number int64, fate record.Fate, state *wire.State) {
	p.tellMany(number, 1, fate, state)
}

// tellMany is tell for n targets, from the given one on.
func (p *peer) tellMany(number, n int64, fate record.Fate, state *wire.State) {
	r := &p.report
	if r.count > 0 && number == r.first+r.count && fate == r.fate && state == r.state {
		r.count += n
		return
	}
	p.sendReport()
	r.first, r.count, r.fate, r.state = number, n, fate, state
	if m := p.core.mesh; !r.listed {
		r.listed, m.reporting = true, append(m.reporting, p)
	}
}

func (p *peer) sendReport() {
	r := &p.report
	if r.count == 0 {
		return
	}
	m := p.core.mesh
	if m.result = append(m.result[:0], byte(r.fate)); r.state != nil {
		m.result = r.state.Within(overlay.MaxAnswerSize - 1).Append(m.result)
	}
	p.Answer(&record.Note{Kind: record.NoteResult, Subject: r.first, Number: r.count - 1, Data: m.result})
	r.count, r.state = 0, nil
}

// tellReady answers a poll, behind the results so far: some may be what it recalled.
func (p *peer) tellReady(poll int64, credit int, readiness record.Readiness) {
	p.sendReport()
	m := p.core.mesh
	m.result = readiness.Append(m.result[:0])
	p.Answer(&record.Note{Kind: record.NoteReady, Subject: poll, Number: int64(credit), Data: m.result})
}

func (p *peer) finishReport() {
	p.report.listed = false
	p.sendReport()
}

// fateOf puts a result as the mesh says it.
func fateOf(r result) (record.Fate, *wire.State) {
	switch r.verdict {
	case accepted, released, modified, rejected:
		if r.state == wire.Accepted {
			return record.FateAccepted, nil
		}
		if r.state.IsOutcome() {
			return record.FateSettled, r.state
		}
		return record.FateNoOutcome, r.state
	case undelivered:
		return record.FateUndelivered, r.state
	case refused:
		return record.FateRefused, r.state
	case inDoubt:
		return record.FateInDoubt, nil
	default:
		return record.FateAccepted, nil
	}
}

// resultOf undoes fateOf. A delivery that comes back has the zero result.
func resultOf(fate record.Fate, encoded []byte) (result, error) {
	switch fate {
	case record.FateAccepted:
		return resultAccepted, nil
	case record.FateInDoubt:
		return resultInDoubt, nil
	case record.FateReturned, record.FateGone:
		return result{}, nil
	default:
	}
	state, err := parseState(encoded)
	if err != nil {
		return result{}, err
	}
	switch hasCause := state.IsOutcome() && state.Error != nil; {
	case fate == record.FateSettled && state.IsOutcome():
		return consumerResult(state), nil
	case fate == record.FateNoOutcome && !state.IsOutcome():
		return relayedResult(state), nil
	case fate == record.FateUndelivered && hasCause:
		return result{undelivered, state}, nil
	case fate == record.FateRefused && hasCause:
		return result{refused, state}, nil
	}
	return result{}, errors.New("its fate and its state do not agree")
}

// pass tells the intake's router the result of a target, if it awaits that.
func (in *intake) pass(number int64, r result) {
	if in.relayed.Len() > 0 {
		in.relayed.Remove(number)
	}
	if number != 0 && !in.closed && r.verdict != superseded {
		fate, state := fateOf(r)
		in.peer.tell(number, fate, state)
	}
}

// giveBack returns a delivery that has waited in vain to the router that sent it.
func (d *delivery) giveBack(fate record.Fate) {
	in := d.message.intake
	if d.number == 0 || in.closed {
		d.conclude(result{undelivered, errConsumerLeft})
		return
	}
	in.peer.tell(d.number, fate, nil)
	d.conclude(result{})
}
