package core_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/queue"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// waysToFail make the first attempt at a message its last, where max_attempts is 1.
var waysToFail = map[wire.Condition]func(*coretest.Received){poisonCondition: poison, maxAttemptsCondition: askForRetry}

// afterAFailure tells a story for each way to fail and each site. It starts when a1 has failed, with a2, b1 and a3 behind it in one lane.
func afterAFailure(t *testing.T, policy dq.OnError, story func(*testing.T, *failedKey)) {
	t.Helper()
	for cause, fail := range waysToFail {
		t.Run(string(cause), func(t *testing.T) {
			atEachSite(t, func(t *testing.T, s *site) {
				f := &failedKey{
					site: s, cause: cause, member: joinQueue(s.host), sender: s.origin.Sender(jobs),
					letters: s.otherHost.Consumer(failedJobs).Credit(plenty), events: s.otherHost.Consumer("$events").Credit(plenty),
				}
				f.sent = sendKeyed(f.sender, "a1", "a2", "b1", "a3")
				a1 := f.member.WantMessage("it is the first", "a1")
				f.task = taskIDOf(a1)
				fail(a1)
				story(t, f)
			}, orderedQueue(laneCount(1), maxAttempts(1), deadLetterTo(failedJobs), onError(policy)))
		})
	}
}

type failedKey struct {
	*site
	member, letters, events *coretest.Consumer
	sender                  *coretest.Sender
	sent                    []*coretest.Sent
	task                    string
	cause                   wire.Condition
}

// wantTold expects the listing and one event to name the key, the message and the error.
func (f *failedKey) wantTold(t *testing.T, state string) {
	t.Helper()
	view := liveView(t, f.routers...)
	wantHeldUp(t, view, "a1 has failed", "a "+state)
	require.Equal(t, f.task, view.KeyList[0].Task)
	require.Contains(t, view.KeyList[0].Cause, f.cause)

	events := takeEvents(t, f.events, "key-"+state)
	require.Len(t, events, 1)
	require.Subset(t, events[0], map[string]any{"address": jobs, "queue": "default", "key": "a", "task": f.task})
	require.Contains(t, events[0]["cause"], f.cause)
}

func TestOrderedParkedKeyLinesUpUntilItIsRetried(t *testing.T) {
	afterAFailure(t, dq.Park, func(t *testing.T, f *failedKey) {
		f.sent = append(f.sent, sendKeyed(f.sender, "a4", "b2")...)
		require.Equal(t, []string{"b1", "b2"}, workOff(f.member), "the lane goes on with its other keys")
		f.Sleep(2 * coretest.DefaultLinger)
		f.sent[0].WantUnsettled("the failed message stays")
		f.letters.WantIdle("the failed message stays")
		f.wantTold(t, "parked")

		require.Equal(t, 1, operate(t, f.origin, queue.Retry, "a").Keys)
		wantAttempt(t, f.member, "a retry starts afresh", "a1", 1).Accept()
		require.Equal(t, []string{"a2", "a3", "a4"}, workOff(f.member))
		wantAllAccepted(f.sent, "all are complete")
		wantHeldUp(t, liveView(t, f.routers...), "the key is well again")
	})
}

func TestOrderedParkedKeyGoesOnWhenItsMessageIsSkipped(t *testing.T) {
	afterAFailure(t, dq.Park, func(t *testing.T, f *failedKey) {
		require.Equal(t, []string{"b1"}, workOff(f.member))
		operate(t, f.origin, queue.Retry, f.task)
		waysToFail[f.cause](f.member.WantMessage("the message's id stands for its key", "a1"))
		f.member.WantIdle("the key is parked again")

		operate(t, f.origin, queue.Skip, "a")
		acceptEach(f.letters.WantMessages("a skipped message is dead-lettered", "a1"))
		f.sent[0].WantRejected("it was skipped", f.cause)
		require.Equal(t, []string{"a2", "a3"}, workOff(f.member))
	})
}

