package fanout

import (
	"iter"
	"time"
)

// A Scope says which links a copy of a message is meant for.
type Scope uint8

const (
	// ThisLink is one link that names no group, under [Multiple].
	ThisLink Scope = iota
	// ItsGroup is any one link of a group. Under [Group], the links that name
	// no group are one.
	ItsGroup
	// AnyLink is any one link of the set, under [Single].
	AnyLink
)

// A Choice says where one copy of a message goes.
type Choice[T any] struct {
	// Link gets the copy, unless Open is set. Under ThisLink, RoundRobin and
	// Sorted it may not be ready, and the copy then waits for it.
	Link *Link[T]
	// Scope is the links that may have the copy if Link does not.
	Scope Scope
	// Bias is the bias that chose. It is DefaultBias under ThisLink only.
	Bias Bias
	// Open means that no link can be named yet. Link is merely a member of the
	// scope, and the copy waits for any member that is ready and
	// [Link.Eligible].
	Open bool
}

// A Set is the receiving links of one address, each with a value of type T.
// The zero Set is empty and ready to use. A Set must not be copied after use.
type Set[T any] struct {
	// Invariant: each link is in all, and in either ungrouped or one of groups.
	all       pool[T]
	ungrouped pool[T]
	groups    *groups[T] // nil until a link names one
	ticks     uint64
}

// tick returns a number above 0 and above all that it returned before.
func (s *Set[T]) tick() uint64 {
	s.ticks++
	return s.ticks
}

// Add adds a link, which is not yet ready.
func (s *Set[T]) Add(value T, options LinkOptions) *Link[T] {
	l := &Link[T]{Value: value, set: s, name: options.Name, cost: options.Cost, since: options.Since, added: s.tick()}
	l.inSet.Value, l.inGroup.Value = l, l
	if options.Group != "" {
		if s.groups == nil {
			s.groups = &groups[T]{}
		}
		l.group = s.groups.findOrAdd(options.Group)
	}
	s.all.add(&l.inSet)
	l.groupPool().add(&l.inGroup)
	return l
}

// Remove removes a link. It does nothing if the link is not in the set.
func (s *Set[T]) Remove(l *Link[T]) {
	if l.set != s {
		return
	}
	for seat := l.seats; seat != nil; seat = seat.sibling {
		seat.chooser.Remove(seat)
	}
	s.all.remove(&l.inSet)
	l.groupPool().remove(&l.inGroup)
	if l.group != nil && l.group.links.Len() == 0 {
		s.groups.remove(l.group)
	}
	l.set, l.group, l.seats = nil, nil, nil
}

// Len returns the number of links.
func (s *Set[T]) Len() int { return s.all.links.Len() }

// All yields the links, oldest first. The loop may remove the link that it was
// just given, but no other.
func (s *Set[T]) All() iter.Seq[*Link[T]] {
	return func(yield func(*Link[T]) bool) {
		for n := s.all.links.Front(); n != nil; {
			l := n.Value
			n = n.Next()
			if !yield(l) {
				return
			}
		}
	}
}

// Choose appends a Choice for each copy of the next message to dst, and
// advances the turns. An empty set appends nothing. Links that name no group
// come first and then the groups, each oldest first.
func (s *Set[T]) Choose(dst []Choice[T], mode Mode, now time.Duration) []Choice[T] {
	return s.choose(dst, mode, now, takeTurn)
}

// Peek appends what [Set.Choose] would, but advances no turn.
func (s *Set[T]) Peek(dst []Choice[T], mode Mode, now time.Duration) []Choice[T] {
	return s.choose(dst, mode, now, lookOnly)
}

func (s *Set[T]) choose(dst []Choice[T], mode Mode, now time.Duration, intent intent) []Choice[T] {
	switch {
	case mode.Fanout == Single:
		if s.Len() > 0 {
			dst = append(dst, s.all.choose(AnyLink, mode.Bias, now, intent))
		}
		return dst
	case mode.Fanout == Multiple:
		for n := s.ungrouped.links.Front(); n != nil; n = n.Next() {
			dst = append(dst, Choice[T]{Link: n.Value})
		}
	case s.ungrouped.links.Len() > 0:
		dst = append(dst, s.ungrouped.choose(ItsGroup, mode.Bias, now, intent))
	}
	if s.groups == nil {
		return dst
	}
	for n := s.groups.order.Front(); n != nil; n = n.Next() {
		dst = append(dst, n.Value.choose(ItsGroup, mode.Bias, now, intent))
	}
	return dst
}

// ChooseAgain chooses anew for one copy, whose link has proved not ready, has
// left or has been skipped. Under [ItsGroup], group is the group's name: empty
// for the links that name none. It reports false if the scope has no link, and
// always for [ThisLink].
func (s *Set[T]) ChooseAgain(scope Scope, group string, bias Bias, now time.Duration) (Choice[T], bool) {
	p := s.pool(scope, group)
	if p == nil || p.links.Len() == 0 {
		return Choice[T]{}, false
	}
	return p.choose(scope, bias, now, takeTurn), true
}

// pool returns the pool of a scope, or nil if there is none.
func (s *Set[T]) pool(scope Scope, group string) *pool[T] {
	switch {
	case scope == ThisLink:
		return nil
	case scope == AnyLink:
		return &s.all
	case group == "":
		return &s.ungrouped
	case s.groups == nil:
		return nil
	}
	if g := s.groups.find(group); g != nil {
		return &g.pool
	}
	return nil
}
