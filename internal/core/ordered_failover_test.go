package core_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/queue"
)

// schedulerChanges are the ways in which the member from schedulerOn loses its role.
var schedulerChanges = map[string]func(m *cluster, scheduler *coretest.Consumer, at *coretest.Router){
	"it detaches": func(_ *cluster, scheduler *coretest.Consumer, _ *coretest.Router) { scheduler.Detach() },
	"it is outweighed": func(m *cluster, _ *coretest.Consumer, _ *coretest.Router) {
		attachMember(m.r[len(m.r)-1], "scheduler-weight=200")
	},
	"its router dies":       func(_ *cluster, _ *coretest.Consumer, at *coretest.Router) { at.Crash() },
	"its router is cut off": func(m *cluster, _ *coretest.Consumer, at *coretest.Router) { m.isolate(at) },
	"its router hangs":      func(_ *cluster, _ *coretest.Consumer, at *coretest.Router) { at.Freeze() },
}

// throughSchedulerChanges tells a story for each, on four routers: the scheduler's, two for the story, and a spare.
func throughSchedulerChanges(t *testing.T, story func(t *testing.T, m *cluster, change func()), options ...coretest.Option) {
	t.Helper()
	for name, change := range schedulerChanges {
		t.Run(name, func(t *testing.T) {
			m := newCluster(t, 4, options...)
			scheduler := schedulerOn(m.r[0])
			story(t, m, func() {
				change(m, scheduler, m.r[0])
				m.Sleep(takeoverTime)
			})
		})
	}
}

func TestOrderedKeyKeepsItsOrderThroughAChangeOfScheduler(t *testing.T) {
	for _, lanes := range []int{0, 1} {
		t.Run(fmt.Sprint(lanes, " lanes"), func(t *testing.T) {
			throughSchedulerChanges(t, func(t *testing.T, m *cluster, change func()) {
				member, sender := joinQueue(m.r[2], "tasks=5"), m.r[1].Sender(jobs)
				sent := sendKeyed(sender, "a1", "a2")
				a1 := member.WantMessage("it is the only member with credit", "a1")
				idle := joinQueue(m.r[1], "weight=9", "tasks=5")

				change()
				sent = append(sent, sendKeyed(sender, "a3")...)
				require.Empty(t, workOff(member, idle), "a1 is adopted, and keeps its key")
				a1.Accept()
				a2 := idle.WantMessages("a1 is complete", "a2")[0]
				wantRisingFences(t, a1, a2)
				a2.Accept()
				require.Equal(t, []string{"a3"}, workOff(member, idle))
				wantAllAccepted(sent, "all are complete")
			}, orderedQueue(laneCount(lanes)))
		})
	}
}

func TestOrderedKeyIsRepeatedFromWhereItsMembersRouterDied(t *testing.T) {
	m := newCluster(t, 0)
	m.grow(orderedQueue(), coretest.Skew(time.Hour)) // its successor's epoch cannot come from the clock
	m.grow(orderedQueue())
	m.grow(orderedQueue())
	doomed := joinQueue(m.r[0], "scheduler-weight=100", "weight=9")
	heir := joinQueue(m.r[1], "tasks=5")
	sent := sendKeyed(m.r[2].Sender(jobs), "a1", "a2", "a3")
	doomed.WantMessage("it is the heavier", "a1").Accept()
	lost := doomed.WantMessage("a1 is complete", "a2")

	m.r[0].Crash()
	m.Sleep(takeoverTime)
	again := heir.WantMessages("only what the dead router held is repeated", "a2")[0]
	wantRisingFences(t, lost, again)
	again.Accept()
	require.Equal(t, []string{"a3"}, workOff(heir))
	wantAllAccepted(sent, "all are complete")
}

func TestOrderedKeyStaysWithItsMemberWhenItsSendersRouterDies(t *testing.T) {
	for name, schedulerAt := range map[string]int{"the scheduler is apart": 0, "it dies too": 1, "it is with the member": 2} {
		t.Run(name, func(t *testing.T) {
			m := newCluster(t, 4, orderedQueue())
			schedulerOn(m.r[schedulerAt])
			member := joinQueue(m.r[2], "tasks=5")
			sendKeyed(m.r[1].Sender(jobs), "a1", "a2")
			orphan := member.WantMessage("it is the only member with credit", "a1")
			idle := joinQueue(m.r[3], "weight=9", "tasks=5")
			sender := m.r[3].Sender(jobs)
			m.Converge()
			sendKeyed(sender, "a3")

			m.r[1].Crash()
			m.Sleep(takeoverTime)
			sendKeyed(sender, "a4", "b1")
			require.Equal(t, []string{"b1"}, workOff(member, idle), "a member still works on a")
			orphan.Accept()
			next := idle.WantMessages("a2 has died with its router", "a3")[0]
			wantRisingFences(t, orphan, next)
			m.r[2].Crash() // or the story would last the hour for which it keeps a1's outcome
		})
	}
}

