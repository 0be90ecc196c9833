package core_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/coretest"
)

// fullMesh returns three routers, each linked to every other, and the cables of each.
func fullMesh(t *testing.T, options ...coretest.Option) ([]*coretest.Router, [][]*coretest.Cable) {
	t.Helper()
	w := coretest.NewWorld(t)
	routers, cables := make([]*coretest.Router, 3), make([][]*coretest.Cable, 3)
	for i := range routers {
		routers[i] = w.NewRouter(append([]coretest.Option{coretest.Interior()}, options...)...)
		for j := range i {
			c := w.Join(routers[j], routers[i])
			cables[i], cables[j] = append(cables[i], c), append(cables[j], c)
		}
	}
	w.Converge()
	return routers, cables
}

func TestQueueHandOverRepeatsNothing(t *testing.T) {
	forEachSpread(t, func(t *testing.T, r []*coretest.Router) {
		first := attachMember(r[1], "name=first", "scheduler-weight=5")
		member := joinQueue(r[2], "name=worker", "tasks=2")
		sent := sendEach(r[0].Sender(jobs), numbers(1, 5)...)
		held := member.WantMessages("its limit is 2", "1", "2")

		newcomer := attachMember(r[0], "name=newcomer", "scheduler-weight=9")
		wantScheduler(t, r, "it is the heaviest", "newcomer")
		member.WantIdle("the new scheduler has adopted what runs, and counts it against the limit")
		held[0].Accept()
		third := wantAttempt(t, member, "the waiting tasks keep their order", "3", 1)

		first.Detach()
		newcomer.Detach()
		wantScheduler(t, r, "it alone is left", "worker")
		member.WantIdle("it still holds two")
		acceptEach([]*coretest.Received{held[1], third})
		require.Equal(t, []string{"4", "5"}, acceptEach(member.Take()))
		wantAllAccepted(sent, "each was completed")
	})
}

// Whatever is on the wires at the moment of a hand-over must count once.
func TestQueueHandOverInMidFlightRepeatsNothing(t *testing.T) {
	const tasks, delay = 12, 2 * time.Millisecond
	for successor := range 4 {
		for moment := time.Duration(0); moment < 10*delay; moment += delay * 3 / 4 {
			t.Run(fmt.Sprintf("to R%d after %v", successor+1, moment), func(t *testing.T) {
				r, cables := chain(t, 4, withQueue())
				first := attachMember(r[1], "scheduler-weight=9")
				attachMember(r[successor], "scheduler-weight=5")
				near := startReflex(r[0].World, joinQueue(r[2], "tasks=2"), (*coretest.Received).Accept)
				far := startReflex(r[0].World, joinQueue(r[3]), (*coretest.Received).Accept)
				sender := r[0].Sender(jobs)
				setAll(cables, coretest.Delay(delay))

				sent := sendEach(sender, numbers(1, tasks)...)
				r[0].Sleep(moment)
				first.Detach()
				r[0].Sleep(time.Second)
				wantAllAccepted(sent, "a hand-over does not wait for the activation time")
				require.ElementsMatch(t, numbers(1, tasks), append(near.bodies, far.bodies...))
			})
		}
	}
}

func TestQueueDeathOfSchedulersRouterRepeatsOnlyItsOwnTasks(t *testing.T) {
	for name, die := range map[string]func(*coretest.Router){"crash": (*coretest.Router).Crash, "freeze": (*coretest.Router).Freeze} {
		t.Run(name, func(t *testing.T) {
			r, _ := fullMesh(t, withQueue())
			doomed := joinQueue(r[1], "scheduler-weight=9", "weight=9")
			survivor := joinQueue(r[2], "tasks=3")
			sent := sendEach(r[0].Sender(jobs), numbers(1, 6)...)
			id := taskIDOf(doomed.WantMessage("it is the heaviest", "1"))
			held := survivor.WantMessages("the overflow is its", "2", "3", "4")

			die(r[1])
			r[0].Sleep(splitTime)
			held[0].Accept()
			again := wantAttempt(t, survivor, "its member died, and it keeps its place at the front", "1", 2)
			require.Equal(t, id, taskIDOf(again))
			survivor.WantIdle("the two that it still holds are adopted")

			acceptEach(append(held[1:], again))
			require.Equal(t, []string{"5", "6"}, acceptEach(survivor.Take()))
			wantAllAccepted(sent, "each was completed")
		})
	}
}

