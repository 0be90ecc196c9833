package core_test

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/wire"
)

func ownAnnotation(value string) amqp.Annotations { return amqp.Annotations{"x-opt-own": value} }

func takesAtMost(size uint64) coretest.LinkOption {
	return func(a *wire.Attach, _ *wire.Terminus) { a.MaxMessageSize = size }
}

func TestQueueReplacesSendersValuesForItsAnnotations(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		member, consumer := joinQueue(s.host, "tasks=2"), joinQueue(s.host, "group=g")
		sender := s.origin.Sender(jobs)
		sender.SendMessage(coretest.Message{Annotations: amqp.Annotations{
			taskAnnotation: "forged", attemptAnnotation: int64(99), "x-opt-signalbox-fence": "zzz", failureAnnotation: "forged",
			"x-opt-lb-mode": "sorted", "x-opt-own": int64(7),
		}})
		m := member.WantAny("it has room")
		require.Regexp(t, `^R1/[0-9a-f]{16}$`, taskIDOf(m))
		require.Equal(t, amqp.Annotations{
			taskAnnotation: taskIDOf(m), attemptAnnotation: int64(1), "x-opt-lb-mode": "sorted", "x-opt-own": int64(7),
		}, m.Message().Annotations)
		require.EqualValues(t, 7, consumer.WantAny("it is a consumer").Annotation("x-opt-own"))

		sender.Send("next")
		require.NotEqual(t, taskIDOf(m), taskIDOf(member.WantAny("it has room")))
	}, withQueue())
}

func TestQueueGivesEachTaskItsOwnHead(t *testing.T) {
	durable, urgent := &amqp.MessageHeader{Durable: true, Priority: 4}, &amqp.MessageHeader{Priority: 9}
	heads := []amqp.Message{
		{}, {}, {Header: durable}, {Header: durable}, {Header: urgent},
		{Header: urgent, Annotations: ownAnnotation("a")}, {Header: urgent, Annotations: ownAnnotation("a")},
		{Header: urgent, Annotations: ownAnnotation("b")}, {Header: urgent}, {},
	}
	atEachSite(t, func(t *testing.T, s *site) {
		member, sender := joinQueue(s.host, "tasks=100"), s.origin.Sender(jobs)
		lastID := ""
		for _, sent := range heads {
			sent.Data = [][]byte{[]byte("body")}
			raw, err := sent.MarshalBinary()
			require.NoError(t, err)
			sender.SendMessage(coretest.Message{Raw: raw})
			m := member.WantAny("it has room")
			require.Greater(t, taskIDOf(m), lastID)
			lastID = taskIDOf(m)
			got := m.Message()
			require.Equal(t, sent.Header, got.Header)
			require.Equal(t, sent.Annotations["x-opt-own"], got.Annotations["x-opt-own"])
			require.Equal(t, sent.Data, got.Data)
		}
	}, withQueue())
}

func TestQueueKeepsBareMessageAndHeader(t *testing.T) {
	for _, size := range []int{0, 100, 20 * kib, 600 * kib} {
		t.Run(fmt.Sprint(size, " bytes"), func(t *testing.T) {
			body := make([]byte, size)
			for i := range body {
				body[i] = byte(i % 251)
			}
			bare := coretest.Message{Body: string(body), ID: uint64(1), GroupID: "key", ApplicationProperties: map[string]any{"a": "b"}}.Bytes()
			head, err := (&amqp.Message{
				Header: &amqp.MessageHeader{Durable: true, Priority: 7, DeliveryCount: 3}, Annotations: ownAnnotation(string(make([]byte, size/4))),
			}).MarshalBinary()
			require.NoError(t, err)

			atEachSite(t, func(t *testing.T, s *site) {
				member := s.host.Connect(coretest.MaxFrameSize(4 * kib)).Begin().Consumer(jobs).Credit(plenty)
				sent := s.origin.Sender(jobs).SendMessage(coretest.Message{Raw: append(head[:len(head):len(head)], bare...)})
				for attempt := range uint32(3) {
					s.Sleep(time.Second)
					m := member.WantAny("it has room")
					require.True(t, bytes.HasSuffix(m.Bytes, bare), "the bare message arrives byte for byte")
					require.Equal(t, &amqp.MessageHeader{Durable: true, Priority: 7, DeliveryCount: 3 + attempt}, m.Message().Header)
					require.Len(t, m.Annotation("x-opt-own"), size/4)
					require.EqualValues(t, attempt+1, m.Annotation(attemptAnnotation))
					askForRetry(m)
				}
				sent.WantRejected("max_attempts is used up", maxAttemptsCondition)
			}, withQueue(maxAttempts(3)))
		})
	}
}