func TestOrderedKeyOfADeadRouterIsFreedWithItsMember(t *testing.T) {
	for name, free := range map[string]func(*cluster, *coretest.Consumer){
		"it detaches":              func(_ *cluster, member *coretest.Consumer) { member.Detach() },
		"its router dies":          func(m *cluster, _ *coretest.Consumer) { m.r[2].Crash() },
		"its complete time passes": func(m *cluster, _ *coretest.Consumer) { m.Sleep(20 * time.Second) },
	} {
		t.Run(name, func(t *testing.T) {
			m := newCluster(t, 3, orderedQueue())
			idle := schedulerOn(m.r[0])
			member := attachMember(m.r[2], "complete-time=20s").Credit(1)
			sendKeyed(m.r[1].Sender(jobs), "a1")
			member.WantMessage("it is the only member with credit", "a1")
			m.r[1].Crash()
			m.Sleep(takeoverTime)
			sendKeyed(m.r[0].Sender(jobs), "a2")
			idle.Credit(plenty).WantIdle("a member still works on the key")

			free(m, member)
			m.Sleep(takeoverTime)
			idle.WantMessages("nobody works on the key any more", "a2")
		})
	}
}

func TestOrderedKeyIsExclusiveInAPartitionWithAQuorum(t *testing.T) {
	m := newCluster(t, 3, orderedQueue(quorum(2)))
	minority, majority := joinQueue(m.r[0], "scheduler-weight=100"), joinQueue(m.r[1])
	senders := []*coretest.Sender{m.r[0].Sender(jobs), m.r[2].Sender(jobs)}
	m.isolate(m.r[0])
	m.Sleep(takeoverTime)

	sendKeyed(senders[1], "a1")
	m.Converge()
	sendKeyed(senders[0], "a2")
	a1 := majority.WantMessage("its side has the quorum", "a1")
	minority.WantIdle("its side has none")
	m.heal()
	require.Empty(t, workOff(minority, majority), "a1 still runs")
	a1.Accept()
	require.Equal(t, []string{"a2"}, workOff(minority, majority))
}

func TestOrderedKeyWaitsForBothSidesAfterAPartition(t *testing.T) {
	m := newCluster(t, 2, orderedQueue())
	left, right := joinQueue(m.r[0], "tasks=5"), joinQueue(m.r[1], "tasks=5")
	m.isolate(m.r[0])
	m.Sleep(takeoverTime)
	sent := sendKeyed(m.r[0].Sender(jobs), "a1", "a2")
	m.Converge()
	sent = append(sent, sendKeyed(m.r[1].Sender(jobs), "a3", "a4")...)
	a1, a3 := left.WantMessage("each side serves its senders", "a1"), right.WantMessage("there is no quorum to ask for", "a3")

	m.heal()
	a1.Accept()
	require.Empty(t, workOff(left, right), "the key is still in progress at the other member")
	a3.Accept()
	require.Equal(t, []string{"a2", "a4"}, workOff(left, right))
	wantAllAccepted(sent, "nothing is lost")
}

func TestOrderedHoldsBlocksAndLanesSurviveAChangeOfScheduler(t *testing.T) {
	throughSchedulerChanges(t, func(t *testing.T, m *cluster, change func()) {
		member, sender := joinQueue(m.r[2]), m.r[1].Sender(jobs)
		changeLanes(t, m.r[1], 7, dq.BySwitch)
		operate(t, m.r[1], queue.Hold, "h*")
		operate(t, m.r[1], queue.Hold, "lifted")
		operate(t, m.r[1], queue.Resume, "lifted")
		sendKeyed(sender, "h1", "b1")
		poison(member.WantMessage("h is held", "b1"))

		change()
		view := liveView(t, m.r[1:]...)
		wantHeldUp(t, view, "the successor has inherited them", "h held", "b blocked")
		require.Equal(t, 7, view.Status.Status.Lanes, "the latest change stands")
		sendKeyed(sender, "b2", "hh1", "lifted1")[0].WantRejected("b is still blocked", keyBlockedCondition)
		require.Equal(t, []string{"lifted1"}, workOff(member))

		operate(t, m.r[1], queue.Resume, "*")
		sendKeyed(sender, "b3")
		require.ElementsMatch(t, []string{"h1", "hh1", "b3"}, workOff(member))
	}, orderedQueue(laneCount(2)))
}

