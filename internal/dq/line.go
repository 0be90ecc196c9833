package dq

import (
	"iter"
	"time"

	"github.com/signalbox-router/signalbox/internal/linked"
)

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
	run  linked.List[standing[T]] // sorted
	late latecomers[T]            // those that belonged at neither end of run
}

// A place is an item's in at most one line. Items embed theirs, so that joining and leaving allocate nothing.
type place[T any] struct {
	linked.Node[standing[T]]
}

// A standing says where an item stands.
type standing[T any] struct {
	item *T
	line *line[T] // nil while it is in none
	rank rank
	late int // its index in line.late plus one, or 0 if it is in line.run
}

func (p *place[T]) belongTo(item *T) { p.Value.item = item }

func (p *place[T]) isInLine() bool { return p.Value.line != nil }

func (l *line[T]) len() int { return l.run.Len() + len(l.late) }

// front returns the standing with the lowest rank, or nil.
func (l *line[T]) front() *standing[T] {
	switch n := l.run.Front(); {
	case len(l.late) > 0 && (n == nil || l.late[0].rank.before(n.Value.rank)):
		return &l.late[0].place.Value
	case n != nil:
		return &n.Value
	}
	return nil
}

// first returns the item with the lowest rank, or nil.
func (l *line[T]) first() *T {
	if s := l.front(); s != nil {
		return s.item
	}
	return nil
}

// due returns the first item of a line that is ranked by time, if that time has come.
func (l *line[T]) due(now time.Duration) *T {
	if s := l.front(); s != nil && s.rank.time() <= now {
		return s.item
	}
	return nil
}

// put moves p from wherever it is to where it belongs in l.
func (l *line[T]) put(p *place[T], r rank) {
	if p.Value.line == l && p.Value.rank == r {
		return
	}
	p.leave()
	p.Value.line, p.Value.rank = l, r
	switch last := l.run.Back(); {
	case last == nil || !r.before(last.Value.rank):
		l.run.PushBack(&p.Node)
	case r.before(l.run.Front().Value.rank):
		l.run.InsertAfter(nil, &p.Node)
	default:
		l.late.push(p)
	}
}

// leave takes p out of its line, if it is in one.
func (p *place[T]) leave() {
	if p.Value.line != nil {
		p.Value.line.remove(p)
	}
}

func (l *line[T]) remove(p *place[T]) {
	if p.Value.line = nil; p.Value.late == 0 {
		l.run.Remove(&p.Node)
	} else {
		l.late.remove(p)
	}
}

// all yields the items by rank. The loop may remove the one that it was given.
func (l *line[T]) all() iter.Seq[*T] {
	var prev *linked.Node[standing[T]]
	for next := l.run.Front(); len(l.late) > 0; {
		p := l.late[0].place
		l.late.remove(p)
		for next != nil && next.Value.rank.before(p.Value.rank) {
			prev, next = next, next.Next()
		}
		l.run.InsertAfter(prev, &p.Node)
		prev = &p.Node
	}
	return func(yield func(*T) bool) {
		l.run.All()(func(s standing[T]) bool { return yield(s.item) })
	}
}

// latecomers is a heap. It is not a container/heap because a large one is bound by
// cache misses: here the ranks lie in the array, and the children of a slot together.
type latecomers[T any] []latecomer[T]

type latecomer[T any] struct {
	rank  rank
	place *place[T]
}

const heapChildren = 4

func (h *latecomers[T]) push(p *place[T]) {
	*h = append(*h, latecomer[T]{})
	h.fill(len(*h)-1, latecomer[T]{p.Value.rank, p})
}

func (h *latecomers[T]) remove(p *place[T]) {
	end := len(*h) - 1
	last := (*h)[end]
	(*h)[end] = latecomer[T]{}
	*h = (*h)[:end]
	if last.place != p {
		h.fill(p.Value.late-1, last)
	}
	p.Value.late = 0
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
	*slot, c.place.Value.late = c, index+1
}
