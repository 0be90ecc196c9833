package core_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/queue"
	"github.com/signalbox-router/signalbox/internal/wire"
)

func memberRule(edit func(*dq.MemberSettings)) func(*core.QueueRule) {
	return func(q *core.QueueRule) { edit(&q.Member) }
}

func beatingEvery(d time.Duration) func(*core.QueueRule) {
	return memberRule(func(m *dq.MemberSettings) { m.Heartbeat, m.Activation = d, 3*d })
}

// reloadScheduler reloads only the router that the queue's settings come from.
func (s *site) reloadScheduler(t *testing.T, options ...coretest.Option) {
	t.Helper()
	reloadWith(t, s.routers[min(1, len(s.routers)-1)], options...)
}

func TestMembersFollowTheRuleButKeepTheirOwnOptions(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		follower, stubborn := joinQueue(s.host), joinQueue(s.host, "tasks=1")
		sendEach(s.origin.Sender(jobs), numbers(1, 6)...)
		reloadWith(t, s.host, withQueue(memberRule(func(m *dq.MemberSettings) { m.Tasks = 3 })))
		held := follower.Take()
		require.Len(t, held, 3)
		require.Len(t, stubborn.Take(), 1)

		reloadWith(t, s.host, withQueue())
		acceptEach(held[:2])
		follower.WantIdle("it still holds as many as it may")
		held[2].Accept()
		follower.WantMessages("it takes one at a time again", "5")
	}, withQueue())
}

func TestReloadedSchedulerWeightDecidesTheElection(t *testing.T) {
	r, _ := chain(t, 2, withQueue())
	joinQueue(r[0], "name=first")
	joinQueue(r[1], "name=second")
	reloadWith(t, r[1], withQueue(memberRule(func(m *dq.MemberSettings) { m.SchedulerWeight = 2 })))
	wantScheduler(t, r, "its rule makes it the heavier", "second")
}

func TestRunningTaskKeepsItsTimeLimit(t *testing.T) {
	limited := withQueue(memberRule(func(m *dq.MemberSettings) { m.Tasks, m.CompleteTime = 2, time.Second }))
	r := coretest.New(t, withQueue(memberRule(func(m *dq.MemberSettings) { m.Tasks = 2 })))
	member, s := joinQueue(r), r.Sender(jobs)
	s.SendMessage(coretest.Message{Body: "1", ID: "one"})
	reloadWith(t, r, limited)
	s.Send("2")
	other := joinQueue(r, "complete-time=0")

	renew := coretest.Message{CorrelationID: "one", ApplicationProperties: map[string]any{"action": "renew"}}
	member.Session.Sender(core.ControlAddress).SendMessage(renew).WantAccepted("a task from before the reload is still known")
	r.Sleep(5 * time.Second)
	other.WantMessages("only the later task has a limit", "2")
}

func TestMemberWhoseOptionsDoNotFitTheRuleKeepsItsSettings(t *testing.T) {
	r := coretest.New(t, withQueue())
	member := joinQueue(r, "accept-time=5s")
	reloadWith(t, r, withQueue(memberRule(func(m *dq.MemberSettings) { m.CompleteTime = time.Second })))
	require.Contains(t, fmt.Sprint(r.TakeLog()), "a member keeps its settings")
	sent := r.Sender(jobs).Send("1")
	task := member.WantMessage("it is still a member", "1")
	task.Progress()
	r.Sleep(time.Minute)
	task.Accept()
	sent.WantAccepted("it has no complete time")
}

