// Package linked is a doubly linked list whose nodes lie in their owners, so
// that joining one and leaving it allocate nothing.
package linked

import "iter"

// A Node is a place in at most one list. Its owner sets Value, mostly to itself.
type Node[V any] struct {
	prev, next *Node[V]
	Value      V
}

// Prev returns the node before n, or nil.
func (n *Node[V]) Prev() *Node[V] { return n.prev }

// Next returns the node after n, or nil.
func (n *Node[V]) Next() *Node[V] { return n.next }

// A List keeps nodes in order. Its zero value is empty.
type List[V any] struct {
	front, back *Node[V]
	len         int
}

// Len returns the number of nodes in l.
func (l *List[V]) Len() int { return l.len }

// Front returns the first node, or nil.
func (l *List[V]) Front() *Node[V] { return l.front }

// Back returns the last node, or nil.
func (l *List[V]) Back() *Node[V] { return l.back }

// PushBack adds n, which is in no list, at the end.
func (l *List[V]) PushBack(n *Node[V]) {
	if n.prev = l.back; l.back == nil {
		l.front = n
	} else {
		l.back.next = n
	}
	l.back = n
	l.len++
}

// InsertAfter adds n, which is in no list, after prev, or at the front if that is nil.
func (l *List[V]) InsertAfter(prev, n *Node[V]) {
	if n.prev = prev; prev == nil {
		n.next, l.front = l.front, n
	} else {
		n.next, prev.next = prev.next, n
	}
	if n.next == nil {
		l.back = n
	} else {
		n.next.prev = n
	}
	l.len++
}

// Remove takes out n, which must be in l.
func (l *List[V]) Remove(n *Node[V]) {
	if n.prev == nil {
		l.front = n.next
	} else {
		n.prev.next = n.next
	}
	if n.next == nil {
		l.back = n.prev
	} else {
		n.next.prev = n.prev
	}
	n.prev, n.next = nil, nil
	l.len--
}

// Rotate moves the first node of a list that is not empty to its end.
func (l *List[V]) Rotate() {
	if n := l.front; n != l.back {
		l.front, n.next.prev = n.next, nil
		n.prev, n.next = l.back, nil
		l.back.next, l.back = n, n
	}
}

// All yields the values in order. The loop may remove the node of the one that it was given, and no other.
func (l *List[V]) All() iter.Seq[V] {
	return func(yield func(V) bool) {
		for n := l.front; n != nil; {
			next := n.next
			if !yield(n.Value) {
				return
			}
			n = next
		}
	}
}
