package queue

import "github.com/signalbox-router/signalbox/internal/dq"

// This file is what an origin does when it loses touch with a crew, and when it hears from that again.

// loseCrew ends the attempts on a router whose results may never come.
func (o *origin) loseCrew(router dq.RouterID) {
	for _, t := range o.inOrder.From(0) {
		if t.stage == running && t.last.member.Router == router {
			o.endAttempt(t, vanished)
		}
	}
	if o.stock != nil {
		o.stock.dropEarly(router)
	}
}

func (n *holding) apply(q *Queue, from *peer) {
	o := &q.origin
	if t := o.tasks.Get(n.position); t != nil && t.stage == waiting {
		o.toLeader(o.ended(t, nextGone))
		t.adopt(from.ID, n)
		o.offer(t)
	} else if t == nil && o.stock != nil {
		o.stock.keepHolding(from.ID, n)
	}
}

// adopt makes an attempt that was given up for lost, or forgotten in a restart, the one that runs.
func (t *Task) adopt(router dq.RouterID, n *holding) {
	t.stage, t.adopted, t.record.Attempts = running, true, max(n.count, 1)-1
	t.last = turn{dq.MemberID{Router: router, Link: n.attempt.link}, n.attempt.epoch, n.attempt.number, n.count}
}

func (*greeted) apply(_ *Queue, from *peer) { from.greeted = true }
