package core_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/queue"
)

func TestStoredTaskThatFailsIsKeptForAnOperator(t *testing.T) {
	afterRestarts(t, func(t *testing.T, m *cluster, restart func()) {
		member := joinQueue(m.r[1], "tasks=3")
		store(m.r[0], "1", "2", "3")
		tasks := member.WantMessages("it has room", "1", "2", "3")
		poison(tasks[0])
		askForRetry(tasks[1])
		poison(tasks[2])

		restart()
		member = replaceMember(member, m.r[2])
		member.WantIdle("they have failed for good")
		view := liveView(t, m.r...)
		require.Equal(t, []int{3, 3, 0}, []int{view.Stored, view.Failed, view.Waiting}, "stored, failed and waiting")
		require.Equal(t, taskIDOf(tasks[1]), view.KeyList[1].Task)
		require.Contains(t, view.KeyList[1].Cause, maxAttemptsCondition)

		require.Equal(t, 1, operate(t, m.r[1], queue.Retry, taskIDOf(tasks[1])).Tasks)
		wantAttempt(t, member, "a retry starts afresh", "2", 1).Accept()
		require.Equal(t, 1, operate(t, m.r[1], queue.Skip, taskIDOf(tasks[0])).Tasks)
		member.WantIdle("a skipped task is not run")
		wantStored(t, m.r[0], "nobody has asked about the third", 1)
		_, err := m.r[1].Operate(jobs, "", queue.Command{Action: queue.Retry, Pattern: taskIDOf(tasks[0])})
		require.ErrorContains(t, err, taskIDOf(tasks[0]), "it is gone")
	}, storedQueue(maxAttempts(1)))
}

func TestStoredTaskThatExpiresIsKept(t *testing.T) {
	r := coretest.New(t, storedQueue())
	r.Sender(jobs).SendMessage(coretest.Message{Body: "1", TTL: time.Minute}).WantAccepted("it is stored")
	r.Crash()
	r.Sleep(time.Minute)
	r.Restart()
	member := joinQueue(r)
	member.WantIdle("its ttl passed while the router was down")
	require.Contains(t, liveView(t, r).KeyList[0].Cause, expiredCondition)

	member.Detach()
	attachMember(r)
	operate(t, r, queue.Retry, "*")
	r.Restart()
	joinQueue(r).WantMessages("the retry has cleared its expiry, for good", "1")
}

func TestStoredFailuresBeyondThoseInMemoryAreRetriedAndSkipped(t *testing.T) {
	const n = 1600
	atEachSite(t, func(t *testing.T, s *site) {
		store(s.origin, numbers(1, n)...)
		member := startReflex(s.World, joinQueue(s.host, "tasks=100"), poison)
		require.Equal(t, n, liveView(t, s.routers...).Failed)

		member.bodies, s.origin.Ledger.ReadDelay = nil, time.Millisecond
		s.Sleep(time.Second)
		require.Equal(t, n, operate(t, s.origin, queue.Retry, "*").Tasks)
		s.Sleep(time.Second)
		slices.SortFunc(member.bodies, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
		wantKeyOrder(t, "each is retried once, though it fails again", numbers(1, n), member.bodies)
		wantStored(t, s.origin, "all have failed again", n)

		require.Equal(t, n, operate(t, s.origin, queue.Skip, "*").Tasks)
		wantStored(t, s.origin, "all were skipped", 0)
	}, storedQueue())
}

func TestStoredFailureAfterASkipOfAllIsKept(t *testing.T) {
	r := coretest.New(t, storedQueue())
	member := joinQueue(r)
	store(r, "1", "2")
	poison(member.WantMessage("it is the first", "1"))
	operate(t, r, queue.Skip, "*")
	poison(member.WantMessage("it is the next", "2"))
	wantStored(t, r, "the command was about the failures before it", 1)
}

func TestStoredDeadLetterIsKeptUntilItIsAccepted(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		member := joinQueue(s.host)
		store(s.origin, "1")
		poison(member.WantMessage("it is stored", "1"))
		s.Sleep(2 * coretest.DefaultLinger)
		wantStored(t, s.origin, "the dead letter has no consumer", 1)

		letters := s.otherHost.Consumer(failedJobs).Credit(plenty)
		for _, refuse := range []func(*coretest.Received){poison, (*coretest.Received).Release, askForRetry} {
			s.Sleep(coretest.DefaultLinger)
			refuse(letters.WantMessages("it is offered again, one copy at a time", "1")[0])
			wantStored(t, s.origin, "the dead letter was not accepted", 1)
		}
		s.Sleep(coretest.DefaultLinger)
		letter := letters.WantMessages("it is offered again", "1")[0]
		require.Contains(t, letter.Annotation(failureAnnotation), poisonCondition)
		require.Equal(t, jobs, letter.Annotation(originalAddressAnnotation))
		letter.Accept()
		wantStored(t, s.origin, "the dead letter is accepted", 0)
		member.WantIdle("the task was not run again")
	}, storedQueue(deadLetterTo(failedJobs)))
}

