package core

import (
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/internal/record"
)

// A watch is what another router has asked about a local consumer; see [remoteConsumer].
type watch struct {
	peer   *peer
	resets int // the peer's, when it was made; a later reset voids the watch

	askedAt    time.Duration
	quietUntil time.Duration // before which it is not told that the consumer is busy with its messages
	poll       int64         // to be answered; 0: none
	behind     uint64        // the last arrival before the poll
	returning  bool          // its messages go back, until it recalls them
}

func (w *watch) isVoid() bool { return w.resets != w.peer.resets }

func (c *localConsumer) watchOf(p *peer) *watch {
	c.watches = slices.DeleteFunc(c.watches, func(w watch) bool { return w.isVoid() })
	i := slices.IndexFunc(c.watches, func(w watch) bool { return w.peer == p })
	if i < 0 {
		i, c.watches = len(c.watches), append(c.watches, watch{peer: p, resets: p.resets})
	}
	return &c.watches[i]
}

func (c *localConsumer) isReturning(p *peer) bool {
	return slices.ContainsFunc(c.watches, func(w watch) bool { return w.returning && w.peer == p && !w.isVoid() })
}

func (c *localConsumer) onNote(p *peer, n *record.Note) {
	core := p.core
	if n.Kind == record.NoteStalled {
		if c.stallTimeout > 0 && core.now() >= c.lastActive()+c.stallTimeout {
			c.stall()
		}
		return
	}
	w := c.watchOf(p)
	w.poll, w.behind, w.askedAt, w.quietUntil = n.Number, core.arrivals, core.now(), core.now()+checkInterval
	if n.Kind == record.NoteRecall {
		w.returning = false
		c.giveBackTo(p)
	}
	if c.isReady() {
		c.answerWatches(c.outlet.link.Credit())
	}
}

// giveBackTo returns what waits of a router's messages. One that may be dropped
// cannot go back, so those ahead of it stay too, or it would overtake them.
func (c *localConsumer) giveBackTo(p *peer) {
	var lastKept uint64
	for d := c.backlog.tail; d != nil && lastKept == 0; d = d.prev {
		if d.isFrom(p) && d.number == 0 {
			lastKept = d.message.arrival
		}
	}
	for d := range c.backlog.take(func(d *delivery) bool { return d.isFrom(p) && d.message.arrival > lastKept }) {
		d.giveBack(record.FateReturned)
	}
}

func (d *delivery) isFrom(p *peer) bool {
	in := d.message.intake
	return in != nil && in.peer == p && !in.closed
}

// answerWatches reports the credit of a consumer that is ready, to each router
// whose earlier messages it has taken. It does so even if others wait for it
// here, or local senders could keep a slow consumer to themselves.
func (c *localConsumer) answerWatches(credit int) {
	memory := &c.address.core.memory
	if memory.used > memory.limit/16*15 {
		memory.await(&c.address.account, c) // more would only be turned away
		return
	}
	open := c.watches[:0]
	for _, w := range c.watches {
		if !w.isVoid() && !c.answer(&w, credit) {
			open = append(open, w)
		}
	}
	clear(c.watches[len(open):])
	c.watches = open
}

// answer reports whether the watch is done with.
func (c *localConsumer) answer(w *watch, credit int) bool {
	switch head, now := c.backlog.head, c.address.core.now(); {
	case w.returning:
	case head == nil || head.message.arrival > w.behind:
		w.peer.tellReady(w.poll, credit, record.Readiness{Waited: now - w.askedAt, Pulls: c.outlet.link.Draining()})
		return true
	case now >= w.quietUntil: // round robin keeps the turn of a link that takes anything
		w.quietUntil = now + checkInterval
		w.peer.tellReady(w.poll, 0, record.Readiness{})
	}
	return false
}

// retry implements [waiter].
func (c *localConsumer) retry() {
	if len(c.watches) > 0 && c.isReady() {
		c.answerWatches(c.outlet.link.Credit())
	}
}