func TestReloadOfTheHeartbeatDeposesNobody(t *testing.T) {
	for _, tt := range [][2]time.Duration{{10 * time.Second, 100 * time.Millisecond}, {100 * time.Millisecond, 10 * time.Second}} {
		for first := range 3 {
			t.Run(fmt.Sprint(tt, " from router ", first), func(t *testing.T) {
				from, to := tt[0], tt[1]
				r, cables := chain(t, 3, withQueue(beatingEvery(from)), coretest.LinkTimeout(time.Hour))
				joinQueue(r[0], "name=scheduler", "scheduler-weight=9")
				joinQueue(r[1], "name=heir", "scheduler-weight=2")
				joinQueue(r[2])
				setAll(cables, coretest.Delay(time.Millisecond))
				takeovers(r...)
				for i := range r {
					r[0].Sleep(7 * time.Second)
					reloadWith(t, r[(first+i)%3], withQueue(beatingEvery(to)))
				}
				r[0].Sleep(30 * time.Second)
				require.Empty(t, takeovers(r...))
				attachMember(r[2], fmt.Sprint("heartbeat=", to)).WantAttached("it is like the scheduler's")

				r[0].Freeze()
				r[1].Sleep(to)
				require.Empty(t, takeovers(r...), "the new activation time has not passed")
				r[1].Sleep(2*to + 10*time.Millisecond)
				wantScheduler(t, r, "the new activation time has passed", "heir")
				r[0].Thaw()
			})
		}
	}
}

func TestReloadOfAttemptsAndPauses(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		member, sent := joinQueue(s.host), s.origin.Sender(jobs).Send("1")
		s.reloadScheduler(t, withQueue(maxAttempts(2), func(q *core.QueueRule) { q.Settings.RetryDelay = time.Second }))
		askForRetry(wantAttempt(t, member, "it is free", "1", 1))
		s.Sleep(time.Second - instant)
		member.WantIdle("the new retry_delay has not passed")
		s.Sleep(instant)
		askForRetry(wantAttempt(t, member, "the new retry_delay has passed", "1", 2))
		sent.WantRejected("the new max_attempts is used up", maxAttemptsCondition)
	}, withQueue())
}

func TestReloadOfTheDeadLetterAddress(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		member, undertaker := joinQueue(s.host), s.otherHost.Consumer("dead").Credit(plenty)
		store(s.origin, "1", "2")
		poison(member.WantMessage("it is free", "1"))
		s.reloadScheduler(t, storedQueue(deadLetterTo("dead")))
		undertaker.WantMessage("it was kept for want of a dead_letter", "1").Accept()
		poison(member.WantMessage("it is free", "2"))
		undertaker.WantMessage("it has failed since", "2").Accept()
		wantStored(t, s.origin, "both were dead-lettered", 0)
	}, storedQueue())
}

func TestReloadOfTheDedupeWindow(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		member, sender, m := joinQueue(s.host), s.origin.Sender(jobs), coretest.Message{Body: "1", ID: "id"}
		s.reloadScheduler(t, withQueue(dedupeWindow(time.Minute)))
		sent := []*coretest.Sent{sender.SendMessage(m), sender.SendMessage(m)}
		s.reloadScheduler(t, withQueue())
		require.Len(t, workOff(member), 1, "the second was found to be a repeat")
		wantAllAccepted(sent, "they share an outcome")
		sender.SendMessage(m)
		require.Len(t, workOff(member), 1, "repeats are delivered again")
	}, withQueue())
}

func TestReloadOfTheQuorum(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		member := joinQueue(s.host)
		s.reloadScheduler(t, withQueue(quorum(9)))
		s.origin.Sender(jobs).Send("1")
		member.WantIdle("there are too few routers")
		s.reloadScheduler(t, withQueue())
		s.Sleep(time.Second)
		member.WantMessage("no quorum is needed", "1").Accept()
	}, withQueue())
}

