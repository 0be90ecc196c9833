package core_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/coretest"
)

// splitTime is enough for each side of a partition to give the other up, and to elect.
const splitTime = coretest.DefaultLinkTimeout + leaveAfter + activation

// partitions are the ways in which a cable can part two routers.
var partitions = map[string]func(*coretest.Cable){"cut": (*coretest.Cable).Cut, "black hole": (*coretest.Cable).BlackHole}

func TestQueueEachSideOfPartitionServesItsOwnSenders(t *testing.T) {
	for name, part := range partitions {
		t.Run(name, func(t *testing.T) {
			r, cables := chain(t, 4, withQueue())
			cables[1].Set(coretest.Redial(time.Second))
			west, east := joinQueue(r[1], "name=west", "scheduler-weight=9"), joinQueue(r[2], "name=east")
			fromWest, fromEast := r[0].Sender(jobs), r[3].Sender(jobs)
			takeovers(r...)

			part(cables[1])
			r[0].Sleep(splitTime)
			apart := wantScheduler(t, r, "its side has no other", "east")
			sent := append(sendEach(fromWest, "w1", "w2"), sendEach(fromEast, "e1", "e2")...)
			held := append(west.WantMessages("it serves its side", "w1"), east.WantMessages("it serves its side", "e1")...)

			cables[1].Restore()
			r[0].Sleep(2 * time.Second)
			require.Greater(t, wantScheduler(t, r, "the usual election decides", "west"), apart, "under a new epoch")
			west.WantIdle("what runs is adopted")
			east.WantIdle("what runs is adopted")
			acceptEach(held)
			require.ElementsMatch(t, []string{"w2", "e2"}, acceptEach(append(west.Take(), east.Take()...)))
			wantAllAccepted(sent, "nothing is lost")
		})
	}
}

func TestQueueEqualSchedulersThatMeetLeaveLowestName(t *testing.T) {
	r, cables := chain(t, 2, withQueue())
	cables[0].Cut()
	r[0].Sleep(splitTime)
	joinQueue(r[0], "name=a")
	r[0].Sleep(time.Second)
	joinQueue(r[1], "name=b")
	last := wantScheduler(t, r, "it is the first member on its side", "b")

	cables[0].Restore()
	r[0].Converge()
	require.Greater(t, wantScheduler(t, r, "both are incumbents", "a"), last)
	r[0].Sleep(time.Minute)
	require.Empty(t, takeovers(r...), "that settles it")
}

func TestQueueTaskThatRanOnBothSidesIsSettledOnce(t *testing.T) {
	r, cables := chain(t, 2, withQueue())
	near, far := joinQueue(r[0], "scheduler-weight=9"), joinQueue(r[1], "weight=9")
	sender := r[0].Sender(jobs)
	sent := sender.Send("one")
	first := far.WantMessage("it is the heaviest", "one")

	cables[0].Cut()
	r[0].Sleep(splitTime)
	second := wantAttempt(t, near, "for all that this side knows, the member has died", "one", 2)
	first.Accept()
	cables[0].Restore()
	r[0].Sleep(time.Second)
	sent.WantAccepted("the first outcome from any attempt counts")
	second.Reject("app:late", "ignored")

	sendEach(sender, "two", "three")
	far.WantMessage("its slot is free", "two")
	near.WantMessage("its slot is free", "three")
}

func TestQueueSideWithoutMemberLingers(t *testing.T) {
	r, cables := chain(t, 2, withQueue())
	member, sender := joinQueue(r[1]), r[0].Sender(jobs)
	sent := sendEach(sender, "running", "waiting")
	member.WantMessage("it has room", "running")

	cables[0].Cut()
	r[0].Sleep(coretest.DefaultLinger)
	sent[1].WantUnsettled("the linger time began when the member was given up")
	r[0].Sleep(leaveAfter + time.Second)
	sent[0].WantRejected("a member had it", inDoubtCondition)
	sent[1].WantRejected("no member had it", undeliveredCondition)
}

