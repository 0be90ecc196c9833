package sim

import (
	"net/url"
	"time"

	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// A role is what a receiver's link options make of it.
type role struct {
	tap             bool
	group, sortName string
}

func (r role) query() string {
	options := url.Values{}
	for key, value := range map[string]string{"group": r.group, "name": r.sortName} {
		if value != "" {
			options.Set(key, value)
		}
	}
	if r.tap {
		options.Set("tap", "true")
	}
	return options.Encode()
}

// A receiver is a consumer or a tap. It renews its credit for each message that it is done with.
type receiver struct {
	client
	role
	traffic *traffic
	in      *coretest.Consumer
	address *address

	pace    time.Duration // the most that it takes for a message
	fussy   bool          // it gives other outcomes than accepted
	stalled bool
	put     []*receipt // off until it is no longer stalled

	latest     map[*sender]*message
	onAttached func()
	onMessage  func(*message)
}

const ampleCredit = 5000

func (t *traffic) addReceiver(router *coretest.Router, a *address, role role, options ...coretest.LinkOption) *receiver {
	r := &receiver{
		client: t.newClient("receiver", len(t.receivers), router), role: role, traffic: t, address: a,
		pace: pick(t.run, 0, 0, 5*time.Millisecond, 50*time.Millisecond), fussy: t.inStorm(3), latest: map[*sender]*message{},
	}
	source, credit := a.name, ampleCredit
	if query := role.query(); query != "" {
		source += "?" + query
	}
	if t.class != calm {
		if credit = pick(t.run, 1, 2, 10, ampleCredit); t.oneIn(5) {
			r.pace = 700 * time.Millisecond
		}
	}
	if t.oneIn(10) {
		options = append(options, coretest.SettleModes(wire.SendSettled, wire.SettleFirst))
	}
	r.in = r.connect().Consumer(source, options...)
	r.link, t.receivers, a.receivers = r.in.Link, append(t.receivers, r), append(a.receivers, r)
	t.tracef("%v attaches to %q with a credit of %d and a pace of %v", r, source, credit, r.pace)
	if t.inStorm(8) {
		t.sometime(func() { r.grant(credit) })
	} else {
		r.grant(credit)
	}
	r.planTrouble()
	return r
}

func (r *receiver) planTrouble() {
	s := r.run
	if s.inStorm(3) {
		s.sometime(r.stall)
	}
	if s.inStorm(4) {
		s.sometime(r.leave)
	}
	if s.inStorm(8) {
		s.sometime(r.drain)
	}
}

func (r *receiver) isConsuming() bool { return !r.tap && r.isLive() }

func (r *receiver) grant(n int) {
	if r.isLive() {
		r.in.Credit(n)
	}
}

func (r *receiver) drain() {
	if r.isLive() {
		r.run.tracef("%v drains", r)
		r.in.Drain(r.in.CreditLeft())
		r.run.after(r.run.upTo(time.Second), func() { r.grant(2) })
	}
}

func (r *receiver) stall() {
	r.run.tracef("%v stalls", r)
	if r.stalled = true; r.run.oneIn(3) {
		r.link.Peer.StopReading()
	}
	r.run.after(r.run.upTo(8*time.Second), r.resume)
}

func (r *receiver) resume() {
	r.run.tracef("%v resumes", r)
	r.stalled = false
	r.link.Peer.ResumeReading()
	put := r.put
	r.put = nil
	for _, c := range put {
		r.finish(c)
	}
}

func (r *receiver) ease() {
	r.pace = 0
	r.resume()
	r.grant(ampleCredit)
}

func (r *receiver) step() (moved bool) {
	if r.onAttached != nil && r.link.Reply != nil {
		do := r.onAttached
		r.onAttached, moved = nil, true
		do()
	}
	for _, got := range r.in.Take() {
		c := r.traffic.checkArrival(r, got)
		if moved = true; r.onMessage != nil {
			r.onMessage(c.message)
		}
		r.run.after(r.run.upTo(r.pace), func() { r.finish(c) })
	}
	return moved
}

const refusal wire.Condition = "sim:refused"

func (r *receiver) finish(c *receipt) {
	switch {
	case !r.isLive():
		return
	case r.stalled:
		r.put = append(r.put, c)
		return
	case !c.got.Presettled:
		if c.outcome = wire.Accepted; r.fussy && r.run.oneIn(2) {
			c.outcome = pick(r.run, wire.Released, &wire.State{Kind: wire.CodeModified, UndeliverableHere: true},
				wire.Rejected(wire.Errorf(refusal, "%v refuses m%d", r, c.message.number)))
		}
		r.run.tracef("%v settles m%d as %v", r, c.message.number, c.outcome.Kind)
		c.got.Settle(c.outcome)
	}
	if r.in.CreditLeft() < ampleCredit/2 {
		r.grant(1)
	}
}