func TestStoredDeadLettersAreSentAgainAfterARestart(t *testing.T) {
	const n = 1200
	r := coretest.New(t, storedQueue(deadLetterTo(failedJobs)))
	store(r, numbers(1, n)...)
	startReflex(r.World, joinQueue(r, "tasks=100"), poison)
	r.Restart()
	letters := startReflex(r.World, r.Consumer(failedJobs).Credit(plenty), (*coretest.Received).Accept)
	r.Sleep(time.Minute)
	require.Len(t, letters.bodies, n, "they need no member")
	wantStored(t, r, "all dead letters are accepted", 0)
}

func TestStoredDeadLetterMovesToAStoredQueue(t *testing.T) {
	r := coretest.New(t, storedQueue(deadLetterTo(failedJobs)),
		coretest.Rule(failedJobs, func(r *core.Rule) { r.Queues = []core.QueueRule{queueRule("default", onDisk)} }))
	store(r, "1")
	poison(joinQueue(r).WantMessage("it is stored", "1"))
	require.Empty(t, r.Ledger.Tasks(jobs, "default"), "the other queue has accepted it")
	r.Restart()
	letter := r.Consumer(failedJobs).Credit(1).WantMessage("it is stored there", "1")
	require.Contains(t, letter.Annotation(failureAnnotation), poisonCondition)
}

func TestStoredParkedMessageThatIsSkippedLetsItsKeyGoOn(t *testing.T) {
	for name, deadLetter := range map[string]string{"with dead_letter": failedJobs, "without": ""} {
		t.Run(name, func(t *testing.T) {
			r := coretest.New(t, storedQueue(inKeyOrder, deadLetterTo(deadLetter)))
			member, letters := joinQueue(r), r.Consumer(failedJobs).Credit(plenty)
			store(r, inTurns(1, 100, "a")...)
			poison(member.WantMessage("it is the first", "a1"))
			letters.WantIdle("a parked message stays")

			operate(t, r, queue.Skip, "a")
			require.Equal(t, inTurns(2, 100, "a"), workOff(member))
			if deadLetter != "" {
				wantStored(t, r, "the dead letter is not accepted yet", 1)
				letters.WantMessage("it was skipped", "a1").Accept()
			}
			wantStored(t, r, "the operator has given it up", 0)
		})
	}
}

func TestStoredMessageThatOnErrorSkipsIsKept(t *testing.T) {
	r := coretest.New(t, storedQueue(inKeyOrder, onError(dq.Skip)))
	member := joinQueue(r)
	store(r, "a1", "a2")
	poison(member.WantMessage("it is the first", "a1"))
	require.Equal(t, []string{"a2"}, workOff(member))

	r.Restart()
	member = joinQueue(r)
	store(r, "a3")
	require.Equal(t, []string{"a3"}, workOff(member), "the failed one has left the line")
	wantHeldUp(t, liveView(t, r), "nothing stored is dropped unasked", "a failed")
	operate(t, r, queue.Retry, "a")
	require.Equal(t, []string{"a1"}, workOff(member))
}

func TestStoredBacklogOfABlockedKeyIsKeptAndRetriedInOrder(t *testing.T) {
	r := coretest.New(t, storedQueue(inKeyOrder, onError(dq.Block)))
	member, bodies := joinQueue(r), inTurns(1, 1200, "a")
	store(r, bodies...)
	poison(member.WantMessage("it is the first", "a1"))
	member.WantIdle("the key is blocked")
	require.Equal(t, len(bodies), liveView(t, r).Failed, "its sender can no longer be told")

	r.Sleep(time.Second)
	operate(t, r, queue.Resume, "a")
	operate(t, r, queue.Retry, "*")
	wantKeyOrder(t, "they return to their places", bodies, workOff(member))
}

func TestStoredRepeatIsKeptWhenItsTwinFails(t *testing.T) {
	window := dedupeWindow(time.Hour)
	storing, other, _ := pair(t, storedQueue(window), withQueue(window))
	member := attachMember(other)
	first := other.Sender(jobs).SendMessage(identified("a"))
	storing.Sender(jobs).SendMessage(identified("a")).WantAccepted("it is on disk")
	poison(member.Credit(plenty).WantMessage("the repeat waits for the first", "a"))
	first.WantRejected("its router does not store, and keeps nothing", poisonCondition)
	member.WantIdle("the repeat shares the failure")
	wantStored(t, storing, "its sender was told that it is safe", 1)

	operate(t, storing, queue.Retry, "*")
	member.WantMessage("it was kept for an operator", "a").Accept()
	wantStored(t, storing, "it is complete", 0)
}
