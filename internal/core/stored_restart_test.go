package core_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/queue"
)

func TestStoredTasksKeepTheirIdsPlacesAndAttemptsThroughARestart(t *testing.T) {
	r := coretest.New(t, storedQueue(inKeyOrder))
	member := joinQueue(r, "tasks=3")
	store(r, "a1", "b1", "c1", "a2", "b2")
	before := member.WantMessages("they are the first of their keys", "a1", "b1", "c1")
	before[2].Accept()
	askForRetry(before[0])
	r.Sleep(retryDelay)
	askForRetry(wantAttempt(t, member, "the pause is over", "a1", 2))

	r.Restart()
	r.Sleep(time.Second)
	store(r, "a3")
	member = joinQueue(r, "tasks=3")
	a1 := wantAttempt(t, member, "it has used two attempts", "a1", 3)
	b1 := wantAttempt(t, member, "its member died with the router", "b1", 2)
	require.Equal(t, []string{taskIDOf(before[0]), taskIDOf(before[1])}, []string{taskIDOf(a1), taskIDOf(b1)})
	wantRisingFences(t, before[0], a1)
	acceptEach([]*coretest.Received{a1, b1})
	require.Equal(t, []string{"a2", "b2", "a3"}, workOff(member), "c1 was complete")
}

func TestStoredTaskThatKillsItsRouterRunsOutOfAttempts(t *testing.T) {
	r := coretest.New(t, storedQueue(maxAttempts(2)))
	store(r, "1")
	for attempt := 1; attempt <= 2; attempt++ {
		wantAttempt(t, joinQueue(r), "a member that dies uses an attempt", "1", attempt)
		r.Restart()
	}
	joinQueue(r).WantIdle("max_attempts is used up")
	wantHeldUp(t, liveView(t, r), "it is kept for an operator", " failed")
}

func TestStoredOrderHoldsWhenTheClockGoesBackInARestart(t *testing.T) {
	r := coretest.New(t, storedQueue(inKeyOrder))
	store(r, "a1", "a2")
	before := joinQueue(r).WantMessage("it is the first", "a1")
	r.Crash()
	r.Config.Skew = -time.Hour
	r.Restart()
	store(r, "a3")
	member := joinQueue(r)
	after := member.WantMessage("it is still the first", "a1")
	after.Accept()
	require.Equal(t, []string{"a2", "a3"}, workOff(member))
	wantRisingFences(t, before, after)
}

func TestStoredCommitThatACrashInterruptsIsWholeOrAbsent(t *testing.T) {
	for synced, want := range map[bool][]string{false: {"a1"}, true: {"a1", "a2"}} {
		t.Run(fmt.Sprint("synced ", synced), func(t *testing.T) {
			r := coretest.New(t, storedQueue(inKeyOrder))
			store(r, "a1")
			r.Ledger.Hold()
			r.Ledger.SyncsAtCrash = synced
			sent := sendKeyed(r.Sender(jobs), "a2", "a3")
			r.Restart()
			r.Ledger.Release()
			sent[0].WantUnsettled("the router never learnt the commit's fate")
			require.Equal(t, want, workOff(joinQueue(r)))
		})
	}
}

func TestStoredKeyNeverGoesBackBehindALaterMessage(t *testing.T) {
	const step = time.Millisecond
	bodies := inTurns(1, 4, "a")
	for crashAt := range 16 {
		for _, synced := range []bool{false, true} {
			r := coretest.New(t, storedQueue(inKeyOrder))
			store(r, bodies...)
			r.Ledger.CommitDelay, r.Ledger.SyncsAtCrash = 2*step, synced
			first := startReflex(r.World, joinQueue(r, "tasks=5"), (*coretest.Received).Accept)
			r.Sleep(time.Duration(crashAt) * step)
			r.Restart()
			done := slices.Concat(first.bodies, completeAll(r, r))
			require.Equal(t, bodies, slices.Compact(done), "only the last may be repeated after a crash at step %d: %v", crashAt, done)
		}
	}
}

func TestStoredPackageIsRepeatedOnlyFromWhereItsRouterDied(t *testing.T) {
	r := coretest.New(t, storedQueue(inKeyOrder, packagesOf(3)))
	store(r, inTurns(1, 5, "a")...)
	wantPackage(t, joinQueue(r), "they are read from the ledger together", "a1", "a2", "a3")[0].Accept()
	r.Restart()
	require.Equal(t, inTurns(2, 5, "a"), workOff(joinQueue(r)))
}

// afterRestarts tells a story on three routers, which r[0] stores for, once for each set of them that restart takes down.
func afterRestarts(t *testing.T, story func(t *testing.T, m *cluster, restart func()), options ...coretest.Option) {
	t.Helper()
	for name, down := range map[string][]int{"the sender's router": {0}, "the member's": {1}, "every router": {0, 1, 2}} {
		t.Run(name, func(t *testing.T) {
			m := newCluster(t, 3, options...)
			story(t, m, func() {
				m.Batch(func() {
					for _, i := range down {
						m.r[i].Crash()
					}
				})
				m.Sleep(takeoverTime)
				for _, i := range down {
					m.r[i].Restart()
				}
				m.heal()
			})
		})
	}
}