func TestOrderedBlockedKeyRejectsLaterMessagesUntilItIsResumed(t *testing.T) {
	afterAFailure(t, dq.Block, func(t *testing.T, f *failedKey) {
		late := sendKeyed(f.otherHost.Sender(jobs), "a4")[0]
		require.Contains(t, acceptEach(f.letters.Take()), "a1")
		f.sent[0].WantRejected("it has failed", f.cause)
		for _, sent := range []*coretest.Sent{f.sent[1], f.sent[3], late} {
			require.Contains(t, sent.WantRejected("its key is blocked", keyBlockedCondition).Description, f.cause)
		}
		require.Equal(t, []string{"b1"}, workOff(f.member), "the lane goes on with its other keys")
		f.wantTold(t, "blocked")

		require.Equal(t, 1, operate(t, f.origin, queue.Resume, "a").Keys)
		sendKeyed(f.sender, "a5")
		require.Equal(t, []string{"a5"}, workOff(f.member))
	})
}

func TestOrderedSkipGoesOnWithTheKey(t *testing.T) {
	afterAFailure(t, dq.Skip, func(t *testing.T, f *failedKey) {
		acceptEach(f.letters.WantMessages("it has failed", "a1"))
		f.sent[0].WantRejected("it has failed", f.cause)
		wantKeyOrder(t, "later messages go on", []string{"a2", "b1", "a3"}, workOff(f.member))
		wantHeldUp(t, liveView(t, f.routers...), "there is nothing for an operator to do")
	})
}

func TestOrderedExpiredMessageFailsItsKeyInItsTurn(t *testing.T) {
	for policy, want := range map[dq.OnError][]string{dq.Park: {"a2"}, dq.Block: {"a2"}, dq.Skip: {"a2", "a4"}} {
		t.Run(policy.String(), func(t *testing.T) {
			atEachSite(t, func(t *testing.T, s *site) {
				member, sender := joinQueue(s.host), s.origin.Sender(jobs)
				sendKeyed(sender, "a1", "a2")
				expiring := sender.SendMessage(coretest.Message{Body: "a3", GroupID: "a", TTL: time.Second})
				sendKeyed(sender, "a4")
				s.Sleep(2 * time.Second)
				member.WantMessage("it is the first", "a1").Accept()
				require.Equal(t, want, workOff(member), "those before it are not touched")

				if policy != dq.Park {
					expiring.WantRejected("its ttl has passed", expiredCondition)
					return
				}
				operate(t, s.origin, queue.Retry, "a")
				require.Equal(t, []string{"a3", "a4"}, workOff(member), "a retry clears the expiry")
			}, orderedQueue(onError(policy)))
		})
	}
}

func TestOrderedKeyIsBlockedBeyondMaxParked(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		member, sender := joinQueue(s.host, "tasks=5"), s.origin.Sender(jobs)
		parked := sendKeyed(sender, "a1", "b1")
		for _, m := range member.WantMessages("they are the first of their keys", "a1", "b1") {
			poison(m)
		}
		parked = append(parked, sendKeyed(sender, "a2", "b2")...)
		for _, sent := range sendKeyed(sender, "a3", "b3", "a4") {
			sent.WantRejected("max_parked counts for the whole queue", keyBlockedCondition)
		}

		operate(t, s.origin, queue.Retry, "*")
		wantKeyOrder(t, "what was parked is kept", []string{"a1", "b1", "a2", "b2"}, workOff(member))
		wantAllAccepted(parked, "they are complete")
		sendKeyed(sender, "a5")[0].WantRejected("it would follow a gap", keyBlockedCondition)
		operate(t, s.origin, queue.Resume, "a")
		sendKeyed(sender, "a6")
		member.WantMessages("the operator has accepted the gap", "a6")
	}, orderedQueue(onError(dq.Park), func(q *core.QueueRule) { q.Settings.MaxParked = 4 }))
}