func TestReloadOfPackages(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		member, sender := joinQueue(s.host), s.origin.Sender(jobs)
		sendKeyed(sender, inTurns(1, 6, "a")...)
		s.reloadScheduler(t, orderedQueue(packagesOf(3)))
		acceptEach(member.WantMessages("it was handed out before", "a1"))
		s.reloadScheduler(t, orderedQueue(packagesOf(3), func(q *core.QueueRule) { q.Settings.PackageBytes = 1 }))
		acceptEach(member.WantMessages("package_messages has grown", "a2", "a3", "a4"))
		s.reloadScheduler(t, orderedQueue(packagesOf(3), func(q *core.QueueRule) { q.Settings.PackageWait = time.Hour }))
		acceptEach(member.WantMessages("package_bytes has shrunk", "a5"))
		member.WantIdle("a6 waits for more")
		s.reloadScheduler(t, orderedQueue(packagesOf(3)))
		acceptEach(member.WantMessages("package_wait is gone", "a6"))
	}, orderedQueue())
}

func TestReloadOfWhatFollowsAnError(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		member, sender := joinQueue(s.host), s.origin.Sender(jobs)
		s.reloadScheduler(t, orderedQueue(onError(dq.Park), func(q *core.QueueRule) { q.Settings.MaxParked = 2 }))
		parked := sendKeyed(sender, "a1", "a2")
		poison(member.WantMessage("it is free", "a1"))
		sender.SendMessage(keyed("a3")).WantRejected("max_parked is reached", keyBlockedCondition)

		s.reloadScheduler(t, orderedQueue(onError(dq.Skip)))
		sendKeyed(sender, "b1", "b2")
		poison(member.WantMessage("a stays parked", "b1"))
		member.WantMessage("on_error is skip", "b2").Accept()
		operate(t, s.origin, queue.Retry, "a")
		require.Equal(t, []string{"a1", "a2"}, workOff(member))
		wantAllAccepted(parked, "they were retried")
	}, orderedQueue())
}

func TestReloadOfSettleAndMaxStored(t *testing.T) {
	r := coretest.New(t, withQueue())
	s := r.Sender(jobs)
	s.WantCredit("there is no member", 0)
	reloadWith(t, r, storedQueue(func(q *core.QueueRule) { q.MaxStored = 1 }))
	s.Send("1").WantAccepted("it is stored")
	s.WantCredit("max_stored is reached", 0)
	reloadWith(t, r, storedQueue())
	s.Send("2").WantAccepted("max_stored has grown")

	require.ErrorContains(t, r.Reload(withQueue()), `the queue "default" of "jobs": settle can change only`)
	member := joinQueue(r)
	require.Equal(t, []string{"1", "2"}, workOff(member))
	reloadWith(t, r, withQueue())
	sent := s.Send("3")
	sent.WantUnsettled("it is not stored")
	require.ErrorContains(t, r.Reload(storedQueue()), "settle can change only")
	workOff(member)
	sent.WantAccepted("it was completed")
}

func TestReloadOfOrderedNeedsAnEmptyQueue(t *testing.T) {
	r, _ := chain(t, 2, withQueue())
	member, s := joinQueue(r[0], "tasks=9"), r[1].Sender(jobs)
	sendKeyed(s, "a1", "a2")
	require.ErrorContains(t, r[0].Reload(orderedQueue()), `the queue "default" of "jobs": ordered can change only`)
	acceptEach(member.WantMessages("it is not ordered", "a1", "a2"))

	reloadWith(t, r[0], orderedQueue(laneCount(2)))
	sendKeyed(s, "a3", "a4")
	require.ErrorContains(t, r[0].Reload(withQueue()), "ordered can change only")
	require.ErrorContains(t, r[0].Reload(), "ordered can change only", "nor can its rule go")
	acceptEach(member.WantMessages("it is ordered, whatever the sender's router says", "a3"))
	acceptEach(member.WantMessages("it is ordered", "a4"))

	reloadWith(t, r[0], withQueue())
	sendKeyed(s, "a5", "a6")
	acceptEach(member.WantMessages("it is not ordered", "a5", "a6"))
}

