package dq_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/dq"
)

// failingStory has one lane, on which the first of a, a and b has just failed for good.
func failingStory(t *testing.T, options ...func(*dq.Settings)) *story {
	t.Helper()
	s := newStory(t, append(options, onLanes(1))...)
	s.join('A', 1, 9)
	s.send("a", "a", "b")
	s.want("the oldest", "1 to A")
	s.now = time.Minute
	s.fail(1)
	return s
}

func parkingAtMost(n int) func(*dq.Settings) {
	return func(s *dq.Settings) { s.OnError, s.MaxParked = dq.Park, n }
}

func TestSkipGoesOnWithTheKey(t *testing.T) {
	failingStory(t, onError(dq.Skip)).want("only the failed one leaves", "discard 1", "2 to A")
}

func TestBlockRefusesTheKeyUntilResumed(t *testing.T) {
	s := failingStory(t, onError(dq.Block))
	s.want("the lane goes on", "mark a blocked from 1", "discard 1", "refuse 2", "3 to A")
	s.send("a")
	assert.Equal(t, []dq.Decision{{Kind: dq.Refuse, Task: taskID(4), Key: "a", Cause: "broken"}}, s.decisions())
	assert.Equal(t, []dq.KeyInfo{{Key: "a", State: dq.KeyBlocked, Cause: "broken", Head: taskID(1), Since: time.Minute}}, s.Keys(9))
	s.refused(s.RetryKeys, "a", `no parked or stopped key matches "a"; key "a" is blocked: use resume`)
	s.command(s.Resume, "a", 1)
	s.complete(3)
	s.send("a")
	s.want("resumed", "unmark a blocked from 1", "5 to A")
}

func TestParkLinesTheKeyUpUntilRetried(t *testing.T) {
	s := failingStory(t, onError(dq.Park))
	s.send("a")
	s.want("the lane goes on", "park 1", "aside 1", "aside 2", "aside 4", "3 to A")
	assert.Equal(t, dq.Status{Waiting: 3, Running: 1, SetAside: 3, Lanes: 1, ParkedKeys: 1}, s.Status())
	assert.Equal(t, []dq.KeyInfo{{Key: "a", State: dq.KeyParked, Cause: "broken", Head: taskID(1), Messages: 3, Since: time.Minute}}, s.Keys(9))
	s.refused(s.Resume, "a", `no hold or blocked key matches "a"; key "a" is parked: use retry or skip`)
	s.complete(3)
	s.command(s.RetryKeys, "*", 1)
	s.want("the failed one goes first", "revive 1", "1 to A")
	s.fail(1)
	s.want("senders have their credit already", "park 1")
	s.command(s.SkipKeys, "a", 1)
	s.want("the rest go on", "discard 1", "2 to A")
	s.refused(s.SkipKeys, "a", `no parked key matches "a"`)
}

func TestRemovingTheFailedMessageUnparksItsKey(t *testing.T) {
	s := failingStory(t, onError(dq.Park))
	s.complete(3)
	s.want("parked", "park 1", "aside 1", "aside 2")
	s.complete(1)
	s.want("its origin has given it up", "2 to A")
}

func TestFullParkingBlocksWithoutAGap(t *testing.T) {
	s := failingStory(t, parkingAtMost(2))
	s.want("this fills it", "park 1", "aside 1", "aside 2", "3 to A")
	s.Add(dq.Task{ID: taskID(4), Key: "a", Stored: true}, s.now)
	s.want("a stored message needs no room", "aside 4")
	s.added++
	s.send("a")
	s.want("those lined up stay", "mark a blocked from 5", "refuse 5")
	s.fail(3)
	s.want("a new failure blocks", "mark b blocked from 3", "discard 3")
	s.command(s.SkipKeys, "a", 1)
	s.send("a")
	s.want("there is room again, but 6 must not follow 4", "discard 1", "refuse 6", "2 to A")
}

func TestFailureWaitsForTheEarlierMessagesOfItsKey(t *testing.T) {
	s := newStory(t, onLanes(0))
	s.join('A', 1, 9)
	s.send("a", "a", "a")
	s.fail(2)
	s.want("it expired while it waited", "1 to A")
	s.complete(1)
	s.want("now it is the first", "mark a blocked from 2", "discard 2", "refuse 3")
}

func TestErrorsAndRefusalsWaitForRecovery(t *testing.T) {
	s := newStory(t, onLanes(0), onError(dq.Park))
	s.join('A', 1, 9)
	s.Suspend(true)
	s.SetMark(dq.Mark{Kind: dq.Blocked, Name: "a", Value: 2}, 0)
	s.send("a", "a", "a", "b", "c")
	s.fail(2)
	s.fail(4)
	s.fail(5)
	s.Add(dq.Task{ID: taskID(0), Key: "c"}, 0)
	s.want("earlier tasks may yet be added")
	s.Suspend(false)
	s.want("what precedes a block or a failure goes on", "discard 2", "refuse 3", "park 4", "aside 4", "0 to A", "1 to A")
}

