package core_test

import (
	"cmp"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/dq"
)

func TestOrderedKeysEachHaveALaneWhereLanesIsZero(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		member := joinQueue(s.host, "tasks=100")
		keys := manyKeys(50)
		sendKeyed(s.origin.Sender(jobs), inTurns(1, 2, keys...)...)
		first := member.WantMessages("no key waits for another", inTurns(1, 1, keys...)...)
		require.Nil(t, first[0].Annotation(laneAnnotation), "lanes have no numbers")
		require.Len(t, liveView(t, s.routers...).LaneList, 50)

		acceptEach(first)
		require.Equal(t, inTurns(2, 2, keys...), workOff(member))
		require.Empty(t, liveView(t, s.routers...).LaneList, "nothing is kept for an idle key")
	}, orderedQueue())
}

func TestOrderedLanesBoundTheParallelism(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		first, second := joinQueue(s.host, "tasks=100"), joinQueue(s.otherHost, "tasks=100")
		bodies := inTurns(1, 2, manyKeys(40)...)
		sendKeyed(s.origin.Sender(jobs), bodies...)

		var done []string
		laneOf, widest := map[string]any{}, 0
		for tasks := append(first.Take(), second.Take()...); len(tasks) > 0; tasks = append(first.Take(), second.Take()...) {
			busy := map[any]bool{}
			for _, m := range tasks {
				key, lane := keyOf(m.Body()), m.Annotation(laneAnnotation)
				require.Contains(t, []any{int64(0), int64(1), int64(2)}, lane)
				require.False(t, busy[lane], "a lane has one task in progress at a time")
				require.Equal(t, cmp.Or(laneOf[key], lane), lane, "a key stays on its lane")
				busy[lane], laneOf[key] = true, lane
			}
			done, widest = append(done, acceptEach(tasks)...), max(widest, len(tasks))
		}
		require.Equal(t, 3, widest, "the keys are spread over all lanes")
		wantKeyOrder(t, "each lane keeps the order", bodies, done)
	}, orderedQueue(laneCount(3)))
}

// wantPackage expects exactly one package to have arrived.
func wantPackage(t *testing.T, member *coretest.Consumer, why string, bodies ...string) []*coretest.Received {
	t.Helper()
	messages := member.WantMessages(why, bodies...)
	for i, m := range messages {
		require.EqualValues(t, i, m.Annotation(packageIndexAnnotation), why)
		require.EqualValues(t, len(bodies), m.Annotation(packageSizeAnnotation), why)
	}
	wantRisingFences(t, messages...)
	return messages
}

func TestOrderedPackageIsOneMessageByDefault(t *testing.T) {
	r := coretest.New(t, orderedQueue(laneCount(1)))
	member := attachMember(r, "tasks=5")
	sendKeyed(r.Sender(jobs), "a1", "a2", "b1")
	wantPackage(t, member.Credit(plenty), "package_messages is 1", "a1")
}

func TestOrderedPackageIsOneTaskOfALanesMessages(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		member := attachMember(s.host, "tasks=1", "weight=2")
		sent := sendKeyed(s.origin.Sender(jobs), "a1", "b1", "a2", "b2", "a3")
		first := wantPackage(t, member.Credit(plenty), "package_messages is 3", "a1", "b1", "a2")
		idle := joinQueue(s.otherHost)

		first[1].Accept()
		sent[1].WantAccepted("each message is settled by itself")
		sent[0].WantUnsettled("its neighbour's outcome is not its own")
		first[0].Accept()
		idle.WantIdle("the lane's task is in progress until all of it is settled")
		first[2].Accept()
		acceptEach(wantPackage(t, member, "the rest does not wait for more", "b2", "a3"))
		wantAllAccepted(sent, "all are complete")
	}, orderedQueue(laneCount(1), packagesOf(3)))
}

func TestOrderedPackagesComeInRunsOfOneKeyWhereLanesIsZero(t *testing.T) {
	atEachSite(t, func(_ *testing.T, s *site) {
		member := attachMember(s.host, "tasks=2")
		sendKeyed(s.origin.Sender(jobs), "a1", "b1", "c1", "a2", "b2", "c2")
		member.Credit(plenty).WantMessages("it has room for two packages", "a1", "a2", "b1", "b2")
	}, orderedQueue(packagesOf(5)))
}

