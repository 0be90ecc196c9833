package fanout

import (
	"time"

	"github.com/signalbox-router/signalbox/internal/linked"
)

// LinkOptions describe a link that joins a [Set].
type LinkOptions struct {
	// Name orders the link under [Sorted]. It may be empty.
	Name string
	// Group is the group that the link joins, if not empty.
	Group string
	// Cost is the cost of the path to the link: 0 on this router.
	Cost int
	// Since is when the link attached, on any clock that all links share. It
	// tells [Sorted] the oldest where that is not the first that was added.
	Since int64
}

// A Link is a receiving link in a [Set]. Once it has been removed, its methods
// may still be called, and affect no choice.
type Link[T any] struct {
	// Value is the caller's.
	Value T

	set            *Set[T]   // nil once removed
	group          *group[T] // nil if it names none
	inSet, inGroup linked.Node[*Link[T]]
	seats          *seat[T] // one for each chooser that ranks it

	name      string
	cost      int
	unsettled int
	pace      pace

	since   int64
	added   uint64 // when it joined the set, in the set's ticks
	entered uint64 // when it was first ready; 0 until then
	ready   bool
	skipped bool
}

// SetReady says whether the link has credit and can take a message now. A new
// link is not ready. The first true enters it in the circle of [RoundRobin],
// and any true ends a [Link.Skip].
func (l *Link[T]) SetReady(ready bool) {
	if ready != l.ready || l.skipped {
		l.changeReady(ready)
	}
}

func (l *Link[T]) changeReady(ready bool) {
	l.ready = ready
	if ready {
		l.skipped = false
		if l.entered == 0 && l.set != nil {
			l.entered = l.set.tick()
		}
	}
	l.changed()
}

// SetCost changes the cost of the path to the link.
func (l *Link[T]) SetCost(cost int) {
	l.cost = cost
	l.changed()
}

// Skip makes [RoundRobin] pass over the link until it is next said to be ready.
// The link keeps its place in the circle.
func (l *Link[T]) Skip() {
	l.skipped = true
	l.changed()
}

// Sent records that an unsettled message was handed over to the link.
// Pre-settled messages are not reported.
func (l *Link[T]) Sent(now time.Duration) {
	if l.unsettled == 0 {
		l.pace.waitingSince = now
	}
	l.unsettled++
	l.loadChanged()
}

// Settled records the outcome of a message that [Link.Sent] reported at sentAt.
func (l *Link[T]) Settled(sentAt, now time.Duration, accepted bool) {
	l.SettledMany(1, sentAt, now, accepted)
}

// SettledMany is [Link.Settled] for n messages that were sent together.
func (l *Link[T]) SettledMany(n int, sentAt, now time.Duration, accepted bool) {
	l.unsettled = max(l.unsettled-n, 0)
	if l.pace.learn(now-sentAt, now, accepted); n > 1 {
		l.pace.repeat(n-1, now-sentAt)
	}
	l.loadChanged()
}

// Unsettled returns the number of messages sent and not yet settled.
func (l *Link[T]) Unsettled() int { return l.unsettled }

// Eligible reports whether the link, once ready, may take a message that an
// open [Choice] left waiting in one of its scopes. Under [Closest] only the
// links of the scope's lowest cost may. A removed link never may.
func (l *Link[T]) Eligible(scope Scope, bias Bias) bool {
	switch {
	case l.set == nil:
		return false
	case scope == ThisLink || bias.within(scope) != Closest:
		return true
	case scope == AnyLink:
		return l.cost == l.set.all.lowestCost()
	default:
		return l.cost == l.groupPool().lowestCost()
	}
}

// groupPool returns the pool of the link's group, which may be the unnamed one.
func (l *Link[T]) groupPool() *pool[T] {
	if l.group == nil {
		return &l.set.ungrouped
	}
	return &l.group.pool
}

func (l *Link[T]) inCircle() bool { return l.entered != 0 && !l.skipped }

// changed has every chooser that ranks the link look at it again.
func (l *Link[T]) changed() {
	for s := l.seats; s != nil; s = s.sibling {
		s.chooser.Update(s)
	}
}

// loadChanged is changed for the choosers that heed unsettled messages.
func (l *Link[T]) loadChanged() {
	for s := l.seats; s != nil; s = s.sibling {
		if s.heedsLoad {
			s.chooser.Update(s)
		}
	}
}
