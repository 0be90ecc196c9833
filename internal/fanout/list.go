package fanout

// A list is a doubly linked list whose nodes are embedded in their owners, so
// that joining one does not allocate. The zero list is empty.
type list[E any] struct {
	head, tail *node[E]
	len        int
}

// A node is its owner's place in at most one list.
type node[E any] struct {
	prev, next *node[E]
	owner      *E
}

func (l *list[E]) pushBack(n *node[E]) { l.insertAfter(l.tail, n) }

// insertAfter puts n after prev, or at the front if prev is nil.
func (l *list[E]) insertAfter(prev, n *node[E]) {
	n.prev = prev
	if prev == nil {
		n.next, l.head = l.head, n
	} else {
		n.next, prev.next = prev.next, n
	}
	if n.next == nil {
		l.tail = n
	} else {
		n.next.prev = n
	}
	l.len++
}

func (l *list[E]) remove(n *node[E]) {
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

// rotate moves the head of a list that is not empty to its back.
func (l *list[E]) rotate() {
	if n := l.head; n != l.tail {
		l.head, n.next.prev = n.next, nil
		n.prev, n.next = l.tail, nil
		l.tail.next, l.tail = n, n
	}
}