func TestQueueTakesTaskOnlyWhenItIsWhole(t *testing.T) {
	atEachSite(t, func(_ *testing.T, s *site) {
		member, sender := joinQueue(s.host), s.origin.Sender(jobs)
		sender.Peer.WriteFrames(sender.Frames(coretest.Message{Body: "aborted", Size: 100}, 10)[:5]...)
		member.WantIdle("the message has not arrived whole")
		sender.Abort()
		sender.Peer.WriteFrames(sender.Frames(coretest.Message{Body: "whole", ID: "id", Annotations: ownAnnotation("a")}, 1)...)
		member.WantMessage("its head may come in any pieces", "whole").Accept()
		sender.Latest().WantAccepted("the member accepted")
	}, withQueue(dedupeWindow(time.Minute)))
}

func TestQueuePassesOtherFormatsUnchanged(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		member := joinQueue(s.host)
		sent := s.origin.Sender(jobs).SendMessage(coretest.Message{Raw: []byte("opaque"), Format: 0x100})
		m := member.WantAny("it has room")
		require.Equal(t, "opaque", string(m.Bytes))
		require.EqualValues(t, 0x100, m.Format)
		m.Accept()
		sent.WantAccepted("the member accepted")
	}, withQueue())
}

func TestQueueRejectsMessageThatCannotBeAnnotated(t *testing.T) {
	atEachSite(t, func(_ *testing.T, s *site) {
		member, sender := joinQueue(s.host), s.origin.Sender(jobs)
		cutShort := coretest.Message{Annotations: ownAnnotation("value")}.Bytes()[:12]
		sender.SendMessage(coretest.Message{Raw: cutShort}).WantRejected("it is malformed", wire.DecodeError)
		sender.Send("next")
		member.WantMessages("the link lives on", "next")
	}, withQueue())
}

func TestQueueRespectsMembersMaxMessageSize(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		large := coretest.Message{Body: "large", Size: kib}
		// It would fit, but for the annotations.
		small := s.host.Consumer(jobs+"?weight=9", takesAtMost(uint64(len(large.Bytes())))).Credit(plenty)
		other, sender := joinQueue(s.otherHost), s.origin.Sender(jobs)
		s.dismissScheduler()
		sent := sender.SendMessage(large)
		wantAttempt(t, other, "it is too large for the heaviest, which uses no attempt", "large", 1).Accept()
		sent.WantAccepted("the member accepted")

		other.Detach()
		sent = sender.SendMessage(large)
		sender.Send("small")
		small.WantMessages("the large one holds up no other", "small")
		s.Sleep(coretest.DefaultLinger)
		sent.WantRejected("no member can take it", undeliveredCondition)
	}, withQueue(maxAttempts(1)))
}

func TestQueueTaskTooLargeForMembersRouterGoesElsewhere(t *testing.T) {
	a, b, _ := pair(t, withQueue(), func(c *coretest.Config) { withQueue()(c); coretest.MaxMessageSize(10 * kib)(c) })
	near, far := joinQueue(a), joinQueue(b, "weight=9")
	sent := a.Sender(jobs).SendMessage(coretest.Message{Body: "large", Size: 100 * kib})
	a.Sleep(time.Second)
	far.WantIdle("its router takes nothing so large")
	wantAttempt(t, near, "it can take it", "large", 1).Accept()
	sent.WantAccepted("the member accepted")
}

