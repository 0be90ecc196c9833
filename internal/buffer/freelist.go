package buffer

// maxFree bounds a FreeList. It covers the windows of a few dozen busy links.
const maxFree = 1 << 15

// A FreeList keeps a bounded number of unused objects. Its zero value is empty.
type FreeList[T any] struct {
	free []*T
}

// Get returns an object as it was put back, or else a zero one.
func (l *FreeList[T]) Get() *T {
	last := len(l.free) - 1
	if last < 0 {
		return new(T)
	}
	object := l.free[last]
	l.free[last] = nil
	l.free = l.free[:last]
	return object
}

// Put takes back an object that nothing refers to any more, and reports whether it has kept it.
func (l *FreeList[T]) Put(object *T) bool {
	if len(l.free) == maxFree {
		return false
	}
	l.free = append(l.free, object)
	return true
}
