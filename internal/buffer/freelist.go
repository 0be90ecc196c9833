package buffer

const (
	// maxFree bounds a FreeList. It covers the windows of a few dozen busy links.
	maxFree = 1 << 15

	// maxBatch covers the window of one. What a burst has left beyond that stays out of the processor's cache.
	maxBatch = 1 << 10
)

// A FreeList keeps a bounded number of unused objects. Its zero value is empty.
//
// It hands out those that came back last, but in the order in which they did. Objects that were made one after
// another lie side by side, and messages mostly end in order, so the processor can read ahead. A plain stack shuffles them.
type FreeList[T any] struct {
	free  []*T
	batch []*T // from the end of free
	taken int  // of the batch
}

// Get returns an object as it was put back, or else a zero one.
func (l *FreeList[T]) Get() *T {
	if l.taken == len(l.batch) {
		if len(l.free) == 0 {
			return new(T)
		}
		left := max(len(l.free)-maxBatch, 0)
		l.batch, l.free, l.taken = append(l.batch[:0], l.free[left:]...), l.free[:left], 0
	}
	l.taken++
	return l.batch[l.taken-1]
}

// Put takes back an object that nothing refers to any more, and reports whether it has kept it.
func (l *FreeList[T]) Put(object *T) bool {
	if len(l.free) == maxFree {
		return false
	}
	l.free = append(l.free, object)
	return true
}
