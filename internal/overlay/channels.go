package overlay

import (
	"github.com/signalbox-router/signalbox/internal/buffer"
	"github.com/signalbox-router/signalbox/internal/record"
)

// channels are the two that lead to a peer. They start afresh together.
type channels struct {
	main    channel // messages, and the notes that must keep their place among them
	express channel // answers, which must not wait behind messages that go the same way

	generation int64
	used       bool // in this generation
}

func (p *Peer) openChannels() {
	p.main.peer, p.express.peer, p.express.express = p, p, true
	p.restart(0)
}

// restart gives up the channels' contents. Since a generation is never entered
// twice, both ends agree on the state of one that they share.
func (p *Peer) restart(generation int64) {
	p.generation, p.used = generation, false
	p.main.reset()
	p.express.reset()
}

// startOver restarts the channels of our own accord. The peer may be waiting for
// results that will now never come, so it is told by an item, which cannot get lost.
func (p *Peer) startOver(generation int64) {
	p.restart(generation)
	p.express.transmit(p.express.push(nil, nil))
}

// HasRoom reports whether a message may be sent now. After a no, the handler is
// told when that may have changed: it is unblocked, rerouted or reset.
func (p *Peer) HasRoom() bool {
	c := &p.main
	room := p.reachable && c.sent == c.next && c.inFlight < c.window && (!p.overlay.shortLanes || !p.awaitsLane())
	c.blocked = c.blocked || !room
	return room
}

// A Stop is one destination of a message, with what that router is to be told about it.
type Stop struct {
	Peer  *Peer
	Label []byte
}

// Send sends a message to routers that have room, with one copy on each link.
// It copies the labels and shares the body.
func (o *Overlay) Send(body *buffer.Body, stops []Stop) {
	for _, s := range stops {
		s.Peer.main.sendNotes() // what was said before goes first
	}
	for _, s := range stops {
		c := &s.Peer.main
		c.addStop(c.push(s.Label, body.Share()))
	}
	o.originate(body, false)
}

// Note sends a note, in order with the messages.
func (p *Peer) Note(n *record.Note) { p.main.note(n) }

// MaxAnswerSize bounds the data of an answer, which must fit a control record.
const MaxAnswerSize = record.MaxFrameSize / 2

// Answer sends a note ahead of the messages, in order with other answers.
func (p *Peer) Answer(n *record.Note) { p.express.note(n) }

// receive handles a stop that has reached us.
func (p *Peer) receive(stop []byte, payload Payload) error {
	var it record.Item
	if err := it.Parse(stop); err != nil {
		return err
	}
	c := &p.main
	if it.Express {
		c = &p.express
	}
	switch {
	case it.Generation < p.generation:
		if it.Kind != record.ItemAck {
			c.signal(record.ItemAck, 0)
		}
		return nil
	case it.Generation > p.generation:
		p.restart(it.Generation)
		p.handler.Reset()
	}
	err := c.onItem(&it, payload)
	if err == nil {
		err = p.checkUnacknowledged()
	}
	if err != nil {
		p.startOver(p.generation + 1) // sent again, it would be garbled again
		p.handler.Reset()
	}
	return err
}
