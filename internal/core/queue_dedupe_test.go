package core_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/coretest"
)

// identified returns a message whose message-id is its body.
func identified(id string) coretest.Message { return coretest.Message{Body: id, ID: id} }

func TestQueueAnswersRepeatWithinDedupeWindow(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		member, sender, other := joinQueue(s.host), s.origin.Sender(jobs), s.otherHost.Sender(jobs)
		sender.SendMessage(identified("a"))
		s.Sleep(time.Minute)
		member.WantMessage("it has room", "a").Accept()

		s.Sleep(time.Minute - instant)
		sender.SendMessage(identified("a")).WantAccepted("the window counts from the acceptance")
		other.SendMessage(identified("a")).WantAccepted("whichever router it comes by")
		member.WantIdle("a repeat is not delivered")
		s.Sleep(instant)
		other.SendMessage(identified("a")).WantUnsettled("the window has passed, and repeats do not prolong it")
		wantAttempt(t, member, "it is a new task", "a", 1)
	}, withQueue(dedupeWindow(time.Minute)))
}

func TestQueueDedupeCountsOnlyExactMatches(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		member, sender := startReflex(s.World, joinQueue(s.host), (*coretest.Received).Accept), s.origin.Sender(jobs)
		distinct := []coretest.Message{
			{ID: "1"}, {ID: uint64(1)}, {ID: []byte("1")}, {ID: "10"}, {ID: "a"}, {ID: "A"},
			{ID: "1", UserID: "u"}, {ID: "1", GroupID: "u"}, {ID: "1", UserID: "ab", GroupID: "c"}, {ID: "1", UserID: "a", GroupID: "bc"},
		}
		for range 2 {
			for _, m := range distinct {
				sender.SendMessage(m).WantAccepted("it is completed, or a repeat")
			}
			require.Len(t, member.bodies, len(distinct), "each is delivered once")
		}
		sendNumbered(sender, coretest.Message{GroupID: "key", UserID: "u"}, 1, 2)
		require.Len(t, member.bodies, len(distinct)+2, "a message without an id repeats none")
	}, withQueue(dedupeWindow(time.Minute)))
}

func TestQueueHasNoDedupeByDefault(t *testing.T) {
	atEachSite(t, func(_ *testing.T, s *site) {
		member := joinQueue(s.host, "tasks=2")
		sendNumbered(s.origin.Sender(jobs), coretest.Message{ID: "same"}, 1, 2)
		member.WantMessages("each is a task", "1", "2")
	}, withQueue())
}

func TestQueueRepeatOfTaskInQueueSharesItsOutcome(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		member, sender, other := attachMember(s.host, "tasks=9"), s.origin.Sender(jobs), s.otherHost.Sender(jobs)
		sent := []*coretest.Sent{sender.SendMessage(identified("a")), other.SendMessage(identified("a"))}
		held := member.Credit(plenty).WantMessages("one repeats a task that waits", "a")
		sent = append(sent, sender.SendMessage(identified("a")))
		sent[2].WantUnsettled("it repeats a task that runs")
		held[0].Reject("app:failed", "no")
		for _, repeat := range sent {
			require.Equal(t, "no", repeat.WantRejected("they share one outcome", "app:failed").Description)
		}

		sent = []*coretest.Sent{other.SendMessage(identified("a")), sender.SendMessage(identified("a"))}
		askForRetry(member.WantMessages("failures are not remembered", "a")[0])
		wantAfter(t, s.World, member, retryDelay, "a", 2).Accept()
		wantAllAccepted(sent, "they share one outcome")
		member.WantIdle("the repeat is never delivered")
	}, withQueue(dedupeWindow(time.Minute)))
}

func TestQueueRepeatOfFailedTaskMakesNoSecondDeadLetter(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		member, morgue := joinQueue(s.host), startAcceptor(s.otherHost, failedJobs)
		sent := sendNumbered(s.origin.Sender(jobs), coretest.Message{ID: "same"}, 1, 2)
		member.WantAny("it has room").Reject("app:failed", "no")
		wantDeadLettered(t, sent[0], "it has failed", "app:failed", true)
		sent[1].WantRejected("it shares the outcome", "app:failed")
		require.Equal(t, []string{"1"}, morgue.bodies)
	}, withQueue(dedupeWindow(time.Minute), deadLetterTo(failedJobs)))
}

