package dq_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/dq"
)

func ExampleScheduler() {
	settings := dq.DefaultSettings()
	settings.Ordered = true
	s := dq.NewScheduler(settings)
	s.SetMember(dq.MemberID{Router: 1, Link: 1}, dq.Capacity{Weight: 1, Tasks: 10, Messages: 10})
	for i, key := range []string{"apples", "apples", "pears"} {
		s.Add(dq.Task{ID: dq.TaskID{Origin: 1, Position: int64(i + 1)}, Key: key}, 0)
	}
	var d dq.Decision
	for s.Next(&d, 0) {
		fmt.Println("start", d.Task.Position)
	}
	s.RemoveOne(dq.TaskID{Origin: 1, Position: 1}, 0)
	for s.Next(&d, 0) {
		fmt.Println("after 1 is complete, start", d.Task.Position)
	}
	// Output:
	// start 1
	// start 3
	// after 1 is complete, start 2
}

func TestWeightIsAStrictPriorityWithOverflow(t *testing.T) {
	s := newStory(t)
	s.join('B', 0, 1)
	s.join('A', 50, 2)
	s.send("", "", "", "")
	s.want("the lighter gets only what the heavier has no room for", "1 to A", "2 to A", "3 to B")
	s.complete(3, 1)
	s.want("the heavier has room again", "4 to A")
}

func TestWeightsOfThousandsOfMembers(t *testing.T) {
	s := newStory(t)
	for i := range rune(5000) {
		s.join(i, uint32(i), 1)
		s.send("")
	}
	decisions := s.decisions()
	require.Len(t, decisions, 5000)
	for i, d := range decisions {
		require.Equal(t, memberID(rune(4999-i)), d.Member)
	}
}

func TestEqualMembersGoByFewestTasksInTurns(t *testing.T) {
	s := newStory(t)
	s.join('A', 1, 9)
	s.join('B', 1, 9)
	s.join('C', 1, 9)
	s.join('A', 1, 5) // keeps its turn
	s.send("", "", "", "")
	s.want("each in turn", "1 to A", "2 to B", "3 to C", "4 to A")
	s.complete(3)
	s.send("")
	s.want("it has the fewest", "5 to C")
	s.complete(2, 5, 1, 4)
	s.send("", "", "")
	s.want("the one that has been idle longest goes first", "6 to B", "7 to C", "8 to A")
}

func TestMemberNeedsCredit(t *testing.T) {
	s := newStory(t)
	s.SetMember(memberID('A'), dq.Capacity{Tasks: 5})
	s.send("", "")
	s.want("it has no credit")
	s.SetMember(memberID('A'), dq.Capacity{Tasks: 5, Messages: 1})
	s.want("its credit is below its task limit", "1 to A")
}

func TestOldestTaskGoesFirstWhateverTheOrderOfAdding(t *testing.T) {
	s := newStory(t)
	for _, id := range []dq.TaskID{taskID(2), taskID(9), {Origin: 2, Position: 2}, {Origin: 2, Position: 5}, taskID(1), taskID(9)} {
		s.Add(dq.Task{ID: id, Key: "ignored"}, 0)
	}
	s.join('A', 1, 9)
	s.want("by position and then origin, each once", "1 to A", "2 to A", "2@2 to A", "5@2 to A", "9 to A")
}

func TestLongBacklogsMerge(t *testing.T) {
	const backlog = 20000
	s := newStory(t, onLanes(0))
	for i := range int64(2 * backlog) {
		s.Add(dq.Task{ID: dq.TaskID{Origin: dq.RouterID(1 + i/backlog), Position: i % backlog}, Key: "k"}, 0)
	}
	s.join('A', 1, 1)
	var got, want []dq.TaskID
	for d := (dq.Decision{}); s.Next(&d, 0); s.RemoveOne(d.Task, 0) {
		got = append(got, d.Task)
	}
	for i := range int64(backlog) {
		want = append(want, taskID(i), dq.TaskID{Origin: 2, Position: i})
	}
	require.Equal(t, want, got)
}

func TestPauseDelaysNoOtherTaskAndKeepsThePlace(t *testing.T) {
	s := newStory(t)
	s.join('A', 1, 1)
	s.send("", "", "")
	s.want("one at a time", "1 to A")
	s.retry(1, dq.Retry{NotBefore: time.Second, Avoid: memberID('A')})
	s.want("the next goes on", "2 to A")
	assert.Equal(t, dq.Status{Waiting: 2, Running: 1, Pausing: 1}, s.Status())
	s.waitUntil(time.Second)
	s.complete(2)
	s.want("it is at the front again, and there is no other member", "1 to A")
	_, pending := s.Deadline()
	assert.False(t, pending)
}

