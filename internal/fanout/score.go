package fanout

import "time"

// byScore is the chooser of Closest, Spread, Balanced and Weighted, which
// differ only in what they count against a link.
type byScore[T any] struct {
	ladder[T]
	bias Bias
}

func (c *byScore[T]) Update(s *seat[T]) {
	switch l := s.link; {
	case c.bias == Closest:
		// Ready or not, it stays on the ladder and keeps dearer links waiting.
		c.place(s, l.cost)
	case !l.ready:
		c.Remove(s)
	case c.bias == Balanced:
		c.place(s, l.cost+l.unsettled)
	case c.bias == Weighted:
		c.place(s, l.unsettled)
	case !s.placed:
		c.place(s, 0)
	}
}

func (c *byScore[T]) Choose(_ time.Duration, intent intent) *Link[T] {
	if len(c.rungs) == 0 {
		return nil
	}
	return c.rungs[0].next(intent)
}
