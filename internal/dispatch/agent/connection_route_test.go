package agent

import (
	"fmt"
	"strings"
	"testing"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/dispatch/schema"
)

func TestConnectionRouteIsCreatedListedAndDeleted(t *testing.T) {
	g := startRig(t, "")
	typeName := schema.ConnectionLinkRoute.FullName()
	create := props{"operation": "CREATE", "type": typeName, "name": "mine"}
	route := props{"pattern": "own.*", "direction": "in"}

	assertHas(t, g.must(201, create, route), props{"name": "mine", "pattern": "own.*", "direction": "in", "containerId": "manager"})
	assert.Equal(t, 400, g.call(create, route).code, "the name is taken")
	assert.Len(t, g.query(typeName, nil), 1)
	assert.Len(t, g.where(schema.RouterAddress.FullName(), "name", "Eown.*"), 1)

	g.must(204, props{"operation": "DELETE", "type": typeName, "name": "mine"}, nil)
	assert.Empty(t, g.query(typeName, nil))
	assert.Empty(t, g.where(schema.RouterAddress.FullName(), "name", "Eown.*"))
}

func TestConfiguredRouteCarriesAClientsLinkThroughAConnector(t *testing.T) {
	broker := startRig(t, "")
	g := startRig(t, fmt.Sprintf(`
connector = [{name = "broker", role = "container", to = %q}]
link_route = [{prefix = "q", direction = "in", connection = "broker", add_prefix = "outer."}]
`, broker.router.Addrs()[0]))
	g.await(schema.RouterAddress.FullName(), props{"name": "Cq", "containerCount": int64(1)})
	receiver := broker.receiver(broker.connect(nil), "outer.q.a")
	sender := g.sender(g.connect(nil), "q.a")

	body := strings.Repeat("x", 200_000)
	receipt, err := sender.SendWithReceipt(t.Context(), amqp.NewMessage([]byte(body)), nil)
	require.NoError(t, err)
	m, err := receiver.Receive(t.Context(), nil)
	require.NoError(t, err)
	assert.Equal(t, body, string(m.GetData()))
	require.NoError(t, receiver.AcceptMessage(t.Context(), m))
	outcome, err := receipt.Wait(t.Context())
	require.NoError(t, err)
	assert.IsType(t, &amqp.StateAccepted{}, outcome)
	assert.NoError(t, sender.Close(t.Context()))
}
