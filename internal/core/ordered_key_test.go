package core_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/queue"
)

func TestOrderedKeyGoesOnWhenItsMessageIsComplete(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		member := joinQueue(s.host, "tasks=10")
		sent := sendKeyed(s.origin.Sender(jobs), "a1", "a2", "b1", "a3", "b2")
		first := member.WantMessages("each key has one message in progress", "a1", "b1")

		first[0].Progress()
		member.WantIdle("a sign of life is no completion")
		first[1].Accept()
		member.WantMessages("b does not wait for a", "b2")[0].Accept()
		first[0].Accept()
		require.Equal(t, []string{"a2", "a3"}, workOff(member))
		wantAllAccepted(sent, "all are complete")
	}, orderedQueue())
}

func TestOrderedQueueTreatsMessagesWithoutKeyAsPlainTasks(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		member := attachMember(s.host, "tasks=10")
		sender := s.origin.Sender(jobs)
		sent := sendKeyed(sender, "1", "2", "3")
		tasks := member.Credit(plenty).WantMessages("they share neither a lane nor a package", "1", "2", "3")
		require.Nil(t, tasks[0].Annotation(fenceAnnotation))
		require.Nil(t, tasks[0].Annotation(laneAnnotation))

		poison(tasks[0])
		sent[0].WantRejected("there is no key to park", poisonCondition)
		sendKeyed(sender, "4")
		member.WantMessages("nor does it hold up a later one", "4")
	}, orderedQueue(laneCount(1), packagesOf(5), onError(dq.Park)))
}

func TestOrderedIsOffByDefault(t *testing.T) {
	r := coretest.New(t, withQueue())
	member := joinQueue(r, "tasks=10")
	sendKeyed(r.Sender(jobs), "a1", "a2")
	tasks := member.WantMessages("the group-id means nothing to this queue", "a1", "a2")
	require.Nil(t, tasks[0].Annotation(fenceAnnotation))
}

func TestOrderedKeyKeepsItsOrderThroughAnotherAttempt(t *testing.T) {
	for name, end := range map[string]func(*coretest.Received){
		"modified":           askForRetry,
		"undeliverable-here": func(m *coretest.Received) { m.Modify(true, true) },
		"released":           (*coretest.Received).Release,
		"detached":           func(m *coretest.Received) { m.Consumer.Detach() },
		"hung up":            func(m *coretest.Received) { m.Consumer.Peer.HangUp() },
		"accept time":        func(*coretest.Received) {},
		"complete time":      (*coretest.Received).Progress,
	} {
		t.Run(name, func(t *testing.T) {
			atEachSite(t, func(t *testing.T, s *site) {
				first := attachMember(s.host, "weight=2", "tasks=5", "accept-time=1s", "complete-time=2s").Credit(1)
				second := joinQueue(s.otherHost, "tasks=5")
				sent := sendKeyed(s.origin.Sender(jobs), "a1", "a2", "a3")
				failed := first.WantMessage("it is the heavier", "a1")
				second.WantIdle("the key is in progress at the other")

				end(failed)
				s.Sleep(2 * time.Second)
				again := second.WantMessages("the key starts again where it stood", "a1")[0]
				wantRisingFences(t, failed, again)
				again.Accept()
				require.Equal(t, []string{"a2", "a3"}, workOff(second))
				wantAllAccepted(sent, "all are complete")
			}, orderedQueue())
		})
	}
}

func TestOrderedPauseHoldsUpOnlyItsKey(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		member := joinQueue(s.host, "tasks=5")
		sendKeyed(s.origin.Sender(jobs), "a1", "a2", "b1", "b2")
		askForRetry(member.WantMessage("it is the oldest", "a1"))
		require.Equal(t, []string{"b1", "b2"}, workOff(member), "the lane goes on with its other key")

		s.Sleep(retryDelay)
		require.Equal(t, []string{"a1", "a2"}, workOff(member))
	}, orderedQueue(laneCount(1)))
}

