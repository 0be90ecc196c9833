package core

import "time"

// topUpDelay is how long a sender that has plenty of credit waits for the rest.
const topUpDelay = 200 * time.Millisecond

// A window bounds the messages that a sender has in the router.
//
// Invariant: held + the link's credit is at most the link capacity.
type window struct {
	held        int  // messages that have a place in it
	mostHeld    int  // at any one time
	typicalSize int  // a moving average
	stale       bool // the sender is in Core.stale

	// Deadlines; 0 for none.
	topUpAt   time.Duration
	relieveAt time.Duration

	heldBack      bool // it can be given no more credit
	heldBackSince time.Duration
}

// learnSize takes in n messages of the given size in all.
func (w *window) learnSize(n, size int) {
	const weight = 8 // in messages, of all those before
	if n > 1 {
		size /= n
	}
	if w.typicalSize == 0 {
		w.typicalSize = size
	}
	w.typicalSize += (size - w.typicalSize) * min(n, weight) / weight
}

// occupy gives n messages for an address places in the window, and reports whether they need any.
func (s *sender) occupy(a *address, n int, presettled bool) bool {
	// Where a slow consumer's messages are dropped, they must not hold their sender back first.
	if presettled && a.dropsForAll() && a.openQueues == 0 {
		return false
	}
	s.held += n
	s.mostHeld = max(s.mostHeld, s.held)
	return true
}

// vacate gives m's place in the window to another message.
func (s *sender) vacate(m *message) {
	if m.inWindow {
		m.inWindow = false
		s.held--
		s.markStale()
	}
}

// markStale has the sender's credit reviewed at the end of the batch.
func (s *sender) markStale() {
	if !s.stale {
		s.stale = true
		s.core.stale = append(s.core.stale, s)
	}
}

// CreditReturned implements [endpoint.InboundHandler].
func (s *sender) CreditReturned() { s.markStale() }

func (s *sender) reviewCredit() {
	if s.gone {
		return
	}
	if s.core.IsDraining() && (s.isAnonymous() || !s.address.outlastsDrain()) {
		s.topUpAt = 0
		return
	}
	now, credit := s.core.now(), s.link.Credit()
	if a := s.address; a != nil && !a.hasConsumer() && !a.failsAtOnce() && !s.fallsBack(a) {
		s.topUpAt, s.heldBack = 0, false
		if credit > 0 && !s.link.Draining() {
			s.link.Drain()
		}
		return
	}

	places := s.conn.listener.LinkCapacity - s.held
	if s.link.Receiving() {
		places--
	}
	due := max(min(places, s.affordable()), credit)
	// Credit leaves in batches, which shrink as the sender runs low.
	switch gain := due - credit; {
	case gain > credit/4 || s.link.Draining() || gain > 0 && s.topUpAt != 0 && s.topUpAt <= now:
		s.link.Grant(due)
		s.topUpAt = 0
	case gain == 0:
		s.topUpAt = 0
	case s.topUpAt == 0:
		s.topUpAt = now + topUpDelay
		s.core.timers.Arm(&s.timer, s, s.topUpAt)
	}

	s.watchWindow(due == 0 && places <= 0)
	s.watchStall(due == 0 || s.paused)
	if due == 0 && places > 0 {
		s.core.memory.await(s.account, s)
	}
}

// affordable returns how many messages like the recent ones the sender's address has room for.
// Credit counts messages, not bytes, so this is a forecast: pausing enforces the limit.
func (s *sender) affordable() int {
	room := s.core.memory.room(s.account)
	a := s.address
	if s.isAnonymous() || a == s.core.control {
		return max(1, room/(messageOverhead+s.typicalSize))
	}
	if room <= 0 {
		return 0
	}
	n := max(1, room/(messageOverhead+a.openQueues*taskOverhead+s.typicalSize*a.senders.Len()))
	if a.openQueues > 0 {
		return min(n, a.storable(s.typicalSize))
	}
	return n
}

func (s *sender) topUpIfDue() {
	if s.topUpAt != 0 && s.core.isDue(&s.timer, s, s.topUpAt) {
		s.markStale()
	}
}