func TestRefusedReloadChangesNothing(t *testing.T) {
	other := func(edits ...func(*core.QueueRule)) coretest.Option {
		return coretest.Rule("other", func(r *core.Rule) { r.Queues = []core.QueueRule{queueRule("q", edits...)} })
	}
	r := coretest.New(t, withQueue(), other())
	r.Consumer("other")
	member, s := joinQueue(r), r.Sender(jobs)
	sent, idle := s.Send("1"), r.Sender("nobody")
	member.Peer.Watch()

	require.Error(t, r.Reload(orderedQueue(), other(maxAttempts(1)), everywhere(failWithoutConsumer), coretest.Users(coretest.User{Name: "ann"})))
	r.Converge()
	require.Equal(t, dq.DefaultSettings(), r.Queue("other", "").Settings)
	idle.WantCredit("the rules are as they were", 0)
	member.Peer.WantSilence("the users are as they were")
	workOff(member)
	sent.WantAccepted("all goes on")
}

func TestQueueIsReloadedBeforeATaskCanCome(t *testing.T) {
	r := coretest.New(t, withQueue())
	session := r.Connect().Begin()
	r.Batch(func() {
		for _, n := range numbers(1, beyondReviewPage) {
			session.Sender("orders." + n)
		}
	})
	member, s := joinQueue(r, "tasks=9"), r.Sender(jobs)
	reloadWith(t, r, orderedQueue())
	require.True(t, r.Core.IsReviewing())
	sendKeyed(s, "a1", "a2")
	member.WantMessages("the reload was not refused, so the queue is ordered", "a1")
}

func TestOnlyTheSchedulersRouterChangesTheSettings(t *testing.T) {
	r, _ := chain(t, 2, withQueue())
	scheduler := schedulerOn(r[0])
	attachMember(r[1])
	wantAttempts := func(why string, n int) {
		t.Helper()
		for _, router := range r {
			require.Equal(t, n, router.Queue(jobs, "").Settings.MaxAttempts, "on %s: %s", router.Config.ID, why)
		}
	}
	reloadWith(t, r[1], withQueue(maxAttempts(2)))
	wantAttempts("another router schedules", 20)
	reloadWith(t, r[0], withQueue(maxAttempts(3)))
	wantAttempts("the scheduler's router decides", 3)
	scheduler.Detach()
	wantAttempts("its successor inherits", 3)
	reloadWith(t, r[1], withQueue(maxAttempts(2)))
	wantAttempts("that is the scheduler's router now", 2)
}

func TestReloadBringsInheritedSettingsUpToDate(t *testing.T) {
	a, b, _ := pair(t, withQueue(), orderedQueue(laneCount(4), maxAttempts(2)))
	first, heir := schedulerOn(a), joinQueue(b)
	first.Detach()
	b.Sender(jobs).Send("1")

	reloadWith(t, b, orderedQueue(laneCount(4), maxAttempts(2)))
	require.Equal(t, dq.DefaultSettings(), b.Queue(jobs, "").Settings, "it is not empty, which is no reason to refuse an unchanged rule")
	workOff(heir)
	reloadWith(t, b, orderedQueue(laneCount(4), maxAttempts(2)))
	require.Equal(t, queueRule("", inKeyOrder, laneCount(4), maxAttempts(2)).Settings, b.Queue(jobs, "").Settings,
		"after a rolling restart with a new file, nothing else could change them")
}

func TestRouterWithoutARuleForAQueueLeavesItsSettings(t *testing.T) {
	a, b, _ := pair(t, orderedQueue(), asIs)
	first := schedulerOn(a)
	attachMember(b, "queue=default")
	first.Detach()
	reloadWith(t, b, everywhere(failWithoutConsumer))
	require.True(t, liveView(t, b).Settings.Ordered)
}

func wantLaneCount(t *testing.T, why string, n int, routers ...*coretest.Router) {
	t.Helper()
	require.Equal(t, n, liveView(t, routers...).Status.Status.Lanes, why)
}

