package core_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/wire"
)

func ruleAcceptTime(d time.Duration) func(*core.QueueRule) {
	return func(q *core.QueueRule) { q.Member.AcceptTime = d }
}

// signsOf returns the ways in which a member can say start or renew of a task whose message-id is "id".
func signsOf(action string) map[string]func(*coretest.Received) {
	return map[string]func(*coretest.Received){
		"received": (*coretest.Received).Progress,
		"$queue, by task": func(m *coretest.Received) {
			tellQueue(m.Consumer, action, taskIDOf(m)).WantAccepted("the member holds that task")
		},
		"$queue, by correlation-id, anonymously, on another session": func(m *coretest.Received) {
			m.Consumer.Peer.Begin().Sender("").SendMessage(coretest.Message{
				To: "$queue", CorrelationID: "id", ApplicationProperties: map[string]any{"action": action},
			}).WantAccepted("the member holds a task with that message-id")
		},
	}
}

func TestQueueAcceptTimePassesWithNoSign(t *testing.T) {
	for option, limit := range map[string]time.Duration{"accept-time=2s": 2 * time.Second, "confirm-start=true": time.Second} {
		t.Run(option, func(t *testing.T) {
			atEachSite(t, func(t *testing.T, s *site) {
				hung, backup := joinQueue(s.host, "weight=9", option), joinQueue(s.otherHost)
				sent := s.origin.Sender(jobs).Send("one")
				hung.WantAny("it is the heaviest")
				wantAfter(t, s.World, backup, limit, "one", 2).Accept()
				sent.WantAccepted("the second member accepted")
			}, withQueue(ruleAcceptTime(time.Second)))
		})
	}
}

func TestQueueSignStopsAcceptTimeButNotCompleteTime(t *testing.T) {
	for name, start := range signsOf("start") {
		t.Run(name, func(t *testing.T) {
			atEachSite(t, func(t *testing.T, s *site) {
				member, backup := joinQueue(s.host, "weight=9", "accept-time=1s", "complete-time=5s"), joinQueue(s.otherHost)
				s.origin.Sender(jobs).SendMessage(coretest.Message{Body: "one", ID: "id"})
				s.Sleep(time.Second / 2)
				start(member.WantAny("it is the heaviest"))
				wantAfter(t, s.World, backup, 5*time.Second-time.Second/2, "one", 2) // counted from assignment
			}, withQueue())
		})
	}
}

func TestQueueRenewalRestartsCompleteTime(t *testing.T) {
	for name, renew := range signsOf("renew") {
		t.Run(name, func(t *testing.T) {
			atEachSite(t, func(t *testing.T, s *site) {
				member, backup := joinQueue(s.host, "weight=9", "tasks=2", "accept-time=1s", "complete-time=5s"), joinQueue(s.otherHost)
				sender := s.origin.Sender(jobs)
				sender.SendMessage(coretest.Message{Body: "other", ID: "other"})
				sender.SendMessage(coretest.Message{Body: "renewed", ID: "id"})
				held := member.Take()
				held[0].Progress()
				held[1].Progress()
				s.Sleep(4 * time.Second)
				renew(held[1])
				wantAfter(t, s.World, backup, time.Second, "other", 2).Accept()
				s.Sleep(3 * time.Second)
				renew(held[1])
				wantAfter(t, s.World, backup, 5*time.Second, "renewed", 2)
			}, withQueue())
		})
	}
}

func TestQueueOrdinaryMemberHasAcceptedOnceTaskIsWritten(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		member, backup := joinQueue(s.host, "weight=9", "tasks=2"), joinQueue(s.otherHost)
		sender := s.origin.Sender(jobs)
		sender.Send("written")
		s.Sleep(time.Minute)
		backup.WantIdle("the rule's accept time asks no sign of it")

		member.Peer.StopReading()
		sender.Send("stuck")
		wantAfter(t, s.World, backup, time.Second, "stuck", 2)
	}, withQueue(ruleAcceptTime(time.Second)))
}

