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

func dropForSlowConsumer(r *core.Rule) { r.DropForSlowConsumer = true }

const stallTimeout = 10 * time.Second

func withStallTimeout(r *core.Rule) { r.StallTimeout = stallTimeout }

func TestSlowConsumerSlowsOnlyItsOwnSenders(t *testing.T) {
	r := coretest.New(t, coretest.LinkCapacity(5))
	consumers, senders := r.Connect().Begin(), r.Connect().Begin()
	slow, fast := consumers.Consumer("slow"), consumers.Consumer("fast").Credit(plenty)
	toSlow, toFast := senders.Sender("slow"), senders.Sender("fast")
	sendNumbered(toSlow, presettled(""), 1, 5)
	r.Sleep(time.Hour)
	toSlow.WantCredit("its consumer takes nothing", 0)

	sendNumbered(toFast, presettled(""), 1, 20)
	fast.WantMessages("sharing both connections does not matter", numbers(1, 20)...)
	slow.Credit(plenty).WantMessages("it lost nothing", numbers(1, 5)...)
}

func TestDropLosesOldestPresettledOfAConsumer1000Behind(t *testing.T) {
	r := coretest.New(t, everywhere(dropForSlowConsumer), coretest.LinkCapacity(10))
	slow, fast, s := r.Consumer("prices"), r.Consumer("prices").Credit(plenty), r.Sender("prices")
	unsettled := s.Send("1")
	sendNumbered(s, presettled(""), 2, 1000)
	assert.Zero(t, addressInfo(t, r, "prices").Lost, "it is no more than 1,000 behind")

	sendNumbered(s, presettled(""), 1001, 1003)
	assert.EqualValues(t, 3, addressInfo(t, r, "prices").Lost)
	r.Sleep(time.Minute)
	assert.Equal(t, []int{1, 2}, reportedLosses(r))

	acceptEach(fast.WantMessages("it kept up", numbers(1, 1003)...))
	acceptEach(slow.Credit(plenty).WantMessages("unsettled messages are never dropped", append([]string{"1"}, numbers(5, 1003)...)...))
	unsettled.WantAccepted("both accepted")
}

func TestDropAppliesToConsumersThatShareABacklog(t *testing.T) {
	r := coretest.New(t, everywhere(func(r *core.Rule) { r.DropForSlowConsumer, r.Mode = true, singleMode(fanout.Spread) }))
	r.Consumer("prices")
	c := r.Consumer("prices")
	sendNumbered(r.Sender("prices"), presettled(""), 1, 1001)
	c.Credit(plenty).WantMessages("the oldest was dropped", numbers(2, 1001)...)
	assert.EqualValues(t, 1, addressInfo(t, r, "prices").Lost)
}

func TestStallTimeoutRunsOnlyWhileMessagesWait(t *testing.T) {
	r := coretest.New(t, everywhere(withStallTimeout))
	stalled, healthy, s := r.Consumer("orders").Credit(1), r.Consumer("orders").Credit(plenty), r.Sender("orders")
	s.Send("taken")
	r.Sleep(time.Hour)
	stalled.WantAttached("a consumer may take long over a message while no other waits")

	sent := s.Send("waiting")
	acceptEach(healthy.Take())
	r.Sleep(stallTimeout - instant)
	stalled.WantAttached("the timeout has not passed")
	r.Sleep(instant)
	stalled.WantDetached("the timeout has passed", stalledCondition)
	healthy.WantAttached("nothing waited for it")
	sent.WantAccepted("the other consumer accepted")
}

func TestTakingOrSettlingPutsOffTheStallTimeout(t *testing.T) {
	r := coretest.New(t, everywhere(withStallTimeout))
	c := r.Consumer("orders")
	sendEach(r.Sender("orders"), "1", "2")

	r.Sleep(stallTimeout - instant)
	m := c.Credit(1).WantMessage("it asked in time", "1")
	r.Sleep(stallTimeout - instant)
	m.Accept()
	r.Sleep(stallTimeout - instant)
	c.WantAttached("it settled within the timeout")
	r.Sleep(instant)
	c.WantDetached("it has done nothing since", stalledCondition)
	r.Consumer("orders").Credit(1).WantMessage("the rest lingered", "2")
}

func TestStallTimeoutOfANewcomerRunsFromItsAttach(t *testing.T) {
	r := coretest.New(t, everywhere(func(r *core.Rule) { r.StallTimeout, r.Mode = stallTimeout, singleMode(fanout.Spread) }))
	old := r.Consumer("orders")
	r.Sender("orders").Send("one")
	r.Sleep(time.Second)
	newcomer := r.Consumer("orders")

	r.Sleep(stallTimeout - instant)
	old.WantDetached("the message has waited for it for the timeout", stalledCondition)
	newcomer.WantAttached("it has had less time")
	r.Sleep(instant)
	newcomer.WantDetached("its time has passed too", stalledCondition)
}

// With more credit than its sender's window, a consumer never has a backlog in the router.
func TestStallTimeoutDetachesAConsumerThatHoldsASendersWholeWindow(t *testing.T) {
	for name, m := range map[string]coretest.Message{"never settles": {}, "never reads": presettled("")} {
		t.Run(name, func(t *testing.T) {
			r := coretest.New(t, everywhere(withStallTimeout), coretest.LinkCapacity(3))
			stalled, healthy, s := r.Consumer("orders").Credit(plenty), r.Consumer("orders").Credit(plenty), r.Sender("orders")
			if m.Presettled {
				stalled.Peer.StopReading()
			}
			sendNumbered(s, m, 1, 3)
			acceptEach(healthy.Take())

			r.Sleep(stallTimeout - instant)
			s.WantCredit("the timeout has not passed", 0)
			assert.Equal(t, 2, addressInfo(t, r, "orders").Consumers)
			r.Sleep(instant)
			stalled.Peer.ResumeReading()
			stalled.WantDetached("the sender's next messages waited for it", stalledCondition)
			healthy.WantAttached("it held nothing")
			s.WantCredit("its window is free", 3)
		})
	}
}

func TestStalledCreatorTakesItsDynamicAddressAlong(t *testing.T) {
	r := coretest.New(t, everywhere(withStallTimeout))
	session := r.Connect().Begin()
	creator := session.Consumer("", coretest.Dynamic())
	others := []*coretest.Consumer{session.Consumer(creator.Address()), session.Consumer(creator.Address())}
	sent := r.Sender(creator.Address()).Send("one")

	r.Sleep(stallTimeout)
	creator.WantDetached("it took nothing", stalledCondition)
	for _, c := range others {
		c.WantDetached("the address is gone", wire.ResourceDeleted)
	}
	sent.WantRejected("no consumer had it", undeliveredCondition)
}

func TestCopyLostForOneOfSeveralConsumersIsCounted(t *testing.T) {
	r := coretest.New(t)
	leaver, stayer := r.Consumer("orders"), r.Consumer("orders").Credit(plenty)
	s := r.Sender("orders")
	for range 5 {
		s.SendMessage(coretest.Message{Presettled: true})
	}
	require.Len(t, stayer.Take(), 5)
	r.TakeLog()

	leaver.Detach()
	assert.EqualValues(t, 5, addressInfo(t, r, "orders").Lost)
	assert.NotEmpty(t, r.TakeLog())
}
