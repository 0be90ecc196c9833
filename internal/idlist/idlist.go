// Package idlist keeps values in the order of their ascending ids.
package idlist

import (
	"cmp"
	"iter"
	"slices"
)

// A List holds values that are added in ascending order of id and removed in
// any order, most cheaply the oldest first. Its zero value is empty.
//
// The cost of a search follows the number of values that it holds, and its
// memory the most that it has held, however far apart their ids lie.
type List[T any] struct {
	// Removal leaves a hole, until there are enough to be worth closing.
	// Invariant: entries[head], if there is one, is no hole.
	entries []entry[T]
	head    int
	len     int
}

type entry[T any] struct {
	id    int64
	value T
	hole  bool
}

// Len returns the number of values in l.
func (l *List[T]) Len() int { return l.len }

// Append adds a value, whose id must be above all before it.
func (l *List[T]) Append(id int64, value T) {
	if len(l.entries) == cap(l.entries) {
		l.makeRoom()
	}
	// Filled in place: copying a struct that was just built stalls the processor.
	l.entries = l.entries[:len(l.entries)+1]
	e := &l.entries[len(l.entries)-1]
	e.id, e.value, e.hole = id, value, false
	l.len++
}

// Put adds a value with any id, in place of one that has it. The cost follows the number of values with higher ids.
func (l *List[T]) Put(id int64, value T) {
	if n := len(l.entries); n == 0 || l.entries[n-1].id < id {
		l.Append(id, value)
		return
	}
	if len(l.entries) == cap(l.entries) {
		l.makeRoom()
	}
	i := l.search(id)
	if i == len(l.entries) || l.entries[i].id != id {
		l.entries = slices.Insert(l.entries, i, entry[T]{hole: true})
	}
	if l.entries[i].hole {
		l.len++
	}
	l.entries[i] = entry[T]{id: id, value: value}
}

func (l *List[T]) makeRoom() {
	if l.len <= len(l.entries)/2 {
		l.compact()
	}
	// Doubled: append grows a long slice by a quarter, and so leaves four times its size in garbage.
	l.entries = slices.Grow(l.entries, max(len(l.entries), 1))
}

// Take removes and returns the value with the lowest id from first to last.
func (l *List[T]) Take(first, last int64) (id int64, value T, ok bool) {
	i := l.head
	if i < len(l.entries) && l.entries[i].id < first {
		i = l.search(first)
	}
	for ; i < len(l.entries) && l.entries[i].id <= last; i++ {
		if e := &l.entries[i]; !e.hole {
			id, value, e.value, e.hole = e.id, e.value, value, true
			l.removed()
			return id, value, true
		}
	}
	return 0, value, false
}

// Next returns the value with the lowest id from first on, or nil. It stays in place until l changes.
func (l *List[T]) Next(first int64) (id int64, value *T) {
	i := l.head
	if i < len(l.entries) && l.entries[i].id < first {
		i = l.search(first)
	}
	for ; i < len(l.entries); i++ {
		if e := &l.entries[i]; !e.hole {
			return e.id, &e.value
		}
	}
	return 0, nil
}

// RenumberLast gives a higher id to the value that was appended last, which must still be there, and returns it in place.
func (l *List[T]) RenumberLast(id int64) *T {
	e := &l.entries[len(l.entries)-1]
	e.id = id
	return &e.value
}

// Get returns the value with the given id.
func (l *List[T]) Get(id int64) (value T, ok bool) {
	if i := l.search(id); i < len(l.entries) && l.entries[i].id == id {
		return l.entries[i].value, !l.entries[i].hole
	}
	return value, false
}

// Remove removes the value with the given id, if there is one.
func (l *List[T]) Remove(id int64) {
	// Mostly it is the oldest, with no hole behind it.
	if rest := l.entries[l.head:]; len(rest) > 1 && len(rest) == l.len && rest[0].id == id {
		rest[0] = entry[T]{id: id, hole: true}
		l.head++
		l.len--
		return
	}
	l.Take(id, id)
}

// From yields the values whose ids are at least first. The loop may change l.
func (l *List[T]) From(first int64) iter.Seq2[int64, T] {
	return func(yield func(int64, T) bool) {
		for i := l.search(first); i < len(l.entries); i++ {
			e := l.entries[i]
			if e.hole {
				continue
			}
			if !yield(e.id, e.value) {
				return
			}
			if i >= len(l.entries) || l.entries[i].id != e.id {
				i = l.search(e.id+1) - 1 // the entries have moved
			}
		}
	}
}

// Trim gives back the memory of an empty list.
func (l *List[T]) Trim() {
	if l.len == 0 {
		l.entries = nil
	}
}

// search returns the index of the first entry whose id is at least the given one.
func (l *List[T]) search(id int64) int {
	live := l.entries[l.head:]
	if len(live) == 0 || id <= live[0].id {
		return l.head
	}
	// Ids are usually consecutive.
	if guess := uint64(id - live[0].id); guess < uint64(len(live)) && live[guess].id == id {
		return l.head + int(guess)
	}
	i, _ := slices.BinarySearchFunc(live, id, func(e entry[T], id int64) int { return cmp.Compare(e.id, id) })
	return l.head + i
}

func (l *List[T]) removed() {
	if l.len--; l.len == 0 {
		l.entries, l.head = l.entries[:0], 0
		return
	}
	for l.entries[l.head].hole {
		l.head++
	}
	const slack = 32
	if len(l.entries)-l.head > 4*l.len+slack {
		l.compact()
	}
}

func (l *List[T]) compact() {
	kept := l.entries[:0]
	for _, e := range l.entries[l.head:] {
		if !e.hole {
			kept = append(kept, e)
		}
	}
	clear(l.entries[len(kept):])
	l.entries, l.head = kept, 0
}