func TestQueueHasNoTimeLimitByDefault(t *testing.T) {
	r := coretest.New(t, withQueueAndRule(func(r *core.Rule) { r.StallTimeout, r.DropForSlowConsumer = time.Second, true }))
	member := joinQueue(r, "confirm-start=true")
	sender := r.Sender(jobs)
	sent := sender.Send("long")
	sendNumbered(sender, presettled(""), 1, 999)
	r.Sleep(24 * time.Hour)
	member.WantAttached("stall_timeout does not apply to queues")
	member.WantMessages("it has had one task all along", "long")[0].Accept()
	sent.WantAccepted("the member accepted")
	member.WantMessage("nor does slow_consumer", "1")
}

func TestQueueCompleteTimeCountsFromAssignment(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		member, backup := attachMember(s.host, "weight=9", "complete-time=10s"), attachMember(s.otherHost)
		s.origin.Sender(jobs).Send("one")
		s.Sleep(time.Minute)
		wantAttempt(t, member.Credit(1), "waiting uses no time limit", "one", 1)
		require.Equal(t, 1, wantAfter(t, s.World, backup.Credit(1), 10*time.Second, "one", 2).DeliveryCount())
	}, withQueue())
}

func TestQueueOverdueTaskOccupiesSlotUntilSettled(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		member := joinQueue(s.host, "complete-time=1s")
		sent := s.origin.Sender(jobs).Send("one")
		overdue := member.WantAny("it has room")
		s.Sleep(5 * time.Second)
		member.WantIdle("its one slot is occupied")
		tellQueue(member, "renew", taskIDOf(overdue)).WantRejected("the task has timed out", wire.NotFound)
		overdue.Progress()

		askForRetry(overdue)
		wantAttempt(t, member, "the slot is free, and the late outcome uses no further attempt", "one", 2).Accept()
		sent.WantAccepted("the member accepted")
		s.Sleep(time.Minute)
		member.WantAttached("it has settled all")
	}, withQueue())
}

func TestQueueDetachesMemberThatKeepsOverdueTask(t *testing.T) {
	for _, option := range []string{"accept-time=1s", "complete-time=1s"} {
		t.Run(option, func(t *testing.T) {
			atEachSite(t, func(t *testing.T, s *site) {
				hung, backup := joinQueue(s.host, "weight=9", option), joinQueue(s.otherHost, "tasks=2")
				sent := s.origin.Sender(jobs).Send("one")
				again := wantAfter(t, s.World, backup, time.Second, "one", 2)
				s.Sleep(10*time.Second - instant)
				hung.WantAttached("it may keep the task for ten time limits")
				s.Sleep(instant)
				hung.WantDetached("it has kept it too long", taskTimeoutCondition)
				hung.Session.WantActive("only the link is detached")

				backup.WantIdle("the attempt had ended already")
				again.Accept()
				sent.WantAccepted("the second member accepted")
			}, withQueue(maxAttempts(2)))
		})
	}
}

func TestQueueFirstOutcomeFromAnyAttemptWins(t *testing.T) {
	accept := (*coretest.Received).Accept
	reject := func(m *coretest.Received) { m.Reject("app:failed", "no") }
	tests := map[string]struct {
		overdueFirst bool
		first, later func(*coretest.Received)
		want         wire.Condition // or else accepted
	}{
		"the overdue accepts":               {true, accept, reject, ""},
		"the overdue rejects":               {true, reject, accept, "app:failed"},
		"the overdue accepts, then a retry": {true, accept, askForRetry, ""},
		"the second accepts":                {false, accept, reject, ""},
		"the second rejects":                {false, reject, accept, "app:failed"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			atEachSite(t, func(t *testing.T, s *site) {
				slow, backup := joinQueue(s.host, "weight=9", "complete-time=1s"), joinQueue(s.otherHost)
				sender := s.origin.Sender(jobs)
				sent := sender.Send("one")
				first, later := slow.WantAny("it is the heaviest"), wantAfter(t, s.World, backup, time.Second, "one", 2)
				if !test.overdueFirst {
					first, later = later, first
				}
				if test.first(first); test.want == "" {
					sent.WantAccepted("it is the first outcome")
				} else {
					sent.WantRejected("it is the first outcome", test.want)
				}
				test.later(later)
				s.Sleep(time.Minute)

				sendEach(sender, "two", "three")
				slow.WantMessages("the later outcome only frees a slot", "two")
				backup.WantMessages("the later outcome only frees a slot", "three")
			}, withQueue())
		})
	}
}

