package ledger

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/ledger/ledgertest"
	"github.com/signalbox-router/signalbox/internal/stored"
)

// A history is the commits that succeeded, and the disks that power cuts among them would have left.
type history struct {
	mu      sync.Mutex
	commits [][]stored.Write
	pending []stored.Write // being committed, or last refused
	cuts    []cut
	chance  *rand.Rand
}

type cut struct {
	disk    *ledgertest.Disk
	commits int
	pending []stored.Write
}

func newHistory(seed uint64) *history { return &history{chance: rand.New(rand.NewPCG(seed, 1))} }

// cut cuts the power, once in so many times.
func (h *history) cut(disk *ledgertest.Disk, onceIn int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.chance.IntN(onceIn) == 0 {
		h.cuts = append(h.cuts, cut{disk.PowerCut(h.chance), len(h.commits), h.pending})
	}
}

func (h *history) commit(l *Ledger, m model, writes []stored.Write) error {
	h.mu.Lock()
	h.pending = writes
	h.mu.Unlock()
	if err := l.Commit(writes); err != nil {
		return err
	}
	m.apply(writes)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.commits, h.pending = append(h.commits, writes), nil
	return nil
}

// check requires that each cut left all earlier commits, and all or none of the pending one, in a ledger that works.
func (h *history) check(t *testing.T) {
	t.Helper()
	require.NotEmpty(t, h.cuts)
	for i, c := range h.cuts {
		l, inventories, err := Open(testDir, testRouter, &Options{FS: c.disk})
		require.NoError(t, err, "cut %d", i)
		m := modelOf(h.commits[:c.commits]...)
		if !reflect.DeepEqual(m.inventories(), inventories) || m.differences(l) != nil {
			m.apply(c.pending)
			require.Equal(t, m.inventories(), inventories, "cut %d", i)
			require.NoError(t, m.differences(l), "cut %d", i)
		}
		require.NoError(t, l.Commit(nil), "cut %d", i)
		require.NoError(t, l.Close())
	}
}

func TestPowerCutDuringCreationAndRestart(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		disk, h, m := ledgertest.NewDisk(smallDisk), newHistory(seed), model{}
		disk.Watch(func() { h.cut(disk, 1) })
		for i := range int64(2) {
			l, _ := open(t, disk)
			require.NoError(t, h.commit(l, m, adds(3*i+1, 3*i+3, 700)))
			require.NoError(t, l.Close())
		}
		h.check(t)
	})
}

func TestPowerCutDuringUpkeep(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		disk, h, m := ledgertest.NewDisk(smallDisk), newHistory(seed), model{}
		l, _ := open(t, disk)
		// Each commit fills a segment, and leaves one task in it.
		fill := func(i int64) []stored.Write {
			return slices.Concat(adds(8*i+1, 8*i+8, minSegmentSize/8), removes(8*i+2, 8*i+8))
		}
		for i := range int64(toleratedWaste) {
			require.NoError(t, h.commit(l, m, fill(i)))
		}
		before, err := l.folder.segments()
		require.NoError(t, err)

		disk.Watch(func() { h.cut(disk, 1) })
		require.NoError(t, h.commit(l, m, fill(toleratedWaste)))
		after, err := l.folder.segments()
		require.NoError(t, err)
		require.Len(t, after, len(before), "that commit began a segment, moved a task and deleted a segment")
		require.NoError(t, l.Close())
		h.check(t)
	})
}

func TestPowerCutsAndFaultsAtRandom(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		disk, h, m, w := ledgertest.NewDisk(smallDisk), newHistory(seed), model{}, newWorkload(seed)
		l, _ := open(t, disk)
		var countdown, faults atomic.Int64
		disk.Watch(func() {
			if n := countdown.Add(-1); n == 0 {
				disk.SetFault([]ledgertest.Fault{ledgertest.FailSyncs, ledgertest.FailWrites}[faults.Add(1)%2])
			}
			h.cut(disk, 50)
		})
		failures := 0
		for range 100 {
			if countdown.Load() < 0 {
				countdown.Store(1 + w.Int64N(80))
			}
			if err := h.commit(l, m, w.commit(m)); err != nil {
				failures++
				require.ErrorIs(t, err, syscall.EIO)
				countdown.Store(0)
				disk.SetFault(ledgertest.None)
				// Until this has succeeded, a power cut may bring the refused commit back.
				require.NoError(t, l.Commit(nil))
			}
		}
		disk.Watch(nil)
		require.Positive(t, failures)
		require.NoError(t, m.differences(l))
		require.NoError(t, l.Close())
		h.check(t)
	})
}

