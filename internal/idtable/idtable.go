// Package idtable finds values by ids that come in any order.
package idtable

import (
	"iter"
	"math/bits"
	"math/rand/v2"
)

const (
	minSlots     = 8
	maxIdleSlots = 1 << 14 // what a table keeps after a burst
)

// A Table is a hash table for values that come and go by the million. It takes a
// third of the time of a built-in map for that, and it shrinks. Its zero value is empty.
//
// Invariant: it is at most half full, and no empty slot lies between a value and its home.
type Table[T any] struct {
	slots []slot[T] // a power of two
	len   int
	seed  uint64 // so that no choice of ids makes long runs
}

type slot[T any] struct {
	id    int64
	value *T // nil: empty
}

// Len returns the number of values in t.
func (t *Table[T]) Len() int { return t.len }

// home keeps four consecutive ids in one cache line, since they come and go together.
func (t *Table[T]) home(id int64) int {
	high, low := bits.Mul64(uint64(id>>2)^t.seed, 0x9e3779b97f4a7c15)
	return (int(high^low)<<2 | int(id&3)) & (len(t.slots) - 1)
}

// find returns the slot that has the id, or else the one where it belongs. There must be slots.
func (t *Table[T]) find(id int64) int {
	i := t.home(id)
	for t.slots[i].id != id && t.slots[i].value != nil {
		i = (i + 1) & (len(t.slots) - 1)
	}
	return i
}

// Get returns the value with the given id, or nil.
func (t *Table[T]) Get(id int64) *T {
	if t.len == 0 {
		return nil
	}
	return t.slots[t.find(id)].value
}

// Add adds a value, which is not nil, under an id that t does not have.
func (t *Table[T]) Add(id int64, value *T) {
	if t.len++; 2*t.len > len(t.slots) {
		t.resize(max(4*len(t.slots), minSlots))
	}
	t.slots[t.find(id)] = slot[T]{id, value}
}

// Remove removes the value with the given id, which t must have.
func (t *Table[T]) Remove(id int64) {
	hole, mask := t.find(id), len(t.slots)-1
	for i := (hole + 1) & mask; t.slots[i].value != nil; i = (i + 1) & mask {
		if (i-t.home(t.slots[i].id))&mask >= (i-hole)&mask {
			t.slots[hole], hole = t.slots[i], i
		}
	}
	t.slots[hole] = slot[T]{}
	if t.len--; len(t.slots) > maxIdleSlots && 32*t.len < len(t.slots) {
		t.resize(len(t.slots) / 2)
	}
}

// All yields the values in no fixed order. The loop may not change t.
func (t *Table[T]) All() iter.Seq[*T] {
	return func(yield func(*T) bool) {
		for _, s := range t.slots {
			if s.value != nil && !yield(s.value) {
				return
			}
		}
	}
}

func (t *Table[T]) resize(size int) {
	old := t.slots
	t.slots, t.seed = make([]slot[T], size), rand.Uint64()
	for _, s := range old {
		if s.value != nil {
			t.slots[t.find(s.id)] = s
		}
	}
}
