package core_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/fanout"
	"github.com/signalbox-router/signalbox/internal/wire"
)

func TestQueueNeedsNoConfiguration(t *testing.T) {
	r, _ := chain(t, 3)
	sender := r[0].Sender(jobs)
	sender.WantCredit("the address has no consumer", 0)
	byQuery := joinQueue(r[1], "queue=q")
	byProperty := r[2].Consumer(jobs, coretest.Property("signalbox:queue", wire.AppendString(nil, "q"))).Credit(plenty)
	elsewhere := r[2].Consumer("other?queue=q").Credit(plenty)

	sent := sendEach(sender, "1", "2")
	require.ElementsMatch(t, []string{"1", "2"}, acceptEach([]*coretest.Received{
		byQuery.WantAny("it has room for one"), byProperty.WantAny("it is in the same queue"),
	}))
	wantAllAccepted(sent, "the members accepted")
	elsewhere.WantIdle("a queue is identified by address and name")
}

func TestQueueThatLinkJoins(t *testing.T) {
	tests := map[string]struct {
		declared []string
		options  string
		joins    string // or else
		refusal  []string
	}{
		"the only one":            {declared: []string{"a"}, joins: "a"},
		"the one called default":  {declared: []string{"a", "default", "z"}, joins: "default"},
		"the one that it names":   {declared: []string{"a", "default"}, options: "queue=a", joins: "a"},
		"any, if none is defined": {options: "queue=dq.local", joins: "dq.local"},
		"no other name":           {declared: []string{"resize"}, options: "queue=resise", refusal: []string{"resise", "resize"}},
		"none of several":         {declared: []string{"a", "b"}, refusal: []string{"queue", `"a"`, `"b"`}},
		"none for a setting only": {options: "weight=5", refusal: []string{"weight", "queue"}},
		"not with a group":        {options: "queue=a&group=g", refusal: []string{"queue", "group"}},
		"not as a tap":            {options: "queue=a&tap=true", refusal: []string{"queue", "tap"}},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			var queues []core.QueueRule
			for _, name := range test.declared {
				queues = append(queues, queueRule(name))
			}
			member := attachMember(coretest.New(t, declare(queues...)), test.options)
			if test.joins != "" {
				require.Equal(t, test.joins, member.ReplyProperties()["signalbox:queue"])
				return
			}
			wantRefusalNaming(t, member, test.refusal...)
		})
	}
}

func wantRefusalNaming(t *testing.T, member *coretest.Consumer, parts ...string) {
	t.Helper()
	cause := member.WantRefused("its options are not valid", wire.InvalidField)
	for _, part := range parts {
		require.Contains(t, cause.Description, part)
	}
	member.Session.WantActive("only the link is refused")
}

func TestQueueIsRefusedOnBuiltInAndDynamicAddresses(t *testing.T) {
	r := coretest.New(t)
	wantRefusalNaming(t, r.Consumer("$events?queue=q"), "queue")
	wantRefusalNaming(t, r.Consumer("", coretest.Dynamic(), coretest.Property("signalbox:queue", wire.AppendString(nil, "q"))), "queue")
}

func TestQueueRefusesInvalidSettings(t *testing.T) {
	for options, parts := range map[string][]string{
		"scheduler-weight=0":                   {"scheduler-weight", "0"},
		"scheduler-weight=65536":               {"scheduler-weight", "65536", "65535"},
		"heartbeat=0":                          {"heartbeat", "0"},
		"heartbeat=4294967296":                 {"heartbeat", "4294967296"},
		"activation=4294967296":                {"activation", "4294967296"},
		"activation=1000":                      {"activation", "heartbeat", "1000"},
		"heartbeat=2000&activation=1500":       {"activation", "1500", "heartbeat", "2000"},
		"weight=-1":                            {"weight", "-1"},
		"weight=4294967296":                    {"weight", "4294967296"},
		"weight=heavy":                         {"weight", "heavy"},
		"accept-time=5000&complete-time=5000":  {"accept-time", "complete-time", "5000"},
		"accept-time=20000&complete-time=9000": {"accept-time", "20000", "complete-time", "9000"},
		"complete-time=-1s":                    {"complete-time", "-1s"},
		"tasks=0":                              {"tasks", "0"},
		"confirm-start=perhaps":                {"confirm-start", "perhaps"},
	} {
		t.Run(options, func(t *testing.T) {
			r := coretest.New(t, withQueue())
			wantRefusalNaming(t, attachMember(r, options), parts...)
			r.Sender(jobs).WantCredit("a refused link makes no queue", 0)
		})
	}
}

