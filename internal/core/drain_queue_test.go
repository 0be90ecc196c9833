package core_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/queue"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// forEachKindOfQueue tells a story on three routers that all have a cable to each other.
func forEachKindOfQueue(t *testing.T, story func(*testing.T, *cluster)) {
	t.Helper()
	for name, rule := range map[string]coretest.Option{
		"plain": withQueue(maxAttempts(1)), "ordered": orderedQueue(maxAttempts(1)),
		"stored": storedQueue(maxAttempts(1)), "stored and ordered": storedQueue(inKeyOrder, maxAttempts(1)),
	} {
		t.Run(name, func(t *testing.T) { story(t, newCluster(t, 3, rule)) })
	}
}

func TestDrainOfALoneRouterLetsMembersFinish(t *testing.T) {
	r := coretest.New(t, withQueue())
	member := joinQueue(r)
	sent := sendEach(r.Sender(jobs), "1", "2")
	task := member.WantMessage("it is free", "1")
	r.Drain(drainTimeout)
	wantDrainWaits(t, r, "a task runs")

	task.Accept()
	sent[0].WantAccepted("it was completed")
	r.Sleep(drainPoll)
	sent[1].WantRejected("no member will take it", undeliveredCondition)
	member.Peer.WantOpen("outcomes come well before the close")
	member.WantIdle("it gets nothing new")
	wantDrainEnds(t, r, "nothing runs")
}

func TestDrainRetiresMembersAndHandsTheSchedulerOver(t *testing.T) {
	forEachKindOfQueue(t, func(t *testing.T, m *cluster) {
		leaving := joinQueue(m.r[1], "name=leaving", "scheduler-weight=65535", "weight=9")
		staying := attachMember(m.r[2], "name=staying")
		sent := sendKeyed(m.r[0].Sender(jobs), "a1", "b1", "c1")
		task := leaving.WantMessage("it is the only one with credit", "a1")

		m.r[1].Drain(drainTimeout)
		wantScheduler(t, m.r, "a retired member weighs less than any", "staying")
		staying.Credit(plenty)
		require.Equal(t, []string{"b1", "c1"}, workOff(staying), "the task that runs is adopted")
		wantDrainWaits(t, m.r[1], "a task runs")

		task.Accept()
		wantDrainEnds(t, m.r[1], "nothing runs")
		m.Sleep(takeoverTime)
		wantAllAccepted(sent, "no sender notices")
		leaving.WantIdle("it gets nothing new")
		staying.WantIdle("nothing is repeated")
		wantStored(t, m.r[0], "all are complete", 0)
	})
}

func TestDrainTimeoutCostsNoTaskAnAttempt(t *testing.T) {
	forEachKindOfQueue(t, func(t *testing.T, m *cluster) {
		leaving, staying := joinQueue(m.r[1], "weight=9"), joinQueue(m.r[2])
		sent := m.r[0].Sender(jobs).SendMessage(keyed("a1"))
		wantAttempt(t, leaving, "it is the heavier", "a1", 1)
		m.r[1].Drain(drainTimeout)
		m.Sleep(drainTimeout)
		staying.WantIdle("the task may still be completed")

		wantDrainEnds(t, m.r[1], "the time is up")
		wantAttempt(t, staying, "max_attempts is 1, and none is used", "a1", 1).Accept()
		sent.WantAccepted("it was completed")
	})
}

func TestTaskOnItsWayToARetiredMemberCostsNoAttempt(t *testing.T) {
	forEachKindOfQueue(t, func(t *testing.T, m *cluster) {
		schedulerOn(m.r[0])
		leaving, staying := joinQueue(m.r[1], "weight=9"), joinQueue(m.r[2])
		setAll(m.cables, coretest.Delay(10*time.Millisecond))
		m.r[0].Sender(jobs).SendMessage(keyed("a1"))
		m.r[1].Drain(drainTimeout)
		m.Converge()
		leaving.WantIdle("it had retired when the task came")
		wantAttempt(t, staying, "the task went back", "a1", 1).Accept()
	})
}

