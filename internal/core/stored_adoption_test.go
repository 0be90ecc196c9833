package core_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/queue"
)

// An outage is a mesh whose first router stores, and whose second has a member that holds a1.
type outage struct {
	*cluster
	origin *coretest.Router
	member *coretest.Consumer
	a1     *coretest.Received
}

// inEachOutage tells a story for each place of the scheduler, and for a router that is back before and after it is missed.
func inEachOutage(t *testing.T, story func(t *testing.T, o *outage, downtime time.Duration)) {
	t.Helper()
	for name, schedulerAt := range map[string]int{"with the ledger": 0, "with the member": 1, "apart": 2} {
		for _, downtime := range []time.Duration{time.Millisecond, time.Minute} {
			t.Run(fmt.Sprintf("scheduler %s, down for %v", name, downtime), func(t *testing.T) {
				m := newCluster(t, 3, storedQueue(inKeyOrder))
				schedulerOn(m.r[schedulerAt])
				o := &outage{cluster: m, origin: m.r[0], member: joinQueue(m.r[1], "tasks=5")}
				store(o.origin, "a1", "a2", "a3")
				o.a1 = o.member.WantMessage("it is the only member with credit", "a1")
				story(t, o, downtime)
			})
		}
	}
}

func (o *outage) restartAfter(downtime time.Duration) {
	o.Sleep(downtime)
	o.origin.Restart()
	o.heal()
}

func TestStoredTaskThatStillRunsIsAdopted(t *testing.T) {
	inEachOutage(t, func(t *testing.T, o *outage, downtime time.Duration) {
		idle := joinQueue(o.r[2], "weight=9")
		o.origin.Crash()
		o.restartAfter(downtime)
		require.Empty(t, workOff(o.member, idle), "a1 is not repeated, and keeps its key")

		o.a1.Accept()
		require.Equal(t, []string{"a2", "a3"}, workOff(o.member, idle))
		wantStored(t, o.origin, "the outcome counts for the same id", 0)
	})
}

func TestStoredTaskThatWasCompletedMeanwhileIsNotRepeated(t *testing.T) {
	inEachOutage(t, func(t *testing.T, o *outage, downtime time.Duration) {
		o.origin.Crash()
		o.a1.Accept()
		o.Sleep(downtime)
		o.member.WantIdle("while a router is down, its stored tasks wait")
		o.restartAfter(0)
		require.Equal(t, []string{"a2", "a3"}, workOff(o.member), "the member's router has kept the outcome")
		wantStored(t, o.origin, "all are complete", 0)
	})
}

func TestStoredTaskWhoseEndWasNotSyncedIsNotRepeated(t *testing.T) {
	inEachOutage(t, func(t *testing.T, o *outage, downtime time.Duration) {
		o.origin.Ledger.Hold()
		o.a1.Accept()
		o.origin.Crash()
		o.origin.Ledger.Release()
		o.restartAfter(downtime)
		require.Equal(t, []string{"a2", "a3"}, workOff(o.member), "an outcome is kept until it is on disk")
	})
}

func TestStoredTaskThatFailedMeanwhileParksItsKey(t *testing.T) {
	inEachOutage(t, func(t *testing.T, o *outage, downtime time.Duration) {
		o.origin.Crash()
		poison(o.a1)
		o.restartAfter(downtime)
		o.member.WantIdle("a1 has failed for good")
		wantHeldUp(t, liveView(t, o.r...), "the member's router has kept the outcome", "a parked")
		operate(t, o.origin, queue.Retry, "a")
		require.Equal(t, []string{"a1", "a2", "a3"}, workOff(o.member))
	})
}

func TestStoredTaskThatWasGivenBackMeanwhileIsRepeated(t *testing.T) {
	inEachOutage(t, func(t *testing.T, o *outage, downtime time.Duration) {
		o.origin.Crash()
		askForRetry(o.a1)
		o.restartAfter(downtime)
		wantAttempt(t, o.member, "its first attempt has ended", "a1", 2).Accept()
		require.Equal(t, []string{"a2", "a3"}, workOff(o.member))
	})
}

func TestStoredTaskThatWasAdoptedIsRepeatedWhenItsMemberGoes(t *testing.T) {
	inEachOutage(t, func(t *testing.T, o *outage, downtime time.Duration) {
		heir := joinQueue(o.r[2])
		o.origin.Crash()
		o.restartAfter(downtime)
		o.member.Detach()
		again := wantAttempt(t, heir, "its member has gone", "a1", 2)
		require.Equal(t, taskIDOf(o.a1), taskIDOf(again))
		wantRisingFences(t, o.a1, again)
	})
}

func TestStoredTaskIsAdoptedThroughTwoRestarts(t *testing.T) {
	inEachOutage(t, func(t *testing.T, o *outage, downtime time.Duration) {
		for range 2 {
			o.origin.Crash()
			o.restartAfter(downtime)
		}
		o.a1.Accept()
		require.Equal(t, []string{"a2", "a3"}, workOff(o.member))
	})
}

func TestStoredTaskIsAdoptedThoughALocalMemberJoinsBeforeTheMesh(t *testing.T) {
	inEachOutage(t, func(t *testing.T, o *outage, downtime time.Duration) {
		o.origin.Crash()
		o.Sleep(downtime)
		o.origin.Restart()
		eager := joinQueue(o.origin)
		o.Sleep(time.Second)
		o.heal()
		require.Empty(t, workOff(o.member, eager), "the other routers were heard first")
		o.a1.Accept()
		require.Equal(t, []string{"a2", "a3"}, workOff(o.member, eager))
	})
}

func TestStoredTasksWaitForOtherRoutersAtMostTheActivationTime(t *testing.T) {
	m := newCluster(t, 2, storedQueue())
	store(m.r[0], "1")
	m.r[1].Crash()
	m.r[0].Restart()
	member := joinQueue(m.r[0])
	m.Sleep(activation - instant)
	member.WantIdle("another router may still run it")
	m.Sleep(instant)
	member.WantMessages("none has answered", "1")
}

func TestStoredKeyOfARestartedRouterIsNotOvertakenWhileItRecovers(t *testing.T) {
	m := newCluster(t, 2, storedQueue(inKeyOrder))
	member := attachMember(m.r[1])
	store(m.r[0], "a1", "a2")
	m.r[0].Crash()
	m.Sleep(takeoverTime)
	store(m.r[1], "a3")

	m.r[0].Ledger.CommitDelay = time.Second // it is slow to find its tasks
	m.r[0].Restart()
	m.cables[0].Restore()
	m.Converge()
	done := startReflex(m.World, member.Credit(plenty), (*coretest.Received).Accept)
	m.Sleep(20 * time.Second)
	require.Equal(t, []string{"a1", "a2", "a3"}, done.bodies)
}

func TestStoredTasksBeyondTheFirstPageAreAdopted(t *testing.T) {
	const n = beyondResident
	m := newCluster(t, 2, storedQueue())
	store(m.r[0], numbers(1, n)...)
	member := joinQueue(m.r[1], fmt.Sprint("tasks=", n))
	tasks := member.Take()
	require.Len(t, tasks, n)

	m.r[0].Crash()
	m.Batch(func() { acceptEach(tasks[n/2:]) })
	m.r[0].Restart()
	m.heal()
	require.Empty(t, member.Take(), "half are complete, and half still run")
	m.Batch(func() { acceptEach(tasks[:n/2]) })
	wantStored(t, m.r[0], "all are complete", 0)
}
