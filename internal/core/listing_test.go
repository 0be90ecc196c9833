package core_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/fanout"
	"github.com/signalbox-router/signalbox/internal/wire"
)

func TestListingsCountWhatHappened(t *testing.T) {
	r := coretest.New(t, coretest.LinkCapacity(10), everywhere(func(r *core.Rule) { r.Linger = 0 }))
	leaver, s := r.Consumer("orders").Credit(1), r.Sender("orders", coretest.LinkName("sender"))
	sendEach(s, "in doubt", "undelivered")
	s.SendMessage(presettled("lost"))
	leaver.Detach()

	c := r.Consumer("orders?name=eu&group=billing", coretest.LinkName("consumer")).Credit(5)
	sendEach(s, numbers(1, 6)...)
	got := c.Take()
	got[0].Accept()
	got[1].Reject("shop:no", "")
	got[2].Release()
	got[3].Modify(true, false)
	r.Sleep(3 * time.Second)

	a := addressInfo(t, r, "orders")
	assert.Equal(t, core.Counts{In: 9, Out: 6, Accepted: 1, Rejected: 1, Released: 1, Modified: 1, Undelivered: 1, InDoubt: 1, Lost: 1}, a.Counts)
	assert.Equal(t, []int{1, 1, 0, 1}, []int{a.Senders, a.Consumers, a.Taps, a.Waiting})
	assert.Positive(t, a.Memory)
	assert.Equal(t, a.Memory, r.Info().MemoryUsed)

	sender := linkInfo(t, r, s.Link)
	a.Out = 0
	assert.Equal(t, a.Counts, sender.Counts)
	assert.Equal(t, []int{8, 2, 10}, []int{sender.Credit, sender.Unsettled, sender.Capacity})

	consumer := linkInfo(t, r, c.Link)
	assert.Equal(t, core.Counts{Out: 5, Accepted: 1, Rejected: 1, Released: 1, Modified: 1}, consumer.Counts)
	assert.Equal(t, 1, consumer.Unsettled)
	assert.Equal(t, 3*time.Second, consumer.NoCreditFor)
}

func TestPagingMissesNoRowThatStays(t *testing.T) {
	r := coretest.New(t)
	consumers := consumersOf(r, numbers(1, 5)...)
	names := func(p core.Page) (names []string, last int64) {
		for _, a := range r.Core.Addresses(p, nil) {
			names, last = append(names, a.Name), a.ID
		}
		return names, last
	}
	first, last := names(core.Page{Limit: 2})
	assert.Equal(t, []string{"1", "2"}, first)

	consumers[0].Peer.HangUp()
	consumers[1].Peer.HangUp()
	rest, _ := names(core.Page{After: last, Limit: 10})
	assert.Equal(t, []string{"3", "4", "5"}, rest)
	skipped, _ := names(core.Page{Skip: 1, Limit: 1})
	assert.Equal(t, []string{"4"}, skipped)

	r.Dial()
	assert.Len(t, r.Core.Connections(wholeListing, nil), 3, "a connection is listed only while it is open")
}

func TestExplanationNamesTheNextLinkAndWhatHoldsUp(t *testing.T) {
	r := coretest.New(t, withBias(fanout.RoundRobin), coretest.LinkCapacity(3))
	explain := func(name string) core.Explanation {
		r.Core.Advance(r.Now())
		e, err := r.Core.Explain(name)
		require.NoError(t, err)
		return e
	}
	a, b, s := r.Consumer("work?name=a").Credit(1), r.Consumer("work?name=b").Credit(plenty), r.Sender("work")
	for range 2 {
		assert.Equal(t, "a", explain("/work").Next[0].Link.Name, "asking takes no turn")
	}

	sendEach(s, "1", "2", "3")
	e := explain("work")
	assert.Equal(t, "b", e.Next[0].Link.Name)
	require.Len(t, e.WaitedFor, 1)
	assert.Equal(t, "a", e.WaitedFor[0].Name)
	assert.Len(t, e.HeldSenders, 1)

	b.Detach()
	a.Detach()
	r.Sleep(10 * time.Second)
	e = explain("work")
	assert.Equal(t, 1, e.Lingering)
	assert.Equal(t, 20*time.Second, e.LingerLeft)

	assert.Equal(t, fanout.RoundRobin, explain("unused").Rule.Mode.Bias)
	assert.True(t, explain(core.ManagementAddress).Builtin)
	_, err := r.Core.Explain("work.*")
	assert.Error(t, err)
}

func TestManagementRequestWaitsForItsAnswer(t *testing.T) {
	r := coretest.New(t, everywhere(failWithoutConsumer))
	replies, s := r.Consumer("", coretest.Dynamic()).Credit(1), r.Sender(core.ManagementAddress)
	sent := sendEach(s, "sound", "malformed")
	sent[0].WantUnsettled("it has not been answered")

	r.Do(func(c *core.Core, now time.Time) {
		request, _ := c.NextRequest()
		assert.Equal(t, coretest.Message{Body: "sound"}.Bytes(), request.Message)
		c.Answer(request, replies.Address(), coretest.Message{Body: "reply"}.Bytes(), now)
		request, _ = c.NextRequest()
		c.Reject(request, wire.Errorf(wire.DecodeError, "no operation"), now)
		assert.False(t, c.HasRequest())
	})
	replies.WantMessages("it is the reply address", "reply")
	sent[0].WantAccepted("it was answered")
	sent[1].WantRejected("it could not be answered", wire.DecodeError)
	s.SendMessage(coretest.Message{Size: mib}).WantRejected("a request is at most 1 MiB", wire.MessageSizeExceeded)
}

func TestRepliesThatNobodyTakesStayUnderTheLimit(t *testing.T) {
	r := newLimitedRouter(t, mib)
	replies, s := r.Consumer("", coretest.Dynamic()), r.Sender(core.ManagementAddress)
	sent := sendEach(s, numbers(1, 20)...)
	r.Do(func(c *core.Core, now time.Time) {
		for request, ok := c.NextRequest(); ok; request, ok = c.NextRequest() {
			c.Answer(request, replies.Address(), coretest.Message{Size: 100 * kib}.Bytes(), now)
		}
	})
	sent[0].WantAccepted("there was room for its reply")
	sent[19].WantRejected("the reply address has used its share", wire.ResourceLimitExceeded)
}

func TestRepliesThatNobodyReadsStayUnderTheLimit(t *testing.T) {
	for _, size := range []int{kib, 100 * kib} { // copied to the outbox, and shared with it
		r := newLimitedRouter(t, mib)
		replies, s := r.Consumer("", coretest.Dynamic()).Credit(plenty), r.Sender(core.ManagementAddress)
		replies.Peer.StopReading()
		var last *coretest.Sent
		for range 2 * mib / size {
			last = s.Send("request")
			r.Do(func(c *core.Core, now time.Time) {
				request, _ := c.NextRequest()
				c.Answer(request, replies.Address(), coretest.Message{Size: size}.Bytes(), now)
			})
		}
		last.WantRejected("the replies that are not written count against their address", wire.ResourceLimitExceeded)
		assert.Less(t, r.Info().MemoryUsed, mib)
	}
}

func TestClientsCannotFloodTheLog(t *testing.T) {
	r := coretest.New(t)
	session := r.Connect().Begin()
	for range 150 {
		session.Consumer("orders?colour=red")
	}
	assert.Len(t, r.TakeLog(), 100)

	r.Sleep(time.Second)
	log := r.TakeLog()
	require.Len(t, log, 1)
	assert.Contains(t, log[0].Message, "left out")
}
