package fanout

import (
	"cmp"
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/internal/linked"
)

// A pool is links of which one gets a copy: a whole set, or a group.
type pool[T any] struct {
	links linked.List[*Link[T]] // oldest first

	// Invariant: each link has a seat with each chooser that is not nil.
	choosers *[Sorted + 1]chooser[T] // by bias; nil until one is needed
}

// A chooser keeps the links of a pool in the order of one bias.
// (The linter "unused" cannot follow calls to unexported generic methods.)
type chooser[T any] interface {
	// Update ranks a seat that is new, or whose link may have changed.
	Update(*seat[T])
	// Remove forgets a seat, whose link is about to leave the pool.
	Remove(*seat[T])
	// Choose returns the link for the next message, or nil if there is none
	// yet. The pool is not empty.
	Choose(now time.Duration, intent intent) *Link[T]
}

// An intent says whether a choice will be acted on.
type intent bool

const (
	lookOnly intent = false
	takeTurn intent = true
)

// A seat is what one chooser knows about one link.
type seat[T any] struct {
	link      *Link[T]
	chooser   chooser[T]
	sibling   *seat[T] // the link's next seat
	heedsLoad bool     // the chooser must hear of each message sent and settled

	turn     linked.Node[*seat[T]] // its place in a rung's turns or in the circle
	placed   bool                  // turn is in a list, or the seat is in the heap of names
	rung     *rung[T]              // where it stands on a ladder, if it does
	index    int                   // in the heap of names
	probedAt time.Duration         // when Latency last chose it in spite of its score
}

func newSeat[T any](c chooser[T], bias Bias, l *Link[T]) *seat[T] {
	s := &seat[T]{link: l, chooser: c, heedsLoad: bias == Balanced || bias == Weighted || bias == Latency}
	s.turn.Value = s
	c.Update(s)
	return s
}

// follow has the seat updated whenever its link changes.
func (s *seat[T]) follow() { s.sibling, s.link.seats = s.link.seats, s }

func (p *pool[T]) add(n *linked.Node[*Link[T]]) {
	p.links.PushBack(n)
	if p.choosers == nil {
		return
	}
	for bias, c := range p.choosers {
		if c != nil {
			newSeat(c, Bias(bias), n.Value).follow()
		}
	}
}

// remove removes a link whose seats have been given up.
func (p *pool[T]) remove(n *linked.Node[*Link[T]]) {
	p.links.Remove(n)
	if p.links.Len() == 0 {
		p.choosers = nil
	}
}

// choose makes the choice for one copy. The pool is not empty.
func (p *pool[T]) choose(scope Scope, bias Bias, now time.Duration, intent intent) Choice[T] {
	c := Choice[T]{Link: p.links.Front().Value, Scope: scope, Bias: bias.within(scope)}
	switch {
	case p.links.Len() > 1:
		if l := p.chooser(c.Bias, intent).Choose(now, intent); l != nil {
			c.Link = l
		} else {
			c.Open = true
		}
	// Most addresses have one link, and never need a chooser.
	case c.Bias == RoundRobin:
		c.Open = !c.Link.inCircle()
	case c.Bias != Sorted:
		c.Open = !c.Link.ready
	}
	return c
}

// lowestCost returns the lowest cost of any link. The pool is not empty.
func (p *pool[T]) lowestCost() int {
	if p.links.Len() == 1 {
		return p.links.Front().Value.cost
	}
	return p.chooser(Closest, takeTurn).(*byScore[T]).rungs[0].score
}

func (p *pool[T]) chooser(bias Bias, intent intent) chooser[T] {
	if p.choosers != nil && p.choosers[bias] != nil {
		return p.choosers[bias]
	}
	return p.build(bias, intent)
}

// build makes the chooser for a bias. One made only to look is not kept, as
// the moment at which a chooser starts decides the order of its first turns.
func (p *pool[T]) build(bias Bias, intent intent) chooser[T] {
	links := make([]*Link[T], 0, p.links.Len())
	for n := p.links.Front(); n != nil; n = n.Next() {
		links = append(links, n.Value)
	}
	var c chooser[T]
	switch bias {
	case Latency:
		c = &byLatency[T]{links: &p.links}
	case RoundRobin:
		c = new(circle[T])
		// In this order, each finds its place in one step.
		slices.SortFunc(links, func(a, b *Link[T]) int { return cmp.Compare(a.entered, b.entered) })
	case Sorted:
		c = new(byName[T])
	default:
		c = &byScore[T]{bias: bias}
	}
	for _, l := range links {
		if s := newSeat(c, bias, l); intent == takeTurn {
			s.follow()
		}
	}
	if intent == takeTurn {
		if p.choosers == nil {
			p.choosers = new([Sorted + 1]chooser[T])
		}
		p.choosers[bias] = c
	}
	return c
}
