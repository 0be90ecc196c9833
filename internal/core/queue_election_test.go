package core_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
)

// forEachSpread tells a story with three routers that are one and the same, and with a chain.
func forEachSpread(t *testing.T, story func(t *testing.T, r []*coretest.Router)) {
	t.Helper()
	forEachSpreadWith(t, withQueue(), story)
}

func forEachSpreadWith(t *testing.T, option coretest.Option, story func(t *testing.T, r []*coretest.Router)) {
	t.Helper()
	t.Run("one router", func(t *testing.T) {
		r := coretest.New(t, option)
		story(t, []*coretest.Router{r, r, r})
	})
	t.Run("apart", func(t *testing.T) {
		r, _ := chain(t, 3, option)
		story(t, r)
	})
}

// onTheBeat lets time pass until a heartbeat has just been sent, by a scheduler whose queue is at rest.
func onTheBeat(w *coretest.World) {
	w.Sleep(w.Now().Truncate(heartbeat).Add(2 * heartbeat).Sub(w.Now()))
}

func TestQueueFirstMemberSchedulesAtOnce(t *testing.T) {
	forEachSpread(t, func(t *testing.T, r []*coretest.Router) {
		member := joinQueue(r[2], "name=first")
		epoch := wantScheduler(t, r, "there is nobody to wait for", "first")
		require.Equal(t, r[0].Now().UnixMilli(), epoch, "an epoch is the clock in milliseconds")

		sent := r[0].Sender(jobs).Send("one")
		member.WantMessage("the scheduler is a worker like any other", "one").Accept()
		sent.WantAccepted("the member accepted")
	})
}

func TestQueueHeavierNewcomerTakesOverAtOnce(t *testing.T) {
	forEachSpread(t, func(t *testing.T, r []*coretest.Router) {
		joinQueue(r[0], "name=light", "scheduler-weight=5")
		first := wantScheduler(t, r, "it is the first member", "light")
		joinQueue(r[1], "name=lighter", "scheduler-weight=4")
		require.Empty(t, takeovers(r...), "a lighter member changes nothing")

		joinQueue(r[2], "name=heavy", "scheduler-weight=6")
		second := wantScheduler(t, r, "it outweighs the scheduler", "heavy")
		require.Equal(t, first+1, second, "the clock has not moved, so the epoch is the last plus one")

		r[0].Sleep(time.Minute)
		require.Empty(t, takeovers(r...), "nothing has changed")
		joinQueue(r[0], "name=heaviest", "scheduler-weight=65535")
		third := wantScheduler(t, r, "it outweighs all", "heaviest")
		require.Equal(t, r[0].Now().UnixMilli(), third, "the clock is greater again")
	})
}

func TestQueueTieGoesToIncumbentThenLowestName(t *testing.T) {
	forEachSpread(t, func(t *testing.T, r []*coretest.Router) {
		z := joinQueue(r[0], "name=z")
		wantScheduler(t, r, "it is the first member", "z")
		unnamed, b, a := joinQueue(r[0]), joinQueue(r[1], "name=b"), joinQueue(r[2], "name=a")
		r[0].Sleep(2 * activation)
		require.Empty(t, takeovers(r...), "the incumbent wins a tie")

		z.Detach()
		wantScheduler(t, r, "a scheduler that detaches hands over at once, to the lowest name", "a")
		a.Peer.HangUp()
		wantScheduler(t, r, "the unnamed come last", "b")
		b.Detach()
		require.Len(t, takeovers(r...), 1, "one member is left")
		r[1].Sender(jobs).Send("one")
		unnamed.WantMessage("it schedules", "one")
	})
}

func TestQueueSuccessorIsGreatestRemainingMember(t *testing.T) {
	forEachSpread(t, func(t *testing.T, r []*coretest.Router) {
		first := joinQueue(r[0], "name=first", "scheduler-weight=9")
		joinQueue(r[1], "name=a", "scheduler-weight=2", "weight=100")
		joinQueue(r[2], "name=b", "scheduler-weight=3")
		takeovers(r...)
		first.Detach()
		all := takeovers(r...)
		require.Len(t, all, 1, "no other claims the role meanwhile")
		require.Equal(t, "b", all[0].member, "only the scheduler weight counts")
	})
}