// replaceMember has a member on r take the place of one that a restart may have spared.
func replaceMember(former *coretest.Consumer, r *coretest.Router) *coretest.Consumer {
	if !former.Gone() {
		former.Detach()
	}
	member := joinQueue(r)
	r.Sleep(takeoverTime)
	return member
}

func TestStoredParkedKeysHoldsAndLanesComeBack(t *testing.T) {
	afterRestarts(t, func(t *testing.T, m *cluster, restart func()) {
		member := joinQueue(m.r[1])
		changeLanes(t, m.r[1], 7, dq.BySwitch)
		operate(t, m.r[1], queue.Hold, "h*")
		operate(t, m.r[1], queue.Hold, "lifted")
		store(m.r[0], "p1", "p2", "h1")
		p1 := member.WantMessage("it is the first", "p1")
		poison(p1)
		operate(t, m.r[1], queue.Resume, "lifted")

		restart()
		member = replaceMember(member, m.r[2])
		store(m.r[0], "p3", "h2", "lifted1")
		require.Equal(t, []string{"lifted1"}, workOff(member))
		view := liveView(t, m.r...)
		wantHeldUp(t, view, "the ledger has kept them", "p parked", "h held")
		require.Equal(t, taskIDOf(p1), view.KeyList[0].Task)
		require.Contains(t, view.KeyList[0].Cause, poisonCondition)
		require.Equal(t, 7, view.Status.Status.Lanes)

		operate(t, m.r[0], queue.Retry, "p")
		operate(t, m.r[0], queue.Resume, "h*")
		wantKeyOrder(t, "both keys go on", []string{"p1", "p2", "p3", "h1", "h2"}, workOff(member))
	}, storedQueue(inKeyOrder, laneCount(2)))
}

func TestStoredBlockedKeyComesBack(t *testing.T) {
	afterRestarts(t, func(t *testing.T, m *cluster, restart func()) {
		member := joinQueue(m.r[1])
		store(m.r[0], "a1", "a2")
		poison(member.WantMessage("it is the first", "a1"))

		restart()
		member = replaceMember(member, m.r[2])
		store(m.r[0], "a3", "b1")
		require.Equal(t, []string{"b1"}, workOff(member), "a is still blocked")
		wantStored(t, m.r[0], "nothing stored is dropped unasked", 3)
		operate(t, m.r[0], queue.Resume, "a")
		operate(t, m.r[0], queue.Retry, "a")
		require.Equal(t, []string{"a1", "a2", "a3"}, workOff(member))
	}, storedQueue(inKeyOrder, onError(dq.Block)))
}

func TestStoredDedupeIdsComeBack(t *testing.T) {
	const window = time.Minute
	afterRestarts(t, func(t *testing.T, m *cluster, restart func()) {
		send := func(r *coretest.Router, id string) {
			r.Sender(jobs).SendMessage(coretest.Message{Body: id, ID: id}).WantAccepted("it is stored, or known")
		}
		member := attachMember(m.r[1]).Credit(1)
		send(m.r[0], "done")
		send(m.r[0], "waiting")
		require.Equal(t, []string{"done"}, workOff(member))

		restart()
		send(m.r[0], "done")
		send(m.r[2], "done")
		send(m.r[0], "waiting")
		member = replaceMember(member, m.r[2])
		require.Equal(t, []string{"waiting"}, workOff(member), "no repeat is delivered")
		wantStored(t, m.r[0], "the repeats are gone too", 0)

		m.Sleep(window)
		send(m.r[0], "done")
		member.WantMessages("the window has passed", "done")
	}, storedQueue(dedupeWindow(window)))
}

func TestStoredTasksAreDeliveredThoughTheRuleNoLongerStores(t *testing.T) {
	r := coretest.New(t, storedQueue(inKeyOrder))
	store(r, inTurns(1, 100, "a")...)
	r.Config.Rules = coretest.New(t, orderedQueue()).Config.Rules
	r.Restart()
	member := attachMember(r)
	sent := sendKeyed(r.Sender(jobs), "a101")[0]
	sent.WantUnsettled("it is not stored")
	require.Equal(t, inTurns(1, 101, "a"), workOff(member.Credit(plenty)), "what was accepted is still owed, and goes first")
}

func TestStoredTaskKeepsItsAttemptThroughAShutdown(t *testing.T) {
	r := coretest.New(t, storedQueue())
	store(r, "1")
	wantAttempt(t, joinQueue(r), "it is new", "1", 1)
	r.Shutdown()
	r.Restart()
	wantAttempt(t, joinQueue(r), "a shutdown costs no task an attempt", "1", 1)
}