func TestOrderedParkedKeySurvivesAChangeOfScheduler(t *testing.T) {
	throughSchedulerChanges(t, func(t *testing.T, m *cluster, change func()) {
		member := joinQueue(m.r[2])
		sent := sendKeyed(m.r[1].Sender(jobs), "a1", "a2")
		poison(member.WantMessage("it is the first", "a1"))
		before := liveView(t, m.r...).KeyList

		change()
		sent = append(sent, sendKeyed(m.r[3].Sender(jobs), "a3", "b1")...)
		require.Equal(t, []string{"b1"}, workOff(member), "a is still parked")
		before[0].Messages++
		require.Equal(t, before, liveView(t, m.r[1:]...).KeyList, "the operator sees the same head, error and time")
		operate(t, m.r[3], queue.Retry, "a")
		require.Equal(t, []string{"a1", "a2", "a3"}, workOff(member))
		wantAllAccepted(sent, "all are complete")
	}, orderedQueue(onError(dq.Park)))
}

func TestOrderedCommandsOfBothSidesStandAfterAPartition(t *testing.T) {
	m := newCluster(t, 2, orderedQueue())
	left, right := joinQueue(m.r[0], "scheduler-weight=100"), joinQueue(m.r[1])
	operate(t, m.r[0], queue.Hold, "lifted")
	m.isolate(m.r[0])
	m.Sleep(takeoverTime)

	operate(t, m.r[0], queue.Hold, "left")
	changeLanes(t, m.r[0], 3, dq.BySwitch)
	m.Converge()
	operate(t, m.r[1], queue.Hold, "right")
	operate(t, m.r[1], queue.Resume, "lifted")
	changeLanes(t, m.r[1], 5, dq.BySwitch)
	sendKeyed(m.r[1].Sender(jobs), "b1")
	poison(right.WantMessage("it is its side's only member", "b1"))

	m.heal()
	view := liveView(t, m.r...)
	wantHeldUp(t, view, "nothing is lost, and a lifted hold does not return", "left held", "right held", "b blocked")
	require.Equal(t, 5, view.Status.Status.Lanes, "the latest change stands")
	sendKeyed(m.r[0].Sender(jobs), "b2", "left1", "right1", "lifted1")[0].WantRejected("the other side has blocked b", keyBlockedCondition)
	require.Equal(t, []string{"lifted1"}, workOff(left, right))
}

func TestOrderedParkedKeyOfTheLosingSideStandsAfterAPartition(t *testing.T) {
	m := newCluster(t, 2, orderedQueue(onError(dq.Park)))
	left, right := joinQueue(m.r[0], "scheduler-weight=100"), joinQueue(m.r[1])
	m.isolate(m.r[0])
	m.Sleep(takeoverTime)
	sendKeyed(m.r[1].Sender(jobs), "a1", "a2")
	poison(right.WantMessage("it is its side's only member", "a1"))

	m.heal()
	sendKeyed(m.r[0].Sender(jobs), "a3")
	require.Empty(t, workOff(left, right), "the key is parked for both")
	operate(t, m.r[0], queue.Skip, "a")
	require.Equal(t, []string{"a2", "a3"}, workOff(left, right))
}

func TestOrderedSwitchEndsWithAChangeOfSchedulerAndKeepsTheOrder(t *testing.T) {
	throughSchedulerChanges(t, func(t *testing.T, m *cluster, change func()) {
		member, sender := joinQueue(m.r[2], "tasks=5"), m.r[1].Sender(jobs)
		sendKeyed(sender, "a1", "a2", "b1")
		a1 := member.WantMessage("there is one lane", "a1")
		changeLanes(t, m.r[1], 0, dq.BySwitch)
		sendKeyed(sender, "a3", "b2")

		change()
		require.Equal(t, []string{"b1", "b2"}, workOff(member), "b has a lane of its own, and a1 still runs")
		a1.Accept()
		require.Equal(t, []string{"a2", "a3"}, workOff(member))
		wantSwitch(t, liveView(t, m.r[1:]...), "the new count stands", dq.Inactive, 0, 0)
	}, orderedQueue(laneCount(1)))
}

func TestOrderedKeyStaysWithItsMemberWhileItsSendersRouterIsCutOff(t *testing.T) {
	for name, delay := range map[string]time.Duration{"fast cables": 0, "slow cables": 50 * time.Millisecond} {
		t.Run(name, func(t *testing.T) {
			m := newCluster(t, 3, orderedQueue(quorum(2)))
			near, far := attachMember(m.r[0], "scheduler-weight=100", "weight=9"), joinQueue(m.r[1])
			sent := sendKeyed(m.r[0].Sender(jobs), "a1", "a2")
			a1 := far.WantMessage("it is the only member with credit", "a1")
			m.isolate(m.r[0])
			m.Sleep(takeoverTime)
			near.Credit(plenty).WantIdle("its side has no quorum")

			setAll(m.cables, coretest.Delay(delay))
			m.heal()
			near.WantIdle("a1 still runs on the other side")
			a1.Accept()
			m.Sleep(time.Second)
			sent[0].WantAccepted("the outcome finds its sender")
			near.WantMessages("a1 is complete", "a2")
		})
	}
}
