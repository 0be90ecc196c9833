package dq_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/dq"
)

// switchingStory has gone from one lane to one for each key, while the first of a and b is running.
func switchingStory(t *testing.T) *story {
	t.Helper()
	s := newStory(t, onLanes(1), onError(dq.Park))
	s.join('A', 1, 9)
	s.send("a", "b")
	s.want("they share the lane", "1 to A")
	require.NoError(t, s.SetLanes(0, dq.BySwitch, 0))
	s.want("the old lane is still busy", "mark 0 lanes", "switch started", "switch active")
	return s
}

func TestSwitchHoldsUpOnlyKeysWithAStopEntry(t *testing.T) {
	s := switchingStory(t)
	s.send("a", "b", "c")
	s.want("a key without a stop entry flows", "5 to A")
	assert.Equal(t, dq.Status{Waiting: 3, Running: 2, Switch: dq.Active, StopEntries: 2}, s.Status())
	assert.Equal(t, []dq.LaneInfo{
		{Lane: -1, Keys: 1, Running: 1, Member: memberID('A'), Key: "c"},
		{Lane: 0, Old: true, Keys: 2, Waiting: 3, Running: 1, Member: memberID('A')},
	}, s.Lanes(9))
	s.complete(1)
	s.want("its stop entry goes with its last old message", "2 to A", "3 to A")
	s.complete(2)
	s.want("that was the last stop entry", "switch inactive", "4 to A")
}

func TestSwitchOfAnIdleQueueEndsAtOnce(t *testing.T) {
	s := newStory(t, onLanes(1))
	s.command(s.Hold, "a", 0)
	s.send("a")
	s.decisions()
	require.NoError(t, s.SetLanes(8, dq.BySwitch, 0))
	s.want("a key that is set aside needs no stop entry", "mark 8 lanes", "switch started", "switch active", "switch inactive")
	require.NoError(t, s.SetLanes(8, dq.BySwitch, 0))
	s.want("the same number needs no switch", "mark 8 lanes")
}

func TestKeyThatParksDoesNotHoldUpTheSwitch(t *testing.T) {
	s := switchingStory(t)
	s.complete(2)
	s.fail(1)
	s.want("it belongs to no set", "park 1", "aside 1", "switch inactive")
}

func TestPackageKeepsToItsLaneSet(t *testing.T) {
	s := newStory(t, onLanes(1), inPackagesOf(9))
	s.send("a", "a")
	require.NoError(t, s.SetLanes(2, dq.BySwitch, 0))
	s.decisions()
	s.send("a")
	s.join('A', 1, 9)
	s.want("the new message waits", "1 to A (1 of 2)", "2 to A (2 of 2)")
}

func TestRefusedLaneChangesChangeNothing(t *testing.T) {
	s := switchingStory(t)
	before := s.Status()
	assert.EqualError(t, s.SetLanes(4, dq.BySwitch, 0), "the switch from 1 to 0 lanes is still active (stop entries: 2); wait for it to end, or use clear-stops")
	assert.EqualError(t, s.SetLanes(4, dq.Direct, 0), "a direct change needs an empty queue (messages: 2); use a switch, or force it")
	assert.EqualError(t, s.SetLanes(65537, dq.Forced, 0), "the number of lanes must be from 0 to 65536, not 65537")
	s.want("all were refused")
	assert.Equal(t, before, s.Status())
}

func TestForcedChangeEndsTheSwitchAndKeepsOrder(t *testing.T) {
	s := switchingStory(t)
	s.send("a")
	require.NoError(t, s.SetLanes(0, dq.Forced, 0))
	s.want("a key that is running still waits for itself", "mark 0 lanes", "switch inactive", "2 to A")
	s.complete(1, 2, 3)
	require.NoError(t, s.SetLanes(3, dq.Direct, 0))
	s.want("an empty queue needs no procedure", "mark 3 lanes")
	assert.Len(t, s.Lanes(9), 3)
}

func TestClearingStopsStopsTheirKeysUntilRetried(t *testing.T) {
	s := switchingStory(t)
	keys, err := s.ClearStops(0)
	require.NoError(t, err)
	assert.Equal(t, 2, keys)
	s.want("both had a stop entry", "mark a stopped", "mark b stopped", "aside 2", "switch inactive")
	assert.Equal(t, dq.KeyInfo{
		Key: "b", State: dq.KeyStopped, Cause: "its stop entry was deleted by hand during a switch", Head: taskID(2), Messages: 1,
	}, s.Keys(9)[1])
	s.refused(s.SkipKeys, "b", `no parked key matches "b"; key "b" is stopped: use retry`)
	s.command(s.RetryKeys, "b", 1)
	s.want("started again", "unmark b stopped", "2 to A")
	_, err = s.ClearStops(0)
	assert.EqualError(t, err, "no switch is active, so there are no stop entries")
}
