package dq

import "cmp"

// A RouterID tells one run of a router from every other. It is never 0.
type RouterID uint64

// A MemberID names a member's link. The zero value names none.
type MemberID struct {
	Router RouterID
	Link   int64
}

// Compare orders members by router, and then by link.
func (m MemberID) Compare(other MemberID) int {
	return cmp.Or(cmp.Compare(m.Router, other.Router), cmp.Compare(m.Link, other.Link))
}

// A TaskID names a task, and gives it its place in the queue.
type TaskID struct {
	Origin   RouterID // the sender's router, which keeps the message
	Position int64    // when it arrived there; no two of one origin are equal
}

// Compare orders tasks from the oldest.
func (t TaskID) Compare(other TaskID) int {
	if t.Position != other.Position {
		return cmp.Compare(t.Position, other.Position)
	}
	return cmp.Compare(t.Origin, other.Origin)
}
