package core_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/signalbox-router/signalbox/internal/coretest"
)

func TestTapSeesEveryMessageAndAffectsNone(t *testing.T) {
	r := coretest.New(t)
	tap, s := r.Consumer("orders?tap=true").Credit(plenty), r.Sender("orders")
	s.WantCredit("a tap is no consumer", 0)
	r.Sender("").SendMessage(addressedTo("orders", "not routed")).WantRejected("a tap is no consumer", undeliveredCondition)

	consumers := consumersOf(r, "orders?name=a", "orders?name=b")
	sent := s.SendMessage(inMode("sorted", "1"))
	s.SendMessage(inMode("none", "2"))
	s.SendMessage(coretest.Message{Body: "3", Size: 200 * kib, Presettled: true})
	for _, m := range tap.WantMessages("it gets one copy, whatever the mode", "1", "2", "3") {
		assert.True(t, m.Presettled)
		m.Reject("tap:no", "")
	}
	sent.WantUnsettled("the tap's word does not count")
	consumers[0].WantMessage("it sorts first", "1").Release()
	sent.WantReleased("the consumer's does")
}

func TestTapGetsALingeringMessageOnceItIsRouted(t *testing.T) {
	r := coretest.New(t)
	tap, c, s := r.Consumer("orders?tap=true").Credit(plenty), r.Consumer("orders"), r.Sender("orders")
	s.Send("1")
	c.Detach()
	s.Send("2")
	tap.WantMessages("the second has found no consumer", "1")
	r.Consumer("orders")
	tap.WantMessages("it gets no message twice", "2")
}

func TestSlowTapKeeps1000CopiesAndThenMissesTheOldest(t *testing.T) {
	r := coretest.New(t, coretest.LinkCapacity(10))
	tap := r.Consumer("orders?tap=true", coretest.LinkName("tap"))
	c, s := r.Consumer("orders").Credit(plenty), r.Sender("orders")
	sendNumbered(s, presettled(""), 1, 1000)
	assert.Zero(t, linkInfo(t, r, tap.Link).Lost)

	sendNumbered(s, presettled(""), 1001, 1002)
	assert.Len(t, c.Take(), 1002, "a tap slows nobody down")
	assert.EqualValues(t, 2, linkInfo(t, r, tap.Link).Lost)
	assert.Zero(t, addressInfo(t, r, "orders").Lost, "no consumer lost anything")
	tap.Credit(plenty).WantMessages("it missed the oldest", numbers(3, 1002)...)
}

func TestStalledTapsLeaveMemoryToConsumers(t *testing.T) {
	r := newLimitedRouter(t, 4*mib)
	for range 5 {
		r.Consumer("orders?tap=true")
		r.Consumer("orders?tap=true").Credit(plenty).Peer.StopReading()
	}
	c, s := r.Consumer("orders").Credit(plenty), r.Sender("orders")
	for _, body := range numbers(1, 60) {
		sent := s.SendMessage(coretest.Message{Body: body, Size: 150 * kib})
		c.WantMessage("taps hold nobody up", body).Accept()
		sent.WantAccepted("the consumer accepted")
	}
	assert.LessOrEqual(t, r.Info().MemoryUsed, 2*mib+64*kib, "taps take about half of the limit at most")
}
