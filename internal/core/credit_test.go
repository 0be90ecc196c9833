package core_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/signalbox-router/signalbox/internal/coretest"
)

func TestSenderHasCreditOnlyWhileThereIsAConsumer(t *testing.T) {
	r := coretest.New(t, coretest.LinkCapacity(10))
	s := r.Sender("orders")
	r.Sleep(time.Hour)
	s.WantCredit("there is no consumer", 0)

	first, second := r.Consumer("orders"), r.Consumer("orders")
	s.WantCredit("a consumer counts, even without credit", 10)
	first.Detach()
	assert.False(t, s.Draining(), "a consumer is left")
	second.Detach()
	assert.True(t, s.Draining(), "the last consumer has left")
	s.WantCredit("credit is asked back, never taken", 10)

	s.GiveUpCredit()
	r.Sleep(time.Hour)
	s.WantCredit("there is no consumer", 0)
	r.Consumer("orders")
	s.WantCredit("the whole window comes back", 10)
	assert.False(t, s.Draining())
}

func TestRequestToDrainEndsWhenAConsumerReturns(t *testing.T) {
	r := coretest.New(t, coretest.LinkCapacity(10))
	c, s := r.Consumer("orders"), r.Sender("orders")
	c.Detach()
	r.Consumer("orders")
	assert.False(t, s.Draining(), "it had not answered, and need not now")
	s.WantCredit("it kept its credit", 10)
}

func TestNoConsumerFailGivesCreditAndUndelivered(t *testing.T) {
	r := coretest.New(t, everywhere(failWithoutConsumer), coretest.LinkCapacity(2))
	s := r.Sender("orders")
	for range 10 {
		cause := s.Send("one").WantRejected("there is no consumer", undeliveredCondition)
		assert.Contains(t, cause.Description, `"orders" has no consumer`)
	}

	c := r.Consumer("orders")
	waiting := s.Send("two")
	waiting.WantUnsettled("there is a consumer to wait for")
	c.Detach()
	waiting.WantRejected("nothing lingers", undeliveredCondition)
	assert.False(t, s.Draining())
}

func TestUnsettledMessageHoldsItsPlaceUntilSettled(t *testing.T) {
	r := coretest.New(t, coretest.LinkCapacity(3))
	c, s := r.Consumer("orders").Credit(plenty), r.Sender("orders")
	sendEach(s, "1", "2", "3")
	r.Sleep(time.Hour)
	s.WantCredit("the consumer has settled nothing", 0)

	c.Take()[1].Accept()
	s.WantCredit("any message makes room, not only the oldest", 1)
}

func TestPresettledMessageHoldsItsPlaceUntilWritten(t *testing.T) {
	r := coretest.New(t, coretest.LinkCapacity(3))
	c, s := r.Consumer("orders"), r.Sender("orders")
	sendNumbered(s, presettled(""), 1, 3)
	s.WantCredit("the consumer has no credit", 0)

	c.Peer.StopReading()
	c.Credit(3)
	s.WantCredit("the consumer does not read", 0)
	c.Peer.ResumeReading()
	c.WantMessages("a slow consumer loses nothing", "1", "2", "3")
	s.WantCredit("all were written", 3)
}

func TestCreditLeavesInBatches(t *testing.T) {
	r := coretest.New(t)
	r.Consumer("orders").Credit(plenty)
	s := r.Sender("orders")
	s.SendMessage(presettled("one"))
	r.Sleep(200*time.Millisecond - instant)
	s.WantCredit("it has plenty, so one more is not worth a frame", 999)
	r.Sleep(instant)
	s.WantCredit("an idle sender gets its whole window", 1000)
}
