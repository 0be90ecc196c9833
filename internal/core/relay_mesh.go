package core

import (
	"fmt"

	"github.com/signalbox-router/signalbox/internal/record"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// At the router where a relayed message entered the mesh.

// packRelay tells a parcel what the message's sender has said so far.
func (m *message) packRelay(parcel *record.Parcel) {
	parcel.Relayed, parcel.SenderSettled = m.relayed, m.senderSettled
	if m.senderState != nil {
		parcel.State = m.senderState.Append(nil)
	}
}

// sendUpdate is [delivery.update] for a consumer on another router.
func (d *delivery) sendUpdate(state *wire.State, settled bool) {
	f := d.target.flow
	core := f.peer.core
	if !settled && !d.pace.admits(core.now()) {
		return
	}
	note := record.Note{Kind: record.NoteUpdate, Subject: f.id, Number: d.serial}
	if settled {
		note.Kind = record.NoteSettle
	}
	if state != nil {
		core.mesh.result = state.Within(maxSenderState).Append(core.mesh.result[:0])
		note.Data = core.mesh.result
	}
	f.peer.Note(&note)
}

// advanceTargets takes a state that the consumers of a run of targets gave without settling.
func (p *peer) advanceTargets(first, last int64, encoded []byte) error {
	state, err := parseState(encoded)
	if err != nil {
		return fmt.Errorf("a consumer's state: %w", err)
	}
	for number, d := range p.underWay.From(first) {
		if number > last {
			break
		}
		if d.followed {
			d.advance(state)
		}
	}
	return nil
}

// parseState reads a state that another router sent, where no bytes mean none.
func parseState(encoded []byte) (*wire.State, error) {
	if len(encoded) == 0 {
		return nil, nil
	}
	return wire.ParseState(encoded)
}

// At its consumer's router.

// A relayedTarget is what a target's number stands for until its result is sent.
type relayedTarget struct {
	message  *message
	delivery *delivery // nil if this router chose the consumers, so that it stands for them all
}

// advance tells the intake's router a state of a target, if it awaits that.
func (in *intake) advance(number int64, state *wire.State) {
	if number != 0 && !in.closed {
		in.peer.tell(number, record.FateUnsettled, state)
	}
}

// onUpdate passes on what a target's sender has said.
func (in *intake) onUpdate(n *record.Note) error {
	state, err := parseState(n.Data)
	if err != nil {
		return fmt.Errorf("a sender's state: %w", err)
	}
	settled := n.Kind == record.NoteSettle
	switch t, ok := in.relayed.Get(n.Number); {
	case !ok:
	case t.delivery == nil:
		senderSide{t.message}.Updated(state, settled)
	default:
		if t.message.hearSender(state, settled); t.delivery.followed {
			t.delivery.update(state, settled)
		}
	}
	return nil
}

// settleDecided follows the loss of the senders of all that came through the intake.
func (in *intake) settleDecided() {
	for _, t := range in.relayed.From(0) {
		t.message.settleDecided()
	}
}