func TestHoldStopsOnlyTheKeysThatMatch(t *testing.T) {
	s := newStory(t, onLanes(1))
	s.join('A', 1, 9)
	s.send("eu/1", "eu/1", "us/1")
	s.want("the oldest", "1 to A")
	s.command(s.Hold, "eu/*", 1)
	s.command(s.Hold, "eu/*", 1)
	s.command(s.Hold, "idle", 0)
	s.want("the running message finishes", "mark eu/* held", "aside 2", "mark idle held")
	s.complete(1)
	s.send("eu/2")
	s.want("it holds new keys too, and the lane goes on", "aside 4", "3 to A")
	assert.Equal(t, []dq.KeyInfo{
		{Key: "eu/1", State: dq.KeyHeld, Cause: `the hold "eu/*"`, Head: taskID(2), Messages: 1},
		{Key: "eu/2", State: dq.KeyHeld, Cause: `the hold "eu/*"`, Head: taskID(4), Messages: 1},
		{Key: "idle", State: dq.KeyHeld, Cause: `the hold "idle"`},
	}, s.Keys(9))
	assert.Len(t, s.Keys(1), 1)
	s.refused(s.Resume, "eu/1", `no hold or blocked key matches "eu/1"; key "eu/1" is under the hold "eu/*": resume that`)
	s.complete(3)
	s.command(s.Resume, "eu/*", 2)
	s.want("resumed", "unmark eu/* held", "2 to A")
}

func TestMarksCarryOverToTheNextScheduler(t *testing.T) {
	s, next := failingStory(t), newStory(t, onLanes(1))
	s.command(s.Hold, "c?", 0)
	require.NoError(t, s.SetLanes(4, dq.BySwitch, s.now))
	_, err := s.ClearStops(s.now)
	require.NoError(t, err)
	for _, d := range s.decisions() {
		if d.Kind == dq.Marked {
			next.SetMark(*d.Mark, s.now)
		}
	}
	next.added = 2
	next.send("b")
	next.want("marks that were set are not announced", "aside 3")
	assert.Len(t, next.Keys(9), 3)
	assert.Equal(t, s.Keys(9), next.Keys(9))
	assert.Equal(t, s.Status(), next.Status())
	next.ClearMark(dq.Held, "c?", s.now)
	next.ClearMark(dq.Stopped, "b", s.now)
	next.ClearMark(dq.Blocked, "a", s.now)
	next.want("nor are those that were cleared")
	assert.Empty(t, next.Keys(9))
}

func TestMarksAreBounded(t *testing.T) {
	s := newStory(t, onLanes(0))
	for i := range 1000 {
		s.command(s.Hold, fmt.Sprint(i, "*"), 0)
	}
	s.decisions()
	s.refused(s.Hold, "x*", "the queue is at its limit of 1000 holds with wildcards; resume some first")
	for i := range 9000 {
		s.command(s.Hold, fmt.Sprint("k", i), 0)
	}
	s.decisions()
	s.refused(s.Hold, "x", "the queue is at its limit of 10000 holds, blocked keys and stopped keys; resume some first")
	s.send("a", "b")
	s.fail(1)
	s.want("there is no room to block", "park 1", "aside 1")
	require.NoError(t, s.SetLanes(2, dq.BySwitch, 0))
	_, err := s.ClearStops(0)
	assert.ErrorContains(t, err, "would exceed the limit of 10000")
}

func TestCommandsNeedAnOrderedQueueAndAKey(t *testing.T) {
	const notOrdered = "the queue is not ordered, so it has no keys or lanes"
	plain, ordered := newStory(t), newStory(t, onLanes(0))
	for _, run := range []func(string, time.Duration) (int, error){plain.Hold, plain.Resume, plain.RetryKeys, plain.SkipKeys} {
		plain.refused(run, "a", notOrdered)
	}
	assert.EqualError(t, plain.SetLanes(2, dq.Forced, 0), notOrdered)
	ordered.refused(ordered.Hold, "", "the key is empty; give a key or a pattern")
	ordered.refused(ordered.Resume, "a\n", `no hold or blocked key matches "a\n"`)
}

func TestKeyStateNames(t *testing.T) {
	assert.Equal(t, "parked blocked held stopped KeyState(9)", fmt.Sprint(dq.KeyParked, dq.KeyBlocked, dq.KeyHeld, dq.KeyStopped, dq.KeyState(9)))
}
