package core

import (
	"errors"

	"github.com/signalbox-router/signalbox/internal/endpoint"
	"github.com/signalbox-router/signalbox/internal/overlay"
	"github.com/signalbox-router/signalbox/internal/record"
)

// onRun takes in another router's [consignment]. What its consumer can take at once goes
// on as a train, and each other message as if it had come with a parcel.
func (p *peer) onRun(run record.Run) error {
	for messages := run.Messages; len(messages) > 0; {
		if rest := p.sendTrain(&run, messages); len(rest) < len(messages) {
			messages = rest
			continue
		}
		message, rest, ok := record.CutMessage(messages)
		if !ok {
			return errors.New("a run ends within a message")
		}
		parcel := &p.core.mesh.incoming
		*parcel = record.Parcel{Flow: run.Flow, Size: len(message), Presettled: run.Presettled, Targets: append(parcel.Targets[:0], run.Target)}
		if err := p.takeParcel(parcel, p.borrowed(message)); err != nil {
			return err
		}
		messages = rest
	}
	return nil
}

// borrowed returns the payload of a message that came within a note.
func (p *peer) borrowed(message []byte) overlay.Payload {
	return overlay.Payload{Borrowed: message, Stripped: len(message) > p.core.settings.MaxMessageSize}
}

// sendTrain gives the run's consumer the first of some messages, for as long as none need wait, and returns the others.
func (p *peer) sendTrain(run *record.Run, messages []byte) (rest []byte) {
	core, c := p.core, p.core.localConsumer(run.Target.Link)
	in, ok := p.intakes.Get(run.Flow)
	if !ok || c == nil || c.address != in.address || c.isReturning(p) || c.outlet.conn.listener.KeepsTraceOut || run.Presettled && c.drops {
		return messages
	}
	var t *train
	account, maxSize := &in.address.remote.account, min(maxNotedSize, core.settings.MaxMessageSize)
	cars, cost := 0, int64(0)
	for ; cars < endpoint.MaxRun && c.ready; cars++ {
		message, rest, ok := record.CutMessage(messages)
		size := len(message)
		if !ok || size > maxSize || cost+flowCost(size) > in.unused() || !core.memory.withinShare(account, size) || !c.outlet.link.HasRoomFor(size, 0) {
			break
		}
		if t == nil {
			t = core.newTrain(in.address, account, run.Presettled)
		}
		messages, cost, t.copies[cars] = rest, cost+flowCost(size), 1
		core.memory.charge(account, messageOverhead+size)
		c.board(t, 1<<cars, message)
	}
	if t != nil {
		t.intake, t.number, t.waiting = in, p.targetsSeen+1, 1<<cars-1
		p.targetsSeen += int64(cars)
		in.count(cost)
		in.address.counts.In += uint64(cars)
		core.bookLegs(run.Target.Metered)
	}
	return messages
}

// passCars is [intake.pass] for some cars of a train.
func (in *intake) passCars(t *train, cars carSet, r result) {
	in.peer.core.traffic.OtherOutcomes.addMany(cars.len(), r.verdict, t.presettled)
	if in.closed {
		return
	}
	fate, state := fateOf(r)
	for first, n := range cars.stretches() {
		in.peer.tellMany(t.number+int64(first), int64(n), fate, state)
	}
}
