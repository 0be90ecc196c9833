// Package idtable finds values by ids that come in any order.
package idtable

import (
	"iter"
	"math/bits"
	"math/rand/v2"
)

const (
	minBuckets     = 16
	maxIdleBuckets = 1 << 14 // what a table keeps after a burst
)

// A Table is a hash table for values that come and go by the million. Each value brings its own
// [Entry], so a table allocates only to change its size, and it shrinks. Its zero value is empty.
//
// Invariant: it has at least twice as many buckets as entries.
type Table[T any] struct {
	buckets []*Entry[T] // a power of two
	len     int
	factor  uint64 // odd, and random so that no choice of ids makes long chains
	shift   uint8  // leaves as many bits of a product as a bucket's index has
}

// An Entry is a value's place in at most one table.
type Entry[T any] struct {
	id    int64
	next  *Entry[T] // in its bucket
	value *T
}

// Len returns the number of values in t.
func (t *Table[T]) Len() int { return t.len }

// bucket keeps eight consecutive ids in one cache line, since they come and go together. There must be buckets.
func (t *Table[T]) bucket(id int64) **Entry[T] {
	return &t.buckets[uint64(id>>3)*t.factor>>(t.shift&63)^uint64(id&7)]
}

// Get returns the value with the given id, or nil.
func (t *Table[T]) Get(id int64) *T {
	if t.len > 0 {
		for e := *t.bucket(id); e != nil; e = e.next {
			if e.id == id {
				return e.value
			}
		}
	}
	return nil
}

// Add adds a value, by an entry that is in no table, under an id that t does not have.
func (t *Table[T]) Add(e *Entry[T], id int64, value *T) {
	if t.len++; 2*t.len > len(t.buckets) {
		t.resize(max(2*len(t.buckets), minBuckets))
	}
	first := t.bucket(id)
	e.id, e.value, e.next, *first = id, value, *first, e
}

// Remove removes an entry, which must be in t.
func (t *Table[T]) Remove(e *Entry[T]) {
	link := t.bucket(e.id)
	for *link != e {
		link = &(*link).next
	}
	*link, e.next = e.next, nil
	if t.len--; len(t.buckets) > maxIdleBuckets && 32*t.len < len(t.buckets) {
		t.resize(len(t.buckets) / 2)
	}
}

// All yields the values in no fixed order. The loop may not change t.
func (t *Table[T]) All() iter.Seq[*T] {
	return func(yield func(*T) bool) {
		for _, e := range t.buckets {
			for ; e != nil; e = e.next {
				if !yield(e.value) {
					return
				}
			}
		}
	}
}

func (t *Table[T]) resize(size int) {
	old := t.buckets
	t.buckets, t.factor, t.shift = make([]*Entry[T], size), rand.Uint64()|1, uint8(bits.LeadingZeros64(uint64(size-1)))
	for _, e := range old {
		for e != nil {
			first, next := t.bucket(e.id), e.next
			e.next, *first = *first, e
			e = next
		}
	}
}