// timeOutFirst has a1 time out at one member, and returns that attempt and the next.
func timeOutFirst(s *site) (late, current *coretest.Received, sent []*coretest.Sent) {
	slow := attachMember(s.host, "weight=2", "complete-time=1s").Credit(1)
	other := joinQueue(s.otherHost, "tasks=5")
	sent = sendKeyed(s.origin.Sender(jobs), "a1", "a2", "a3")
	late = slow.WantMessage("it is the heavier", "a1")
	s.Sleep(time.Second)
	return late, other.WantMessages("the complete time has passed", "a1")[0], sent
}

func TestOrderedLateAcceptanceLeavesTheKeyWithTheRunningAttempt(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		late, current, sent := timeOutFirst(s)
		late.Accept()
		late.Consumer.Credit(plenty)
		sent[0].WantAccepted("the first outcome of any attempt is the sender's")
		late.Consumer.WantIdle("the other member still works on the key")
		current.Consumer.WantIdle("it still works on a1")

		poison(current)
		require.Equal(t, []string{"a2", "a3"}, workOff(late.Consumer, current.Consumer), "a second outcome is ignored")
	}, orderedQueue())
}

func TestOrderedLateOutcomeDoesNotTouchTheNextMessage(t *testing.T) {
	for name, end := range map[string]func(*coretest.Received){
		"accepted": (*coretest.Received).Accept, "rejected": poison, "modified": askForRetry, "released": (*coretest.Received).Release,
	} {
		t.Run(name, func(t *testing.T) {
			atEachSite(t, func(t *testing.T, s *site) {
				late, current, sent := timeOutFirst(s)
				current.Accept()
				next := current.Consumer.WantMessage("a1 is complete", "a2")

				end(late)
				s.Sleep(time.Second)
				sent[1].WantUnsettled("the outcome was for a1")
				current.Consumer.WantIdle("a2 is still in progress")
				next.Accept()
				require.Equal(t, []string{"a3"}, workOff(current.Consumer))
			}, orderedQueue())
		})
	}
}

func TestOrderedLateRejectionFailsTheKey(t *testing.T) {
	atEachSite(t, func(_ *testing.T, s *site) {
		late, current, sent := timeOutFirst(s)
		poison(late)
		current.Accept()
		sent[0].WantRejected("the rejection came first", poisonCondition)
		sent[1].WantRejected("its key is blocked", keyBlockedCondition)
		current.Consumer.WantIdle("nothing follows a message that has failed")
	}, orderedQueue())
}

func TestOrderedKeyMovesToAnotherMemberOnlyBetweenMessages(t *testing.T) {
	atEachSite(t, func(_ *testing.T, s *site) {
		first := joinQueue(s.host, "tasks=5")
		sendKeyed(s.origin.Sender(jobs), "a1", "a2", "a3")
		a1 := first.WantMessage("it is the only member", "a1")
		newcomer := joinQueue(s.otherHost, "weight=9", "tasks=5")
		newcomer.WantIdle("the key is in progress at the other")

		a1.Accept()
		a2 := newcomer.WantMessage("it is the heavier", "a2")
		tellQueue(newcomer, "leave", "").WantAccepted("it is a member")
		first.WantIdle("a member that leaves still finishes its task")
		a2.Accept()
		first.WantMessages("the other has left", "a3")
	}, orderedQueue())
}

func TestOrderedKeysOutlastTheLastMember(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		member := joinQueue(s.host)
		s.dismissScheduler()
		sender := s.origin.Sender(jobs)
		sendKeyed(sender, "a1", "b1", "a2")
		before := member.WantMessage("it is the oldest", "a1")
		member.Detach()
		sendKeyed(sender, "b2", "a3")
		s.Sleep(coretest.DefaultLinger / 2)

		successor := joinQueue(s.otherHost)
		after := successor.WantMessage("it has kept its place", "a1")
		wantRisingFences(t, before, after)
		after.Accept()
		wantKeyOrder(t, "the queue has lingered", []string{"b1", "a2", "b2", "a3"}, workOff(successor))
	}, orderedQueue())
}

