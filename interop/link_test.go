package interop

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDrain(t *testing.T) {
	forEachLibrary(t, func(t *testing.T, lib *library) {
		r := startRouter(t, singleWork)
		consumer := lib.connect(t, r).receiver("work", 0)
		other := goAMQP.connect(t, r)
		producer := other.sender("work")
		for _, round := range []string{"first", "second", "third"} {
			waiting := numbered(round, 3)
			producer.send(waiting...)
			consumer.grant(10)
			assert.Equal(t, waiting, consumer.accept(3), "delivery resumes after any number of drains")
			producer.wantAccepted(waiting...)

			consumer.drain()
			standIn, later := other.receiver("work", 4), numbered(round+"-later", 4)
			producer.send(later...)
			assert.Equal(t, later, standIn.accept(4), "the drained consumer has no credit left")
			producer.wantAccepted(later...)
			standIn.detach()
		}
	})
}

func TestSenderOutlivesItsConsumers(t *testing.T) {
	forEachLibrary(t, func(t *testing.T, lib *library) {
		r := startRouter(t, "[[listener]]\nlink_capacity = 10")
		producer, receiving := lib.connect(t, r).sender("orders"), goAMQP.connect(t, r)
		for _, round := range []string{"first", "second", "third"} {
			// The sender has no credit yet, or has been asked to drain it.
			orders := numbered(round, 25)
			producer.send(orders...)
			consumer := receiving.receiver("orders", len(orders))
			assert.Equal(t, orders, consumer.accept(len(orders)))
			producer.wantAccepted(orders...)
			consumer.detach()
		}
	})
}

func TestLinkOptions(t *testing.T) {
	type properties = map[string]any
	spellings := map[string]struct{ tap, nameA, nameB, sorted, releasing linkOptions }{
		"after the address": {
			tap:       linkOptions{Address: "quotes?tap=true"},
			nameA:     linkOptions{Address: "quotes?name=a"},
			nameB:     linkOptions{Address: "quotes?name=b"},
			sorted:    linkOptions{Address: "quotes?lb-mode=sorted"},
			releasing: linkOptions{Address: "rejecting?undelivered=release"},
		},
		"as properties": {
			tap:       linkOptions{Address: "quotes", Properties: properties{"signalbox:tap": true}},
			nameA:     linkOptions{Address: "quotes", Properties: properties{"signalbox:name": "a"}},
			nameB:     linkOptions{Address: "quotes", Properties: properties{"signalbox:name": "b"}},
			sorted:    linkOptions{Address: "quotes", Properties: properties{"signalbox:lb-mode": "sorted"}},
			releasing: linkOptions{Address: "rejecting", Properties: properties{"signalbox:undelivered": "release"}},
		},
	}
	forEachLibrary(t, func(t *testing.T, lib *library) {
		for name, options := range spellings {
			t.Run(name, func(t *testing.T) {
				c, quotes := lib.connect(t, startRouter(t, undeliveredRules)), numbered("quote", 5)
				c.receiverWith(options.nameB, len(quotes)) // it never settles, so a copy for it would leave no outcome
				lowest, tap := c.receiverWith(options.nameA, len(quotes)), c.receiverWith(options.tap, len(quotes))
				assert.Equal(t, options.nameA.Address, lowest.address, "the reply has the address as it was given")
				c.sync()

				producer := c.senderWith(options.sorted)
				producer.send(quotes...)
				assert.Equal(t, quotes, lowest.accept(len(quotes)))
				assert.Equal(t, quotes, tap.receive(len(quotes)))
				producer.wantAccepted(quotes...)

				producer = c.senderWith(options.releasing)
				producer.send(quotes[0])
				assert.Equal(t, released, producer.outcome(), "the option overrides the rule")
			})
		}
	})
}

func TestRefusedLinkLeavesTheOthers(t *testing.T) {
	refusals := []struct {
		role               verb
		options            linkOptions
		condition, mention string
	}{
		{doAttachReceiver, linkOptions{Address: "orders?gruop=a"}, "amqp:invalid-field", `"group"`},
		{doAttachReceiver, linkOptions{Address: "orders.*"}, "amqp:not-implemented", "*"},
		{doAttachSender, linkOptions{Address: "orders.#"}, "amqp:not-implemented", "#"},
		{
			doAttachSender, linkOptions{Address: "orders", Properties: map[string]any{"signalbox:lb-mode": "sortd"}},
			"amqp:invalid-field", `"sorted"`,
		},
	}
	forEachLibrary(t, func(t *testing.T, lib *library) {
		c := lib.connect(t, startRouter(t, ""))
		consumer, producer := c.receiver("orders", 1), c.sender("orders")
		for _, tt := range refusals {
			reason := c.refusal(tt.role, tt.options)
			assert.Equal(t, tt.condition, reason.Condition, "%+v", tt.options)
			assert.Contains(t, reason.Description, tt.mention)
		}
		wantDelivery(t, producer, consumer)
	})
}

func TestDynamicTarget(t *testing.T) {
	forEachLibrary(t, func(t *testing.T, lib *library) {
		c := lib.connect(t, startRouter(t, ""))
		producer := c.senderWith(linkOptions{Dynamic: true})
		wantDelivery(t, producer, c.receiver(producer.address, 1))
	})
}

// wantDelivery checks that a message gets through, and its outcome back.
func wantDelivery(t *testing.T, from sender, to receiver) {
	t.Helper()
	m := message{ID: "probe", Text: "anyone there?"}
	from.send(m)
	assert.Equal(t, []message{m}, to.accept(1))
	from.wantAccepted(m)
}