func TestQueueAdmitsSettingsAtTheirLimits(t *testing.T) {
	for _, options := range []string{
		"scheduler-weight=1", "scheduler-weight=65535", "weight=0", "weight=4294967295", "tasks=2147483647",
		"heartbeat=1&activation=2", "heartbeat=4294967294&activation=4294967295", "heartbeat=5s",
		"accept-time=1h", "accept-time=999&complete-time=1s",
	} {
		t.Run(options, func(t *testing.T) {
			r, _ := chain(t, 2, withQueue())
			member := joinQueue(r[1], options)
			sent := r[0].Sender(jobs).Send("one")
			member.WantMessage("it is the only member", "one").Accept()
			sent.WantAccepted("the member accepted")
		})
	}
}

func TestQueueRefusesTimingUnlikeTheSchedulers(t *testing.T) {
	forEachSpread(t, func(t *testing.T, r []*coretest.Router) {
		first := joinQueue(r[0], "heartbeat=4000")
		wantRefusalNaming(t, attachMember(r[2]), "heartbeat", "1000", "4000")
		wantRefusalNaming(t, attachMember(r[2], "heartbeat=4s", "activation=9s", "scheduler-weight=9"), "activation", "9000", "12000")
		second := joinQueue(r[2], "heartbeat=4s", "activation=12s") // three heartbeats

		first.Detach()
		second.Detach()
		attachMember(r[1]).WantAttached("a queue without a scheduler takes any timing")
	})
}

func TestQueueMembersOptionsOverrideTheRules(t *testing.T) {
	r := coretest.New(t, withQueue(func(q *core.QueueRule) {
		q.Member.Tasks, q.Member.AcceptTime, q.Member.CompleteTime = 2, 5*time.Second, 10*time.Second
	}))
	plain, own := joinQueue(r), joinQueue(r, "tasks=3", "complete-time=0")
	require.Equal(t, map[string]any{
		"signalbox:queue": "default", "signalbox:tasks": int64(2), "signalbox:accept-time": int64(5000),
		"signalbox:complete-time": int64(10000), "signalbox:package-messages": int64(1),
	}, plain.ReplyProperties())
	require.Subset(t, own.ReplyProperties(), map[string]any{
		"signalbox:tasks": int64(3), "signalbox:accept-time": int64(5000), "signalbox:complete-time": int64(0),
	})
	wantRefusalNaming(t, attachMember(r, "complete-time=4s"), "accept-time", "5000", "complete-time", "4000")

	sendEach(r.Sender(jobs), numbers(1, 9)...)
	require.Len(t, plain.Take(), 2)
	require.Len(t, own.Take(), 3)
}

func TestQueuePriorityPropertiesSetTheWeight(t *testing.T) {
	for _, key := range []string{"priority", "rabbitmq:priority"} {
		t.Run(key, func(t *testing.T) {
			r := coretest.New(t, withQueue())
			priority := func(n int64) coretest.LinkOption { return coretest.Property(key, wire.AppendLong(nil, n)) }
			middle := joinQueue(r, "weight=5")
			overridden, high := r.Consumer(jobs+"?weight=2", priority(9)).Credit(1), r.Consumer(jobs, priority(6)).Credit(1)
			sendEach(r.Sender(jobs), "1", "2", "3")
			high.WantMessage("its priority is the greatest weight", "1")
			middle.WantMessage("it is next", "2")
			overridden.WantMessage("the router's own option beats the plain property", "3")
			r.Consumer("other", priority(-1)).WantAttached("the property means nothing to a link that is no member")
		})
	}
}

func TestQueueThatIsDeclaredExistsOnceItHasHadAMember(t *testing.T) {
	r := coretest.New(t, declare(queueRule("a"), queueRule("b")))
	sender := r.Sender(jobs)
	sender.WantCredit("neither queue has a member", 0)
	member := joinQueue(r, "queue=a")
	sent := sender.Send("one")
	member.WantMessage("it is a member", "one").Accept()
	sent.WantAccepted("the other queue has never existed")
}

