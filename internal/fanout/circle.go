package fanout

import (
	"time"

	"github.com/signalbox-router/signalbox/internal/linked"
)

// A circle is the chooser of RoundRobin. Skipped links are left out of it, so
// that passing over them costs nothing.
type circle[T any] struct {
	seats linked.List[*seat[T]] // in the order of Link.entered
	last  uint64                // Link.entered of the latest choice

	// Invariant: next is the first of seats that entered after last, if any.
	next *linked.Node[*seat[T]]
}

func (c *circle[T]) Update(s *seat[T]) {
	switch {
	case !s.link.inCircle():
		c.Remove(s)
	case !s.placed:
		c.insert(s)
	}
}

// insert takes one step for a newcomer. Only a link that returns from a skip
// has to search for its old place.
func (c *circle[T]) insert(s *seat[T]) {
	entered := s.link.entered
	prev := c.seats.Back()
	for prev != nil && prev.Value.link.entered > entered {
		prev = prev.Prev()
	}
	c.seats.InsertAfter(prev, &s.turn)
	s.placed = true
	if entered > c.last && s.turn.Next() == c.next {
		c.next = &s.turn
	}
}

func (c *circle[T]) Remove(s *seat[T]) {
	if !s.placed {
		return
	}
	if c.next == &s.turn {
		c.next = s.turn.Next()
	}
	c.seats.Remove(&s.turn)
	s.placed = false
}

func (c *circle[T]) Choose(_ time.Duration, intent intent) *Link[T] {
	n := c.next
	if n == nil {
		n = c.seats.Front()
	}
	if n == nil {
		return nil
	}
	if intent == takeTurn {
		c.last, c.next = n.Value.link.entered, n.Next()
	}
	return n.Value.link
}