func TestOrderedPackageIsBoundedByBytes(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		member, sender := attachMember(s.host), s.origin.Sender(jobs)
		sendNumbered(sender, coretest.Message{GroupID: "a", Size: 1000}, 1, 3)
		sendNumbered(sender, coretest.Message{GroupID: "a", Size: 9000}, 4, 4)
		sendNumbered(sender, coretest.Message{GroupID: "a"}, 5, 5)
		acceptEach(wantPackage(t, member.Credit(plenty), "a third would exceed package_bytes", "1", "2"))
		acceptEach(wantPackage(t, member, "5 may not pass 4", "3"))
		acceptEach(wantPackage(t, member, "a message that is too large for any package goes alone", "4"))
		wantPackage(t, member, "it is the last", "5")
	}, orderedQueue(packagesOf(10), func(q *core.QueueRule) { q.Settings.PackageBytes = 2500 }))
}

func TestOrderedPackageIsBoundedByCredit(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		member := attachMember(s.host)
		sendKeyed(s.origin.Sender(jobs), inTurns(1, 6, "a")...)
		acceptEach(wantPackage(t, member.Credit(2), "it has credit for two", "a1", "a2"))
		member.WantIdle("its credit is used up")
		wantPackage(t, member.Credit(3), "it has credit for three", "a3", "a4", "a5")
	}, orderedQueue(packagesOf(10)))
}

func TestOrderedPackageWaitsForMore(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		member, sender := joinQueue(s.host), s.origin.Sender(jobs)
		sendKeyed(sender, "a1")
		s.Sleep(time.Second - instant)
		sendKeyed(sender, "a2")
		member.WantIdle("package_wait has not passed")
		s.Sleep(instant)
		acceptEach(wantPackage(t, member, "the wait counts from the first message", "a1", "a2"))

		sendKeyed(sender, "a3", "a4", "a5")
		wantPackage(t, member, "a full package waits for nothing", "a3", "a4", "a5")
	}, orderedQueue(packagesOf(3), func(q *core.QueueRule) { q.Settings.PackageWait = time.Second }))
}

func TestOrderedPackagesKeepTheOrderBetweenSendersRouters(t *testing.T) {
	m := newCluster(t, 3, orderedQueue(packagesOf(10)))
	member := attachMember(m.r[2], "tasks=5")
	senders := []*coretest.Sender{m.r[0].Sender(jobs), m.r[1].Sender(jobs)}
	for i, bodies := range [][]string{{"a1", "a2"}, {"a3", "a4"}, {"a5"}} {
		sendKeyed(senders[i%2], bodies...)
		m.Converge()
	}
	acceptEach(wantPackage(t, member.Credit(plenty), "a package holds the messages of one router", "a1", "a2"))
	acceptEach(wantPackage(t, member, "they arrived next", "a3", "a4"))
	wantPackage(t, member, "it arrived last", "a5")
}

func TestOrderedPackageGoesOneAtATimeAfterAFailureInItsMiddle(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		member := attachMember(s.host, "tasks=5")
		sent := sendKeyed(s.origin.Sender(jobs), "a1", "a2", "a3", "a4")
		messages := wantPackage(t, member.Credit(plenty), "all four waited", "a1", "a2", "a3", "a4")
		other := joinQueue(s.otherHost)
		messages[0].Accept()
		askForRetry(messages[1])
		s.Sleep(time.Second)
		other.WantIdle("the member still holds messages of the key")
		other.Detach()

		messages[2].Release()
		messages[3].Release()
		s.Sleep(time.Second)
		for i, attempt := range []int{2, 1, 1} {
			again := wantPackage(t, member, "after a failure they go alone", messages[i+1].Body())[0]
			require.EqualValues(t, attempt, again.Annotation(attemptAnnotation), "a release uses no attempt")
			again.Accept()
		}
		wantAllAccepted(sent, "all are complete")
	}, orderedQueue(packagesOf(5)))
}

