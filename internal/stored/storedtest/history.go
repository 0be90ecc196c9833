// Package storedtest puts stored queues under load, and judges what clients
// saw of them across crashes. It knows a router only by its AMQP address.
package storedtest

import (
	"errors"
	"fmt"
	"sync"
)

// The broken promises that [History.Check] reports.
var (
	ErrLost      = errors.New("accepted, but never completed")
	ErrReordered = errors.New("out of order")
	ErrPhantom   = errors.New("delivered, but rejected or never sent")
	ErrRenamed   = errors.New("delivered under two ids")
)

// maxReported keeps a failure readable.
const maxReported = 10

// A task is known by its number, which counts all that were sent, from 0.
type task struct {
	key                string // empty if it has no order to keep
	accepted, rejected bool
	completed          bool
	id                 string // the router's
}

// A line is how far the members have come with a key.
type line struct {
	furthest int // of all its completed tasks
	handout  int // the latest, which is one task or one package
	first    int // of the key's tasks in that handout
	last     int
}

// Counts sum a history up.
type Counts struct{ Sent, Accepted, Rejected, Completed, Repeated int }

// A History is what senders and members have seen. The zero value is empty. It is safe for concurrent use.
type History struct {
	mu       sync.Mutex
	tasks    []task
	lines    map[string]line
	counts   Counts
	handouts int
	broken   []error
	frozen   bool
	changed  chan struct{}
}

// record changes the history unless it is frozen, and wakes those who wait.
func (h *History) record(change func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.frozen {
		return
	}
	if change(); h.changed != nil {
		close(h.changed)
		h.changed = nil
	}
}

// Freeze calls cut at an instant between two events, and ignores all later ones until the next [History.Connect].
func (h *History) Freeze(cut func()) {
	h.record(func() {
		h.frozen = true
		cut()
	})
}

func (h *History) thaw() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.frozen = false
}

// Counts returns the sums so far, and a channel that is closed when they may have changed.
func (h *History) Counts() (Counts, <-chan struct{}) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.changed == nil {
		h.changed = make(chan struct{})
	}
	return h.counts, h.changed
}

func (h *History) send(key string) (number int, ok bool) {
	h.record(func() {
		number, ok = len(h.tasks), true
		h.tasks = append(h.tasks, task{key: key})
		h.counts.Sent++
	})
	return number, ok
}

func (h *History) accept(number int) {
	h.record(func() {
		h.tasks[number].accepted = true
		h.counts.Accepted++
	})
}

func (h *History) reject(number int) {
	h.record(func() {
		h.tasks[number].rejected = true
		h.counts.Rejected++
	})
}

func (h *History) newHandout() (handout int) {
	h.record(func() {
		h.handouts++
		handout = h.handouts
	})
	return handout
}

// complete must precede the member's telling the router.
func (h *History) complete(number, handout int, id string) {
	h.record(func() {
		if number < 0 || number >= len(h.tasks) {
			h.broken = append(h.broken, fmt.Errorf("task %d: %w", number, ErrPhantom))
			return
		}
		t := &h.tasks[number]
		if t.key != "" {
			h.advance(t, number, handout)
		}
		if t.completed && id != t.id {
			h.broken = append(h.broken, fmt.Errorf("task %d: %w, %s and %s", number, ErrRenamed, t.id, id))
		}
		if t.completed {
			h.counts.Repeated++
		} else {
			h.counts.Completed++
		}
		t.completed, t.id = true, id
	})
}

// advance lets a key repeat its last handout, or part of it, and never go further back.
func (h *History) advance(t *task, number, handout int) {
	l, known := h.lines[t.key]
	overtaken := !t.completed && number < l.furthest
	if known && (overtaken || number < l.first || handout == l.handout && number <= l.last) {
		h.broken = append(h.broken, fmt.Errorf("task %d of the key %s: %w, after %d to %d", number, t.key, ErrReordered, l.first, l.last))
	}
	if handout != l.handout {
		l.handout, l.first = handout, number
	}
	l.last, l.furthest = number, max(l.furthest, number)
	if h.lines == nil {
		h.lines = map[string]line{}
	}
	h.lines[t.key] = l
}

func (h *History) fail(err error) { h.record(func() { h.broken = append(h.broken, err) }) }

// Check returns the first promises that were broken, given that the queues are empty now.
func (h *History) Check() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	var broken []error
	for number, t := range h.tasks {
		if t.accepted && !t.completed {
			broken = append(broken, fmt.Errorf("task %d: %w", number, ErrLost))
		} else if t.rejected && t.completed {
			broken = append(broken, fmt.Errorf("task %d: %w", number, ErrPhantom))
		}
	}
	return errors.Join(append(broken[:min(len(broken), maxReported)], h.broken[:min(len(h.broken), maxReported)]...)...)
}
