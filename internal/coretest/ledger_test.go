package coretest

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/stored"
)

func TestStoreKeepsTheLedgersContract(t *testing.T) {
	s, name := store{}, stored.Queue{Address: "jobs", Name: "default"}
	write := func(op stored.Op, task stored.Task) error {
		return s.apply(&stored.Write{Op: op, Queue: name, Task: task})
	}
	positions := func(scan stored.Scan) (found []int64) {
		scan.Queue = name
		s.scan(&scan)
		for _, task := range scan.Found {
			found = append(found, task.Position)
		}
		return found
	}
	for i, key := range []string{"a", "b", "a", "a", ""} {
		require.NoError(t, write(stored.Add, stored.Task{Position: int64(i + 1), Key: key}))
	}
	require.NoError(t, write(stored.Update, stored.Task{Position: 3, Progress: stored.Progress{Stage: stored.Shelved}}))
	require.NoError(t, write(stored.Remove, stored.Task{Position: 5}))
	require.NoError(t, write(stored.Update, stored.Task{Position: 5}), "changing a task that is gone does nothing")
	require.Error(t, write(stored.Add, stored.Task{Position: 5}), "positions grow")
	require.Error(t, write(stored.Add, stored.Task{Position: 6, Size: 1}), "the message lacks a byte")

	require.Equal(t, []int64{2, 4}, positions(stored.Scan{Line: stored.Main, After: 1, Limit: 9}))
	require.Equal(t, []int64{1}, positions(stored.Scan{Line: stored.Main, Limit: 1}))
	require.Equal(t, []int64{1, 4}, positions(stored.Scan{Line: stored.OfKey, Key: "a", Limit: 9}))
	require.Equal(t, []int64{3}, positions(stored.Scan{Line: stored.Shelf, Limit: 9}))
	require.Equal(t, []stored.Inventory{{Queue: name, Tasks: 4, Shelved: 1, LastPosition: 5}}, s.inventories(time.Unix(0, 0)))
}