func TestOrderedPackageWithAPoisonMessageFailsOnlyItsKey(t *testing.T) {
	for policy, want := range map[dq.OnError][]string{dq.Park: {"b3"}, dq.Block: {"b3"}, dq.Skip: {"a3", "a4", "b3"}} {
		t.Run(policy.String(), func(t *testing.T) {
			atEachSite(t, func(t *testing.T, s *site) {
				member := attachMember(s.host)
				sent := sendKeyed(s.origin.Sender(jobs), "a1", "a2", "b1", "a3", "b2", "a4", "b3")
				messages := wantPackage(t, member.Credit(plenty), "package_messages is 5", "a1", "a2", "b1", "a3", "b2")
				messages[0].Accept()
				poison(messages[1])
				messages[2].Accept()
				messages[3].Release()
				messages[4].Accept()

				rest := startReflex(s.World, member, (*coretest.Received).Accept)
				s.Sleep(time.Second)
				wantKeyOrder(t, "the lane goes on, and the key follows on_error", want, rest.bodies)
				if policy == dq.Block {
					sent[3].WantRejected("it was released behind the failed one", keyBlockedCondition)
				}
			}, orderedQueue(laneCount(1), packagesOf(5), onError(policy)))
		})
	}
}

func TestOrderedPackageIsRepeatedFromItsFirstUnsettledMessage(t *testing.T) {
	for name, lose := range map[string]func(*coretest.Consumer){
		"the member detaches": (*coretest.Consumer).Detach, "the complete time passes": func(*coretest.Consumer) {},
	} {
		t.Run(name, func(t *testing.T) {
			atEachSite(t, func(t *testing.T, s *site) {
				member := attachMember(s.host, "complete-time=1s")
				sent := sendKeyed(s.origin.Sender(jobs), "a1", "a2", "a3")
				wantPackage(t, member.Credit(3), "all three waited", "a1", "a2", "a3")[0].Accept()
				heir := joinQueue(s.otherHost, "tasks=5")

				lose(member)
				s.Sleep(time.Second)
				acceptEach(wantPackage(t, heir, "after a failure they go alone", "a2"))
				acceptEach(wantPackage(t, heir, "a2 is complete", "a3"))
				wantAllAccepted(sent, "all are complete")
			}, orderedQueue(packagesOf(5)))
		})
	}
}

func TestOrderedPackageIsAdoptedAsAWhole(t *testing.T) {
	throughSchedulerChanges(t, func(t *testing.T, m *cluster, change func()) {
		member := attachMember(m.r[2], "tasks=2")
		sendKeyed(m.r[1].Sender(jobs), inTurns(1, 5, "a")...)
		messages := wantPackage(t, member.Credit(plenty), "package_messages is 3", "a1", "a2", "a3")
		messages[0].Accept()

		change()
		sendKeyed(m.r[1].Sender(jobs), "b1")
		member.WantMessages("the package takes only one of its two tasks", "b1")[0].Accept()
		messages[1].Accept()
		member.WantIdle("a3 is in progress")
		messages[2].Accept()
		wantPackage(t, member, "a new scheduler is no failure of the messages", "a4", "a5")
	}, orderedQueue(packagesOf(3)))
}

func TestOrderedPackageThatIsTooLongOnItsWayGoesOneAtATime(t *testing.T) {
	r, cables := chain(t, 2, orderedQueue(packagesOf(10)))
	member := attachMember(r[1])
	sent := sendNumbered(r[0].Sender(jobs), coretest.Message{GroupID: "a", Size: 50 * kib}, 1, 10)
	cables[0].Set(coretest.Bandwidth(50 * kib))
	done := startReflex(r[0].World, member.Credit(plenty), func(m *coretest.Received) {
		require.EqualValues(t, 1, m.Annotation(packageSizeAnnotation), "the ten would take 10 s")
		require.EqualValues(t, 1, m.Annotation(attemptAnnotation), "no member had it before")
		m.Accept()
	})
	r[0].Sleep(time.Minute)
	require.Equal(t, numbers(1, 10), done.bodies)
	wantAllAccepted(sent, "all are complete")
}
