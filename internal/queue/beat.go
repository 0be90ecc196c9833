package queue

import (
	"fmt"
	"time"
)

const (
	// statusInterval is the least time between two floods of a queue's status,
	// and statusRate the bytes a second that they may take.
	statusInterval = 250 * time.Millisecond
	statusRate     = 64 << 10

	// statusRepeat is how often a status that has not changed is flooded, for routers that missed it.
	statusRepeat = 5 * time.Second
)

// A beat is the leader's heartbeat, which is flooded to every router.
type beat struct {
	term   Term
	clock  time.Duration
	status []byte // encoded; empty if there is no news
}

func (b *beat) walk(c *codec) {
	b.term.walk(c)
	moment(c, &b.clock)
	c.bytes(&b.status)
}

// pulse times a leader's beats.
type pulse struct {
	beatAt     time.Duration
	changed    bool // the status may have, since it was flooded
	toldAt     time.Duration
	quietUntil time.Duration
}

func (l *leader) beat() {
	if l.options.Alone {
		return
	}
	p, now := &l.pulse, l.now()
	if now >= p.beatAt && l.term.precedes(l.follower.term) { // what other followers answer to a beat
		l.election.Outdated(l.follower.term.Epoch)
		l.wake()
	}
	b := beat{term: l.term, clock: l.clock()}
	if now >= p.quietUntil && (p.changed || now >= p.beatAt && now >= p.toldAt+statusRepeat) {
		b.status = l.encodeStatus()
		p.changed, p.toldAt = false, now
		p.quietUntil = now + max(statusInterval, time.Duration(len(b.status))*time.Second/statusRate)
	}
	if now >= p.beatAt || b.status != nil {
		// On the clock's own beat, so that all queues of a router share a flood.
		interval := l.timing().Heartbeat
		p.beatAt = now - now%interval + interval
		l.host.Announce(encode(nil, new(b)))
	}
	if l.timers.Arm(&l.timer, l, p.beatAt); p.changed {
		l.timers.Arm(&l.timer, l, p.quietUntil)
	}
}

// encodeStatus cuts the lists short where they would not fit a flood.
func (l *leader) encodeStatus() []byte {
	const maxSize = 192 << 10
	s := l.status()
	for {
		if b := encode(nil, s); len(b) <= maxSize {
			return b
		}
		s.Keys, s.Lanes, s.loads, s.Partial = s.Keys[:len(s.Keys)/2], s.Lanes[:len(s.Lanes)/2], s.loads[:len(s.loads)/2], true
	}
}

// HearBeat takes in another router's heartbeat.
func (q *Queue) HearBeat(from Router, encoded []byte) error {
	var b beat
	if err := decode(encoded, &b); err != nil {
		return fmt.Errorf("a queue's heartbeat: %w", err)
	}
	q.election.Heard(from.ID, q.now())
	q.syncClock(b.clock)
	if q.wake(); q.self.entry != 0 && b.term.precedes(q.follower.term) {
		q.tell(q.peer(from), &outdated{q.follower.term})
	}
	if claim, _ := q.election.Scheduler(); b.term.Epoch < q.last.epoch && claim.Member.Router != from.ID {
		return nil
	}
	if len(b.status) == 0 {
		return nil
	}
	status := new(Status)
	if err := decode(b.status, status); err != nil {
		return fmt.Errorf("a queue's status: %w", err)
	}
	q.last.keep(b.term.Epoch, status, q.now())
	return nil
}
