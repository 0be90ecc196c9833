package queue

import "github.com/signalbox-router/signalbox/internal/wire"

func (n *verdict) apply(q *Queue, from *peer) {
	o := &q.origin
	switch t := o.tasks.Get(n.position); {
	case from != q.follower.leader:
	case n.ruling == skipAll || n.ruling == reviveAll:
		if o.stock != nil {
			o.stock.sweep(n.ruling == reviveAll)
		}
	case t == nil:
	case t.holdsLine && (t.stage != failed || n.ruling != refuse): // a refusal has made the leader forget it
	case t.stage == shelved:
		o.stock.ruleOnShelved(t, n.ruling)
	case n.ruling == setAside && t.isStored:
		o.stock.setAside(t)
	case n.ruling == setAside:
		t.isAside = true
		t.message.SetAside()
	case t.stage == failed && n.ruling == revive:
		o.revive(t)
	case t.stage == failed && (n.ruling == discard || n.ruling == skip || n.ruling == refuse):
		o.discard(t, n.ruling == skip)
	case t.stage == waiting && n.ruling == refuse:
		t.noteFailure(n.state)
		o.discard(t, false)
	case t.stage == waiting && n.ruling == share:
		o.share(t, n.state)
	}
}

// share ends a task as its twin has ended. A stored one that fails so is kept all the same: the twin may not be.
func (o *origin) share(t *Task, outcome *wire.State) {
	if t.outcome = outcome; t.isStored && outcome != wire.Accepted {
		o.discard(t, false)
	} else {
		o.retire(t)
	}
}
