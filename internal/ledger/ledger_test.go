package ledger

import (
	"bytes"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/ledger/ledgertest"
	"github.com/signalbox-router/signalbox/internal/stored"
)

func TestLargeMessageOnTheRealDisk(t *testing.T) {
	dir, message := t.TempDir(), bytes.Repeat(noise, 16<<20/len(noise))
	w := stored.Write{Op: stored.Add, Queue: jobs, Task: stored.Task{Position: 1, Size: len(message)}, Body: [][]byte{message}}
	l, _, err := Open(dir, testRouter, nil)
	require.NoError(t, err)
	require.NoError(t, l.Commit([]stored.Write{w}))
	require.NoError(t, l.Close())

	l, _, err = Open(dir, testRouter, nil)
	require.NoError(t, err)
	defer l.Close()
	require.NoError(t, modelOf([]stored.Write{w}).differences(l))
}

func TestBodyAppends(t *testing.T) {
	l, _ := open(t, ledgertest.NewDisk(smallDisk))
	writes := adds(1, 3, 5)
	require.NoError(t, l.Commit(writes))
	got, want := []byte("head"), []byte("head")
	for _, w := range writes {
		var err error
		got, err = l.Body(jobs, w.Task.Position, got)
		require.NoError(t, err)
		want = append(want, slices.Concat(w.Body...)...)
	}
	assert.Equal(t, want, got)

	require.NoError(t, l.Commit(removes(2, 2)))
	for _, position := range []int64{-1, 0, 2, 4} {
		_, err := l.Body(jobs, position, nil)
		assert.ErrorIs(t, err, ErrNoTask, position)
	}
}

func TestCommitKeepsNoReference(t *testing.T) {
	l, _ := open(t, ledgertest.NewDisk(smallDisk))
	writes := func(b []byte) []stored.Write {
		task := stored.Task{Position: 1, Size: len(b), Progress: stored.Progress{Stage: stored.Failed, Cause: b}}
		return []stored.Write{
			{Op: stored.Add, Queue: jobs, Task: task, Body: [][]byte{b}},
			{Op: stored.SetMark, Queue: jobs, Name: "m", Value: b},
		}
	}
	reused := []byte("before")
	require.NoError(t, l.Commit(writes(reused)))
	clear(reused)

	m := modelOf(writes([]byte("before")))
	require.NoError(t, m.differences(l))
	inventories, err := l.state.inventories()
	require.NoError(t, err)
	assert.Equal(t, m.inventories(), inventories)
}

func TestInvalidWriteFailsItsWholeCommit(t *testing.T) {
	disk := ledgertest.NewDisk(smallDisk)
	l, _ := open(t, disk)
	for want, w := range map[string]stored.Write{
		"has size 3 and a message of 0 bytes": {Op: stored.Add, Task: stored.Task{Position: 2, Size: 3}},
		"position 0":                          {Op: stored.Add},
		"stage 9":                             {Op: stored.Update, Task: stored.Task{Position: 1, Progress: stored.Progress{Stage: 9}}},
		"-1 attempts":                         {Op: stored.Update, Task: stored.Task{Position: 1, Progress: stored.Progress{Attempts: -1}}},
		"unknown kind of write 77":            {Op: 77},
	} {
		assert.ErrorContains(t, l.Commit([]stored.Write{add(jobs, 1, 1), w}), want)
	}
	model{}.check(t, disk.PowerCut(nil))
}

func TestClosedLedgerGivesErrors(t *testing.T) {
	l, _ := open(t, ledgertest.NewDisk(smallDisk))
	require.NoError(t, l.Close())
	_, err := l.Body(jobs, 1, nil)
	assert.ErrorIs(t, err, ErrClosed)
	assert.ErrorIs(t, l.Commit(nil), ErrClosed)
	assert.ErrorIs(t, l.Scan(&stored.Scan{}), ErrClosed)
	assert.ErrorIs(t, l.Close(), ErrClosed)
}

func TestRunsOfRemovalsSpareTheirNeighbours(t *testing.T) {
	for _, first := range []int64{256 - 2*longRun - 2, math.MaxInt64 - 10*longRun} { // so that a run ends in 0xff
		disk, m := ledgertest.NewDisk(smallDisk), model{}
		l, _ := open(t, disk)
		m.commit(t, l, adds(first, first+8*longRun, 1))
		require.NoError(t, m.differences(l))
		m.commit(t, l, removes(first+1, first+2*longRun+1))
		m.commit(t, l, removes(first+2*longRun+3, first+4*longRun))
		m.commit(t, l, each(first+4*longRun+1, first+6*longRun, func(position int64) stored.Write {
			task := stored.Task{Position: position, Progress: stored.Progress{Stage: stored.Shelved}}
			return stored.Write{Op: stored.Update, Queue: jobs, Task: task}
		}))
		require.NoError(t, m.differences(l))
		m.commit(t, l, removes(first+4*longRun+2, first+8*longRun-1))
		require.NoError(t, l.Close())
		m.check(t, disk)
	}
}