func TestQueuesEachGetEveryMessageWhateverTheMode(t *testing.T) {
	modes := map[string]fanout.Mode{"multiple": {}, "single": singleMode(fanout.Spread), "group": {Fanout: fanout.Group}}
	for name, mode := range modes {
		t.Run(name, func(t *testing.T) {
			r, _ := chain(t, 3, withMode(mode))
			a, b := joinQueue(r[0], "queue=a", "tasks=9"), joinQueue(r[2], "queue=b", "tasks=9")
			consumers, tap := oneOnEach(jobs, r[1], r[2]), r[2].Consumer(jobs+"?tap=true").Credit(plenty)
			sender := r[0].Sender(jobs)
			sent := append(sendEach(sender, "1", "2"), sender.SendMessage(inMode("sorted", "3")))
			r[0].Converge()

			tap.WantMessages("a tap gets one copy", "1", "2", "3")
			copies := append(consumers[0].Take(), consumers[1].Take()...)
			require.Len(t, copies, map[string]int{"multiple": 5, "single": 3, "group": 3}[name], "the mode governs the other consumers")
			require.Empty(t, taskIDOf(copies[0]), "what they get is no task")
			acceptEach(copies)
			acceptEach(a.WantMessages("every queue gets every message", "1", "2", "3"))
			sent[0].WantUnsettled("one queue has yet to accept")
			acceptEach(b.WantMessages("every queue gets every message", "1", "2", "3"))
			wantAllAccepted(sent, "all have accepted")
		})
	}
}

func TestQueueLeavesGroupsAndTapsAlone(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		member, grouped, tap := joinQueue(s.host), joinQueue(s.host, "group=g"), joinQueue(s.host, "tap=true")
		sent := s.origin.Sender(jobs).Send("one")
		member.WantAny("it is the member").Release()
		s.Sleep(retryDelay)
		member.WantAny("it is tried again").Accept()
		require.Empty(t, taskIDOf(tap.WantMessages("a tap sees the message, and not its attempts", "one")[0]))
		grouped.WantMessage("a link with a group is no member", "one").Accept()
		sent.WantAccepted("both have accepted")
	}, withQueue())
}

func TestQueueOutcomesAreMerged(t *testing.T) {
	type deed = func(*coretest.Received)
	accept, release := (*coretest.Received).Accept, (*coretest.Received).Release
	reject := func(m *coretest.Received) { m.Reject("app:failed", "no") }
	vanish := func(m *coretest.Received) { m.Consumer.Peer.HangUp() }
	tests := map[string]struct {
		first, second, consumer deed
		want                    wire.Condition // or else accepted
	}{
		"all accept":                  {accept, accept, accept, ""},
		"the consumer releases":       {accept, accept, release, ""},
		"the consumer vanishes":       {accept, accept, vanish, ""},
		"the consumer rejects":        {accept, accept, reject, "app:failed"},
		"one queue rejects":           {accept, reject, accept, "app:failed"},
		"one rejects, one gives up":   {vanish, reject, accept, "app:failed"},
		"one queue gives up":          {accept, vanish, accept, inDoubtCondition},
		"only the consumer accepts":   {vanish, vanish, accept, inDoubtCondition},
		"one queue never delivers it": {accept, func(m *coretest.Received) { m.Release(); vanish(m) }, accept, inDoubtCondition},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			forEachSpreadWith(t, asIs, func(_ *testing.T, r []*coretest.Router) {
				first, second, consumer := joinQueue(r[1], "queue=a"), joinQueue(r[2], "queue=b"), r[2].Consumer(jobs).Credit(1)
				sent := r[0].Sender(jobs).Send("one")
				test.first(first.WantAny("it is a member"))
				test.second(second.WantAny("it is a member"))
				sent.WantUnsettled("one copy is not settled")
				test.consumer(consumer.WantAny("it is a consumer"))
				r[0].Sleep(coretest.DefaultLinger)
				if test.want == "" {
					sent.WantAccepted("every queue has accepted")
				} else {
					sent.WantRejected("accepted needs every queue to accept, and nobody to reject", test.want)
				}
			})
		})
	}
}
