package fanout

import "github.com/signalbox-router/signalbox/internal/linked"

// A ladder orders seats by score, and has those of equal score take turns in
// the order in which they came to it.
//
// Links are many but their scores are few, so moving a seat costs about the
// same however many there are, which a heap could not offer.
type ladder[T any] struct {
	// Invariant: scores ascend strictly, and each rung has a seat.
	rungs []*rung[T]
	spare *rung[T] // emptied rungs, kept so that moves do not allocate
}

// A rung is the seats of one score.
type rung[T any] struct {
	score     int
	seats     int                   // all that stand here
	turns     linked.List[*seat[T]] // those of them whose links are ready
	nextSpare *rung[T]
}

// place stands s at a score, and in line for a turn if its link is ready.
// If neither has changed, it keeps its place in the line.
func (d *ladder[T]) place(s *seat[T], score int) {
	if s.rung == nil || s.rung.score != score {
		d.Remove(s)
		s.rung = d.rungAt(score)
		s.rung.seats++
	}
	if s.placed == s.link.ready {
		return
	}
	if s.placed = s.link.ready; s.placed {
		s.rung.turns.PushBack(&s.turn)
	} else {
		s.rung.turns.Remove(&s.turn)
	}
}

// Remove takes s off the ladder, if it is on it.
func (d *ladder[T]) Remove(s *seat[T]) {
	r := s.rung
	if r == nil {
		return
	}
	if s.placed {
		r.turns.Remove(&s.turn)
	}
	s.rung, s.placed = nil, false
	if r.seats--; r.seats > 0 {
		return
	}
	last := len(d.rungs) - 1
	if d.rungs[last] != r {
		i := d.search(r.score)
		copy(d.rungs[i:], d.rungs[i+1:])
	}
	d.rungs = d.rungs[:last]
	r.nextSpare, d.spare = d.spare, r
}

// rungAt returns the rung of a score, adding it if need be.
func (d *ladder[T]) rungAt(score int) *rung[T] {
	i := d.search(score)
	if i < len(d.rungs) && d.rungs[i].score == score {
		return d.rungs[i]
	}
	r := d.spare
	if r == nil {
		r = new(rung[T])
	}
	d.spare, r.score = r.nextSpare, score
	d.rungs = append(d.rungs, r)
	if i < len(d.rungs)-1 {
		copy(d.rungs[i+1:], d.rungs[i:])
		d.rungs[i] = r
	}
	return r
}

// search returns the index of the first rung at or above a score. Unlike
// slices.BinarySearchFunc it is inlined, and it runs twice for each message.
func (d *ladder[T]) search(score int) int {
	low, high := 0, len(d.rungs)
	for low < high {
		if middle := (low + high) >> 1; d.rungs[middle].score < score {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}

// next returns the link whose turn it is, or nil if none here is ready.
func (r *rung[T]) next(intent intent) *Link[T] {
	first := r.turns.Front()
	if first == nil {
		return nil
	}
	if intent == takeTurn {
		r.turns.Rotate()
	}
	return first.Value.link
}
