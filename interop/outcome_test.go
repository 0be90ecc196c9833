package interop

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// consumerOutcomes is everything that a consumer can say.
var consumerOutcomes = []outcome{
	accepted,
	{State: "rejected", Error: amqpError{"app:out-of-stock", "none left", map[string]string{"item": "A-7"}}},
	released,
	{State: "modified"},
	{State: "modified", DeliveryFailed: true},
	{State: "modified", UndeliverableHere: true},
	{State: "modified", DeliveryFailed: true, UndeliverableHere: true, Annotations: map[string]string{"x-opt-why": "busy"}},
}

// undeliveredRules has an address for each value of undelivered.
const undeliveredRules = `
[[address]]
pattern = "#"
no_consumer = "fail"

[[address]]
prefix = "releasing"
undelivered = "release"
`

var undeliveredSettings = []struct {
	address              string
	undelivered, inDoubt outcome
}{
	{"rejecting", rejected("signalbox:undelivered"), rejected("signalbox:in-doubt")},
	{"releasing", released, outcome{State: "modified", DeliveryFailed: true}},
}

func TestConsumersOutcomeReachesTheSender(t *testing.T) {
	forEachPair(t, func(t *testing.T, from, to *library) {
		r := startRouter(t, undeliveredRules)
		sending, receiving := from.connect(t, r), to.connect(t, r)
		for _, setting := range undeliveredSettings {
			consumer, producer := receiving.receiver(setting.address, len(consumerOutcomes)), sending.sender(setting.address)
			for i, m := range numbered("order", len(consumerOutcomes)) {
				producer.send(m)
				consumer.settle(consumer.receive(1)[0], consumerOutcomes[i])
				assert.Equal(t, consumerOutcomes[i], producer.outcome(), setting.address)
			}
		}
	})
}

func TestUndeliveredAndInDoubt(t *testing.T) {
	forEachLibrary(t, func(t *testing.T, lib *library) {
		r := startRouter(t, undeliveredRules)
		sending := lib.connect(t, r)
		for _, setting := range undeliveredSettings {
			producer, m := sending.sender(setting.address), numbered("order", 3)

			producer.send(m[0])
			assert.Equal(t, setting.undelivered, producer.outcome().gist(), "%s: there is no consumer", setting.address)

			receiving := lib.connect(t, r)
			consumer := receiving.receiver(setting.address, 1)
			producer.send(m[1])
			consumer.receive(1)
			consumer.detach()
			assert.Equal(t, setting.inDoubt, producer.outcome().gist(), "%s: the consumer detached", setting.address)

			consumer = receiving.receiver(setting.address, 1)
			producer.send(m[2])
			consumer.receive(1)
			receiving.driver.vanish()
			assert.Equal(t, setting.inDoubt, producer.outcome().gist(), "%s: the consumer died", setting.address)
		}
	})
}

func TestPresettledSender(t *testing.T) {
	forEachLibrary(t, func(t *testing.T, lib *library) {
		r := startRouter(t, "[[listener]]\nlink_capacity = 10")
		readings := numbered("reading", 100)
		consumer := lib.connect(t, r).receiver("metrics", len(readings))
		producer := lib.connect(t, r).senderWith(linkOptions{Address: "metrics", Presettled: true})

		producer.send(readings...)
		assert.Equal(t, readings, consumer.receive(len(readings)), "ten windows pass, though nothing is settled")
	})
}

func TestPresettledReceiver(t *testing.T) {
	forEachLibrary(t, func(t *testing.T, lib *library) {
		c := lib.connect(t, startRouter(t, ""))
		readings := numbered("reading", 10)
		consumer := c.receiverWith(linkOptions{Address: "metrics", Presettled: true}, len(readings))
		producer := c.sender("metrics")

		producer.send(readings...)
		assert.Equal(t, readings, consumer.receive(len(readings)))
		producer.wantAccepted(readings...) // being sent a pre-settled copy counts as accepting
	})
}

func TestReceiverSettleModeSecond(t *testing.T) {
	forEachLibrary(t, func(t *testing.T, lib *library) {
		r := startRouter(t, "")
		consumer := lib.connect(t, r).receiverWith(linkOptions{Address: "orders", SettleSecond: true}, 10)
		sending, m := lib.connect(t, r), numbered("order", 3)
		receive := func(m message) { require.Equal(t, []message{m}, consumer.receive(1)) }
		settle := func(m message, o outcome) {
			consumer.settle(m, o)
			assert.Equal(t, m.ID, consumer.await(consumer.name, onSettled).ID, "the router settles first")
		}

		producer := sending.sender("orders")
		producer.send(m[0])
		receive(m[0])
		settle(m[0], released)
		assert.Equal(t, released, producer.outcome())

		producer = sending.senderWith(linkOptions{Address: "orders", SettleSecond: true})
		producer.send(m[1])
		receive(m[1])
		settle(m[1], accepted)
		assert.Equal(t, accepted, producer.outcome())

		producer.send(m[2])
		receive(m[2])
		sending.driver.vanish()
		settle(m[2], accepted) // whatever became of the sender
	})
}