func TestQueueOutcomeNeedsNoScheduler(t *testing.T) {
	r, _ := fullMesh(t, withQueue())
	attachMember(r[1], "scheduler-weight=9")
	member := joinQueue(r[2])
	sent := r[0].Sender(jobs).Send("one")
	r[1].Crash()
	r[0].Converge()
	member.WantMessage("it alone has credit", "one").Accept()
	sent.WantAccepted("the outcome goes straight to the sender's router")
	r[0].Sleep(2 * activation)
	member.WantIdle("the next scheduler does not repeat it")
}

func TestQueueTasksOfSeveralRoutersKeepTheirPlacesThroughFailover(t *testing.T) {
	r, _ := fullMesh(t, withQueue())
	attachMember(r[2], "scheduler-weight=9")
	member := attachMember(r[1], "tasks=10")
	senders := []*coretest.Sender{r[0].Sender(jobs), r[1].Sender(jobs)}
	for i, body := range numbers(1, 6) {
		senders[i%2].Send(body)
		r[0].Sleep(time.Millisecond)
	}
	r[2].Crash()
	r[0].Sleep(activation)
	for _, body := range numbers(1, 6) {
		member.Credit(1).WantMessage("it is the oldest, whichever router reported first", body)
	}
}

func TestQueueTimeLimitsAndPausesRunOnThroughHandOver(t *testing.T) {
	forEachSpread(t, func(t *testing.T, r []*coretest.Router) {
		member := joinQueue(r[2], "tasks=3", "complete-time=1s")
		sendEach(r[0].Sender(jobs), "hung", "failed")
		member.WantMessage("it has room", "hung")
		askForRetry(member.WantMessage("it has room", "failed"))

		r[0].Sleep(retryDelay / 2)
		attachMember(r[1], "scheduler-weight=9")
		r[0].Sleep(retryDelay/2 - instant)
		member.WantIdle("the pause goes on")
		r[0].Sleep(instant)
		wantAttempt(t, member, "the pause has not begun again", "failed", 2).Accept()
		r[0].Sleep(time.Second - retryDelay)
		wantAttempt(t, member, "nor has the complete time", "hung", 2)
	})
}

func TestQueueRefusalOutlivesScheduler(t *testing.T) {
	forEachSpread(t, func(t *testing.T, r []*coretest.Router) {
		member := joinQueue(r[2])
		r[0].Sender(jobs).Send("one")
		member.WantAny("it has room").Modify(true, true)
		r[0].Sleep(time.Second)
		newcomer := attachMember(r[1], "scheduler-weight=9")
		r[0].Sleep(time.Second)
		member.WantIdle("never again on that member")
		wantAttempt(t, newcomer.Credit(1), "it has not refused", "one", 2)
	})
}

func TestQueueNewSchedulerWaitsForReportsAtMostActivationTime(t *testing.T) {
	r, _ := fullMesh(t, withQueue(), coretest.LinkTimeout(time.Minute))
	first := attachMember(r[1], "scheduler-weight=9")
	member := joinQueue(r[0], "scheduler-weight=5")
	attachMember(r[2])
	r[2].Freeze()
	first.Detach()
	r[0].Sender(jobs).Send("one")
	r[0].Sleep(activation - instant)
	member.WantIdle("a router that is in reach has not reported")
	r[0].Sleep(instant)
	member.WantMessage("the wait is over", "one")
}

func TestQueueLateReportIsAdopted(t *testing.T) {
	r, _ := fullMesh(t, withQueue(), coretest.LinkTimeout(time.Minute))
	first := attachMember(r[1], "scheduler-weight=9")
	member := joinQueue(r[0], "scheduler-weight=5")
	late := r[2].Sender(jobs).Send("late")
	held := member.WantMessage("it has room", "late")
	r[2].Freeze()
	first.Detach()
	sent := r[0].Sender(jobs).Send("next")
	r[0].Sleep(2 * activation)
	member.WantIdle("it is at its limit, even if the scheduler has not heard of that task")

	r[2].Thaw()
	r[0].Sleep(time.Second)
	member.WantIdle("the task is adopted")
	held.Accept()
	late.WantAccepted("its member accepted")
	wantAttempt(t, member, "waiting for room uses no attempt", "next", 1).Accept()
	sent.WantAccepted("its member accepted")
}