func TestMemberThatJoinsDuringADrainIsRetired(t *testing.T) {
	r, _ := chain(t, 2, withQueue())
	busy := r[1].Consumer("busy").Credit(1)
	r[1].Sender("busy").Send("1")
	staying := joinQueue(r[0], "name=staying")
	r[1].Drain(drainTimeout)

	late := busy.Session.Consumer(jobs + "?scheduler-weight=9&weight=9").Credit(plenty)
	r[0].Sender(jobs).Send("1")
	late.WantIdle("it gets nothing")
	staying.WantMessage("it is the only one that works", "1").Accept()
	require.Len(t, takeovers(r...), 1, "the first scheduler stays")
}

func TestRetiredMemberCanStillRenew(t *testing.T) {
	r := coretest.New(t, withQueue())
	member := joinQueue(r, "complete-time=2s")
	sent := r.Sender(jobs).Send("1")
	task := member.WantMessage("it is free", "1")
	r.Drain(drainTimeout)
	for range 3 {
		r.Sleep(time.Second)
		tellQueue(member, "renew", taskIDOf(task)).WantAccepted("$queue goes on")
	}
	task.Accept()
	sent.WantAccepted("it was completed")
}

func TestDrainingOriginStartsAwaitedTasksOnlyForHalfTheTime(t *testing.T) {
	r, _ := chain(t, 2, withQueue())
	member, s := joinQueue(r[1]), r[0].Sender(jobs)
	sent := sendEach(s, "1", "2", "3")
	s.SendMessage(presettled("4"))
	r[0].Drain(drainTimeout)

	r[0].Sleep(drainTimeout/2 - drainPoll)
	member.WantMessage("it ran before the drain", "1").Accept()
	second := member.WantMessage("there is time for it", "2")
	r[0].Sleep(drainPoll)
	second.Accept()
	member.WantMessage("3 might not end in time and be sent again, but nobody would send this one again", "4").Accept()
	wantDrainEnds(t, r[0], "nothing runs")

	wantAllAccepted(sent[:2], "they were completed")
	sent[2].WantRejected("no member had it", undeliveredCondition)
	member.WantIdle("what is undelivered is safe to send again")
}

func TestWithheldTaskDoesNotHoldADrainUpOnceItsSenderHasLeft(t *testing.T) {
	r, _ := chain(t, 2, withQueue())
	member, s := joinQueue(r[1]), r[0].Sender(jobs)
	sendEach(s, "1", "2")
	s.SendMessage(presettled("3"))
	r[0].Drain(drainTimeout)
	r[0].Sleep(drainTimeout / 2)
	member.WantMessage("it ran before the drain", "1").Accept()
	s.Peer.HangUp()
	member.WantMessage("2 is withheld", "3").Accept()
	wantDrainEnds(t, r[0], "nothing will start")
}

func TestDrainTimeoutLeavesARunningTaskInDoubt(t *testing.T) {
	r, _ := chain(t, 2, orderedQueue())
	member := joinQueue(r[1], "tasks=9")
	sent := sendKeyed(r[0].Sender(jobs), "a1", "a2")
	task := member.WantMessage("it is its key's first", "a1")
	r[0].Drain(drainTimeout)
	r[0].Sleep(drainTimeout)
	sent[0].WantRejected("a member has it", inDoubtCondition)
	sent[1].WantRejected("no member had it", undeliveredCondition)
	wantDrainEnds(t, r[0], "the time is up")

	r[1].Sleep(takeoverTime)
	sendKeyed(r[1].Sender(jobs), "a2")
	member.WantIdle("its key is still in progress")
	task.Accept()
	member.WantMessage("its key is free", "a2").Accept()
}

func TestDrainLeavesNoGapInAKey(t *testing.T) {
	r, _ := chain(t, 2, orderedQueue(packagesOf(2)))
	member, s := attachMember(r[1], "tasks=9"), r[0].Sender(jobs)
	sent := sendKeyed(s, "a1", "a2", "a3", "a4", "a5")
	member.Credit(plenty)
	r[0].Drain(drainTimeout)
	acceptEach(member.WantMessages("they are one package", "a1", "a2"))
	running := member.WantMessages("there is time for them", "a3", "a4")

	r[0].Sleep(drainTimeout / 2)
	s.SendMessage(coretest.Message{Body: "a6", GroupID: "a", Presettled: true})
	acceptEach(running)
	member.WantIdle("a5 is withheld, and a6 must not pass it")
	wantAllAccepted(sent[:4], "they were completed")
	r[0].Sleep(drainTimeout / 2)
	sent[4].WantRejected("no member had it", undeliveredCondition)
	s.SendMessage(keyed("a7")).WantRejected("it must not pass a5 either", undeliveredCondition)
	wantDrainEnds(t, r[0], "the time is up")
	member.WantIdle("nothing follows a gap")
}