func TestQueueLateOutcomeEndsTaskThatWaitsAgain(t *testing.T) {
	atEachSite(t, func(_ *testing.T, s *site) {
		member := joinQueue(s.host, "complete-time=1s")
		sent := sendEach(s.origin.Sender(jobs), "1", "2")
		s.Sleep(2 * time.Second)
		member.WantMessage("it has room", "1").Accept()
		sent[0].WantAccepted("late is better than never")
		member.WantMessages("the first is not done again", "2")
	}, withQueue())
}

func TestQueueHungWorkersUseUpMaxAttempts(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		hung := joinQueue(s.host, "tasks=9", "complete-time=1s")
		sent := s.origin.Sender(jobs).Send("one")
		s.Sleep(3*time.Second - instant)
		sent.WantUnsettled("the third attempt runs")
		s.Sleep(instant)
		require.Contains(t, sent.WantRejected("each timeout used an attempt", maxAttemptsCondition).Description, "complete time")
		acceptEach(hung.WantMessages("there was no other member", "one", "one", "one"))
	}, withQueue(maxAttempts(3)))
}

func TestQueueControlMessageSaysWhatIsWrong(t *testing.T) {
	r := coretest.New(t, withQueue())
	member, stranger := joinQueue(r, "weight=9", "accept-time=1s"), joinQueue(r)
	r.Sender(jobs).SendMessage(coretest.Message{Body: "one", ID: "id"})
	id := taskIDOf(member.WantAny("it is the heaviest"))

	tellQueue(stranger, "start", id).WantRejected("it acts only on the members of its own connection", wire.NotFound)
	tellQueue(member, "start", "R1/0000000000000001").WantRejected("there is no such task", wire.NotFound)
	tellQueue(member, "start", "R2"+id[2:]).WantRejected("that would be another router's task", wire.NotFound)
	tellQueue(member, "start", "nonsense").WantRejected("there is no such task", wire.NotFound)
	tellQueue(member, "start", "").WantRejected("it names no task", wire.InvalidField)
	require.Contains(t, tellQueue(member, "renwe", id).WantRejected("there is no such action", wire.InvalidField).Description, "renew")
	control := member.Session.Sender("$queue")
	control.Send("start").WantRejected("it has no action", wire.InvalidField)
	control.SendMessage(coretest.Message{CorrelationID: []byte("id"), ApplicationProperties: map[string]any{"action": "start"}}).
		WantRejected("a binary id is not a string", wire.NotFound)
	control.WantAttached("the link lives on")
	r.Consumer("$queue").WantRefused("it only takes messages", wire.NotAllowed)

	wantAfter(t, r.World, stranger, time.Second, "one", 2) // since none of those was a sign
}

func TestQueueControlMessagesAreNeverHeldBack(t *testing.T) {
	r := newLimitedRouter(t, mib, withQueue(), coretest.LinkCapacity(10))
	member := joinQueue(r, "complete-time=1h")
	control := member.Session.Sender("$queue")
	for sender := r.Sender(jobs); sender.Credit() > 0; {
		sender.SendMessage(coretest.Message{Size: 100 * kib})
	}
	renew := coretest.Message{ApplicationProperties: map[string]any{"action": "renew", "task": taskIDOf(member.WantAny("it has room"))}}
	for range 50 {
		control.SendMessage(renew).WantAccepted("it needs no memory, and no place in a window")
	}
}
