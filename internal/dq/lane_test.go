package dq_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/signalbox-router/signalbox/internal/dq"
)

func TestKeyGoesOneMessageAtATime(t *testing.T) {
	s := newStory(t, onLanes(0))
	s.join('A', 1, 9)
	s.send("a", "a", "b", "", "")
	s.want("other keys and plain tasks go in parallel", "1 to A", "3 to A", "4 to A", "5 to A")
	assert.Equal(t, []dq.LaneInfo{{Lane: -1, Keys: 1, Waiting: 1, Running: 1, Member: memberID('A'), Key: "a"}}, s.Lanes(1))
	s.retry(1, dq.Retry{NotBefore: time.Minute})
	s.waitUntil(time.Minute)
	s.want("nothing overtakes a retry", "1 to A")
	s.complete(1)
	s.want("the previous one is complete", "2 to A")
	s.complete(2, 3, 4, 5)
	s.RemoveMember(memberID('A'))
	assert.Empty(t, s.Kept(), "idle keys take no memory")
}

func TestLaneHasOneHandOutAtATime(t *testing.T) {
	s := newStory(t, onLanes(1))
	s.join('A', 1, 9)
	s.send("a", "b", "c", "")
	assert.Equal(t, []dq.Decision{
		{Kind: dq.Assign, Task: taskID(1), Member: memberID('A'), HandOut: 1, Lane: 0, Size: 1},
		{Kind: dq.Assign, Task: taskID(4), Member: memberID('A'), HandOut: 2, Lane: -1, Size: 1},
	}, s.decisions())
	assert.Equal(t, []dq.LaneInfo{{Keys: 3, Waiting: 2, Running: 1, Member: memberID('A')}}, s.Lanes(9))
	s.retry(1, dq.Retry{NotBefore: time.Second})
	s.want("a pause delays no other key", "2 to A")
	s.retry(2, dq.Retry{Refused: []dq.MemberID{memberID('A')}})
	s.want("nor does a refusal", "3 to A")
}

func TestLaneHashNeverChanges(t *testing.T) {
	var lanes []int
	for _, key := range []string{"a", "b", "order-1", "order-2", "größe"} {
		lanes = append(lanes, dq.LaneOf(key, dq.MaxLanes), dq.LaneOf(key, 7))
	}
	assert.Equal(t, []int{33442, 3, 28263, 3, 18715, 1, 43722, 4, 11960, 1}, lanes)
}

func TestSimilarKeysSpreadOverLanes(t *testing.T) {
	var keys [64]int
	for i := range 64000 {
		keys[dq.LaneOf(fmt.Sprint("order-", i), len(keys))]++
	}
	for _, count := range keys {
		assert.InDelta(t, 1000, count, 150)
	}
}

func TestPinStopsAKeyButNotItsLane(t *testing.T) {
	s := newStory(t, onLanes(1))
	s.join('A', 1, 9)
	s.Pin("a")
	s.Pin("a")
	s.send("a", "b")
	s.want("the lane goes on", "2 to A")
	s.complete(2)
	s.Unpin("a", 0)
	s.want("one pin is left")
	s.Unpin("a", 0)
	s.want("none is left", "1 to A")
}

func TestHorizonKeepsLaterTasksBack(t *testing.T) {
	s := newStory(t, onLanes(0), inPackagesOf(9))
	s.join('A', 1, 9)
	s.SetHorizon(2)
	s.send("a", "a", "b")
	s.want("it cuts a package too", "1 to A")
	s.SetHorizon(0)
	s.want("there is none", "3 to A")
}

func TestPackageTakesALanesMessagesInOrder(t *testing.T) {
	s := newStory(t, onLanes(1), inPackagesOf(3))
	s.join('A', 1, 1)
	s.send("a", "b", "a", "b", "", "")
	s.want("a package is one task", "1 to A (1 of 3)", "2 to A (2 of 3)", "3 to A (3 of 3)")
	s.complete(1, 2)
	s.want("one of its messages is left")
	s.complete(3)
	s.want("what is there", "4 to A")
	s.complete(4)
	s.want("plain tasks go alone", "5 to A")
}

func TestPackageIsLimitedByBytesAndCredit(t *testing.T) {
	s := newStory(t, onLanes(0), inPackagesOf(9), func(s *dq.Settings) { s.PackageBytes = 35 })
	s.Add(dq.Task{ID: taskID(0), Key: "a", Size: 100}, 0)
	s.send("a", "a", "a", "a", "a", "a")
	s.join('A', 1, 1)
	s.want("at least one, however large", "0 to A")
	s.complete(0)
	s.want("30 of 35 bytes", "1 to A (1 of 3)", "2 to A (2 of 3)", "3 to A (3 of 3)")
	s.SetMember(memberID('A'), dq.Capacity{Tasks: 1, Messages: 2})
	s.complete(1, 2, 3)
	s.want("its credit", "4 to A (1 of 2)", "5 to A (2 of 2)")
}

func TestPackageHasOneOrigin(t *testing.T) {
	s := newStory(t, onLanes(1), inPackagesOf(9))
	s.send("a", "a", "b")
	s.Add(dq.Task{ID: dq.TaskID{Origin: 2, Position: 1}, Key: "a"}, 0)
	s.join('A', 1, 1)
	s.want("each key's leading messages of the oldest's origin", "1 to A (1 of 2)", "3 to A (2 of 2)")
	s.complete(1, 3)
	s.want("the other origin's is next", "1@2 to A")
}

func TestPackageWaitsForMoreUntilFull(t *testing.T) {
	s := newStory(t, onLanes(1), inPackagesOf(3), func(s *dq.Settings) { s.PackageWait = time.Second })
	s.join('A', 1, 1)
	s.send("a")
	s.now = time.Second / 2
	s.send("b")
	s.want("there is room for more")
	s.waitUntil(time.Second)
	s.want("the oldest has waited enough", "1 to A (1 of 2)", "2 to A (2 of 2)")
	s.complete(1, 2)
	s.send("a", "b")
	s.want("there is room for more")
	s.send("a")
	s.want("it is full", "3 to A (1 of 3)", "4 to A (2 of 3)", "5 to A (3 of 3)")
	s.complete(3, 4, 5)
	s.send("a")
	s.want("there is room for more")
	s.Configure(dq.DefaultSettings())
	s.want("a reload has ended the wait", "6 to A")
	assert.Equal(t, 1, s.Status().Lanes, "a reload leaves the lanes")
}

func TestMessagesGoAloneAfterAFailureInAPackage(t *testing.T) {
	s := newStory(t, onLanes(0), inPackagesOf(2))
	s.join('A', 1, 9)
	s.send("a", "a", "a", "a")
	s.want("a package", "1 to A (1 of 2)", "2 to A (2 of 2)")
	s.retry(1, dq.Retry{})
	s.want("the rest of the package has not ended")
	s.retry(2, dq.Retry{})
	s.want("alone", "1 to A")
	s.complete(1)
	s.want("alone", "2 to A")
	s.complete(2)
	s.want("later ones are packaged again", "3 to A (1 of 2)", "4 to A (2 of 2)")
}
