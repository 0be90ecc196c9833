package core_test

import (
	"bytes"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/wire"
)

func TestStoredTaskIsAcceptedWhenItIsOnDisk(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		member, sender := joinQueue(s.host), s.origin.Sender(jobs)
		s.origin.Ledger.CommitDelay = time.Second
		first := sender.Send("1")
		s.Sleep(time.Second - instant)
		later := sendEach(sender, "2", "3")
		first.WantUnsettled("the write is not synced")

		s.Sleep(instant)
		first.WantAccepted("it is on disk, though no member has completed it")
		later[0].WantUnsettled("it missed that commit")
		s.Sleep(time.Second)
		wantAllAccepted(later, "they share the next commit")

		sender.Peer.HangUp()
		require.Equal(t, numbers(1, 3), workOff(member), "the router stands in for the sender")
		s.Sleep(2 * time.Second)
		wantStored(t, s.origin, "all are complete", 0)
	}, storedQueue())
}

func TestStoredMessageArrivesByteForByteFromTheLedger(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		m := coretest.Message{Body: "large", Size: 300 * kib, ID: "id", Subject: "resize", GroupID: "a", ApplicationProperties: map[string]any{"n": int64(1)}}
		s.dismissScheduler()
		s.origin.Sender(jobs).SendMessage(m).WantAccepted("it is stored")
		got := joinQueue(s.host).WantMessage("it waited on disk", "large")
		require.True(t, bytes.HasSuffix(got.Bytes, m.Bytes()), "only annotations are added")
	}, storedQueue())
}

func TestStoredTasksNeverStopLingering(t *testing.T) {
	for name, edit := range map[string]func(*core.Rule){"wait": func(*core.Rule) {}, "fail": failWithoutConsumer} {
		t.Run(name, func(t *testing.T) {
			r := coretest.New(t, withQueueAndRule(edit, onDisk, inKeyOrder))
			sender := r.Sender(jobs)
			wantAllAccepted(sendKeyed(sender, "a1", "a2"), "a sender has credit without a member")
			r.Sleep(24 * time.Hour)

			refuser := joinQueue(r)
			refuser.WantMessage("it has waited for a day", "a1").Modify(true, true)
			r.Sleep(2 * coretest.DefaultLinger)
			refuser.Detach()
			r.Sleep(2 * coretest.DefaultLinger)
			require.False(t, sender.Draining(), "the sender keeps its credit")
			wantAllAccepted(sendKeyed(sender, "a3"), "the queue lives on")
			require.Equal(t, []string{"a1", "a2", "a3"}, workOff(joinQueue(r)))
		})
	}
}

func TestStoredQueueGivesCreditUntilMaxStored(t *testing.T) {
	r := coretest.New(t, storedQueue(func(q *core.QueueRule) { q.MaxStored = 100 * kib }), coretest.LinkCapacity(10))
	sender := r.Sender(jobs)
	var accepted []string
	for n := 1; sender.Credit() > 0 && n < 200; n++ {
		if sent := sendNumbered(sender, coretest.Message{Size: kib}, n, n)[0]; sent.Outcome.Kind == wire.CodeAccepted {
			accepted = append(accepted, strconv.Itoa(n))
		} else {
			sent.WantRejected("it came beyond max_stored", wire.ResourceLimitExceeded)
		}
	}
	require.InDelta(t, 95, len(accepted), 6, "about max_stored is taken")
	sender.WantCredit("the ledger has reached max_stored", 0)
	require.True(t, r.Queue(jobs, "").Full)

	r.Restart()
	sender = r.Sender(jobs)
	sender.WantCredit("a restart makes no room", 0)
	r.Sender("").SendMessage(coretest.Message{To: jobs}).WantRejected("an anonymous sender has credit regardless", wire.ResourceLimitExceeded)
	require.Equal(t, accepted, workOff(joinQueue(r)))
	sender.Send("more").WantAccepted("space is reused as tasks complete")
}

func TestStoredQueueTakesAnonymousAndPresettledMessages(t *testing.T) {
	r := coretest.New(t, storedQueue(inKeyOrder))
	sender := r.Sender("")
	r.Ledger.Hold()
	sent := sender.SendMessage(coretest.Message{Body: "a1", To: jobs, GroupID: "a"})
	sender.SendMessage(coretest.Message{Body: "a2", To: jobs, GroupID: "a", Presettled: true})
	sent.WantUnsettled("the write is not synced")
	r.Ledger.Release()
	sent.WantAccepted("the queue needs neither a member nor a sender of its own")

	r.Restart()
	require.Equal(t, []string{"a1", "a2"}, workOff(joinQueue(r)))
}

func TestStoredTaskOutlivesASenderThatLeavesBeforeTheCommit(t *testing.T) {
	r := coretest.New(t, storedQueue())
	sender := r.Sender(jobs)
	r.Ledger.Hold()
	sendEach(sender, "1", "2")
	sender.Peer.HangUp()
	r.Sleep(2 * coretest.DefaultLinger)
	r.Ledger.Release()
	require.Equal(t, numbers(1, 2), workOff(joinQueue(r)))
}

