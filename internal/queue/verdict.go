package queue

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
		t.needDelays()
		t.outcome, t.sharesOutcome = n.state, true
		o.retire(t)
	}
}
