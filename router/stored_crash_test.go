package router

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/ledger/ledgertest"
	"github.com/signalbox-router/signalbox/internal/stored/storedtest"
)

var powerCutSeeds = flag.Int("power-cut-seeds", 3, "how many ledgers TestStoredTasksSurvivePowerCuts takes through ten cuts each")

// tasksPerRound is for each queue. A small disk holds ten rounds.
const tasksPerRound = 80

func TestStoredTasksSurvivePowerCuts(t *testing.T) {
	t.Parallel()
	for seed := range *powerCutSeeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			var h storedtest.History
			disk, chance := ledgertest.NewDisk(smallDisk), rand.New(rand.NewPCG(uint64(seed), 0))
			for range 10 {
				disk = cutPowerUnderLoad(t, &h, disk, chance)
			}
			assert.NoError(t, drainAndCheck(t, &h, disk, chance))
			counts, _ := h.Counts()
			assert.Positive(t, counts.Accepted)
			t.Logf("%+v", counts)
		})
	}
}

// cutPowerUnderLoad starts a router on a disk, and returns what is left of that after a cut.
func cutPowerUnderLoad(t *testing.T, h *storedtest.History, disk *ledgertest.Disk, chance *rand.Rand) (left *ledgertest.Disk) {
	t.Helper()
	r := startOnDisk(t, disk, storedtest.Rules)
	defer r.stop()
	clients := r.load(h)
	defer clients.Close()

	var unsynced *rand.Rand // nil drops all
	if chance.IntN(2) == 0 {
		unsynced = rand.New(rand.NewPCG(chance.Uint64(), 0))
	}
	var isCut atomic.Bool
	cut := func() {
		h.Freeze(func() {
			left = disk.PowerCut(unsynced)
			isCut.Store(true)
		})
	}
	// The cut comes in the midst of the disk's work, a few steps after the load has come so far.
	before, _ := h.Counts()
	progress := func(c storedtest.Counts) int { return c.Accepted + c.Completed - before.Accepted - before.Completed }
	due, working := chance.IntN(3*tasksPerRound), chance.IntN(4) > 0
	var steps atomic.Int32
	steps.Store(1 + chance.Int32N(12))
	disk.Watch(func() {
		if now, _ := h.Counts(); progress(now) >= due && steps.Add(-1) == 0 {
			cut()
		}
	})
	defer disk.Watch(nil)

	if working {
		require.NoError(t, clients.Work(chance))
	}
	require.NoError(t, clients.Send(tasksPerRound, chance))
	require.NoError(t, clients.Await(func(c storedtest.Counts) bool {
		return isCut.Load() || c.Accepted-before.Accepted == 3*tasksPerRound
	}))
	cut() // unless it has come
	return left
}

func drainAndCheck(t *testing.T, h *storedtest.History, disk *ledgertest.Disk, chance *rand.Rand) error {
	t.Helper()
	r := startOnDisk(t, disk, storedtest.Rules)
	defer r.stop()
	clients := r.load(h)
	defer clients.Close()
	require.NoError(t, clients.Work(chance))
	require.NoError(t, clients.AwaitEmpty())
	return h.Check()
}

func TestStoredTasksSurviveShutdownsUnderLoad(t *testing.T) {
	t.Parallel()
	var h storedtest.History
	disk, chance := ledgertest.NewDisk(smallDisk), rand.New(rand.NewPCG(1, 0))
	for range 4 {
		r := startOnDisk(t, disk, storedtest.Rules)
		clients := r.load(&h)
		before, _ := h.Counts()
		due := before.Accepted + 1 + chance.IntN(2*tasksPerRound)
		require.NoError(t, clients.Work(chance))
		require.NoError(t, clients.Send(tasksPerRound, chance))
		require.NoError(t, clients.Await(func(c storedtest.Counts) bool { return c.Accepted >= due }))
		r.stop()
		clients.Close()
		disk = disk.PowerCut(nil)
	}
	assert.NoError(t, drainAndCheck(t, &h, disk, chance))
}

func TestCleanRestartRepeatsNoCompletedTask(t *testing.T) {
	t.Parallel()
	disk := ledgertest.NewDisk(smallDisk)
	r := startOnDisk(t, disk, storedJobs)
	c := r.client()
	c.store(c.sender("jobs"), "", "done", "next")
	c.completeTasks(c.receiver("jobs", 1), "done")
	c.sync()
	r.stop()

	c = startOnDisk(t, disk.PowerCut(nil), storedJobs).client()
	c.completeTasks(c.receiver("jobs", 1), "next")
}