// The commit fills a segment, so the fault meets the journal, the new segment and the index in turn.
func TestFaultAtEachStepOfCommit(t *testing.T) {
	t.Parallel()
	first := adds(1, 2, 100)
	others := []stored.Write{remove(jobs, 1), {Op: stored.SetMark, Queue: jobs, Name: "m", Value: []byte("v")}}
	second := slices.Concat(others, adds(3, 4, minSegmentSize/2))

	for name, fault := range map[string]ledgertest.Fault{"syncs": ledgertest.FailSyncs, "writes": ledgertest.FailWrites} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for step, reached := int64(1), true; reached; step++ {
				disk, m := ledgertest.NewDisk(smallDisk), model{}
				l, _ := open(t, disk)
				m.commit(t, l, first)
				var steps atomic.Int64
				disk.Watch(func() {
					if steps.Add(1) == step {
						disk.SetFault(fault)
					}
				})
				if err := l.Commit(second); err == nil {
					m.apply(second)
				}
				disk.Watch(nil)
				reached = steps.Load() >= step
				disk.SetFault(fault)

				require.ErrorIs(t, l.Commit(nil), syscall.EIO, "step %d: a probe tests the disk", step)
				require.NoError(t, m.differences(l), "step %d: reading goes on, and shows nothing that was refused", step)
				disk.SetFault(ledgertest.None)
				m.commit(t, l, others)
				require.NoError(t, l.state.index.failure(), "step %d", step)
				after := disk.PowerCut(nil)
				require.NoError(t, l.Close())
				require.NoError(t, m.check(t, after).Close())
			}
		})
	}
}

func TestRefusedTasksStayAwayAfterKill(t *testing.T) {
	disk, m := ledgertest.NewDisk(smallDisk), model{}
	l, _ := open(t, disk)
	m.commit(t, l, adds(1, 2, 100))
	disk.SetFault(ledgertest.FailSyncs)
	require.ErrorIs(t, l.Commit(adds(3, 4, 100)), syscall.EIO)
	require.NoError(t, l.release()) // the page cache, which has the record, outlives the process
	disk.SetFault(ledgertest.None)
	m.check(t, disk)
}

func TestUnsyncedRecordIsSyncedBeforeItIsTrusted(t *testing.T) {
	disk, m := ledgertest.NewDisk(smallDisk), model{}
	l, _ := open(t, disk)
	m.commit(t, l, adds(1, 2, 100))
	w := add(jobs, 3, 100)
	c, err := newChange(&w)
	require.NoError(t, err)
	_, err = l.journal.write([]change{c})
	require.NoError(t, err)
	require.NoError(t, l.release())

	m.apply([]stored.Write{w})
	m.check(t, disk)
	m.check(t, disk.PowerCut(nil))
}

func TestFailingDiskCollectsNoFiles(t *testing.T) {
	disk := ledgertest.NewDisk(smallDisk)
	l, _ := open(t, disk)
	require.NoError(t, l.Commit(adds(1, 2, 100)))
	disk.SetFault(ledgertest.FailSyncs)
	require.Error(t, l.Commit(nil))
	before, err := disk.List(testDir)
	require.NoError(t, err)
	for range 20 {
		require.Error(t, l.Commit(nil))
		require.Error(t, l.Commit(removes(1, 1)))
	}
	after, err := disk.List(testDir)
	require.NoError(t, err)
	assert.Equal(t, before, after)
}

// fillUp adds tasks until they are refused, and returns the last position.
func fillUp(t *testing.T, l *Ledger, m model, last int64) int64 {
	t.Helper()
	for ; ; last += 4 {
		writes := adds(last+1, last+4, 8000)
		if err := l.Commit(writes); err != nil {
			require.ErrorIs(t, err, ErrFull)
			return last
		}
		m.apply(writes)
	}
}

// drain reads and removes the tasks as a queue would, but for those that it should spare.
func drain(t *testing.T, l *Ledger, m model, spare func(position int64) bool) {
	t.Helper()
	positions := slices.DeleteFunc(slices.Sorted(maps.Keys(m[jobs].tasks)), spare)
	for chunk := range slices.Chunk(positions, 20) {
		s := stored.Scan{Queue: jobs, After: chunk[0] - 1, Limit: 1}
		require.NoError(t, l.Scan(&s))
		require.Equal(t, []stored.Task{m[jobs].tasks[chunk[0]].Task}, s.Found)
		var writes []stored.Write
		for _, position := range chunk {
			_, err := l.Body(jobs, position, nil)
			require.NoError(t, err)
			task := stored.Task{Position: position, Progress: stored.Progress{Attempts: 1}}
			writes = append(writes, stored.Write{Op: stored.Update, Queue: jobs, Task: task}, remove(jobs, position))
		}
		m.commit(t, l, writes)
	}
}