func TestQueuePresettledMessagesAreTasksToo(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		member := s.host.Consumer(jobs, coretest.SettleModes(wire.SendSettled, wire.SettleFirst)).Credit(plenty)
		morgue := s.otherHost.Consumer(failedJobs).Credit(1)
		sendNumbered(s.origin.Sender(jobs), presettled(""), 1, 2)
		m := member.WantMessages("a pre-settled task takes a slot", "1")[0]
		require.False(t, m.Presettled, "members receive tasks unsettled, whatever they ask for")
		askForRetry(m)
		member.WantMessage("its slot is free", "2").Accept()
		wantAfter(t, s.World, member, retryDelay, "1", 2).Reject("app:failed", "no")
		morgue.WantMessage("it has failed for good", "1")
	}, withQueue(deadLetterTo(failedJobs)))
}

func TestQueueCountsPresettledTasksThatAreLost(t *testing.T) {
	r := coretest.New(t, withQueue())
	member, sender := attachMember(r), r.Sender(jobs)
	sendNumbered(sender, presettled(""), 1, 3)
	member.Detach()
	r.Sleep(coretest.DefaultLinger)
	require.EqualValues(t, 3, addressInfo(t, r, jobs).Lost)
}

func TestQueueTaskOutlivesItsSender(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		member, sender := joinQueue(s.host), s.origin.Sender(jobs)
		sendEach(sender, "running", "waiting")
		sender.SendMessage(presettled("pre-settled"))
		sender.Peer.HangUp()
		s.Sleep(2 * coretest.DefaultLinger)

		askForRetry(member.WantMessage("it has room", "running"))
		member.WantMessage("its sender is not needed", "waiting").Accept()
		member.WantMessage("its sender is not needed", "pre-settled").Accept()
		wantAfter(t, s.World, member, retryDelay, "running", 2).Accept()
		require.Zero(t, s.origin.Info().MemoryUsed)
	}, withQueue())
}

func TestQueueTakesTasksOfAnonymousSender(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		member, sender := joinQueue(s.host), s.origin.Sender("")
		s.dismissScheduler()
		sent := sender.SendMessage(coretest.Message{To: jobs, Body: "one"})
		member.WantMessage("it is routed by its to", "one").Accept()
		sent.WantAccepted("the member accepted")

		member.Detach()
		sent = sender.SendMessage(coretest.Message{To: jobs, Body: "two"})
		s.Sleep(coretest.DefaultLinger - instant)
		member = joinQueue(s.otherHost)
		wantAttempt(t, member, "an anonymous sender's tasks linger", "two", 1).Accept()
		sent.WantAccepted("the member accepted")

		member.Detach()
		s.Sleep(coretest.DefaultLinger)
		sender.SendMessage(coretest.Message{To: jobs}).WantRejected("the queue has ended", undeliveredCondition)
	}, withQueue())
}

func TestQueueThatIsStuckDoesNotStarveAnonymousSender(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		attachMember(s.host)
		client, sender := s.otherHost.Consumer("replies").Credit(1), s.origin.Sender("")
		sent := sendWhileAllowed(sender, coretest.Message{To: jobs}, 100)
		require.Len(t, sent, 5, "its window is full")
		s.Sleep(time.Second)
		sent[0].WantRejected("the window has been full for a second, and the address took nothing", undeliveredCondition)
		sender.SendMessage(coretest.Message{To: "replies", Body: "reply"})
		client.WantMessage("the window has room again", "reply")
	}, withQueue(), coretest.LinkCapacity(5))
}

func TestQueueTakesWhatLingeredForItsAddress(t *testing.T) {
	forEachSpreadWith(t, asIs, func(_ *testing.T, r []*coretest.Router) {
		consumer, sender := r[1].Consumer(jobs), r[0].Sender(jobs)
		sent := sender.Send("one")
		consumer.Detach()
		r[0].Sleep(time.Second)
		joinQueue(r[2], "queue=q").WantMessage("a queue is a new consumer like any other", "one").Accept()
		sent.WantAccepted("the member accepted")
	})
}
