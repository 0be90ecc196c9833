package fanout

import (
	"container/heap"
	"time"
)

// byName is the chooser of Sorted.
type byName[T any] struct {
	seats nameHeap[T]
}

func (c *byName[T]) Update(s *seat[T]) {
	// Nothing that orders a link ever changes.
	if !s.placed {
		s.placed = true
		heap.Push(&c.seats, s)
	}
}

func (c *byName[T]) Remove(s *seat[T]) { heap.Remove(&c.seats, s.index) }

func (c *byName[T]) Choose(time.Duration, intent) *Link[T] { return c.seats[0].link }

// nameHeap is a [heap.Interface] with the link that Sorted chooses on top.
type nameHeap[T any] []*seat[T]

func (h *nameHeap[T]) Len() int { return len(*h) }

func (h *nameHeap[T]) Less(i, j int) bool {
	switch a, b := (*h)[i].link, (*h)[j].link; {
	case a.name == b.name:
		return a.since < b.since || a.since == b.since && a.added < b.added
	case a.name == "" || b.name == "":
		return b.name == ""
	default:
		return a.name < b.name
	}
}

func (h *nameHeap[T]) Swap(i, j int) {
	seats := *h
	seats[i], seats[j] = seats[j], seats[i]
	seats[i].index, seats[j].index = i, j
}

func (h *nameHeap[T]) Push(x any) {
	s := x.(*seat[T])
	s.index = len(*h)
	*h = append(*h, s)
}

func (h *nameHeap[T]) Pop() any {
	seats, last := *h, len(*h)-1
	s := seats[last]
	seats[last] = nil
	*h = seats[:last]
	return s
}