func TestReloadChangesLanesByASwitch(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		member := joinQueue(s.host, "tasks=9")
		bodies := inTurns(1, 3, "a", "b", "c")
		sendKeyed(s.origin.Sender(jobs), bodies...)
		s.reloadScheduler(t, orderedQueue(laneCount(8)))
		require.Equal(t, dq.Active, liveView(t, s.routers...).Switch)

		require.ErrorContains(t, s.routers[min(1, len(s.routers)-1)].Reload(orderedQueue(laneCount(2))), "lanes cannot change while a switch")
		s.reloadScheduler(t, orderedQueue(laneCount(8), maxAttempts(2)))
		wantKeyOrder(t, "a switch keeps it", bodies, workOff(member))
		require.Equal(t, dq.Inactive, liveView(t, s.routers...).Switch)
		wantLaneCount(t, "the switch has ended", 8, s.routers...)
	}, orderedQueue(laneCount(1)))
}

func TestLatestChangeOfLanesStands(t *testing.T) {
	m := newCluster(t, 3, orderedQueue(laneCount(4)))
	for i, r := range m.r {
		attachMember(r, fmt.Sprint("scheduler-weight=", 9-i))
	}
	changeLanes(t, m.r[0], 16, dq.BySwitch)
	reloadWith(t, m.r[0], orderedQueue(laneCount(4), maxAttempts(2)))
	wantLaneCount(t, "the file's value has not changed", 16, m.r...)
	reloadWith(t, m.r[0], orderedQueue(laneCount(8)))
	wantLaneCount(t, "the file's value has changed", 8, m.r...)
	reloadWith(t, m.r[2], orderedQueue(laneCount(2)))
	wantLaneCount(t, "another router schedules", 8, m.r...)

	m.r[0].Crash()
	m.Sleep(takeoverTime)
	wantLaneCount(t, "the count outlives the scheduler", 8, m.r...)
	reloadWith(t, m.r[1], orderedQueue(laneCount(4)))
	wantLaneCount(t, "this file's value has not changed", 8, m.r...)

	m.r[1].Crash()
	m.Sleep(takeoverTime)
	reloadWith(t, m.r[2], orderedQueue(laneCount(2)))
	wantLaneCount(t, "this file's value has changed, and has yet to count", 2, m.r...)
	changeLanes(t, m.r[2], 16, dq.BySwitch)
	reloadWith(t, m.r[2], orderedQueue(laneCount(2)))
	wantLaneCount(t, "it counts once", 16, m.r...)
}

func TestReloadedLanesOverruleACommandThroughARestart(t *testing.T) {
	for name, staffed := range map[string]bool{"with a member": true, "with none": false} {
		t.Run(name, func(t *testing.T) {
			r := coretest.New(t, storedQueue(inKeyOrder, laneCount(4)))
			member := attachMember(r)
			changeLanes(t, r, 16, dq.BySwitch)
			if !staffed {
				member.Detach()
			}
			reloadWith(t, r, storedQueue(inKeyOrder, laneCount(8)))
			r.Restart()
			attachMember(r)
			wantLaneCount(t, "the reload is the latest change", 8, r)
		})
	}
}

func TestDetachedMembersTaskGoesToAnother(t *testing.T) {
	ann, bob := coretest.User{Name: "ann", Send: []string{jobs}, Receive: []string{jobs}}, coretest.User{Name: "bob", Receive: []string{jobs}}
	r := coretest.New(t, withQueue(), coretest.Users(ann, bob))
	lost := r.As("bob").Consumer(jobs).Credit(1)
	sent := r.As("ann").Sender(jobs).Send("1")
	kept := r.As("ann").Consumer(jobs).Credit(1)

	bob.Receive = nil
	reloadWith(t, r, withQueue(), coretest.Users(ann, bob))
	lost.WantDetached("it may not receive", wire.UnauthorizedAccess)
	kept.WantMessage("the other has gone", "1").Accept()
	sent.WantAccepted("it was completed")
}
