package core_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/wire"
)

func TestQueueMembersOutcomeIsTheSenders(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		member, other := joinQueue(s.host, "weight=9", "tasks=4"), joinQueue(s.otherHost)
		sent := sendEach(s.origin.Sender(jobs), numbers(1, 4)...)
		held := member.Take()
		held[0].Progress()
		sent[0].WantUnsettled("a send completes when its task does")
		held[0].Accept()
		sent[0].WantAccepted("the task is complete")
		held[1].Settle(nil)
		sent[1].WantAccepted("settling without an outcome counts as accepting")
		held[2].Reject("app:failed", "no such customer")
		require.Equal(t, "no such customer", sent[2].WantRejected("it has failed for good", "app:failed").Description)
		held[3].Settle(wire.Rejected(nil))
		sent[3].WantRejected("the outcome travels back unchanged", "")

		s.Sleep(time.Minute)
		member.WantIdle("none is retried")
		other.WantIdle("none is retried")
	}, withQueue())
}

// wantAfter expects a member's next task after exactly the given pause.
func wantAfter(t *testing.T, w *coretest.World, member *coretest.Consumer, pause time.Duration, body string, attempt int) *coretest.Received {
	t.Helper()
	w.Sleep(pause - instant)
	member.WantIdle(pause.String() + " has not passed")
	w.Sleep(instant)
	return wantAttempt(t, member, pause.String()+" has passed", body, attempt)
}

func TestQueueModifiedUsesAnAttemptAndPauseDoubles(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		member := joinQueue(s.host)
		sent := s.origin.Sender(jobs).Send("one")
		m := wantAttempt(t, member, "attempts count from 1", "one", 1)
		id, pause := taskIDOf(m), retryDelay
		for attempt := 2; attempt <= 20; attempt++ {
			m.Modify(attempt%2 == 0, false) // in any form
			m = wantAfter(t, s.World, member, pause, "one", attempt)
			require.Equal(t, attempt-1, m.DeliveryCount())
			require.Equal(t, id, taskIDOf(m), "the id is the same on every attempt")
			pause = min(2*pause, 30*time.Second)
		}
		sent.WantUnsettled("the twentieth attempt runs")
		askForRetry(m)
		require.Contains(t, sent.WantRejected("max_attempts is used up", maxAttemptsCondition).Description, "20")
	}, withQueue())
}

func TestQueueRetriesWithoutLimit(t *testing.T) {
	r := coretest.New(t, withQueue(maxAttempts(0), func(q *core.QueueRule) { q.Settings.RetryDelay = 10 * time.Second }))
	member := joinQueue(r)
	sent := r.Sender(jobs).Send("one")
	askForRetry(member.WantAny("it has room"))
	askForRetry(wantAfter(t, r.World, member, 10*time.Second, "one", 2))
	askForRetry(wantAfter(t, r.World, member, 20*time.Second, "one", 3))
	for attempt := 4; attempt < 100; attempt++ {
		askForRetry(wantAfter(t, r.World, member, 30*time.Second, "one", attempt))
	}
	sent.WantUnsettled("0 is no limit")
}

func TestQueuePauseDelaysNoOtherTaskAndKeepsItsPlace(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		member := joinQueue(s.host)
		sendEach(s.origin.Sender(jobs), "1", "2", "3")
		askForRetry(member.WantMessage("it is the oldest", "1"))
		second := member.WantMessage("the pause delays no other task", "2")
		s.Sleep(retryDelay)
		second.Accept()
		wantAttempt(t, member, "a retried task keeps its place at the front", "1", 2)
	}, withQueue())
}

func TestQueueRetryPrefersAnotherMember(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		heavy, light := joinQueue(s.host, "weight=9"), joinQueue(s.otherHost)
		sender := s.origin.Sender(jobs)
		sender.Send("one")
		askForRetry(heavy.WantAny("it is the heaviest"))
		askForRetry(wantAfter(t, s.World, light, retryDelay, "one", 2))
		m := wantAfter(t, s.World, heavy, 2*retryDelay, "one", 3)

		sender.Send("two")
		light.WantMessage("the other is busy", "two")
		askForRetry(m)
		wantAfter(t, s.World, heavy, 4*retryDelay, "one", 4) // since it is only a preference
	}, withQueue())
}

