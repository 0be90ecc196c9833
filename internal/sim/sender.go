package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/fanout"
)

// A sender sends what it is given as soon as it has credit.
type sender struct {
	client
	traffic *traffic
	out     *coretest.Sender
	address *address // nil if it is anonymous

	presettles  int  // of three messages
	picksModes  bool // for some messages
	obeysDrains bool

	queued     []*message
	unsettled  []*message
	onAttached func()
}

// addSender attaches to an address, or anonymously for nil.
func (t *traffic) addSender(r *coretest.Router, a *address, options ...coretest.LinkOption) *sender {
	s := &sender{
		client: t.newClient("sender", len(t.senders), r), traffic: t, address: a,
		presettles: pick(t.run, 0, 0, 0, 1, 3), picksModes: t.oneIn(4), obeysDrains: t.oneIn(2),
	}
	target, capacity := "", pick(t.run, 2, 10, 1000)
	if a != nil {
		target = a.name
	} else if t.class != stormy {
		capacity = 1000 // so that it never gives up on an address
	}
	r.Config.LinkCapacity = capacity
	s.out = s.connect().Sender(target, options...)
	s.link, t.senders = s.out.Link, append(t.senders, s)
	t.tracef("%v attaches to %q with a capacity of %d", s, target, capacity)
	if t.inStorm(6) {
		t.sometime(s.leave)
	}
	return s
}

func (s *sender) planBursts() {
	t := s.traffic
	for range 2 + t.IntN(5) {
		t.sometime(func() {
			for range pick(t.run, 1, 2, 5, 12) {
				s.queue(s.drawAddress())
			}
		})
	}
	if t.oneIn(5) {
		t.sometime(s.trickle)
	}
	if t.flood {
		t.flood = false
		t.sometime(func() {
			for range 1200 {
				m := s.queue(s.drawAddress())
				m.size, m.presettled = 0, true
			}
		})
	}
}

// trickle sends so steadily, and in such mixed modes, that some message crosses each poll and recall.
func (s *sender) trickle() {
	const count, interval = 60, 12 * time.Millisecond
	s.picksModes = true
	for i := range count {
		s.run.after(time.Duration(i)*interval, func() { s.queue(s.drawAddress()).size = 0 })
	}
}

func (s *sender) drawAddress() *address {
	if s.address != nil {
		return s.address
	}
	return pick(s.run, s.traffic.named...)
}

// queue draws a message, which the caller may still change.
func (s *sender) queue(a *address) *message {
	t := s.traffic
	m := &message{
		number: len(t.messages), sender: s, address: a, size: t.drawSize(),
		presettled: t.IntN(3) < s.presettles, mode: a.rule.Mode,
	}
	if s.picksModes && t.oneIn(2) {
		m.ownMode, m.mode = true, pick(t.run, fanout.Mode{}, fanout.Mode{Fanout: fanout.Single, Bias: pick(t.run, biases...)})
	}
	if t.inStorm(12) {
		m.ttl = pick(t.run, 10*time.Millisecond, time.Second)
	}
	t.messages, s.queued = append(t.messages, m), append(s.queued, m)
	return m
}

func (t *traffic) drawSize() int {
	const headroom = kib // for the sections ahead of the filler
	switch {
	case t.inStorm(400):
		return maxFillerSize // too large for some routers
	case t.oneIn(60), t.heavy && t.oneIn(2):
		return t.IntN(min(maxFillerSize, t.maxMessageSize()-headroom))
	case t.oneIn(8):
		return t.IntN(12 * kib)
	}
	return t.IntN(100)
}

func (s *sender) step() (moved bool) {
	if s.run.trace != nil {
		s.collectOutcomes()
	}
	if s.onAttached != nil && s.link.Reply != nil {
		do := s.onAttached
		s.onAttached = nil
		do()
		return true
	}
	if len(s.queued) == 0 && !s.out.Draining() || s.left || s.out.Credit() == 0 {
		return false
	}
	if s.out.Draining() && s.obeysDrains {
		s.out.GiveUpCredit()
		return true
	}
	for ; len(s.queued) > 0 && s.out.Credit() > 0; s.queued, moved = s.queued[1:], true {
		s.send(s.queued[0])
	}
	return moved
}

func (s *sender) send(m *message) {
	m.encoded = m.encode()
	s.run.tracef("sent: %v, %d bytes, ttl %v", m, len(m.encoded), m.ttl)
	frames := s.out.Frames(coretest.Message{Raw: m.encoded, Presettled: m.presettled}, pick(s.run, 9*kib, 120*kib))
	s.link.Peer.WriteFrames(frames...)
	if m.sent = s.out.Latest(); !m.presettled {
		s.unsettled = append(s.unsettled, m)
	}
}

func (s *sender) collectOutcomes() {
	s.unsettled = slices.DeleteFunc(s.unsettled, func(m *message) bool {
		if m.sent.Outcome != nil && s.run.trace != nil {
			s.run.tracef("%v learns that m%d is %s", s, m.number, describe(m.sent.Outcome))
		}
		return m.sent.Outcome != nil
	})
}

func (s *sender) pending() string {
	switch s.collectOutcomes(); {
	case !s.isLive():
	case len(s.unsettled) > 0:
		return fmt.Sprintf("every delivery is settled: %v is not", s.unsettled[0])
	case len(s.queued) > 0 && (s.address == nil || slices.ContainsFunc(s.address.receivers, (*receiver).isConsuming)):
		return fmt.Sprintf("credit comes back: %v cannot be sent", s.queued[0])
	}
	return ""
}