func TestQueueDeathOfMembersRouterUsesAnAttempt(t *testing.T) {
	r, _ := fullMesh(t, withQueue())
	backup, doomed := joinQueue(r[1], "scheduler-weight=9"), joinQueue(r[2], "weight=9")
	sent := r[0].Sender(jobs).Send("one")
	doomed.WantMessage("it is the heaviest", "one")
	takeovers(r...)
	r[2].Crash()
	r[0].Sleep(leaveAfter + 100*time.Millisecond)
	wantAttempt(t, backup, "its member is gone", "one", 2).Accept()
	sent.WantAccepted("the second member accepted")
	require.Empty(t, takeovers(r...), "the scheduler lives")
}

func TestQueueForgetsTasksOfDeadSendersRouter(t *testing.T) {
	r, _ := fullMesh(t, withQueue())
	attachMember(r[1], "scheduler-weight=9")
	member := joinQueue(r[2])
	sendEach(r[0].Sender(jobs), "running", "waiting")
	held := member.WantMessage("it has room", "running")
	r[0].Crash()
	sent := r[1].Sender(jobs).Send("other")
	r[1].Sleep(2 * activation)
	member.WantIdle("the orphan still takes its one slot")
	held.Accept()
	wantAttempt(t, member, "what waited has gone with its router", "other", 1).Accept()
	sent.WantAccepted("the member accepted")
}

func TestQueueServesRouterThatRestarts(t *testing.T) {
	for i, part := range []string{"sender", "scheduler", "member"} {
		t.Run("that of the "+part, func(t *testing.T) {
			r, cables := fullMesh(t, withQueue())
			attachMember(r[1], "scheduler-weight=9")
			member := joinQueue(r[2], "tasks=5")
			r[0].Sender(jobs).Send("before")
			member.WantMessage("it has room", "before").Accept()

			setAll(cables[i], coretest.Redial(100*time.Millisecond))
			r[i].Restart()
			r[0].Sleep(leaveAfter + 500*time.Millisecond) // for the mesh to admit it
			if part == "member" {
				member = joinQueue(r[2])
			}
			sent := r[0].Sender(jobs).Send("after")
			r[0].Sleep(activation)
			member.WantMessage("the queue works again", "after").Accept()
			sent.WantAccepted("the member accepted")
			member.WantIdle("nothing is repeated")
		})
	}
}

func TestQueueMembersRouterKeepsOutcomeUntilSendersHasIt(t *testing.T) {
	outages := map[string]time.Duration{"a blink": leaveAfter / 2, "long enough to be given up": 10 * time.Second}
	for name, outage := range outages {
		t.Run(name, func(t *testing.T) {
			r, cables := chain(t, 2, withQueue())
			member := joinQueue(r[1], "tasks=3")
			sent := sendEach(r[0].Sender(jobs), "accepted", "rejected", "running")
			held := member.Take()

			cables[0].Cut()
			held[0].Accept()
			held[1].Reject("app:failed", "no")
			r[0].Sleep(outage)
			sent[0].WantUnsettled("the outcome cannot get through")

			cables[0].Restore()
			r[0].Sleep(time.Second)
			sent[0].WantAccepted("the member's router has kept the outcome")
			sent[1].WantRejected("the member's router has kept the outcome", "app:failed")
			member.WantIdle("nothing is repeated, not even the task that still runs")
			held[2].Accept()
			sent[2].WantAccepted("the member accepted")
		})
	}
}

func TestQueueLosesNothingWhenRouteChanges(t *testing.T) {
	r, cables := triangle(t, withQueue())
	member := startReflex(r[0].World, joinQueue(r[2], "tasks=4"), (*coretest.Received).Accept)
	sender := newTrickle(r[0], jobs)
	setAll(cables, coretest.Delay(2*time.Millisecond))
	sender.run(50 * time.Millisecond)
	cables[1].Cut()
	sender.run(100 * time.Millisecond)
	cables[1].Restore()
	sender.run(100 * time.Millisecond)
	r[0].Sleep(time.Second)
	require.Equal(t, numbers(1, len(sender.sent)), member.bodies, "each once")
	wantAllAccepted(sender.sent, "the member accepted")
}