func TestQueueDedupeOutlivesScheduler(t *testing.T) {
	for name, depose := range map[string]func(*coretest.Router, *coretest.Consumer){
		"hand-over": func(_ *coretest.Router, scheduler *coretest.Consumer) { scheduler.Detach() },
		"crash":     func(r *coretest.Router, _ *coretest.Consumer) { r.Crash() },
	} {
		t.Run(name, func(t *testing.T) {
			r, _ := fullMesh(t, withQueue(dedupeWindow(time.Hour)))
			scheduler, member := attachMember(r[1], "scheduler-weight=9"), joinQueue(r[2], "tasks=9")
			r[1].Sender(jobs).SendMessage(identified("done")) // so that only the scheduler's router had it
			member.WantMessage("it has room", "done").Accept()
			sender := r[0].Sender(jobs)
			twins := []*coretest.Sent{r[2].Sender(jobs).SendMessage(identified("running")), sender.SendMessage(identified("running"))}
			held := member.WantMessage("it has room", "running")

			depose(r[1], scheduler)
			repeat := sender.SendMessage(identified("done"))
			r[0].Sleep(activation)
			repeat.WantAccepted("the ids survive where another router has a member")
			held.Accept()
			wantAllAccepted(twins, "they still share one outcome")
			member.WantIdle("nothing is repeated")
		})
	}
}

func TestQueueRepeatTakesOverWhenFirstDiesWithItsRouter(t *testing.T) {
	r, _ := fullMesh(t, withQueue(dedupeWindow(time.Hour)))
	member := attachMember(r[1])
	r[0].Sender(jobs).SendMessage(identified("a"))
	repeat := r[2].Sender(jobs).SendMessage(identified("a"))
	r[0].Crash()
	r[1].Sleep(splitTime)
	member.Credit(plenty).WantMessages("the repeat is all that is left", "a")[0].Accept()
	repeat.WantAccepted("the member accepted")
}

func TestQueueDedupeJoinsWhatEachSideOfPartitionAccepted(t *testing.T) {
	r, cables := chain(t, 2, withQueue(dedupeWindow(time.Hour)))
	west := startReflex(r[0].World, joinQueue(r[0]), (*coretest.Received).Accept)
	east := startReflex(r[0].World, joinQueue(r[1]), (*coretest.Received).Accept)
	cables[0].Cut()
	r[0].Sleep(splitTime)
	r[0].Sender(jobs).SendMessage(identified("west"))
	r[1].Sender(jobs).SendMessage(identified("east"))

	cables[0].Restore()
	r[0].Sleep(time.Second)
	r[0].Sender(jobs).SendMessage(identified("east")).WantAccepted("the other side accepted it")
	r[1].Sender(jobs).SendMessage(identified("west")).WantAccepted("the other side accepted it")
	require.Equal(t, []string{"west", "east"}, append(west.bodies, east.bodies...))
}

func TestQueueDedupeCoversRepeatThatWaitedOutAPartition(t *testing.T) {
	r, cables := chain(t, 3, withQueue(dedupeWindow(time.Hour)))
	cables[1].Cut()
	r[1].Sleep(splitTime)
	west, sender := joinQueue(r[0]), r[1].Sender(jobs)
	for _, id := range append(numbers(1, 5000), "a") { // more than a router tells at once
		first := sender.SendMessage(identified(id))
		west.Credit(1).WantAny("it is the only member on its side").Accept()
		first.WantAccepted("the member accepted")
	}
	r[0].Crash()
	r[1].Sleep(splitTime)
	east := joinQueue(r[2])
	repeat := sender.SendMessage(identified("a"))

	cables[1].Restore()
	r[1].Sleep(time.Second)
	east.WantIdle("its scheduler has no rival and serves all along, but is told that this is a repeat")
	repeat.WantAccepted("the first was accepted")
}

func TestQueueDedupeCoversRepeatThatWasTriedInAPartition(t *testing.T) {
	for name, outlastsIt := range map[string]bool{"given back before the end": false, "given back after the end": true} {
		t.Run(name, func(t *testing.T) {
			r, cables := chain(t, 2, withQueue(dedupeWindow(time.Hour)))
			west, east := attachMember(r[0]), attachMember(r[1])
			cables[0].Cut()
			r[0].Sleep(splitTime)
			first, repeat := r[0].Sender(jobs).SendMessage(identified("a")), r[1].Sender(jobs).SendMessage(identified("a"))
			west.Credit(1).WantMessage("it is the only member on its side", "a").Accept()
			first.WantAccepted("the member accepted")
			attempt := east.Credit(1).WantMessage("its side knows nothing of the first", "a")
			if !outlastsIt {
				askForRetry(attempt)
			}

			cables[0].Restore()
			if r[0].Sleep(time.Second); outlastsIt {
				askForRetry(attempt)
			}
			repeat.WantAccepted("the first was accepted")
			east.Credit(1).WantIdle("so it is not tried again")
		})
	}
}

func TestQueueDedupeOutlivesItsMembers(t *testing.T) {
	r := coretest.New(t, withQueue(dedupeWindow(time.Hour)))
	member := joinQueue(r)
	r.Sender(jobs).SendMessage(identified("a"))
	member.WantAny("it has room").Accept()
	member.Detach()
	r.Sleep(10 * time.Minute)
	member = joinQueue(r)
	r.Sender(jobs).SendMessage(identified("a")).WantAccepted("the window has not passed")
	member.WantIdle("a repeat is not delivered")
}