func TestKeyWaitsForItsRetiredMember(t *testing.T) {
	m := newCluster(t, 3, orderedQueue())
	leaving, staying := joinQueue(m.r[1], "weight=9", "scheduler-weight=9"), joinQueue(m.r[2])
	sendKeyed(m.r[0].Sender(jobs), "a1", "a2")
	first := leaving.WantMessage("it is the heavier", "a1")
	m.r[1].Drain(drainTimeout)
	wantDrainWaits(t, m.r[1], "a task runs")
	staying.WantIdle("a key is at one member at a time")

	first.Accept()
	second := staying.WantMessage("its key is free", "a2")
	require.Greater(t, second.Annotation(fenceAnnotation), first.Annotation(fenceAnnotation))
	second.Accept()
}

func TestStoredTasksWaitOutADrain(t *testing.T) {
	for name, rule := range map[string]coretest.Option{"plain": storedQueue(), "ordered": storedQueue(inKeyOrder)} {
		t.Run(name, func(t *testing.T) {
			m := newCluster(t, 2, rule)
			member, s := joinQueue(m.r[1]), m.r[0].Sender(jobs)
			sendKeyed(s, "a1", "a2")
			task := member.WantMessage("it is free", "a1")
			m.r[0].Drain(drainTimeout)
			s.SendMessage(keyed("a3")).WantAccepted("it is stored, on credit from before")
			wantDrainWaits(t, m.r[0], "a task runs")

			task.Accept()
			wantDrainEnds(t, m.r[0], "the others outlast the router")
			member.WantIdle("no stored task starts")
			wantStored(t, m.r[0], "one is complete", 2)

			m.r[0].Restart()
			m.heal()
			wantAttempt(t, member, "it comes back", "a2", 1).Accept()
			wantAttempt(t, member, "it comes back", "a3", 1).Accept()
		})
	}
}

func TestDrainWaitsUntilTheLedgerHasATasksEnd(t *testing.T) {
	r := coretest.New(t, storedQueue())
	member := joinQueue(r)
	store(r, "1")
	r.Drain(drainTimeout)
	r.Ledger.Hold()
	member.WantMessage("it is free", "1").Accept()
	wantDrainWaits(t, r, "the task would be repeated after a restart")
	r.Ledger.Release()
	wantDrainEnds(t, r, "its end is on disk")
	wantStored(t, r, "it is complete", 0)
}

func TestInterruptedStoredTaskKeepsItsAttempt(t *testing.T) {
	r := coretest.New(t, storedQueue(maxAttempts(1)))
	member := joinQueue(r)
	store(r, "1")
	wantAttempt(t, member, "it is free", "1", 1)
	r.Drain(drainTimeout)
	r.Sleep(drainTimeout)
	wantDrainEnds(t, r, "the time is up")
	r.Restart()
	wantAttempt(t, joinQueue(r), "the drain has used none", "1", 1).Accept()
}

func TestParkedKeyHoldsNoDrainUp(t *testing.T) {
	for name, drained := range map[string]int{"its sender's router": 0, "its member's router": 1} {
		t.Run(name, func(t *testing.T) {
			m := newCluster(t, 3, orderedQueue(onError(dq.Park)))
			schedulerOn(m.r[2])
			member := joinQueue(m.r[1])
			sent := sendKeyed(m.r[0].Sender(jobs), "a1", "a2")
			poison(member.WantMessage("it is its key's first", "a1"))
			m.r[drained].Drain(drainTimeout)
			wantDrainEnds(t, m.r[drained], "only an operator could move the key")
			if drained == 0 {
				sent[0].WantRejected("its member rejected it", poisonCondition)
				sent[1].WantRejected("no member had it", undeliveredCondition)
			}
		})
	}
}

