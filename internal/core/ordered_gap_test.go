package core_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/dq"
)

func TestOrderedLinkIsGivenUpAsAWholeWhenNoMemberComes(t *testing.T) {
	atEachSite(t, func(_ *testing.T, s *site) {
		member := attachMember(s.host)
		sender, plain := s.origin.Sender(jobs), s.origin.Sender(jobs)
		sent, keyless := sendKeyed(sender, "a1", "b1"), plain.Send("1")
		s.dismissScheduler()
		member.Detach()
		s.Sleep(coretest.DefaultLinger - time.Second)
		sent = append(sent, sendKeyed(sender, "a2")...)

		s.Sleep(time.Second)
		for _, each := range append(sent, keyless) {
			each.WantRejected("the linger time has passed", undeliveredCondition)
		}
		sender.WantDetached("its next message would follow a gap", undeliveredCondition)
		plain.WantAttached("messages without a key leave no gap")
		joinQueue(s.host).WantIdle("nothing is left")
	}, orderedQueue())
}

func TestOrderedMessageThatAllRefuseTakesItsLinksWaitingOnesAlong(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		member := joinQueue(s.host)
		s.dismissScheduler()
		sender, bystander := s.origin.Sender(jobs), s.origin.Sender(jobs)
		sent := sendKeyed(sender, "a1", "a2", "b1", "b2")
		member.WantMessage("it is the first", "a1").Modify(true, true)
		b1 := member.WantMessage("a2 waits for a1", "b1")
		kept := sendKeyed(bystander, "c1")[0]

		s.Sleep(coretest.DefaultLinger)
		for _, i := range []int{0, 1, 3} {
			sent[i].WantRejected("all of the link's waiting messages go together", undeliveredCondition)
		}
		sender.WantDetached("its next message would follow a gap", undeliveredCondition)
		b1.Accept()
		require.Equal(t, []string{"c1"}, workOff(member), "another link is not concerned")
		kept.WantAccepted("it is complete")
	}, orderedQueue())
}

func TestOrderedLinkIsDetachedWhenItsMessageFindsNoQueue(t *testing.T) {
	for name, address := range map[string]string{"with a target": jobs, "anonymous": ""} {
		t.Run(name, func(t *testing.T) {
			r := coretest.New(t, withQueueAndRule(failWithoutConsumer, inKeyOrder))
			sender := r.Sender(address)
			sender.SendMessage(coretest.Message{To: jobs}).WantRejected("there is no member", undeliveredCondition)
			sender.WantAttached("a message without a key leaves no gap")
			sender.SendMessage(coretest.Message{To: jobs, GroupID: "a"}).WantRejected("there is no member", undeliveredCondition)
			sender.WantDetached("a member might join before the key's next message", undeliveredCondition)
		})
	}
}

func TestOrderedMessageThatRunsBehindAGapIsNotTriedAgain(t *testing.T) {
	atEachSite(t, func(_ *testing.T, s *site) {
		member, sender := attachMember(s.host, "tasks=2"), s.origin.Sender(jobs)
		sendKeyed(sender, "a1", "a2", "b1")
		running := member.Credit(plenty).WantMessages("it has room for two packages", "a1", "a2", "b1")
		s.dismissScheduler()
		running[0].Modify(false, true)
		s.Sleep(coretest.DefaultLinger + time.Second)
		sender.WantDetached("every member has refused a1", undeliveredCondition)

		running[1].Release()
		running[2].Release()
		s.Sleep(time.Second)
		member.WantMessages("a2 would follow a gap, but b1 does not", "b1")[0].Accept()
		sendKeyed(s.origin.Sender(jobs), "a1")
		member.WantMessages("the key starts again where its sender does", "a1")
	}, orderedQueue(packagesOf(2)))
}

func TestOrderedPresettledSenderLearnsOfAGapByItsDetach(t *testing.T) {
	r := coretest.New(t, orderedQueue())
	member, sender := attachMember(r), r.Sender(jobs)
	sender.SendMessage(coretest.Message{GroupID: "a", Presettled: true})
	member.Detach()
	r.Sleep(coretest.DefaultLinger)
	sender.WantDetached("no outcome can tell it", undeliveredCondition)
}

func TestOrderedParkedKeyIsGivenUpWithTheQueue(t *testing.T) {
	r := coretest.New(t, orderedQueue(onError(dq.Park)))
	member, sender := joinQueue(r), r.Sender(jobs)
	sent := sendKeyed(sender, "a1", "a2")
	poison(member.WantMessage("it is the first", "a1"))
	member.Detach()
	r.Sleep(coretest.DefaultLinger)
	sent[0].WantRejected("nothing is dropped silently", poisonCondition)
	sent[1].WantRejected("no member ever had it", undeliveredCondition)
	sender.WantDetached("its next message would follow a gap", undeliveredCondition)
}

func TestOrderedAnonymousSendersMessagesLingerInOrder(t *testing.T) {
	r := coretest.New(t, orderedQueue())
	attachMember(r).Detach()
	sender := r.Sender("")
	sent := sendNumbered(sender, coretest.Message{To: jobs, GroupID: "a"}, 1, 3)
	r.Sleep(time.Second / 2)
	var member *coretest.Consumer
	r.Batch(func() {
		member = attachMember(r, "tasks=5")
		sent = append(sent, sendNumbered(sender, coretest.Message{To: jobs, GroupID: "a"}, 4, 5)...)
	})
	require.Equal(t, numbers(1, 5), workOff(member.Credit(plenty)), "no new message passes those that lingered")
	wantAllAccepted(sent, "all are complete")
}

func TestOrderedAnonymousSenderLeavesNoGapWhenItsWindowIsFull(t *testing.T) {
	r := coretest.New(t, orderedQueue(), coretest.LinkCapacity(4))
	member, sender := attachMember(r), r.Sender("")
	sent := sendNumbered(sender, coretest.Message{To: jobs, GroupID: "a"}, 1, 4)
	r.Sleep(2 * time.Second)

	done := workOff(member.Credit(plenty))
	if sender.Gone() {
		require.Empty(t, done, "a link's waiting messages are given up together")
	} else {
		require.Equal(t, numbers(1, 4), done, "none is undelivered while the link goes on")
		wantAllAccepted(sent, "all are complete")
	}
}
