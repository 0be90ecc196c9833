package interop

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

const routedConfig = `
[[connector]]
name = "broker"
role = "container"
to = %q

[[link_route]]
prefix = "orders"
direction = "in"
connection = "broker"

[[link_route]]
prefix = "orders"
direction = "out"
connection = "broker"
`

// A second router stands in for the broker. Each library's attaches and outcomes must pass the check of their types.
func TestRoutedLinks(t *testing.T) {
	forEachLibrary(t, func(t *testing.T, lib *library) {
		broker := startRouter(t, "", "--id", "broker")
		front := startRouter(t, fmt.Sprintf(routedConfig, broker.address))
		awaitStat(front, "connections", struct {
			Container string `json:"container"`
		}{"broker"})

		c := lib.connect(t, front)
		consumer := c.receiver("orders", len(consumerOutcomes))
		broker.awaitConsumers("orders", 1)
		producer := c.sender("orders")
		for i, m := range numbered("order", len(consumerOutcomes)) {
			producer.send(m)
			consumer.settle(consumer.receive(1)[0], consumerOutcomes[i])
			assert.Equal(t, consumerOutcomes[i], producer.outcome())
		}
	})
}
