package buffer

const (
	// maxFree bounds a FreeList. It covers the windows of a few dozen busy links.
	maxFree = 1 << 15

	// maxRing covers the window of one, and so bounds the memory that light traffic keeps in the processor's cache.
	maxRing = 1 << 10
)

// A FreeList keeps a bounded number of unused objects. Its zero value is empty.
//
// It hands them out in the order in which they came back. Objects that were made one after another lie
// side by side, and messages mostly end in order, so the processor can read ahead. A stack shuffles them in time.
type FreeList[T any] struct {
	ring        []*T // a power of two
	taken, kept uint // ever, from and in the ring
	spare       []*T // what a burst has left beyond that
}

// Get returns an object as it was put back, or else a zero one.
func (l *FreeList[T]) Get() (object *T) {
	if l.taken == l.kept {
		return l.getSpare()
	}
	slot := &l.ring[l.taken&uint(len(l.ring)-1)]
	object, *slot = *slot, nil
	l.taken++
	return object
}

func (l *FreeList[T]) getSpare() (object *T) {
	last := len(l.spare) - 1
	if last < 0 {
		return new(T)
	}
	object, l.spare[last], l.spare = l.spare[last], nil, l.spare[:last]
	return object
}

// Put takes back an object that nothing refers to any more, and reports whether it has kept it.
func (l *FreeList[T]) Put(object *T) bool {
	if l.kept-l.taken == uint(len(l.ring)) {
		return l.putBeyond(object)
	}
	l.ring[l.kept&uint(len(l.ring)-1)] = object
	l.kept++
	return true
}

// putBeyond is Put for a full ring.
func (l *FreeList[T]) putBeyond(object *T) bool {
	switch size := len(l.ring); {
	case size < maxRing:
		ring := make([]*T, max(2*size, 4))
		for i := range size {
			ring[i] = l.Get()
		}
		ring[size] = object
		l.ring, l.taken, l.kept = ring, 0, uint(size)+1
	case size+len(l.spare) < maxFree:
		l.spare = append(l.spare, object)
	default:
		return false
	}
	return true
}