func TestQueueAssignsOnlyWithQuorum(t *testing.T) {
	for name, part := range partitions {
		t.Run(name, func(t *testing.T) {
			r, cables := chain(t, 3, withQueue(quorum(2)))
			cables[0].Set(coretest.Redial(time.Second))
			few, many := joinQueue(r[0], "scheduler-weight=9", "weight=9", "tasks=2"), joinQueue(r[2])
			fromFew := r[0].Sender(jobs)
			running := fromFew.Send("running")
			held := few.WantMessage("all three are in reach", "running")

			part(cables[0])
			r[0].Sleep(splitTime)
			stuck := fromFew.Send("stuck")
			r[1].Sender(jobs).Send("served")
			many.WantMessage("its side has two routers, its own included", "served").Accept()
			held.Accept()
			running.WantAccepted("an outcome needs no quorum")
			r[0].Sleep(2 * coretest.DefaultLinger)
			few.WantIdle("its scheduler reaches one router")
			stuck.WantUnsettled("the queue has a member, so the task waits")

			cables[0].Restore()
			r[0].Sleep(2 * time.Second)
			wantAttempt(t, few, "the quorum is back", "stuck", 1).Accept()
			stuck.WantAccepted("nothing is lost")
		})
	}
}

func TestQueueQuorumCountsInteriorRoutersWithoutMembers(t *testing.T) {
	r, _ := chain(t, 1, withQueue(quorum(2)))
	member := joinQueue(r[0])
	r[0].Sender(jobs).Send("one")
	branch(r[0], coretest.Edge())
	r[0].Sleep(activation)
	member.WantIdle("an edge does not count")
	branch(r[0])
	r[0].Sleep(activation) // the longest that a scheduler waits to hear from it
	member.WantMessage("there are two routers now", "one")
}

func TestQueueQuorumOfOneIsMetAlone(t *testing.T) {
	r := coretest.New(t, withQueue(quorum(1)))
	member := joinQueue(r)
	r.Sender(jobs).Send("one")
	member.WantMessage("its own router is included", "one")
}

func TestQueueWorksBetweenEdges(t *testing.T) {
	r, _ := chain(t, 2, withQueue())
	origin, _ := branch(r[0], coretest.Edge(), withQueue())
	host, _ := branch(r[1], coretest.Edge(), withQueue())
	other, _ := branch(r[1], coretest.Edge(), withQueue())
	edges := []*coretest.Router{origin, host, other}
	first, second := joinQueue(host, "name=first", "scheduler-weight=9", "weight=9"), joinQueue(other, "name=second")
	sent := sendEach(origin.Sender(jobs), "1", "2", "3")
	first.WantMessage("it is the heaviest", "1")
	held := second.WantMessage("the overflow is its", "2")
	origin.Sleep(3 * activation)
	require.Len(t, takeovers(edges...), 1, "one edge hears another's heartbeat")

	host.Crash()
	origin.Sleep(activation)
	wantScheduler(t, edges, "it alone is left", "second")
	held.Accept()
	wantAttempt(t, second, "its member died", "1", 2).Accept()
	wantAttempt(t, second, "it has waited", "3", 1).Accept()
	wantAllAccepted(sent, "each was completed")
}

func TestQueueOnEdgeOutlivesOneUplink(t *testing.T) {
	r, _ := chain(t, 2, withQueue())
	edge, uplink := branch(r[0], coretest.Edge(), withQueue())
	edge.Join(edge, r[1], coretest.Cost(5))
	edge.Converge()
	member := joinQueue(edge, "scheduler-weight=9")
	attachMember(r[0])
	sent := sendEach(r[0].Sender(jobs), "1", "2")
	held := member.WantMessage("it alone has credit", "1")
	takeovers(edge, r[0], r[1])

	uplink.BlackHole()
	held.Accept()
	edge.Sleep(3 * activation)
	require.Empty(t, takeovers(edge, r[0], r[1]), "one bad link deposes nobody")
	wantAttempt(t, member, "nothing is repeated", "2", 1).Accept()
	wantAllAccepted(sent, "the outcomes take the other uplink")
}

func TestQueueIsKnownToRouterThatJoinsLater(t *testing.T) {
	r, _ := chain(t, 1, withQueue())
	member := joinQueue(r[0])
	r[0].Sleep(time.Minute)
	late, _ := branch(r[0])
	sent := late.Sender(jobs).Send("one")
	member.WantMessage("a router needs no rule to send to a queue", "one").Accept()
	sent.WantAccepted("the member accepted")
}

func TestQueueServesRouterThatHasBeenIdle(t *testing.T) {
	r, _ := chain(t, 2, withQueue())
	member, sender := joinQueue(r[1]), r[0].Sender(jobs)
	for _, idle := range []time.Duration{0, 10*time.Second - instant, 10 * time.Second, time.Minute} {
		r[0].Sleep(idle)
		sent := sender.Send("one")
		member.WantMessage("however long its router has had no task", "one").Accept()
		sent.WantAccepted("the member accepted")
	}
}
