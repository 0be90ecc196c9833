package core_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/queue"
)

// backlogs are each larger than what stays resident of them.
var backlogs = map[string]func() []string{
	"plain":         func() []string { return numbers(1, beyondResident) },
	"few deep keys": func() []string { return inTurns(1, 200, "a", "b", "c") },
	"many keys": func() []string {
		return append(inTurns(1, 1, manyKeys(beyondResident)...), inTurns(2, 3, manyKeys(200)...)...)
	},
}

func TestStoredBacklogIsPagedInInOrder(t *testing.T) {
	for name, backlog := range backlogs {
		t.Run(name, func(t *testing.T) {
			r, bodies := coretest.New(t, storedQueue(inKeyOrder)), backlog()
			store(r, bodies...)
			require.Equal(t, len(bodies), r.Queue(jobs, "").Waiting, "tasks that are only on disk count too")
			wantKeyOrder(t, "each is delivered once", bodies, completeAll(r, r))
			wantStored(t, r, "all are complete", 0)
			require.Zero(t, r.Info().MemoryUsed)
		})
	}
}

func TestStoredBacklogIsPagedInAfterARestartWhileMoreArrives(t *testing.T) {
	for name, backlog := range backlogs {
		t.Run(name, func(t *testing.T) {
			m, bodies := newCluster(t, 2, storedQueue(inKeyOrder, laneCount(8), packagesOf(10))), backlog()
			origin, late := m.r[0], len(bodies)-200
			store(origin, bodies[:late]...)
			origin.Ledger.CommitDelay, origin.Ledger.ReadDelay = time.Millisecond, time.Millisecond/3
			origin.Restart()
			m.heal()

			member := startReflex(m.World, joinQueue(m.r[1], "tasks=100"), (*coretest.Received).Accept)
			for some := range slices.Chunk(bodies[late:], 10) {
				store(origin, some...)
			}
			m.Sleep(10 * time.Second)
			wantKeyOrder(t, "no new task passes one on disk", bodies, member.bodies)
			wantStored(t, origin, "all are complete", 0)
		})
	}
}

func TestStoredBacklogOfAKeyThatIsSetAsideHoldsUpNoOther(t *testing.T) {
	for _, undo := range []queue.Action{queue.Retry, queue.Resume} {
		t.Run(string(undo), func(t *testing.T) {
			r := coretest.New(t, storedQueue(inKeyOrder, laneCount(1), packagesOf(50), func(q *core.QueueRule) { q.Settings.MaxParked = 10 }))
			member, backlog := joinQueue(r), inTurns(1, beyondResident, "a")
			if undo == queue.Resume {
				operate(t, r, queue.Hold, "a")
			}
			store(r, backlog[0])
			for _, m := range member.Take() {
				poison(m)
			}
			store(r, append(backlog[1:], "b1", "1")...)
			require.ElementsMatch(t, []string{"b1", "1"}, workOff(member))

			member.Detach()
			store(r, "b2")
			r.Restart()
			member = joinQueue(r)
			require.Equal(t, []string{"b2"}, workOff(member), "the ledger is searched beyond the backlog")
			operate(t, r, undo, "a")
			wantKeyOrder(t, "max_parked does not apply to a stored queue", backlog, workOff(member))
		})
	}
}

func TestStoredKeysThatAreHeldHoldUpNoOther(t *testing.T) {
	r := coretest.New(t, storedQueue(inKeyOrder))
	member := joinQueue(r)
	operate(t, r, queue.Hold, "k*")
	store(r, append(inTurns(1, 1, manyKeys(beyondResident)...), "a1")...)
	require.Equal(t, []string{"a1"}, workOff(member))
	r.Restart()
	store(r, "a2")
	require.Equal(t, []string{"a2"}, workOff(joinQueue(r)))
}

func TestStoredBacklogsOfTwoRoutersMergeInTheOrderOfArrival(t *testing.T) {
	for name, keys := range map[string][]string{"a deep key": {"a"}, "many keys": manyKeys(beyondResident)} {
		t.Run(name, func(t *testing.T) {
			m := newCluster(t, 3, storedQueue(inKeyOrder))
			depth := max(100/len(keys), 1)
			var bodies []string
			for turn, origin := range []*coretest.Router{m.r[0], m.r[1], m.r[0]} {
				some := inTurns(turn*depth+1, (turn+1)*depth, keys...)
				if turn > 0 { // the keys that lie deepest in the first router's ledger
					some = some[len(some)-100:]
				}
				store(origin, some...)
				bodies = append(bodies, some...)
				m.Converge()
			}
			m.r[0].Ledger.CommitDelay = time.Millisecond
			wantKeyOrder(t, "a resident task does not pass an older one on another's disk", bodies, completeAll(m.r[2], m.r...))
		})
	}
}

func TestStoredBacklogTakesNoMoreMemoryAsItGrows(t *testing.T) {
	for name, keys := range map[string][]string{"plain": {""}, "one key": {"a"}} {
		t.Run(name, func(t *testing.T) {
			r := coretest.New(t, storedQueue(inKeyOrder))
			attachMember(r)
			store(r, inTurns(1, beyondResident, keys...)...)
			before := r.Info().MemoryUsed
			store(r, inTurns(beyondResident+1, beyondResident+1000, keys...)...)
			require.LessOrEqual(t, r.Info().MemoryUsed, before)
		})
	}
}

func TestStoredBacklogMayBeFarLargerThanTheMemoryLimit(t *testing.T) {
	for name, bodies := range map[string][]string{"plain": numbers(1, 1000), "keys": inTurns(1, 2, manyKeys(500)...), "large packages": inTurns(1, 300, "a")} {
		t.Run(name, func(t *testing.T) {
			r := newLimitedRouter(t, mib, storedQueue(inKeyOrder, packagesOf(1000)))
			attachMember(r)
			storeSized(r, 4*kib, bodies...)
			wantKeyOrder(t, "messages are read as there is room", bodies, completeAll(r, r))
		})
	}
}

func TestStoredDirectChangeCountsTasksOnDisk(t *testing.T) {
	r := coretest.New(t, storedQueue(inKeyOrder))
	store(r, "a1")
	r.Ledger.Hold()
	r.Restart()
	attachMember(r)
	_, err := r.Operate(jobs, "", lanesCommand(4, dq.Direct))
	require.ErrorContains(t, err, "force", "the queue holds a message, though none is resident")
}

func TestStoredBacklogKeepsItsOrderThroughASwitchAndAFailover(t *testing.T) {
	m := newCluster(t, 3, storedQueue(inKeyOrder, laneCount(2)))
	schedulerOn(m.r[2])
	member, bodies := attachMember(m.r[1], "tasks=4"), inTurns(1, 150, "a", "b", "c")
	store(m.r[0], bodies...)
	done := workOff(member.Credit(100))
	changeLanes(t, m.r[0], 0, dq.BySwitch)
	done = append(done, workOff(member.Credit(150))...)
	m.r[2].Crash()
	m.Sleep(takeoverTime)
	wantKeyOrder(t, "the ledger decides the order", bodies, append(done, workOff(member.Credit(plenty))...))
}