func TestQueueUndeliverableHereIsForEver(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		picky, other := joinQueue(s.host, "weight=9"), attachMember(s.otherHost)
		sender := s.origin.Sender(jobs)
		sent := sender.Send("one")
		picky.WantAny("it is the heaviest").Modify(false, true)
		s.Sleep(2 * coretest.DefaultLinger)
		picky.WantIdle("never again on that member")
		sent.WantUnsettled("one member has not refused it")
		sender.Send("two")
		picky.WantMessage("the refused task holds up no other", "two").Accept()

		askForRetry(wantAttempt(t, other.Credit(plenty), "the refusal used an attempt", "one", 2))
		wantAfter(t, s.World, other, 2*retryDelay, "one", 3).Accept()
		sent.WantAccepted("the member accepted")
	}, withQueue())
}

func TestQueueReleasedGoesToAnotherMemberAtOnce(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		heavy, light := joinQueue(s.host, "weight=9"), joinQueue(s.otherHost)
		sent := s.origin.Sender(jobs).Send("one")
		heavy.WantAny("it is the heaviest").Release()
		m := wantAttempt(t, light, "a release uses no attempt, and no pause", "one", 1)
		require.Zero(t, m.DeliveryCount())
		m.Accept()
		sent.WantAccepted("the second member accepted")
	}, withQueue(maxAttempts(1)))
}

func TestQueueEveryTenthReleaseIsAnAttempt(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		member := joinQueue(s.host)
		sent := s.origin.Sender(jobs).Send("one")
		member.WantAny("it has room").Release()
		wantAfter(t, s.World, member, retryDelay, "one", 1).Release()
		wantAfter(t, s.World, member, 2*retryDelay, "one", 1).Release()
		for releases := 3; releases < 20; releases++ {
			s.Sleep(30 * time.Second)
			wantAttempt(t, member, "every tenth release counts", "one", 1+releases/10).Release()
		}
		sent.WantRejected("twenty releases are two attempts", maxAttemptsCondition)
	}, withQueue(maxAttempts(2)))
}

func TestQueueMemberThatGoesUsesAnAttempt(t *testing.T) {
	for name, goAway := range map[string]func(*coretest.Consumer){
		"detach":  func(c *coretest.Consumer) { c.Detach() },
		"end":     func(c *coretest.Consumer) { c.Session.End() },
		"close":   func(c *coretest.Consumer) { c.Peer.Close() },
		"hang up": func(c *coretest.Consumer) { c.Peer.HangUp() },
	} {
		t.Run(name, func(t *testing.T) {
			atEachSite(t, func(t *testing.T, s *site) {
				first, second, third := joinQueue(s.host, "weight=9"), joinQueue(s.otherHost, "weight=5"), joinQueue(s.origin)
				sent := s.origin.Sender(jobs).Send("poison")
				first.WantAny("it is the heaviest")
				goAway(first)
				require.Equal(t, 1, wantAttempt(t, second, "it is reassigned at once", "poison", 2).DeliveryCount())
				goAway(second)
				sent.WantRejected("max_attempts is used up", maxAttemptsCondition)
				third.WantIdle("a task that kills its members does not kill them all")
			}, withQueue(maxAttempts(2)))
		})
	}
}

