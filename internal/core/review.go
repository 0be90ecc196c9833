package core

import (
	"cmp"
	"time"

	"github.com/signalbox-router/signalbox/internal/idlist"
)

const (
	// reviewPage is how many addresses, connections or links are reviewed before others get the lock.
	reviewPage = 1024
	// reviewPause is their turn.
	reviewPause = time.Millisecond
)

// A review takes every address, connection and link through a change of the whole
// router: a reload, or the start of a drain. Whatever is made meanwhile has seen the change.
type review struct {
	core    *Core
	timer   timer
	running bool

	address, conn, link int64 // the ids to go on from
}

// IsReviewing reports whether a reload or a drain has yet to reach every link.
func (c *Core) IsReviewing() bool { return c.review.running }

func (r *review) start() {
	r.running, r.address, r.conn, r.link = true, 0, 0, 0
	r.core.reviewContainers()
	r.onTimer()
}

func (r *review) onTimer() {
	c, budget := r.core, reviewPage
	done := reviewEach(&c.addressList, &r.address, &budget, (*address).review) &&
		reviewEach(&c.conns, &r.conn, &budget, (*Conn).review) &&
		reviewEach(&c.links, &r.link, &budget, attachedLink.review)
	if r.running = !done; r.running {
		c.timers.Arm(&r.timer, r, c.now()+reviewPause)
	}
}

// reviewEach reports whether it came to the list's end within the budget.
func reviewEach[T any](list *idlist.List[T], from *int64, budget *int, review func(T)) bool {
	for id, value := range list.From(*from) {
		if *budget == 0 {
			return false
		}
		*from, *budget = id+1, *budget-1
		review(value)
	}
	return true
}

func (a *address) review() {
	a.hold()
	defer a.release()
	if a.followRule(); a.core.IsDraining() {
		a.lingering.giveUp(errStopping)
	}
}

func (c *Conn) review() {
	cause := c.followReload()
	if cause == nil {
		cause = c.reviewPolicy()
	}
	if cause != nil {
		c.endpoint.Close(cause)
	}
}

func (s *sender) review() {
	if s.markStale(); s.isAuto {
		return
	}
	refusal := s.conn.reviewLink(true, s.address)
	if refusal == nil && !s.isAnonymous() {
		refusal = cmp.Or(s.conn.maySendTo(s.address, s.options), s.core.checkAvailable(s.address.baseName()))
	}
	if refusal != nil {
		s.link.Detach(refusal)
	}
}

// isStillPermitted detaches the link if it is not.
func (o *outlet) isStillPermitted() bool {
	if o.isAuto {
		return true
	}
	refusal := o.conn.mayReceive(o.address.baseName())
	if refusal == nil {
		refusal = cmp.Or(o.address.mayChoose(o.chosen), o.conn.core.checkAvailable(o.address.baseName()))
	}
	if refusal == nil {
		refusal = o.conn.reviewLink(false, o.address)
	}
	if refusal != nil {
		o.link.Detach(refusal)
	}
	return refusal == nil
}

func (t *tap) review() { t.isStillPermitted() }

func (c *localConsumer) review() {
	if c.outlet.isStillPermitted() {
		c.retireIfDraining()
	}
}

func (m *member) review() {
	if m.isStillPermitted() {
		m.followRule()
	}
}