func TestOldestIdentitiesAreForgotten(t *testing.T) {
	disk := ledgertest.NewDisk(smallDisk)
	l, _ := open(t, disk)
	writes := each(1, 10, func(n int64) stored.Write {
		return stored.Write{Op: stored.Remember, Queue: jobs, Task: stored.Task{Identity: stored.Identity{byte(20 - n)}, Expires: farFuture + n}}
	})
	for range 2 { // a repeat must not count twice
		require.NoError(t, l.Commit(writes))
		require.NoError(t, l.state.spill())
	}
	for _, step := range []struct {
		why         string
		now         int64
		limit, left int
	}{
		{"none is due", farFuture, 10, 10},
		{"two have expired", farFuture + 2, 10, 8},
		{"three are too many", farFuture, 5, 5},
	} {
		require.NoError(t, l.state.forget(l.state.queues[jobs], step.now, step.limit))
		inventories, err := l.state.inventories()
		require.NoError(t, err)
		assert.Equal(t, modelOf(writes[10-step.left:]).inventories(), inventories, step.why)
	}
}

func TestSteadyFlowTakesBoundedSpace(t *testing.T) {
	disk, m := ledgertest.NewDisk(smallDisk), model{}
	l, _ := open(t, disk)
	var most int64
	for i := range int64(100) { // twice the disk's size, and one task in 20 stays
		m.commit(t, l, slices.Concat(adds(20*i+1, 20*i+20, 2000), removes(20*i+2, 20*i+20)))
		most = max(most, disk.Used())
	}
	assert.Less(t, most, int64(2*100*2000+(toleratedWaste+4)*minSegmentSize))
	require.NoError(t, m.differences(l))
}

// BenchmarkFlow commits batches of 1 KiB tasks to the real disk, which are handed out and done by the next batch.
func BenchmarkFlow(b *testing.B) {
	const batch = 500
	l, _, err := Open(b.TempDir(), testRouter, nil)
	require.NoError(b, err)
	defer l.Close()
	var last int64
	var writes []stored.Write
	for b.Loop() {
		writes = writes[:0]
		for position := max(last-batch, 0) + 1; position <= last; position++ {
			task := stored.Task{Position: position, Progress: stored.Progress{Attempts: 1}}
			writes = append(writes, stored.Write{Op: stored.Update, Queue: jobs, Task: task}, remove(jobs, position))
		}
		for range batch {
			last++
			writes = append(writes, add(jobs, last, 1024))
		}
		require.NoError(b, l.Commit(writes))
	}
	b.ReportMetric(float64(last)/b.Elapsed().Seconds(), "tasks/s")
}

// BenchmarkBacklog stores 2 million tasks of 1 KiB on the real disk, ends as if killed, and then opens, scans and drains them.
func BenchmarkBacklog(b *testing.B) {
	const tasks, batch = 2_000_000, 500
	for b.Loop() {
		dir := b.TempDir()
		l, _, err := Open(dir, testRouter, nil)
		require.NoError(b, err)
		phase := func(name string, step func(last int64)) {
			start := time.Now()
			for last := int64(0); last < tasks; last += batch {
				step(last)
			}
			b.ReportMetric(tasks/time.Since(start).Seconds(), name+"/s")
		}

		phase("stored", func(last int64) { require.NoError(b, l.Commit(adds(last+1, last+batch, 1024))) })
		require.NoError(b, l.release())
		start := time.Now()
		l, _, err = Open(dir, testRouter, nil)
		require.NoError(b, err)
		b.ReportMetric(time.Since(start).Seconds(), "s/open")

		scan := stored.Scan{Queue: jobs, Limit: batch}
		phase("scanned", func(last int64) {
			scan.After = last
			require.NoError(b, l.Scan(&scan))
		})
		var body []byte
		phase("drained", func(last int64) {
			for i := int64(1); i <= batch && err == nil; i++ {
				body, err = l.Body(jobs, last+i, body[:0])
			}
			require.NoError(b, err)
			require.NoError(b, l.Commit(removes(last+1, last+batch)))
		})
		require.NoError(b, l.Close())
	}
}
