package core_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/fanout"
	"github.com/signalbox-router/signalbox/internal/linkopt"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// clientOptions is client_options.
func clientOptions(allowed ...string) func(*core.Rule) {
	return func(r *core.Rule) { r.ForbiddenOptions = ^linkopt.SetOf(allowed...) }
}

func TestEachLinkOptionNeedsItsPlaceInClientOptions(t *testing.T) {
	values := map[string]string{
		"name": "a", "group": "g", "tap": "true", "queue": "default", "scheduler-weight": "2", "heartbeat": "1s", "activation": "3s",
		"weight": "2", "accept-time": "1s", "complete-time": "9s", "tasks": "2", "confirm-start": "true", "lb-mode": "sorted", "undelivered": "release",
		"waypoint": "1", "fallback": "true",
	}
	for _, key := range linkopt.Keys() {
		t.Run(key, func(t *testing.T) {
			attachEachWay := func(allowed ...string) (links []*coretest.Link) {
				s := coretest.New(t, withQueueAndRule(clientOptions(allowed...))).Connect().Begin()
				attach := func(address string, options ...coretest.LinkOption) *coretest.Link {
					if key == "lb-mode" || key == "undelivered" {
						return s.Sender(address, options...).Link
					}
					return s.Consumer(address, options...).Link
				}
				attach(jobs).WantAttached("it sets no option")
				for _, written := range spellingsOf(jobs) {
					links = append(links, attach(written+"?"+key+"="+values[key]), attach(written, textOption(key, values[key])))
				}
				return links
			}
			for _, l := range attachEachWay(key) {
				l.WantAttached("the option is allowed")
			}
			for _, l := range attachEachWay(slices.DeleteFunc(linkopt.Keys(), func(other string) bool { return other == key })...) {
				cause := l.WantRefused("only the others are allowed", wire.UnauthorizedAccess)
				assert.Contains(t, cause.Description, key)
				assert.Contains(t, cause.Description, "client_options")
			}
		})
	}
}

func TestPriorityIsTheOptionWeight(t *testing.T) {
	for _, key := range []string{"priority", "rabbitmq:priority"} {
		priority := coretest.Property(key, wire.AppendInt(nil, 9))
		coretest.New(t, withQueueAndRule(clientOptions("weight"))).Consumer(jobs, priority).WantAttached("a member may set its weight")

		r := coretest.New(t, withQueueAndRule(clientOptions("group")))
		r.Consumer(jobs, priority).WantRefused("it would set a member's weight", wire.UnauthorizedAccess)
		assert.Zero(t, r.Info().Addresses, "no queue was made for it")
		r.Consumer(jobs+"?group=g", priority).WantAttached("it means nothing to a plain consumer")
	}
}

func TestRefusedAnonymousMessageOpensNoStoredQueue(t *testing.T) {
	r := coretest.New(t, withQueueAndRule(clientOptions("sorted", "tasks"), onDisk))
	s := r.Connect().Begin()
	forbidden, plain := s.Sender("?lb-mode=latency"), s.Sender("")
	before := r.Core.LastID()

	forbidden.SendMessage(coretest.Message{To: jobs}).WantRejected("the link's mode is not allowed", wire.UnauthorizedAccess)
	plain.SendMessage(coretest.Message{To: jobs, Annotations: amqp.Annotations{"x-opt-lb-mode": "latency"}}).
		WantRejected("the message's mode is not allowed", wire.UnauthorizedAccess)
	assert.Equal(t, before+2, r.Core.LastID(), "each made only its address")
	assert.Zero(t, r.Info().Addresses, "and that is gone")

	plain.SendMessage(coretest.Message{To: jobs}).WantAccepted("one that is allowed opens the queue")
	assert.Len(t, completeAll(r, r), 1)
}

func TestModeNeedsItsPlaceInClientOptionsHoweverItIsChosen(t *testing.T) {
	rule := coretest.Rule("orders", func(r *core.Rule) {
		clientOptions("sorted")(r)
		r.ModeBySubject = map[string]fanout.Mode{"quote": singleMode(fanout.RoundRobin)}
	})
	onOneRouterAndTwo(t, func(_ *testing.T, near, far *coretest.Router) {
		c := far.Consumer("orders").Credit(plenty)
		far.Converge()
		s := near.Connect().Begin()
		for _, mode := range []string{"sorted", "SORTED", "none", "round_robin", "T_IPC_LB_WEIGHTED", "latency"} {
			plain := coretest.Message{To: "/orders"}
			annotated := coretest.Message{To: "/orders", Annotations: amqp.Annotations{"x-opt-lb-mode": mode}}
			sent := []*coretest.Sent{
				s.Sender("?lb-mode=" + mode).SendMessage(plain), s.Sender("").SendMessage(annotated), s.Sender("orders").SendMessage(annotated),
			}
			link := s.Sender("orders?lb-mode=" + mode)
			if strings.EqualFold(mode, "sorted") {
				link.WantAttached("the mode is allowed")
				acceptEach(c.Take())
				wantAllAccepted(sent, "the mode is allowed")
				continue
			}
			link.WantRefused(mode+" is not allowed", wire.UnauthorizedAccess)
			for _, one := range sent {
				one.WantRejected(mode+" is not allowed", wire.UnauthorizedAccess)
				one.Sender.WantAttached("the link lives on")
			}
			c.WantIdle("all were refused")
		}
		s.Sender("orders").SendMessage(coretest.Message{Subject: "quote"})
		c.WantAny("the rule chose this mode, and not the client")
		s.Sender("other?lb-mode=none").WantAttached("another rule governs it")
	}, rule)
}

func TestOptionOfAnAnonymousLinkIsRefusedWithoutATrace(t *testing.T) {
	r := coretest.New(t, withQueueAndRule(clientOptions(), onDisk))
	r.Sender("?undelivered=release").SendMessage(coretest.Message{To: jobs}).WantRejected("the rule allows no option", wire.UnauthorizedAccess)
	assert.Zero(t, r.Info().Addresses+r.Ledger.Len())
}

func TestClientOptionsGovernDynamicAddressesButNotBuiltInOnes(t *testing.T) {
	r := coretest.New(t, everywhere(clientOptions()))
	s := r.Connect().Begin()
	s.Consumer("", coretest.Dynamic(), textOption("name", "a")).WantRefused("the rule matches it", wire.UnauthorizedAccess)
	s.Sender("", coretest.Dynamic(), textOption("lb-mode", "none")).WantRefused("the rule matches it", wire.UnauthorizedAccess)
	assert.Zero(t, r.Info().Addresses)
	s.Consumer("$events?name=a").WantAttached("no rule applies")
	s.Sender("$management?undelivered=release").WantAttached("no rule applies")
}
