package core_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/fanout"
)

// consumersOf attaches a consumer with plenty of credit for each address.
func consumersOf(r *coretest.Router, addresses ...string) (consumers []*coretest.Consumer) {
	for _, address := range addresses {
		consumers = append(consumers, r.Consumer(address).Credit(plenty))
	}
	return consumers
}

// shares takes what has arrived, and returns how many messages each consumer got.
func shares(consumers []*coretest.Consumer) (counts []int) {
	for _, c := range consumers {
		counts = append(counts, len(c.Take()))
	}
	return counts
}

func TestFanoutDecidesWhoGetsAMessage(t *testing.T) {
	for kind, want := range map[fanout.Fanout][]int{
		fanout.Multiple: {10, 10, 5, 5, 10},
		fanout.Group:    {5, 5, 5, 5, 10},
		fanout.Single:   {2, 2, 2, 2, 2},
	} {
		t.Run(kind.String(), func(t *testing.T) {
			r := coretest.New(t, withMode(fanout.Mode{Fanout: kind}))
			consumers := consumersOf(r, "orders", "orders", "orders?group=billing", "orders?group=billing", "orders?group=audit")
			sendEach(r.Sender("orders"), numbers(1, 10)...)
			assert.Equal(t, want, shares(consumers))
		})
	}
}

func TestSlowConsumerDoesNotDelayTheOthersCopies(t *testing.T) {
	r := coretest.New(t)
	slow, fast := r.Consumer("orders"), r.Consumer("orders").Credit(plenty)
	sendEach(r.Sender("orders"), "1", "2")
	fast.WantMessages("it has credit", "1", "2")
	r.Consumer("orders").Credit(plenty).WantIdle("it came after the messages")
	slow.Credit(plenty).WantMessages("its copies waited", "1", "2")
}

func TestGroupKeepsItsCopiesWhileItHasALink(t *testing.T) {
	r := coretest.New(t)
	first, other := r.Consumer("orders?group=billing"), r.Consumer("orders").Credit(plenty)
	sent := sendEach(r.Sender("orders"), "1", "2")
	acceptEach(other.Take())

	second := r.Consumer("orders?group=billing")
	first.Detach()
	acceptEach(second.Credit(1).WantMessages("the copies are the group's", "1"))
	sent[0].WantAccepted("both consumers accepted")

	sent[1].WantUnsettled("the group has not taken it")
	second.Detach()
	sent[1].WantAccepted("the group is no consumer any more")
}

func TestBiasChoosesInsideAGroup(t *testing.T) {
	r := coretest.New(t, withMode(fanout.Mode{Fanout: fanout.Multiple, Bias: fanout.Sorted}))
	consumers := consumersOf(r, "orders?group=billing&name=b", "orders?group=billing&name=a", "orders?name=z")
	sendEach(r.Sender("orders"), "1", "2")
	assert.Equal(t, []int{0, 2, 2}, shares(consumers))
}

func TestMessagesThatNobodyTookGoToThoseWhoCameLater(t *testing.T) {
	r := coretest.New(t)
	old := r.Consumer("orders")
	sent := sendEach(r.Sender("orders"), "1", "2")
	successors := consumersOf(r, "orders", "orders")

	old.Detach()
	for _, c := range successors {
		acceptEach(c.WantMessages("nobody else is left to take them", "1", "2"))
	}
	sent[1].WantAccepted("the successors accepted")
}
