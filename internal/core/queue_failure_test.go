package core_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/wire"
)

const failedJobs = "failed"

func wantDeadLettered(t *testing.T, sent *coretest.Sent, why string, condition wire.Condition, accepted bool) {
	t.Helper()
	require.Equal(t, accepted, coretest.DecodeMap(t, sent.WantRejected(why, condition).Info)["dead-lettered"], why)
}

func TestQueueFailedTaskGoesToDeadLetter(t *testing.T) {
	for condition, fail := range map[wire.Condition]func(*site, *coretest.Consumer){
		"app:failed":         func(_ *site, c *coretest.Consumer) { c.Credit(1).WantAny("it has credit").Reject("app:failed", "no") },
		maxAttemptsCondition: func(_ *site, c *coretest.Consumer) { askForRetry(c.Credit(1).WantAny("it has credit")) },
		expiredCondition:     func(s *site, _ *coretest.Consumer) { s.Sleep(time.Second) },
	} {
		t.Run(string(condition), func(t *testing.T) {
			atEachSite(t, func(t *testing.T, s *site) {
				member, morgue := attachMember(s.host), s.otherHost.Consumer(failedJobs)
				sent := s.origin.Sender(jobs).SendMessage(coretest.Message{
					Body: "one", ID: "id", TTL: time.Second, Expiry: s.Now().Add(time.Second), Annotations: ownAnnotation("kept"),
				})
				fail(s, member)
				s.Sleep(time.Minute)
				letter := morgue.Credit(1).WantMessage("a dead letter does not expire", "one")
				require.Contains(t, letter.Annotation(failureAnnotation), string(condition))
				require.Equal(t, jobs, letter.Annotation(originalAddressAnnotation))
				require.Equal(t, "kept", letter.Annotation("x-opt-own"))
				decoded := letter.Message()
				require.Equal(t, "id", decoded.Properties.MessageID)
				require.Nil(t, decoded.Properties.AbsoluteExpiryTime)
				require.True(t, decoded.Header == nil || decoded.Header.TTL == 0, "it has no ttl")

				sent.WantUnsettled("the dead letter has no outcome yet")
				letter.Accept()
				wantDeadLettered(t, sent, "a consumer accepted the dead letter", condition, true)
			}, withQueue(maxAttempts(1), deadLetterTo(failedJobs)))
		})
	}
}

func TestQueueSenderHearsThatDeadLetterWasNotAccepted(t *testing.T) {
	for name, refuse := range map[string]func(*coretest.Received){
		"rejected":    func(m *coretest.Received) { m.Reject("app:other", "no") },
		"released":    (*coretest.Received).Release,
		"vanished":    func(m *coretest.Received) { m.Consumer.Peer.HangUp() },
		"no consumer": nil,
	} {
		t.Run(name, func(t *testing.T) {
			atEachSite(t, func(t *testing.T, s *site) {
				member := joinQueue(s.host)
				if refuse != nil {
					startReflex(s.World, s.otherHost.Consumer(failedJobs).Credit(1), refuse)
				}
				sent := sendEach(s.origin.Sender(jobs), "1", "2")
				member.WantAny("it has room").Reject("app:failed", "no")
				member.WantMessage("the dead letter holds up no task", "2")
				s.Sleep(coretest.DefaultLinger)
				wantDeadLettered(t, sent[0], "no consumer accepted the dead letter", "app:failed", false)
			}, withQueue(deadLetterTo(failedJobs)))
		})
	}
}

func TestQueueDeadLetterKeepsTheMembersInfo(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		startAcceptor(s.otherHost, failedJobs)
		member := joinQueue(s.host)
		sent := s.origin.Sender(jobs).Send("one")
		b, start := wire.BeginMap(nil)
		info := wire.EndCompound(wire.AppendLong(wire.AppendSymbol(b, "line"), 7), start)
		member.WantAny("it has room").Settle(wire.Rejected(&wire.Error{Condition: "app:failed", Description: "no", Info: info}))
		require.Equal(t, map[string]any{"line": int64(7), "dead-lettered": true}, coretest.DecodeMap(t, sent.WantRejected("it has failed", "app:failed").Info))
	}, withQueue(deadLetterTo(failedJobs)))
}

func TestQueueDeadLetterIsNeverDeadLetteredAgain(t *testing.T) {
	leadsOn := coretest.Rule(failedJobs, func(r *core.Rule) { r.Queues = []core.QueueRule{queueRule("default", deadLetterTo("worse"))} })
	atEachSite(t, func(t *testing.T, s *site) {
		member, undertaker, worse := joinQueue(s.host), s.otherHost.Consumer(failedJobs).Credit(1), s.host.Consumer("worse").Credit(1)
		sent := s.origin.Sender(jobs).Send("one")
		member.WantAny("it has room").Reject("app:failed", "no")
		letter := wantAttempt(t, undertaker, "a dead letter may be a task of another queue", "one", 1)
		require.Equal(t, jobs, letter.Annotation(originalAddressAnnotation))
		require.Contains(t, letter.Annotation(failureAnnotation), "app:failed")

		letter.Reject("app:other", "no")
		worse.WantIdle("it is a dead letter already")
		wantDeadLettered(t, sent, "the other queue did not accept it", "app:failed", false)
	}, withQueue(deadLetterTo(failedJobs)), leadsOn)
}

