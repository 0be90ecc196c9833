package endpoint

import (
	"iter"
	"slices"

	"github.com/signalbox-router/signalbox/internal/idlist"
)

// slots numbers our channels or handles from 0, and uses freed numbers again.
type slots[T comparable] struct {
	values []T
	free   []int
}

// next returns the number that add will use.
func (s *slots[T]) next() int {
	if len(s.free) > 0 {
		return s.free[len(s.free)-1]
	}
	return len(s.values)
}

func (s *slots[T]) add(value T) {
	if i := s.next(); i < len(s.values) {
		s.values[i], s.free = value, s.free[:len(s.free)-1]
	} else {
		s.values = appendDoubling(s.values, value)
	}
}

// appendDoubling is append for a slice that may get long, which that grows by only a quarter at a time.
func appendDoubling[T any](list []T, value T) []T {
	if len(list) == cap(list) {
		list = slices.Grow(list, len(list))
	}
	return append(list, value)
}

func (s *slots[T]) len() int { return len(s.values) - len(s.free) }

// get returns the value with a number, or the zero one.
func (s *slots[T]) get(i int) (value T) {
	if i < len(s.values) {
		value = s.values[i]
	}
	return value
}

func (s *slots[T]) remove(i int) {
	var none T
	s.values[i], s.free = none, append(s.free, i)
}

func (s *slots[T]) all() iter.Seq[T] {
	return func(yield func(T) bool) {
		var none T
		for _, value := range s.values {
			if value != none && !yield(value) {
				return
			}
		}
	}
}

// A waitlist is a queue whose members may leave early.
type waitlist[T any] struct {
	members idlist.List[T]
	issued  ticket
}

// A ticket is a place on a waitlist. Zero is none.
type ticket int64

// join adds a member, unless t shows that it is waiting already.
func (w *waitlist[T]) join(member T, t *ticket) {
	if *t == 0 {
		w.issued++
		*t = w.issued
		w.members.Append(int64(*t), member)
	}
}

func (w *waitlist[T]) leave(t *ticket) {
	w.members.Remove(int64(*t))
	*t = 0
}

// pop removes the first member, whose ticket the caller must clear.
func (w *waitlist[T]) pop() (member T, ok bool) {
	_, member, ok = w.members.Take(0, int64(w.issued))
	return member, ok
}

func (w *waitlist[T]) isEmpty() bool { return w.members.Len() == 0 }