func TestStoredQueueBesideAnotherAcceptsOnlyWithIt(t *testing.T) {
	r := coretest.New(t, declare(queueRule("archive", onDisk), queueRule("audit", onDisk), queueRule("live")))
	live := joinQueue(r, "queue=live")
	sent := r.Sender(jobs).Send("1")
	wantStored(t, r, "each stored queue has the task", 2)
	sent.WantUnsettled("accepted needs every queue")
	live.WantMessage("every queue gets every message", "1").Accept()
	sent.WantAccepted("all queues have accepted")

	r.Restart()
	require.Equal(t, []string{"1"}, workOff(joinQueue(r, "queue=audit")))
	require.Len(t, r.Ledger.Tasks(jobs, "archive"), 1, "the queues are apart")
}

// diskFaults switch each on and off.
var diskFaults = map[string]func(*coretest.Ledger, bool){
	"full":    func(l *coretest.Ledger, on bool) { l.Full = on },
	"failing": func(l *coretest.Ledger, on bool) { l.Broken = on },
}

func TestStoredQueueRejectsWhatItsDiskCannotTakeAndGoesOnLater(t *testing.T) {
	for name, fault := range diskFaults {
		t.Run(name, func(t *testing.T) {
			r := coretest.New(t, storedQueue(), coretest.LinkCapacity(4))
			sender := r.Sender(jobs)
			sender.Send("1").WantAccepted("the disk is well")
			fault(r.Ledger, true)
			for n := 0; sender.Credit() > 0; n++ {
				require.Less(t, n, 4, "the credit stops")
				sender.Send("lost").WantRejected("it cannot be stored", notStoredCondition)
			}
			r.Sleep(time.Minute)
			sender.WantCredit("the disk is no better", 0)
			r.Sender(jobs).WantCredit("a new sender gets none either", 0)
			r.Sender("").SendMessage(coretest.Message{To: jobs}).WantRejected("it has credit regardless", notStoredCondition)
			wantLogged(t, r, "the ledger cannot store tasks, so their senders get no credit: make room in data_dir, or mend its disk", "disk")

			fault(r.Ledger, false)
			r.Sleep(time.Second)
			sender.Send("2").WantAccepted("the disk is well again")
			require.Equal(t, numbers(1, 2), workOff(joinQueue(r)), "what was rejected is not delivered")
			wantStored(t, r, "all are complete", 0)
		})
	}
}

func TestStoredKeyHasNoGapWhereAWriteFailed(t *testing.T) {
	r := coretest.New(t, storedQueue(inKeyOrder))
	member, sender := joinQueue(r), r.Sender(jobs)
	r.Ledger.CommitDelay, r.Ledger.Broken = time.Second, true
	sent := sendKeyed(sender, "a1", "a2")
	r.Sleep(time.Second)
	r.Ledger.Broken = false
	r.Sleep(5 * time.Second)

	sent[0].WantRejected("its commit failed", notStoredCondition)
	sent[1].WantRejected("the next commit would have left a gap", notStoredCondition)
	sender.WantDetached("its next message would follow a gap", notStoredCondition)
	member.WantIdle("neither was stored")
}

func TestStoredBacklogIsWorkedOffOnAFullDisk(t *testing.T) {
	r := coretest.New(t, storedQueue(inKeyOrder))
	bodies := inTurns(1, 100, "a", "b")
	store(r, bodies...)
	r.Ledger.Full = true
	r.Sender(jobs).Send("1").WantRejected("the disk is full", notStoredCondition)
	wantKeyOrder(t, "completing tasks is what makes room", bodies, completeAll(r, r))
	wantStored(t, r, "all are complete", 0)
}

func TestStoredCompletionIsWrittenOnceTheDiskIsMended(t *testing.T) {
	r := coretest.New(t, storedQueue(inKeyOrder))
	member := joinQueue(r)
	store(r, "a1", "a2")
	r.Ledger.Broken = true
	member.WantMessage("it is the first", "a1").Accept()
	r.Sleep(time.Minute)
	member.WantIdle("a crash would repeat a1 behind a2")

	r.Ledger.Broken = false
	r.Sleep(2 * time.Second)
	require.Equal(t, []string{"a2"}, workOff(member))
	wantStored(t, r, "no removal was forgotten", 0)
}

func TestStoredTasksSurviveALedgerThatCannotBeRead(t *testing.T) {
	for name, restart := range map[string]bool{"messages": false, "scans": true} {
		t.Run(name, func(t *testing.T) {
			r := coretest.New(t, storedQueue(inKeyOrder))
			store(r, "a1", "a2")
			if r.Ledger.Unreadable = true; restart {
				r.Restart()
			}
			member := joinQueue(r)
			r.Sleep(time.Second)
			member.WantIdle("nothing can be read")
			require.NotEmpty(t, logged(r, "the ledger cannot be read: check the disk, and restore data_dir from a backup if it is damaged"))

			r.Ledger.Unreadable = false
			r.Sleep(2 * time.Second)
			require.Equal(t, []string{"a1", "a2"}, workOff(member))
		})
	}
}

func TestStoredIsDecidedByTheSendersRouter(t *testing.T) {
	storing, other, _ := pair(t, storedQueue(inKeyOrder), orderedQueue())
	member := attachMember(other)
	store(storing, "a1")
	storing.Converge()
	sent := sendKeyed(other.Sender(jobs), "a2")[0]
	sent.WantUnsettled("its router does not store")
	require.Equal(t, []string{"a1", "a2"}, workOff(member.Credit(plenty)), "both are in one queue")
	sent.WantAccepted("it is complete")
}
