package core_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/queue"
)

func wantSwitch(t *testing.T, view coretest.QueueView, why string, status dq.SwitchStatus, lanes, stopEntries int) {
	t.Helper()
	const format = "%v, %d lanes, %d stop entries"
	require.Equal(t, fmt.Sprintf(format, status, lanes, stopEntries), fmt.Sprintf(format, view.Switch, view.Status.Status.Lanes, view.StopEntries), why)
}

// wantRefusal expects a command to be refused with the given words, and to change nothing.
func wantRefusal(t *testing.T, s *site, command queue.Command, reason string) {
	t.Helper()
	before := liveView(t, s.routers...)
	_, err := s.origin.Operate(jobs, "", command)
	require.ErrorContains(t, err, reason, "%+v", command)
	require.Equal(t, before, liveView(t, s.routers...), "%+v was refused", command)
}

func TestOrderedSwitchStopsOnlyKeysWithOldMessages(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		events := s.otherHost.Consumer("$events").Credit(plenty)
		member, sender := joinQueue(s.host, "tasks=10"), s.origin.Sender(jobs)
		sendKeyed(sender, "a1", "b1")
		a1 := member.WantMessages("there is one lane", "a1")[0]

		changeLanes(t, s.origin, 0, dq.BySwitch)
		wantSwitch(t, liveView(t, s.routers...), "a and b have messages in the old set", dq.Active, 0, 2)
		sendKeyed(sender, "a2", "b2", "c1", "d1")
		acceptEach(member.WantMessages("only keys with a stop entry wait", "c1", "d1"))
		wantRefusal(t, s, lanesCommand(4, dq.BySwitch), "switch")

		a1.Accept()
		wantSwitch(t, liveView(t, s.routers...), "a's last old message is complete", dq.Active, 0, 1)
		tasks := member.Take()
		require.ElementsMatch(t, []string{"b1", "a2"}, acceptEach(tasks), "the old lane and a's new one run side by side")
		wantSwitch(t, liveView(t, s.routers...), "the last stop entry has gone", dq.Inactive, 0, 0)
		member.WantMessages("b1 is complete", "b2")

		var statuses []any
		for _, event := range takeEvents(t, events, "switch-changed") {
			statuses = append(statuses, event["switch"])
		}
		require.Equal(t, []any{"started", "active", "inactive"}, statuses)
		changeLanes(t, s.origin, 4, dq.BySwitch)
	}, orderedQueue(laneCount(1)))
}

func TestOrderedSwitchOfAnIdleQueueEndsAtOnce(t *testing.T) {
	r := coretest.New(t, orderedQueue())
	member := joinQueue(r, "tasks=10")
	changeLanes(t, r, 1, dq.BySwitch)
	wantSwitch(t, liveView(t, r), "no key needs a stop entry", dq.Inactive, 1, 0)
	sendKeyed(r.Sender(jobs), "a1", "b1")
	require.EqualValues(t, 0, member.WantMessages("there is one lane now", "a1")[0].Annotation(laneAnnotation))
}

func TestOrderedSwitchDoesNotWaitForKeysThatAreSetAside(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		member, sender := joinQueue(s.host), s.origin.Sender(jobs)
		operate(t, s.origin, queue.Hold, "h")
		sendKeyed(sender, "h1", "p1", "p2", "a1", "a2", "b1")
		poison(member.WantMessage("h is held", "p1"))
		a1 := member.WantMessage("p is parked", "a1")

		changeLanes(t, s.origin, 8, dq.BySwitch)
		wantSwitch(t, liveView(t, s.routers...), "h and p belong to no set", dq.Active, 8, 2)
		operate(t, s.origin, queue.Hold, "b")
		poison(a1)
		wantSwitch(t, liveView(t, s.routers...), "a and b have left the old set too", dq.Inactive, 8, 0)

		operate(t, s.origin, queue.Resume, "*")
		operate(t, s.origin, queue.Retry, "*")
		wantKeyOrder(t, "they enter the new set", []string{"h1", "p1", "p2", "a1", "a2", "b1"}, workOff(member))
	}, orderedQueue(laneCount(1), onError(dq.Park)))
}

func TestOrderedKeysKeepTheirOrderThroughSwitchesUnderLoad(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		first, second := joinQueue(s.host, "tasks=4"), joinQueue(s.otherHost, "tasks=4")
		sender, keys := s.origin.Sender(jobs), manyKeys(12)
		for _, lanes := range []int{64, 0, 8, 1} {
			before, after := inTurns(1, 3, keys...), inTurns(4, 6, keys...)
			sendKeyed(sender, before...)
			changeLanes(t, s.origin, lanes, dq.BySwitch)
			sendKeyed(sender, after...)
			wantKeyOrder(t, "new messages wait for the old", append(before, after...), workOff(first, second))
			wantSwitch(t, liveView(t, s.routers...), "all old messages are complete", dq.Inactive, lanes, 0)
		}
	}, orderedQueue(laneCount(4), packagesOf(2)))
}