func TestQueueLingersWithoutMember(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		member, sender := joinQueue(s.host), s.origin.Sender(jobs)
		s.dismissScheduler()
		sent := sendEach(sender, "running", "waiting")
		member.Detach()
		s.Sleep(coretest.DefaultLinger - instant)
		require.False(t, sender.Draining(), "the queue lives on")
		sent = append(sent, sender.Send("late"))

		next := joinQueue(s.otherHost, "tasks=3")
		held := []*coretest.Received{
			wantAttempt(t, next, "it has lingered", "running", 2), wantAttempt(t, next, "it has lingered", "waiting", 1), wantAttempt(t, next, "it was taken", "late", 1),
		}
		s.Sleep(coretest.DefaultLinger)
		acceptEach(held)
		wantAllAccepted(sent, "the lingering ended when the member came")
	}, withQueue())
}

func TestQueueGivesUpAfterLinger(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		morgue := s.otherHost.Consumer(failedJobs).Credit(plenty)
		member, sender, releasing := joinQueue(s.host), s.origin.Sender(jobs), s.origin.Sender(jobs+"?undelivered=release")
		s.dismissScheduler()
		sent := sendEach(sender, "running", "waiting")
		member.Detach()
		s.Sleep(coretest.DefaultLinger - instant)
		late, released := sender.Send("late"), releasing.Send("late")
		sent[1].WantUnsettled("the linger time has not passed")

		s.Sleep(instant)
		sent[0].WantRejected("a member had it, and gave no outcome", inDoubtCondition)
		sent[1].WantRejected("no member came", undeliveredCondition)
		late.WantRejected("the time counts from when the last member left", undeliveredCondition)
		released.WantReleased("its sender asked for that")
		morgue.WantIdle("what is undelivered has not failed")
		require.True(t, sender.Draining(), "the address has no consumer now")
	}, withQueue(deadLetterTo(failedJobs)))
}

func TestQueueDoesNotLinger(t *testing.T) {
	for name, edit := range map[string]func(*core.Rule){"linger = 0": func(r *core.Rule) { r.Linger = 0 }, "no_consumer = fail": failWithoutConsumer} {
		t.Run(name, func(t *testing.T) {
			atEachSite(t, func(_ *testing.T, s *site) {
				member, sender := attachMember(s.host), s.origin.Sender(jobs)
				s.dismissScheduler()
				sent := sender.Send("waiting")
				sent.WantUnsettled("there is a member")
				member.Detach()
				sent.WantRejected("no member is left", undeliveredCondition)
				sender.Send("late").WantRejected("no member is left", undeliveredCondition)
			}, withQueueAndRule(edit))
		})
	}
}

func TestQueueTaskThatEveryMemberRefusedLingers(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		refuse := func(m *coretest.Received) { m.Modify(true, true) }
		first, second := joinQueue(s.host, "weight=9"), joinQueue(s.otherHost)
		s.dismissScheduler()
		sent := s.origin.Sender(jobs).Send("one")
		refuse(first.WantAny("it is the heaviest"))
		refuse(wantAfter(t, s.World, second, retryDelay, "one", 2))
		s.Sleep(coretest.DefaultLinger - instant)

		third := joinQueue(s.origin)
		held := wantAttempt(t, third, "it has come in time", "one", 3)
		s.Sleep(time.Second)
		refuse(held)
		s.Sleep(coretest.DefaultLinger - instant)
		sent.WantUnsettled("the linger time has begun again")
		s.Sleep(instant)
		sent.WantRejected("every member has refused it", undeliveredCondition)
	}, withQueue())
}

func TestQueueTaskLingersOnceOnlyRefusersAreLeft(t *testing.T) {
	atEachSite(t, func(_ *testing.T, s *site) {
		picky, idle := joinQueue(s.host), attachMember(s.otherHost)
		s.dismissScheduler()
		sent := s.origin.Sender(jobs).Send("one")
		picky.WantAny("it alone has credit").Modify(true, true)
		s.Sleep(time.Minute)
		idle.Detach()
		s.Sleep(coretest.DefaultLinger - instant)
		sent.WantUnsettled("the linger time has not passed")
		s.Sleep(instant)
		sent.WantRejected("the one member that is left has refused it", undeliveredCondition)
	}, withQueue())
}

func TestQueueShutdownOfSendersRouterSettlesEveryTask(t *testing.T) {
	atEachSite(t, func(_ *testing.T, s *site) {
		member := joinQueue(s.host, "tasks=2")
		s.otherHost.Consumer(failedJobs)
		sent := sendEach(s.origin.Sender(jobs), "failed", "pausing", "running", "running", "waiting")
		member.WantAny("it has room").Reject("app:failed", "no")
		askForRetry(member.WantAny("it has room"))
		s.origin.Shutdown()
		sent[0].WantRejected("it has failed, whatever becomes of its dead letter", "app:failed")
		sent[1].WantRejected("its member said that it was not done", undeliveredCondition)
		sent[2].WantRejected("a member has it", inDoubtCondition)
		sent[4].WantRejected("no member had it", undeliveredCondition)
	}, withQueue(deadLetterTo(failedJobs)))
}

func TestQueueShutdownOfOtherRouterCostsNoAttemptAndNoTime(t *testing.T) {
	for name, options := range map[string]string{"a member's": "scheduler-weight=1", "the scheduler's": "scheduler-weight=9"} {
		t.Run(name, func(t *testing.T) {
			r, _ := fullMesh(t, withQueue(maxAttempts(1)))
			backup, doomed := joinQueue(r[1], "scheduler-weight=5"), joinQueue(r[2], "weight=9", options)
			sent := r[0].Sender(jobs).Send("one")
			doomed.WantAny("it is the heaviest")
			r[2].Shutdown()
			r[0].Converge()
			wantAttempt(t, backup, "a router that stops hands over", "one", 1).Accept()
			sent.WantAccepted("the second member accepted")
		})
	}
}
