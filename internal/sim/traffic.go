package sim

import (
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/fanout"
)

// traffic is the workload of plain senders and receivers.
type traffic struct {
	*run
	heavy bool // most messages are large
	flood bool // a sender gets further ahead than a slow consumer may fall behind

	named     []*address // that have a rule of their own
	addresses []*address // those, and the dynamic ones
	senders   []*sender
	receivers []*receiver
	messages  []*message // by number
}

// An address is what the clients know of one.
type address struct {
	name      string
	rule      core.Rule
	receivers []*receiver // that it has ever had
	unlisted  bool        // a dynamic source, which is in no directory
}

var biases = []fanout.Bias{
	fanout.Closest, fanout.Spread, fanout.Balanced, fanout.Latency, fanout.Weighted, fanout.RoundRobin, fanout.Sorted,
}

// defaultRule is that of dynamic addresses.
var defaultRule = core.Rule{Linger: time.Second}

func newTraffic(s *run) *traffic {
	t := &traffic{run: s, heavy: !s.roomy && s.oneIn(6), flood: s.inStorm(30)}
	for _, name := range []string{"a", "b", "c"}[:pick(s, 1, 1, 2, 3)] {
		a := &address{name: name, rule: core.Rule{
			Mode: fanout.Mode{
				Fanout: pick(s, fanout.Multiple, fanout.Multiple, fanout.Single, fanout.Single, fanout.Group),
				Bias:   pick(s, append(biases, fanout.DefaultBias)...),
			},
			Linger:              pick(s, 0, 300*time.Millisecond, 4*time.Second),
			FailWithoutConsumer: s.oneIn(5), ReleaseUndelivered: s.oneIn(6), DropForSlowConsumer: s.oneIn(5) || t.flood,
		}}
		if s.inStorm(5) {
			a.rule.StallTimeout = time.Second
		}
		s.tracef("the rule of %s is %+v", name, a.rule)
		t.named = append(t.named, a)
	}
	t.addresses = slices.Clone(t.named)
	return t
}

func (t *traffic) rules() []coretest.Option {
	options := []coretest.Option{ruleOption("#", defaultRule)}
	for _, a := range t.named {
		options = append(options, ruleOption(a.name, a.rule))
	}
	return options
}

func (t *traffic) reloadedRules() []coretest.Option {
	for _, a := range t.named {
		a.rule.Linger = pick(t.run, 0, 300*time.Millisecond, 4*time.Second)
	}
	return t.rules()
}

func ruleOption(pattern string, rule core.Rule) coretest.Option {
	return coretest.Rule(pattern, func(r *core.Rule) {
		pattern := r.Pattern
		*r = rule
		r.Pattern = pattern
	})
}

func (t *traffic) start() {
	for _, a := range t.named {
		for i := range pick(t.run, 1, 2, 2, 3, 4) {
			t.arrive(func(r *coretest.Router) { t.addReceiver(r, a, t.drawRole(i)) })
		}
	}
	for range 1 + t.IntN(3) {
		a := pick(t.run, t.named...)
		// An anonymous sender gives up on an address that is held up for a second, even by a hidden fault.
		if (t.class != sheltered || t.roomy) && t.oneIn(4) {
			a = nil
		}
		t.arrive(func(r *coretest.Router) { t.addSender(r, a).planBursts() })
	}
	if t.oneIn(3) && (t.class != sheltered || t.roomy) {
		t.startRequests()
	}
	if t.oneIn(8) {
		t.arrive(t.addDynamicTarget)
	}
}

// arrive has a client come to a router: at once, but in a storm perhaps later, or again.
func (t *traffic) arrive(attach func(*coretest.Router)) {
	come := func() { t.withHost(attach) }
	if !t.inStorm(4) {
		t.after(0, come)
		if !t.inStorm(4) {
			return
		}
	}
	t.sometime(come)
}

// drawRole makes the first receiver of an address a consumer.
func (t *traffic) drawRole(index int) role {
	if index > 0 && t.oneIn(6) {
		return role{tap: true}
	}
	return role{group: pick(t.run, "", "", "", "x", "x", "y"), sortName: pick(t.run, "", "p", "q")}
}

func (t *traffic) step() (moved bool) {
	for _, r := range t.receivers {
		moved = r.step() || moved
	}
	for _, s := range t.senders {
		moved = s.step() || moved
	}
	return moved
}

func (t *traffic) ease() {
	for _, r := range t.receivers {
		r.ease()
	}
}

func (*traffic) backlog() int { return 0 }

func (t *traffic) pending() string {
	for _, s := range t.senders {
		if what := s.pending(); what != "" {
			return what
		}
	}
	return ""
}

func (t *traffic) check() {
	for _, m := range t.messages {
		if m.sent != nil {
			t.checkOutcome(m)
		}
		if t.hidesFaults() {
			t.checkReachedAll(m)
		}
	}
	if t.class == calm {
		t.checkCrossings()
	}
	for _, a := range t.addresses {
		if !a.unlisted {
			t.checkDirectory(a)
		}
	}
}