func TestOrderedClearStopsStopsTheKeysUntilTheyAreRetried(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		member, sender := joinQueue(s.host, "tasks=10"), s.origin.Sender(jobs)
		sent := sendKeyed(sender, "a1", "b1")
		a1 := member.WantMessage("there is one lane", "a1")
		changeLanes(t, s.origin, 0, dq.BySwitch)

		require.Equal(t, 2, operate(t, s.origin, queue.ClearStops, "").Keys)
		view := liveView(t, s.routers...)
		wantSwitch(t, view, "no stop entry is left", dq.Inactive, 0, 0)
		wantHeldUp(t, view, "their stop entries were deleted", "a stopped", "b stopped")
		require.Contains(t, view.KeyList[0].Cause, "stop entry")
		sent = append(sent, sendKeyed(sender, "a2", "b2", "c1")...)
		require.Equal(t, []string{"c1"}, workOff(member), "other keys flow")

		operate(t, s.origin, queue.Retry, "*")
		require.Equal(t, []string{"b1", "b2"}, workOff(member), "a1 still runs")
		a1.Accept()
		require.Equal(t, []string{"a2"}, workOff(member))
		wantAllAccepted(sent, "nothing was dropped")
	}, orderedQueue(laneCount(1)))
}

func TestOrderedDirectChangeNeedsAnEmptyQueueOrForce(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		member := joinQueue(s.host, "tasks=10")
		changeLanes(t, s.origin, 1, dq.Direct)
		sendKeyed(s.origin.Sender(jobs), "a1")
		a1 := member.WantMessage("it is the first", "a1")
		wantRefusal(t, s, lanesCommand(0, dq.Direct), "force")

		sendKeyed(s.origin.Sender(jobs), "a2", "b1")
		member.WantIdle("there is still one lane")
		changeLanes(t, s.origin, 0, dq.Forced)
		wantSwitch(t, liveView(t, s.routers...), "the procedure was skipped", dq.Inactive, 0, 0)
		member.WantMessages("b has a lane of its own, and a1 still runs", "b1")
		a1.Accept()
		member.WantMessages("a1 is complete", "a2")
	}, orderedQueue(laneCount(4)))
}

func TestOrderedRefusedCommandChangesNothing(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		member := joinQueue(s.host)
		operate(t, s.origin, queue.Hold, "h")
		sendKeyed(s.origin.Sender(jobs), "p1", "h1", "a1", "a2")
		poison(member.WantMessage("it is the first", "p1"))
		a1 := member.WantMessage("p is parked, and h is held", "a1")

		for command, reason := range map[queue.Command]string{
			{Action: queue.Resume, Pattern: "unknown"}: `"unknown"`,
			{Action: queue.Retry, Pattern: "unknown"}:  `"unknown"`,
			{Action: queue.Skip, Pattern: "a"}:         `no parked key matches "a"`,
			{Action: queue.Resume, Pattern: "p"}:       "retry or skip",
			{Action: queue.Retry, Pattern: "h"}:        "resume",
			{Action: queue.Hold}:                       "empty",
			{Action: queue.ClearStops}:                 "switch",
			{Action: "shuffle"}:                        `"shuffle"`,
			lanesCommand(-1, dq.BySwitch):              "-1",
			lanesCommand(dq.MaxLanes+1, dq.Forced):     "65536",
		} {
			wantRefusal(t, s, command, reason)
		}
		a1.Accept()
		require.Equal(t, []string{"a2"}, workOff(member))
	}, orderedQueue(onError(dq.Park)))
}

func TestOrderedCommandNeedsAnOrderedQueueWithAScheduler(t *testing.T) {
	hold := queue.Command{Action: queue.Hold, Pattern: "a"}
	r := coretest.New(t, withQueue())
	_, err := r.Operate(jobs, "", hold)
	require.ErrorContains(t, err, "start a worker")

	member := joinQueue(r)
	_, err = r.Operate("elsewhere", "", hold)
	require.ErrorContains(t, err, `"elsewhere" has no queue`)
	_, err = r.Operate(jobs, "other", hold)
	require.ErrorContains(t, err, `no queue "other"`)
	_, err = r.Operate(jobs, "", hold)
	require.ErrorContains(t, err, "not ordered")
	sendKeyed(r.Sender(jobs), "a1")
	member.WantMessage("no command took effect", "a1")
}