func TestDrainWaitsForADeadLetter(t *testing.T) {
	r, cables := chain(t, 2, orderedQueue(deadLetterTo("dead"), onError(dq.Block)))
	member, undertaker := joinQueue(r[1]), r[1].Consumer("dead").Credit(1)
	sent := r[0].Sender(jobs).SendMessage(keyed("a1"))
	r[0].Drain(drainTimeout)
	cables[0].Set(coretest.Delay(2 * drainPoll))
	poison(member.WantMessage("it is free", "a1"))
	wantDrainWaits(t, r[0], "the scheduler has a word to say, and then the dead letter's consumer")

	undertaker.WantMessage("the task has failed", "a1").Accept()
	r[0].Converge()
	cause := sent.WantRejected("its member rejected it", poisonCondition)
	require.Equal(t, true, coretest.DecodeMap(t, cause.Info)["dead-lettered"])
	wantDrainEnds(t, r[0], "all outcomes are in")
}

func TestHoldsLanesAndIDsSurviveTheSchedulersDrain(t *testing.T) {
	m := newCluster(t, 2, orderedQueue(laneCount(2), dedupeWindow(time.Minute)))
	leaving, staying := joinQueue(m.r[0], "scheduler-weight=9", "weight=9"), joinQueue(m.r[1])
	done := coretest.Message{Body: "a1", GroupID: "a", ID: "id"}
	m.r[0].Sender(jobs).SendMessage(done)
	workOff(leaving)
	operate(t, m.r[0], queue.Hold, "h")
	changeLanes(t, m.r[0], 8, dq.BySwitch)
	m.r[0].Drain(drainTimeout)
	wantDrainEnds(t, m.r[0], "it has handed over")

	s := m.r[1].Sender(jobs)
	s.SendMessage(done).WantAccepted("it repeats one that was completed")
	sendKeyed(s, "h1")
	staying.WantIdle("one is a repeat, and the other held")
	require.Equal(t, 8, liveView(t, m.r...).Status.Status.Lanes)
}

func TestSchedulerPassesOverEveryDrainingRouter(t *testing.T) {
	forEachKindOfQueue(t, func(t *testing.T, m *cluster) {
		first, second := joinQueue(m.r[0], "scheduler-weight=3"), joinQueue(m.r[1], "scheduler-weight=2")
		staying := attachMember(m.r[2], "name=staying")
		sent := sendKeyed(m.r[2].Sender(jobs), "a1", "b1", "c1")
		m.Batch(func() {
			m.r[0].Drain(drainTimeout)
			m.r[1].Drain(drainTimeout)
		})
		wantScheduler(t, m.r, "the others have retired", "staying")
		require.ElementsMatch(t, []string{"a1", "b1"}, workOff(first, second))
		wantDrainEnds(t, m.r[0], "nothing runs")
		wantDrainEnds(t, m.r[1], "nothing runs")
		require.Equal(t, []string{"c1"}, workOff(staying.Credit(plenty)))
		wantAllAccepted(sent, "no sender notices")
	})
}

func TestDrainOfEveryRouterWaitsOnlyForWhatRuns(t *testing.T) {
	r, _ := chain(t, 2, withQueue())
	members := []*coretest.Consumer{joinQueue(r[0]), joinQueue(r[1])}
	sent := sendEach(r[0].Sender(jobs), "1", "2", "3")
	r[0].Drain(drainTimeout)
	r[1].Drain(drainTimeout)
	require.ElementsMatch(t, []string{"1", "2"}, workOff(members...))
	wantDrainEnds(t, r[0], "there is nobody to hand over to")
	wantDrainEnds(t, r[1], "there is nobody to hand over to")
	wantAllAccepted(sent[:2], "they were completed")
	sent[2].WantRejected("no member had it", undeliveredCondition)
	members[0].Peer.WantClosed("the drain is over", wire.ConnectionForced)
}

func TestTasksOutwaitTheDrainOfTheirOnlyMembersRouter(t *testing.T) {
	m := newCluster(t, 2, orderedQueue())
	leaving := joinQueue(m.r[1])
	sent := sendKeyed(m.r[0].Sender(jobs), "a1", "a2")
	m.r[1].Drain(drainTimeout)
	require.Equal(t, []string{"a1"}, workOff(leaving))
	wantDrainEnds(t, m.r[1], "nothing runs")

	m.r[1].Restart()
	m.heal()
	wantAttempt(t, joinQueue(m.r[1]), "it has lingered", "a2", 1).Accept()
	wantAllAccepted(sent, "no sender notices")
}
