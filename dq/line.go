package dq

import (
	"iter"
	"time"
)

// A node is an item's place in one list or line. Items embed their nodes, so
// that joining and leaving allocate nothing.
type node[T any] struct {
	prev, next *node[T]
	item       *T

	// Only a line uses the rest.
	line *line[T] // nil while it is in none
	rank rank
	late int // its index in line.late plus one, or 0 if it is in line.run
}

// A list keeps items in the order in which they joined. Its zero value is empty.
type list[T any] struct {
	head, tail *node[T]
	len        int
}

func (l *list[T]) pushBack(n *node[T]) { l.insertBefore(n, nil) }

// insertBefore puts n in front of next, or at the end if that is nil.
func (l *list[T]) insertBefore(n, next *node[T]) {
	n.next = next
	if next == nil {
		n.prev, l.tail = l.tail, n
	} else {
		n.prev, next.prev = next.prev, n
	}
	if n.prev == nil {
		l.head = n
	} else {
		n.prev.next = n
	}
	l.len++
}

func (l *list[T]) remove(n *node[T]) {
	if n.prev == nil {
		l.head = n.next
	} else {
		n.prev.next = n.next
	}
	if n.next == nil {
		l.tail = n.prev
	} else {
		n.next.prev = n.prev
	}
	n.prev, n.next = nil, nil
	l.len--
}

// all yields the items in order. The loop may remove the one that it was given.
func (l *list[T]) all() iter.Seq[*T] {
	return func(yield func(*T) bool) {
		for n := l.head; n != nil; {
			next := n.next
			if !yield(n.item) {
				return
			}
			n = next
		}
	}
}

// A rank orders a line: by the age of a task, or by a time.
type rank struct {
	major int64
	minor uint64
}

func byAge(id TaskID) rank        { return rank{id.Position, uint64(id.Origin)} }
func byTime(t time.Duration) rank { return rank{major: int64(t)} }

func (r rank) time() time.Duration { return time.Duration(r.major) }

func (r rank) before(other rank) bool {
	return r.major < other.major || r.major == other.major && r.minor < other.minor
}

// A line is a priority queue for items that mostly come in order. One that belongs
// at either end costs O(1), and any other O(log n). Its zero value is empty.
type line[T any] struct {
	run  list[T]       // sorted
	late latecomers[T] // those that belonged at neither end of run
}

func (l *line[T]) len() int { return l.run.len + len(l.late) }

// front returns the node with the lowest rank, or nil.
func (l *line[T]) front() *node[T] {
	n := l.run.head
	if len(l.late) > 0 && (n == nil || l.late[0].rank.before(n.rank)) {
		return l.late[0].node
	}
	return n
}

// first returns the item with the lowest rank, or nil.
func (l *line[T]) first() *T {
	if n := l.front(); n != nil {
		return n.item
	}
	return nil
}

// due returns the first item of a line that is ranked by time, if that time has come.
func (l *line[T]) due(now time.Duration) *T {
	if n := l.front(); n != nil && n.rank.time() <= now {
		return n.item
	}
	return nil
}

// put moves n from wherever it is to its place in l.
func (l *line[T]) put(n *node[T], r rank) {
	if n.line == l && n.rank == r {
		return
	}
	n.leave()
	n.line, n.rank = l, r
	switch {
	case l.run.tail == nil || !r.before(l.run.tail.rank):
		l.run.pushBack(n)
	case r.before(l.run.head.rank):
		l.run.insertBefore(n, l.run.head)
	default:
		l.late.push(n)
	}
}

// leave takes n out of its line, if it is in one.
func (n *node[T]) leave() {
	if n.line != nil {
		n.line.remove(n)
	}
}

func (l *line[T]) remove(n *node[T]) {
	if n.late == 0 {
		l.run.remove(n)
	} else {
		l.late.remove(n)
	}
	n.line = nil
}

// all yields the items by rank. The loop may remove the one that it was given.
func (l *line[T]) all() iter.Seq[*T] {
	for next := l.run.head; len(l.late) > 0; {
		n := l.late[0].node
		l.late.remove(n)
		for next != nil && next.rank.before(n.rank) {
			next = next.next
		}
		l.run.insertBefore(n, next)
	}
	return l.run.all()
}

// latecomers is a heap. It is not a container/heap because a large one is bound by
// cache misses: here the ranks lie in the array, and the children of a slot together.
type latecomers[T any] []latecomer[T]

type latecomer[T any] struct {
	rank rank
	node *node[T]
}

const heapChildren = 4

func (h *latecomers[T]) push(n *node[T]) {
	*h = append(*h, latecomer[T]{})
	h.fill(len(*h)-1, latecomer[T]{n.rank, n})
}

func (h *latecomers[T]) remove(n *node[T]) {
	end := len(*h) - 1
	last := (*h)[end]
	(*h)[end] = latecomer[T]{}
	*h = (*h)[:end]
	if last.node != n {
		h.fill(n.late-1, last)
	}
	n.late = 0
}

// fill moves a hole up or down to where c belongs, and puts c there.
func (h *latecomers[T]) fill(hole int, c latecomer[T]) {
	slots := *h
	for hole > 0 {
		parent := (hole - 1) / heapChildren
		if !c.rank.before(slots[parent].rank) {
			break
		}
		slots[hole].set(slots[parent], hole)
		hole = parent
	}
	for first := hole*heapChildren + 1; first < len(slots); first = hole*heapChildren + 1 {
		least := first
		for child := first + 1; child < min(first+heapChildren, len(slots)); child++ {
			if slots[child].rank.before(slots[least].rank) {
				least = child
			}
		}
		if !slots[least].rank.before(c.rank) {
			break
		}
		slots[hole].set(slots[least], hole)
		hole = least
	}
	slots[hole].set(c, hole)
}

func (slot *latecomer[T]) set(c latecomer[T], index int) {
	*slot, c.node.late = c, index+1
}