func TestQueueSuccessorWaitsForActivationTime(t *testing.T) {
	deaths := map[string]func(*coretest.Router){"crash": (*coretest.Router).Crash, "freeze": (*coretest.Router).Freeze}
	timings := map[string][2]time.Duration{"default": {heartbeat, activation}, "fast": {100 * time.Millisecond, 250 * time.Millisecond}, "slow": {time.Second, 8 * time.Second}}
	for death, die := range deaths {
		for name, timing := range timings {
			t.Run(death+", "+name, func(t *testing.T) {
				r, _ := chain(t, 3, withQueue(func(q *core.QueueRule) { q.Member.Heartbeat, q.Member.Activation = timing[0], timing[1] }))
				attachMember(r[2], "name=first", "scheduler-weight=9")
				attachMember(r[0], "name=third")
				second, sender := joinQueue(r[1], "name=second", "scheduler-weight=5"), r[0].Sender(jobs)
				onTheBeat(r[0].World)
				first := wantScheduler(t, r, "it is the heaviest", "first")

				die(r[2])
				sent := sender.Send("one")
				r[0].Sleep(timing[1] - instant)
				require.Empty(t, takeovers(r...), "the scheduler has not been silent for the activation time")
				second.WantIdle("nobody schedules")

				r[0].Sleep(instant)
				require.Greater(t, wantScheduler(t, r, "it is the greatest that remains", "second"), first)
				wantAttempt(t, second, "work resumes without waiting for the dead router's report", "one", 1).Accept()
				sent.WantAccepted("the member accepted")
			})
		}
	}
}

func TestQueueOutlivesSchedulerAndItsHeirAtOnce(t *testing.T) {
	r, _ := chain(t, 3, withQueue())
	attachMember(r[2], "name=first", "scheduler-weight=9")
	attachMember(r[1], "name=heir", "scheduler-weight=5")
	last, sender := joinQueue(r[0], "name=last"), r[0].Sender(jobs)
	onTheBeat(r[0].World)
	r[2].Freeze()
	r[1].Freeze()
	sender.Send("one")
	r[0].Sleep(2 * activation)
	wantScheduler(t, r, "both others have been silent", "last")
	last.WantMessage("it schedules", "one")
}

func TestQueueOneBadLinkDeposesNobody(t *testing.T) {
	// The link is down only after the activation time, so no new route can save the scheduler.
	for name, timeout := range map[string]time.Duration{"default link_timeout": coretest.DefaultLinkTimeout, "long link_timeout": 4 * activation} {
		t.Run(name, func(t *testing.T) {
			r, cables := triangle(t, withQueue(), coretest.LinkTimeout(timeout))
			attachMember(r[0], "name=first", "scheduler-weight=9")
			second := joinQueue(r[1], "name=second", "scheduler-weight=5")
			sender := r[2].Sender(jobs)
			running := sender.Send("running")
			held := second.WantMessage("it alone has credit", "running")
			takeovers(r...)

			cables[0].BlackHole()
			r[0].Sleep(2 * timeout)
			require.Empty(t, takeovers(r...), "the heartbeat is flooded, and so comes by the third router")

			held.Accept()
			running.WantAccepted("the member accepted")
			sender.Send("next")
			second.WantMessages("nothing is repeated, and work goes on", "next")
		})
	}
}

func TestQueueSchedulerThatThawsTakesOverAgain(t *testing.T) {
	for name, pause := range map[string]time.Duration{"its links have held": 2 * activation, "it was given up": time.Minute} {
		t.Run(name, func(t *testing.T) {
			r, cables := chain(t, 3, withQueue(), coretest.LinkTimeout(10*time.Second))
			setAll(cables, coretest.Redial(time.Second))
			attachMember(r[2], "name=first", "scheduler-weight=9")
			member, sender := joinQueue(r[1], "name=second", "tasks=2"), r[0].Sender(jobs)
			r[2].Freeze()
			sent := sendEach(sender, "1", "2", "3")
			r[0].Sleep(pause)
			interim := wantScheduler(t, r, "the first is silent", "second")
			held := member.WantMessages("the successor assigns", "1", "2")

			r[2].Thaw()
			r[0].Sleep(2 * activation)
			require.Greater(t, wantScheduler(t, r, "it is the heaviest", "first"), interim, "under a new epoch")
			member.WantIdle("what the deposed scheduler made of its stale offers is refused")
			acceptEach(held)
			wantAttempt(t, member, "there is room", "3", 1).Accept()
			member.WantIdle("nothing is repeated")
			wantAllAccepted(sent, "the member accepted")
		})
	}
}

func TestQueueSettingsComeFromFirstSchedulerAndOutliveIt(t *testing.T) {
	a, b, _ := pair(t, withQueue(maxAttempts(2)), withQueue(maxAttempts(5)))
	first := attachMember(a, "scheduler-weight=9")
	failing, sender := startReflex(a.World, joinQueue(b), askForRetry), b.Sender(jobs)
	wantTwoAttempts := func(why string) {
		failing.bodies = nil
		sent := sender.Send("poison")
		a.Sleep(time.Minute)
		sent.WantRejected(why, maxAttemptsCondition)
		require.Len(t, failing.bodies, 2, why)
	}
	wantTwoAttempts("the rule of the scheduler's router decides")
	first.Detach()
	wantTwoAttempts("its successor inherits the settings")
}
