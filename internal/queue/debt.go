package queue

import (
	"maps"
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/internal/dq"
)

// debtTime is how long outcomes are kept for an origin that is out of reach.
const debtTime = time.Hour

// A debtor is the crew's account with another router whose tasks it runs. It goes by the
// router's name, since one that restarts still wants to hear of its stored tasks.
type debtor struct {
	Router               // its last run
	lostAt time.Duration // 0 while it is in reach
	held   int           // attempts
	owed   map[int64]debt
}

// A debt is a final result that its origin has not confirmed.
type debt struct {
	result
	run    dq.RouterID
	stored bool
}

// debtorOf counts an attempt for its origin.
func (c *crew) debtorOf(origin Router) *debtor {
	d := c.debtors[origin.Name]
	if d == nil {
		if c.debtors == nil {
			c.debtors = map[string]*debtor{}
		}
		d = &debtor{Router: origin, owed: map[int64]debt{}}
		c.debtors[origin.Name] = d
		c.timers.Arm(&c.debtTimer, c, c.now()+idleTime)
	} else if d.ID != origin.ID || d.lostAt != 0 {
		c.remind(d, c.peer(origin))
	}
	d.held++
	return d
}

func (d *debtor) owe(a *Attempt, n *result) {
	kept := debt{*n, a.Origin.ID, a.Stored}
	if n.state != nil {
		n.state, kept.state = n.state.Within(maxNoticesSize), n.state.Abridged(maxCause)
	}
	d.owed[a.Position] = kept
}

func (n *forget) apply(q *Queue, from *peer) {
	if d := q.crew.debtors[from.Name]; d != nil {
		delete(d.owed, n.position)
	}
}

// jobsOf yields the jobs that a debtor's tasks make.
func (c *crew) jobsOf(d *debtor, do func(*job)) {
	for _, m := range c.inOrder.From(0) {
		for j := range m.jobs.All() {
			if slices.ContainsFunc(j.attempts, func(a *Attempt) bool { return a != nil && a.debtor == d }) {
				do(j)
			}
		}
	}
}

// loseOrigin lets the members finish what they have begun for a router that is out of reach.
func (c *crew) loseOrigin(router dq.RouterID) {
	for _, d := range c.debtors { // of which one at most matches
		if d.ID == router && d.lostAt == 0 {
			c.cutOff(d)
		}
	}
}

func (c *crew) cutOff(d *debtor) {
	d.lostAt = c.now()
	c.jobsOf(d, func(j *job) {
		if j.sent == 0 {
			j.returnRest()
		} else {
			j.makeStray()
		}
	})
}

// greet tells a router that has joined the queue, or is back, what became of its tasks here.
func (c *crew) greet(p *peer) {
	if d := c.debtors[p.Name]; d != nil && (d.ID != p.ID || d.lostAt != 0) {
		c.remind(d, p)
	}
	c.tell(p, new(greeted))
}

func (c *crew) remind(d *debtor, p *peer) {
	if d.lostAt == 0 {
		c.cutOff(d) // it has restarted before it was missed
	}
	d.Router, d.lostAt = p.Router, 0
	maps.DeleteFunc(d.owed, func(_ int64, kept debt) bool { return !kept.stored && kept.run != p.ID })
	for _, position := range slices.Sorted(maps.Keys(d.owed)) {
		c.tell(p, new(d.owed[position].result))
	}
	c.jobsOf(d, func(j *job) {
		for a := range j.held {
			if !j.timedOut && (a.Stored || a.Origin.ID == p.ID) {
				c.tell(p, &holding{a.Position, a.attemptID(), a.Attempt})
			}
		}
	})
}

// onTimer closes the accounts that are settled, or hopeless.
func (c *crew) onTimer() {
	maps.DeleteFunc(c.debtors, func(_ string, d *debtor) bool {
		gone := d.lostAt != 0 && c.now() >= d.lostAt+debtTime || d.lostAt == 0 && c.byID[d.ID] == nil
		return d.held == 0 && (len(d.owed) == 0 || gone)
	})
	if len(c.debtors) > 0 {
		c.timers.Arm(&c.debtTimer, c, c.now()+idleTime)
	}
}