func TestQueueTaskExpires(t *testing.T) {
	for name, expiring := range map[string]func(now time.Time) coretest.Message{
		"ttl": func(time.Time) coretest.Message { return coretest.Message{Body: "one", TTL: time.Second} },
		"absolute-expiry-time": func(now time.Time) coretest.Message {
			return coretest.Message{Body: "one", Expiry: now.Add(time.Second)}
		},
	} {
		t.Run(name, func(t *testing.T) {
			atEachSite(t, func(_ *testing.T, s *site) {
				member, sender := joinQueue(s.host, "tasks=2"), s.origin.Sender(jobs)
				finishes, fails, waits := sender.SendMessage(expiring(s.Now())), sender.SendMessage(expiring(s.Now())), sender.SendMessage(expiring(s.Now()))
				held := member.Take()
				s.Sleep(time.Second - instant)
				waits.WantUnsettled("it has not expired")
				s.Sleep(instant)
				waits.WantRejected("it has expired while it waited", expiredCondition)

				held[0].Accept()
				finishes.WantAccepted("a task that runs may finish")
				askForRetry(held[1])
				fails.WantRejected("but it is not tried again", expiredCondition)
				s.Sleep(time.Second)
				member.WantIdle("none is left")
			}, withQueue())
		})
	}
}

func TestQueueTaskExpiresDuringItsPause(t *testing.T) {
	atEachSite(t, func(_ *testing.T, s *site) {
		member := joinQueue(s.host)
		sent := s.origin.Sender(jobs).SendMessage(coretest.Message{TTL: retryDelay / 2})
		askForRetry(member.WantAny("it has room"))
		s.Sleep(retryDelay / 2)
		sent.WantRejected("it has expired", expiredCondition)
		s.Sleep(time.Second)
		member.WantIdle("it has failed for good")
	}, withQueue())
}

func TestQueueWorkersThatFailAtOnceDoNotSpin(t *testing.T) {
	tests := map[string]struct {
		react func(*coretest.Received)
		total int // hand-outs, until max_attempts is used up
	}{
		"modified": {askForRetry, 5},
		"released": {(*coretest.Received).Release, 50},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			atEachSite(t, func(t *testing.T, s *site) {
				a, b := startReflex(s.World, joinQueue(s.host), test.react), startReflex(s.World, joinQueue(s.otherHost), test.react)
				sent := s.origin.Sender(jobs).Send("poison")
				require.LessOrEqual(t, len(a.bodies)+len(b.bodies), test.total/5, "one attempt is used before any pause")
				s.Sleep(2 * time.Second)
				sent.WantRejected("it is not passed around for ever", maxAttemptsCondition)
				require.Equal(t, test.total, len(a.bodies)+len(b.bodies))
			}, withQueue(maxAttempts(5)))
		})
	}
}

func TestQueueHeaviestWorkerThatFailsAtOnceFailsNoTask(t *testing.T) {
	for name, react := range map[string]func(*coretest.Received){"modified": askForRetry, "released": (*coretest.Received).Release} {
		t.Run(name, func(t *testing.T) {
			atEachSite(t, func(t *testing.T, s *site) {
				startReflex(s.World, joinQueue(s.host, "weight=9"), react)
				good := startReflex(s.World, joinQueue(s.otherHost), (*coretest.Received).Accept)
				sent := sendEach(s.origin.Sender(jobs), numbers(1, 10)...)
				s.Sleep(time.Minute)
				wantAllAccepted(sent, "a retry prefers the other member")
				require.ElementsMatch(t, numbers(1, 10), good.bodies)
			}, withQueue())
		})
	}
}

func TestQueuePoisonTasksHoldUpNoOthers(t *testing.T) {
	atEachSite(t, func(_ *testing.T, s *site) {
		startReflex(s.World, joinQueue(s.host), func(m *coretest.Received) {
			if m.Body() == "poison" {
				askForRetry(m)
			} else {
				m.Accept()
			}
		})
		sender := s.origin.Sender(jobs)
		poison := sendEach(sender, "poison", "poison", "poison")
		wantAllAccepted(sendEach(sender, numbers(1, 5)...), "they pass those that pause")
		s.Sleep(3 * retryDelay)
		for _, sent := range poison {
			sent.WantRejected("max_attempts is used up", maxAttemptsCondition)
		}
	}, withQueue(maxAttempts(3)))
}