func TestOrderedHoldStopsOnlyTheKeysThatMatch(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		member, sender := joinQueue(s.host), s.origin.Sender(jobs)
		sent := sendKeyed(sender, "eu.a1", "eu.a2", "eu.b1", "us.a1")
		running := member.WantMessage("it is the first", "eu.a1")
		require.Equal(t, 2, operate(t, s.origin, queue.Hold, "eu.*").Keys)
		running.Accept()
		sent[0].WantAccepted("a running message finishes")

		sent = append(sent, sendKeyed(sender, "eu.c1", "us.a2", "eu.a3")...)
		require.Equal(t, []string{"us.a1", "us.a2"}, workOff(member), "they merely share the lane")
		s.Sleep(2 * coretest.DefaultLinger)
		wantHeldUp(t, liveView(t, s.routers...), "a hold covers later keys too", "eu.a held", "eu.b held", "eu.c held")

		require.Equal(t, 3, operate(t, s.origin, queue.Resume, "eu.*").Keys)
		wantKeyOrder(t, "they are resumed", []string{"eu.a2", "eu.b1", "eu.c1", "eu.a3"}, workOff(member))
		wantAllAccepted(sent, "all are complete")
	}, orderedQueue(laneCount(1)))
}

func TestOrderedKeyUnderTwoHoldsWaitsForBoth(t *testing.T) {
	r := coretest.New(t, orderedQueue())
	member := joinQueue(r)
	operate(t, r, queue.Hold, "a*")
	operate(t, r, queue.Hold, "?b")
	sendKeyed(r.Sender(jobs), "ab1", "ac1")
	operate(t, r, queue.Resume, "a*")
	require.Equal(t, []string{"ac1"}, workOff(member))
	operate(t, r, queue.Resume, "?b")
	require.Equal(t, []string{"ab1"}, workOff(member))
}

func TestOrderedMessagesSetAsideGiveTheirCreditBack(t *testing.T) {
	for _, undo := range []queue.Action{queue.Resume, queue.Retry} {
		t.Run(string(undo), func(t *testing.T) {
			atEachSite(t, func(t *testing.T, s *site) {
				member, sender := joinQueue(s.host), s.origin.Sender(jobs)
				if undo == queue.Resume {
					operate(t, s.origin, queue.Hold, "a")
				}
				sent := sendNumbered(sender, coretest.Message{GroupID: "a", Size: kib}, 1, 4)
				for _, m := range member.Take() {
					poison(m)
				}
				sent = append(sent, sendNumbered(sender, coretest.Message{GroupID: "a", Size: kib}, 5, 40)...)
				sendKeyed(sender, "b1")
				require.Equal(t, []string{"b1"}, workOff(member), "ten windows of messages are set aside")
				require.Greater(t, addressInfo(t, s.origin, jobs).Memory, 40*kib, "they count against the address")

				operate(t, s.origin, undo, "a")
				require.Equal(t, numbers(1, 40), workOff(member))
				wantAllAccepted(sent, "all are complete")
				require.LessOrEqual(t, sender.Credit(), 4, "no credit is given back twice")
			}, orderedQueue(onError(dq.Park)), coretest.LinkCapacity(4))
		})
	}
}

func TestOrderedHeldMessagesAreBoundedByMemory(t *testing.T) {
	r := newLimitedRouter(t, mib, orderedQueue(), coretest.LinkCapacity(4))
	member, sender := joinQueue(r), r.Sender(jobs)
	operate(t, r, queue.Hold, "a")
	n := 0
	for ; sender.Credit() > 0 && n < 200; n++ {
		sendNumbered(sender, coretest.Message{GroupID: "a", Size: 10 * kib}, n+1, n+1)
	}
	require.Less(t, n, 110, "the credit stops at the address's share")

	operate(t, r, queue.Resume, "a")
	require.Equal(t, numbers(1, n), workOff(member), "none was dropped")
	require.Positive(t, sender.Credit())
}
