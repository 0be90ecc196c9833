package core

import (
	"time"

	"github.com/signalbox-router/signalbox/internal/fanout"
	"github.com/signalbox-router/signalbox/internal/idlist"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// An address is where senders and consumers meet. It exists while a link or a message holds it.
//
// A router may have a million, so what few of them need is nil until it is needed.
type address struct {
	core     *Core
	id       int64
	name     string
	rule     *Rule
	metrics  *RuleMetrics // of the rule
	dynamic  *dynamic     // nil unless a router made the name up
	remote   *remoteSide  // nil until another router has to do with it
	fallback *address     // nil unless its rule gives it one
	account  account
	timer    *timer // nil until it has had a deadline
	counts   tally

	senders    idlist.List[*sender]
	taps       *idlist.List[*tap] // nil while there are none
	consumers  fanout.Set[*consumer]
	groups     map[string]*group
	ungrouped  group
	queues     []*taskQueue
	openQueues int // of them

	// Where deliveries wait, beside the backlogs of consumers and groups.
	any       sharedBacklogs // for whichever consumer is ready first
	lingering *backlog       // for a consumer to attach

	waiting     int           // deliveries, in all backlogs but those of taps
	lastMoved   time.Duration // when a consumer last took a message, or messages began to wait
	lingerUntil time.Duration

	// What the rules of its consumers' routers say.
	stallTimeout time.Duration // the shortest that any has had; 0: none
	droppers     int           // consumers whose slow_consumer is "drop"

	holds       int32
	stage       Stage
	waitsSorted bool // a delivery has waited for the first link in sorted order
}

// address returns the address with a normalised name. If it is new it keeps that string, and the caller must hold it.
func (c *Core) address(name string) *address {
	a := c.addresses[name]
	if a == nil {
		a = &address{core: c, id: c.newID(), name: name}
		_, a.stage = SplitStage(name)
		if isDynamic(name) {
			a.dynamic = &dynamic{}
		}
		c.addresses[name] = a
		c.addressList.Append(a.id, a)
		a.setRule(c.rule(name)) // which may add its fallback to the list
		a.findRemotes()
	}
	return a
}

// find returns the address with a normalised name if it exists, or if another
// router would take its messages. It lasts at least to the end of the batch.
func (c *Core) find(name []byte) *address {
	if a := c.addresses[string(name)]; a != nil || c.mesh == nil {
		return a
	}
	return c.mesh.discover(string(name))
}

func (a *address) setRule(rule *Rule) {
	a.rule, a.metrics = rule, a.core.metricsOf(rule)
	a.followFallback(rule.HasFallback)
}

func (a *address) hold() { a.holds++ }

func (a *address) release() {
	if a.holds--; a.holds == 0 {
		delete(a.core.addresses, a.name)
		a.core.addressList.Remove(a.id)
		if a.timer != nil {
			a.core.timers.Disarm(a.timer)
		}
		a.forgetRemotes()
		a.followFallback(false)
	}
}

func (a *address) hasConsumer() bool {
	return a.consumers.Len() > 0 || a.openQueues > 0 || a.isBuiltIn()
}

// isBuiltIn reports whether the router itself takes the address's messages.
func (a *address) isBuiltIn() bool { return a == a.core.management || a == a.core.control }

// dropsForAll reports whether no consumer may hold pre-settled messages back.
func (a *address) dropsForAll() bool { return a.droppers > 0 && a.droppers == a.consumers.Len() }

// failsAtOnce reports whether, without a consumer, messages are undelivered rather than held back.
func (a *address) failsAtOnce() bool { return a.rule.FailWithoutConsumer || a.isDeleted() }

func (a *address) reviewSenders() {
	for _, s := range a.senders.From(0) {
		s.markStale()
	}
	if a.stage == Fallback {
		a.reviewPhases()
	}
}

// wakeAt has onTimer called no later than when.
func (a *address) wakeAt(when time.Duration) {
	if a.timer == nil {
		a.timer = &timer{}
	}
	a.core.timers.Arm(a.timer, a, when)
}

// isDue reports whether a deadline has come. If it has not, the address wakes for it.
func (a *address) isDue(deadline time.Duration) bool {
	if deadline <= a.core.now() {
		return true
	}
	a.wakeAt(deadline)
	return false
}

func (a *address) onTimer() {
	a.hold()
	a.endLingerIfDue()
	a.detachStalled()
	a.deleteIfUnconfirmed()
	a.release()
}

func (a *address) noConsumerError() *wire.State { return noConsumerError(a.name) }

func noConsumerError(name string) *wire.State {
	if id := isManagementOf(name); id != "" {
		return undeliveredError("no router with the id %q can be reached", id)
	}
	if isDynamic(name) {
		return undeliveredError("the dynamic address %q has no consumer, or is gone", name)
	}
	return undeliveredError("%q has no consumer", name)
}

// backlogs returns every backlog of the address but those of taps; a group's, once for each link.
func (a *address) backlogs() []*backlog {
	var all []*backlog
	if a.lingering != nil {
		all = append(all, a.lingering)
	}
	all = a.any.appendTo(all)
	for link := range a.consumers.All() {
		c := link.Value
		all = c.group.shared.appendTo(append(all, &c.backlog))
	}
	if a.remote != nil {
		for _, f := range a.remote.loaded {
			all = append(all, &f.queue)
		}
	}
	return all
}