func TestOrderedKeyFollowsTheOrderOfArrivalBetweenLinks(t *testing.T) {
	for name, skews := range map[string][3]time.Duration{
		"equal clocks":         {},
		"a sender's is ahead":  {time.Hour, 0, 0},
		"a sender's is behind": {-time.Hour, 0, 0},
		"the other's is ahead": {0, time.Hour, 0},
		"the scheduler's is":   {0, 0, time.Hour},
		"all differ":           {time.Minute, -time.Minute, time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			m := newCluster(t, 0)
			for _, skew := range skews {
				m.grow(orderedQueue(), coretest.Skew(skew))
			}
			member := attachMember(m.r[2], "tasks=5")
			senders := []*coretest.Sender{m.r[0].Sender(jobs), m.r[1].Sender(jobs), m.r[2].Sender(jobs), m.r[0].Sender(jobs)}
			m.Sleep(2 * heartbeat)

			bodies := inTurns(1, 12, "a")
			for i, body := range bodies {
				sendKeyed(senders[i%len(senders)], body)
				m.Sleep(10 * time.Millisecond)
			}
			require.Equal(t, bodies, workOff(member.Credit(plenty)))
		})
	}
}

func TestOrderedKeyIsExclusiveBetweenSendersRouters(t *testing.T) {
	m := newCluster(t, 3, orderedQueue())
	first, second := joinQueue(m.r[0], "tasks=5"), joinQueue(m.r[1], "tasks=5")
	sendKeyed(m.r[2].Sender(jobs), "a1")
	m.Converge()
	sendKeyed(m.r[1].Sender(jobs), "a2")
	running := append(first.Take(), second.Take()...)
	require.Equal(t, []string{"a1"}, acceptEach(running), "a key is one, wherever its messages come from")
	require.Equal(t, []string{"a2"}, workOff(first, second))
}

func wantRisingFences(t *testing.T, handouts ...*coretest.Received) {
	t.Helper()
	last := ""
	for _, m := range handouts {
		fence, _ := m.Annotation(fenceAnnotation).(string)
		require.Greater(t, fence, last, "the fence of %q should sort above all before it", m.Body())
		last = fence
	}
}

func TestOrderedFenceRisesWithEachHandOut(t *testing.T) {
	r := coretest.New(t, orderedQueue())
	var handouts []*coretest.Received
	startReflex(r.World, joinQueue(r), func(m *coretest.Received) {
		handouts = append(handouts, m)
		m.Accept()
	})
	// Enough for the count to gain digits, and with a fence of the sender's own.
	sendNumbered(r.Sender(jobs), coretest.Message{GroupID: "a", Annotations: map[any]any{fenceAnnotation: "zzz"}}, 1, 300)
	require.Len(t, handouts, 300)
	wantRisingFences(t, handouts...)
}

func TestOrderedQueueWorksBetweenEdges(t *testing.T) {
	hub, _ := chain(t, 1, orderedQueue())
	origin, _ := branch(hub[0], coretest.Edge(), orderedQueue())
	host, _ := branch(hub[0], coretest.Edge(), orderedQueue())
	member := joinQueue(host, "tasks=5")
	operate(t, host, queue.Hold, "h")
	sendKeyed(origin.Sender(jobs), "a1", "h1", "a2")
	member.WantMessages("h is held, and a2 waits", "a1")[0].Accept()
	member.WantMessages("a1 is complete", "a2")
}

func TestOrderedEventsOfATaskNameItsKey(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		member, events := joinQueue(s.host), s.otherHost.Consumer("$events").Credit(plenty)
		sendKeyed(s.origin.Sender(jobs), "a1")
		for _, step := range []struct {
			end   func(*coretest.Received)
			event string
		}{{askForRetry, "task-reassigned"}, {poison, "task-failed"}} {
			m := member.WantMessage("it is the only task", "a1")
			step.end(m)
			s.Sleep(retryDelay)
			told := takeEvents(t, events, step.event)
			require.Len(t, told, 1, step.event)
			require.Subset(t, told[0], map[string]any{"key": "a", "task": taskIDOf(m)})
		}
	}, orderedQueue())
}
