package core

// This file bridges the gap between an address's last consumer and its next one.

// lingers reports whether a message that finds no consumer may wait for one.
func (a *address) lingers() bool {
	return !a.failsAtOnce() && a.core.now() < a.lingerUntil && !a.core.IsDraining()
}

// linger has a delivery wait for a consumer to attach.
func (a *address) linger(d *delivery) {
	if a.lingering == nil {
		a.lingering = &backlog{}
	}
	a.lingering.push(d)
	a.wakeAt(a.lingerUntil)
}

func (a *address) lostLastConsumer() {
	a.lingerUntil = a.core.now() + a.rule.Linger
	a.reviewSenders()
}

// gainedFirstConsumer gives it what has lingered, and gives the senders credit.
func (a *address) gainedFirstConsumer() {
	for !a.lingering.isEmpty() {
		a.lingering.pop().reroute()
	}
	a.reviewSenders()
}

func (a *address) endLingerIfDue() {
	if !a.lingering.isEmpty() && a.hasConsumer() {
		a.gainedFirstConsumer() // which is a queue
	}
	if !a.lingering.isEmpty() && a.isDue(a.lingerUntil) {
		a.lingering.giveUp(undeliveredError("no consumer attached to %q within the linger time of %v", a.name, a.rule.Linger))
	}
}
