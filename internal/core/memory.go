package core

import (
	"time"

	"github.com/signalbox-router/signalbox/internal/buffer"
)

// What the router's own bookkeeping costs, beside a message's bytes.
const (
	deliveryOverhead = 160
	messageOverhead  = 160 + deliveryOverhead

	// maxExcess bounds what a message costs beyond its length, since its last chunk may be all but empty.
	maxExcess = messageOverhead + buffer.MaxChunk
)

// pollInterval is how often senders that wait for memory look at what other addresses have freed.
const pollInterval = 100 * time.Millisecond

// memory keeps the buffered messages under the limit, in three tiers.
//
// Three quarters of the limit are shared: an account may grow while it holds
// less than half of what is left there. A stalled address thus stops at a
// quarter of the limit, the next at a sixth, and so on.
//
// Above that, up to fifteen sixteenths, lie reservations. A message that arrives
// in pieces and finds its account full reserves enough for all of itself, one
// to an account at a time. Since max_message_size is at most an eighth of the
// limit, partial messages alone can never keep each other from completing.
//
// And up to the limit itself, any account may hold a little, so that healthy
// addresses flow however many others have stalled.
type memory struct {
	core  *Core
	limit int
	floor int // the little that any account may hold
	used  int // by all accounts and reservations

	starved []*account // that have waiters
	eased   []*account // those of them that have freed something in this batch
	timer   timer
}

// An account is the memory that is charged to an address, a tap or an anonymous sender.
type account struct {
	used         int
	partial      int // of used, by messages that are still arriving
	reservations int

	waiters        []waiter
	starved, eased bool // it is on those lists of memory
}

// A waiter is whatever an account has no room for.
type waiter interface {
	// retry is called when there may be more room.
	retry()
	ticket() *waiting
}

// waiting is a waiter's note of the account that has it among its waiters.
type waiting struct {
	awaits *account
}

func (w *waiting) ticket() *waiting { return w }

func (a *account) whole() int { return a.used - a.partial }

func (m *memory) init(c *Core) {
	m.core, m.limit = c, c.settings.MemoryLimit
	m.floor = min(64<<10, m.limit/64)
}

func (m *memory) charge(a *account, n int) {
	a.used += n
	m.used += n
}

func (m *memory) refund(a *account, n int) {
	a.used -= n
	m.used -= n
	m.ease(a)
}

// ease has the account's waiters try again at the end of the batch.
func (m *memory) ease(a *account) {
	if a.starved && !a.eased {
		a.eased, m.eased = true, append(m.eased, a)
	}
}

// sharedFree returns what is left of the shared tier. It may be negative.
func (m *memory) sharedFree() int { return m.limit/4*3 - m.used }

func (m *memory) share() int { return m.sharedFree() / 2 }

func (m *memory) withinShare(a *account, size int) bool {
	return a.used < m.share() && size <= m.sharedFree()
}

// admitsWhole reports whether the account may take a whole message.
func (m *memory) admitsWhole(a *account, size int) bool {
	return m.withinShare(a, size) || a.whole() < m.floor && m.used+wholeCost(size) <= m.limit
}

// wholeCost bounds what a message that arrives at once is charged. Its chunks are powers of two.
func wholeCost(size int) int { return size + min(2*messageOverhead+size, maxExcess) }

// admitsReservation reports whether the account may set n bytes aside to complete a message.
func (m *memory) admitsReservation(a *account, n int) bool {
	return m.isMoving(a) && m.used+n <= m.limit/16*15
}

// isMoving reports whether the account's whole messages leave room for another.
func (m *memory) isMoving(a *account) bool { return a.whole() < max(m.share(), m.floor) }

// room returns about how much more the account may take.
func (m *memory) room(a *account) int {
	// Each byte that it takes also lowers its share by half a byte.
	return max((m.share()-a.used)/3*2, min(m.floor-a.whole(), m.limit-m.used))
}

// await has w retry when the account may have more room.
func (m *memory) await(a *account, w waiter) {
	if w.ticket().awaits == a {
		return
	}
	w.ticket().awaits, a.waiters = a, append(a.waiters, w)
	if !a.starved {
		a.starved, m.starved = true, append(m.starved, a)
	}
	m.core.timers.Arm(&m.timer, m, m.core.now()+pollInterval)
}

func (m *memory) wakeEased() {
	for len(m.eased) > 0 {
		last := len(m.eased) - 1
		a := m.eased[last]
		m.eased[last], m.eased, a.eased = nil, m.eased[:last], false
		if m.isMoving(a) {
			m.wake(a)
		}
	}
}

func (m *memory) onTimer() {
	starved := m.starved
	m.starved = nil
	for _, a := range starved {
		a.starved = false
		m.wake(a)
	}
}

// wake lets the account's waiters retry, in order. Those that fail wait again.
func (m *memory) wake(a *account) {
	waiters := a.waiters
	for _, w := range waiters {
		if w.ticket().awaits == a {
			w.ticket().awaits = nil
		}
	}
	// Each waiter returns at most once, so the list is rebuilt in place.
	a.waiters = waiters[:0]
	for _, w := range waiters {
		w.retry()
	}
	clear(waiters[min(len(a.waiters), len(waiters)):])
}