func TestRetryPrefersAnotherMemberWhateverTheWeights(t *testing.T) {
	s := newStory(t)
	s.join('A', 50, 1)
	s.join('B', 1, 1)
	s.send("")
	s.want("the heavier", "1 to A")
	s.retry(1, dq.Retry{Avoid: memberID('A')})
	s.want("the other", "1 to B")
}

func TestReleasedTaskPausesOnlyForItsMember(t *testing.T) {
	s := newStory(t)
	s.join('A', 1, 2)
	s.send("", "")
	s.want("the only member", "1 to A", "2 to A")
	released := dq.Retry{NotBefore: time.Second, Avoid: memberID('A'), OthersAtOnce: true}
	s.retry(1, released)
	s.retry(2, released)
	s.want("there is no other member")
	s.join('B', 1, 1)
	s.want("another may have it at once", "1 to B")
	s.waitUntil(time.Second)
	s.want("the pause is over", "2 to A")
}

func TestRefusedTaskWaitsForAnotherMemberAndHoldsUpNothing(t *testing.T) {
	s := newStory(t)
	s.join('A', 1, 1)
	s.send("", "")
	s.want("the oldest", "1 to A")
	s.retry(1, dq.Retry{Refused: []dq.MemberID{memberID('A')}})
	s.want("the next passes it", "2 to A")
	s.send("")
	s.join('B', 1, 1)
	s.want("it kept its place", "1 to B")
	s.complete(3, 2)
	s.RemoveMember(memberID('B'))
	s.retry(1, dq.Retry{})
	s.want("never again on the member that refused it")
}

func TestTasksOfARemovedMemberRunUntilEnded(t *testing.T) {
	s := newStory(t)
	s.join('A', 1, 2)
	s.send("")
	s.want("the only member", "1 to A")
	s.RemoveMember(memberID('A'))
	s.join('B', 0, 2)
	s.send("")
	s.want("it gets nothing new, and keeps what it has", "2 to B")
	assert.Equal(t, 1, s.Running(memberID('A')))
	s.retry(1, dq.Retry{})
	s.want("reassigned at once", "1 to B")
	assert.Zero(t, s.Running(memberID('A')))
}

func TestFailedPlainTaskIsDiscardedAtOnce(t *testing.T) {
	s := newStory(t, onLanes(0), onError(dq.Park))
	s.send("")
	s.fail(1)
	assert.Equal(t, []dq.Decision{{Kind: dq.Discard, Task: taskID(1), Cause: "broken"}}, s.decisions())
	assert.Empty(t, s.Kept())
}

func TestRecoveryAdoptsRunningTasks(t *testing.T) {
	s := newStory(t, onLanes(0))
	s.Suspend(true)
	s.Adopt(dq.Task{ID: taskID(11), Key: "a"}, memberID('A'), 7)
	s.Adopt(dq.Task{ID: taskID(12), Key: "b"}, memberID('A'), 7)
	s.Adopt(dq.Task{ID: taskID(13), Key: "c"}, dq.MemberID{}, 0)
	s.send("a", "c", "d", "e")
	s.join('A', 1, 2)
	s.want("suspended")
	assert.Equal(t, 1, s.Running(memberID('A')), "one package")
	s.Suspend(false)
	s.want("older tasks go behind the running ones, which take a slot", "3 to A")
	s.complete(11, 12)
	s.want("the package has ended", "1 to A")
}

func TestTasksOfAnOriginThatHasGoneAreForgotten(t *testing.T) {
	s := newStory(t, onLanes(0))
	s.join('A', 1, 1)
	s.Add(dq.Task{ID: dq.TaskID{Origin: 2}, Key: "a"}, 0)
	s.Add(dq.Task{ID: dq.TaskID{Origin: 3}, Key: "a"}, 0)
	s.send("a")
	s.want("the oldest", "0@2 to A")
	assert.False(t, s.RemoveOrigin(3, 0))
	assert.True(t, s.RemoveOrigin(2, 0))
	s.want("the key and the member are free", "1 to A")
}

func TestUnknownNamesChangeNothing(t *testing.T) {
	s := newStory(t, onLanes(2))
	s.complete(1)
	s.retry(1, dq.Retry{})
	s.fail(1)
	s.RemoveMember(memberID('A'))
	s.SetMember(dq.MemberID{}, dq.Capacity{Tasks: 1, Messages: 1})
	s.RemoveOrigin(9, 0)
	s.Unpin("a", 0)
	s.ClearMark(dq.Blocked, "a", 0)
	s.SetMark(dq.Mark{Kind: 99, Name: "a"}, 0)
	s.SetMark(dq.Mark{Kind: dq.LaneCount, Value: -1}, 0)
	s.want("all of it is ignored")
	assert.Equal(t, dq.Status{Lanes: 2}, s.Status())
	assert.Empty(t, s.Kept())
}