func spareNone(int64) bool { return false }

func TestBacklogThatFillsTheDiskDrainsAndSpaceIsReused(t *testing.T) {
	for name, spare := range map[string]func(int64) bool{
		"all":                       spareNone,
		"but for a few parked ones": func(position int64) bool { return position%20 == 0 },
	} {
		t.Run(name, func(t *testing.T) {
			disk, m := ledgertest.NewDisk(smallDisk), model{}
			l, _ := open(t, disk)
			var last int64
			for range 2 {
				before := last
				last = fillUp(t, l, m, last)
				require.Greater(t, (last-before)*8000, int64(smallDisk*7/10), "most of the disk holds tasks")
				require.ErrorIs(t, l.Commit(nil), ErrFull)
				drain(t, l, m, spare)
				require.NoError(t, l.Commit(nil))
			}
			require.NoError(t, l.Close())
			m.check(t, disk)
		})
	}
}

func TestDiskFilledByAnotherProgram(t *testing.T) {
	for _, restart := range []bool{false, true} {
		t.Run(fmt.Sprint("restart ", restart), func(t *testing.T) {
			disk, m := ledgertest.NewDisk(smallDisk), model{}
			l, _ := open(t, disk)
			for i := range int64(50) {
				m.commit(t, l, adds(2*i+1, 2*i+2, 5000))
			}
			disk.Fill()
			if restart {
				disk = disk.PowerCut(nil)
				disk.Fill()
				l = m.check(t, disk)
			}
			require.ErrorIs(t, l.Commit(adds(501, 501, 1)), ErrFull)
			require.ErrorIs(t, l.Commit(nil), ErrFull)
			drain(t, l, m, spareNone)
			m.commit(t, l, adds(502, 510, 1000)) // in the room that draining made
			m.check(t, disk.PowerCut(nil))
		})
	}
}

// A roomyFS reports a small and empty disk, whatever the truth.
type roomyFS struct{ vfs.FS }

func (roomyFS) GetDiskUsage(string) (vfs.DiskUsage, error) {
	return vfs.DiskUsage{TotalBytes: smallDisk, AvailBytes: smallDisk}, nil
}

func TestDiskThatIsFullWithoutWarning(t *testing.T) {
	disk, m := ledgertest.NewDisk(smallDisk), model{}
	l, _, err := Open(testDir, testRouter, &Options{FS: roomyFS{disk}})
	require.NoError(t, err)
	defer l.Close()
	m.commit(t, l, adds(1, 20, 1000))
	disk.Fill()

	require.ErrorIs(t, l.Commit(adds(21, 30, 1000)), syscall.ENOSPC)
	m.commit(t, l, removes(1, 5))
	require.ErrorIs(t, l.Commit(nil), syscall.ENOSPC, "the reserve is not for new tasks")
	require.NoError(t, m.differences(l))

	disk.Free()
	m.commit(t, l, adds(31, 40, 1000))
	m.check(t, disk.PowerCut(nil))
}

func TestBodyIsSafeDuringCommitsMovesAndRecovery(t *testing.T) {
	disk := ledgertest.NewDisk(smallDisk)
	l, _ := open(t, disk)
	require.NoError(t, l.Commit(adds(1, 1, 500)))
	want := slices.Concat(add(jobs, 1, 500).Body...)

	var readers sync.WaitGroup
	next := make(chan struct{}, 1)
	disk.Watch(func() {
		select {
		case next <- struct{}{}:
		default:
		}
	})
	readers.Go(func() {
		for range next {
			body, err := l.Body(jobs, 1, nil)
			if errors.Is(err, ErrClosed) || !assert.NoError(t, err) || !assert.Equal(t, want, body) {
				return
			}
		}
	})
	for i := range int64(20) {
		if i%5 == 4 {
			l.state.index.fs.stop(syscall.EIO)
		}
		require.NoError(t, l.Commit(slices.Concat(adds(8*i+2, 8*i+9, minSegmentSize/8), removes(8*i+3, 8*i+9))))
	}
	e, _, err := l.find(jobs, 1)
	require.NoError(t, err)
	assert.NotEqual(t, uint64(1), e.body.segment, "the task was moved")
	require.NoError(t, l.Close())
	close(next)
	readers.Wait()
}
