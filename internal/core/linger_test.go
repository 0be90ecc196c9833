package core_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/fanout"
)

func TestMessagesLingerFromWhenTheLastConsumerLeft(t *testing.T) {
	r := coretest.New(t)
	c, s := r.Consumer("orders"), r.Sender("orders")
	early := s.Send("early")
	r.Sleep(time.Hour)
	c.Detach()

	r.Sleep(coretest.DefaultLinger - instant)
	late := s.Send("late")
	early.WantUnsettled("the linger time has not passed")
	late.WantUnsettled("the linger time has not passed")

	r.Sleep(instant)
	cause := early.WantRejected("the linger time has passed", undeliveredCondition)
	assert.Contains(t, cause.Description, "linger time of 30s")
	late.WantRejected("the time is the address's, not the message's", undeliveredCondition)
	s.Send("later").WantRejected("nothing lingers any more", undeliveredCondition)
}

func TestNewConsumerGetsLingeringMessagesInOrder(t *testing.T) {
	modes := []fanout.Mode{{Fanout: fanout.Multiple}, {Fanout: fanout.Group}}
	for _, bias := range everyBias {
		modes = append(modes, singleMode(bias))
	}
	for _, mode := range modes {
		t.Run(mode.String(), func(t *testing.T) {
			r := coretest.New(t, withMode(mode))
			old, s := r.Consumer("orders?group=old"), r.Sender("orders")
			s.Send("1")
			s.SendMessage(presettled("2"))
			old.Detach()
			sent := s.Send("3")

			r.Sleep(coretest.DefaultLinger - instant)
			c := r.Consumer("orders")
			s.Send("4")
			r.Sleep(time.Hour)
			acceptEach(c.Credit(plenty).WantMessages("it attached in time", "1", "2", "3", "4"))
			sent.WantAccepted("the new consumer accepted")
		})
	}
}

func TestLingerStartsAfreshEachTime(t *testing.T) {
	r := coretest.New(t)
	c := r.Consumer("orders")
	sent := r.Sender("orders").Send("one")
	c.Detach()
	r.Sleep(20 * time.Second)
	r.Consumer("orders").Detach()

	r.Sleep(coretest.DefaultLinger - instant)
	sent.WantUnsettled("the time runs from the latest departure")
	r.Sleep(instant)
	sent.WantRejected("the linger time has passed", undeliveredCondition)
}

func TestMessageThatAConsumerHadDoesNotLinger(t *testing.T) {
	r := coretest.New(t)
	prompt, idle := r.Consumer("orders").Credit(1), r.Consumer("orders")
	sent := r.Sender("orders").Send("one")
	prompt.Detach()
	idle.Detach()
	sent.WantRejected("one consumer had it", inDoubtCondition)
	r.Consumer("orders").Credit(1).WantIdle("the router never delivers twice")
}

func TestConsumersOfOneConnectionLeaveTogether(t *testing.T) {
	r := coretest.New(t, withBias(fanout.Sorted))
	session := r.Connect().Begin()
	session.Consumer("orders?name=a")
	backup := session.Consumer("orders?name=b").Credit(plenty)
	sendEach(r.Sender("orders"), "1", "2")

	session.Peer.Close()
	backup.WantIdle("it left with the first")
	r.Consumer("orders").Credit(plenty).WantMessages("they lingered", "1", "2")
}

func TestLostPresettledMessagesAreCountedAndLoggedSparingly(t *testing.T) {
	r := coretest.New(t, everywhere(failWithoutConsumer))
	s := r.Sender("orders")
	sendNumbered(s, presettled(""), 1, 50)
	assert.EqualValues(t, 50, addressInfo(t, r, "orders").Lost)
	assert.EqualValues(t, 50, linkInfo(t, r, s.Link).Lost)
	assert.Equal(t, []int{1}, reportedLosses(r), "the first is reported at once")

	r.Sleep(10*time.Second - instant)
	assert.Empty(t, reportedLosses(r))
	r.Sleep(instant)
	assert.Equal(t, []int{49}, reportedLosses(r), "the rest are reported together")
}
