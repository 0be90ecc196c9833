package routertest_test

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/router/routertest"
)

func consume(t *testing.T, r *routertest.Router, address string) *amqp.Receiver {
	t.Helper()
	return must(must(r.Connect().NewSession(t.Context(), nil)).NewReceiver(t.Context(), address, nil))
}

func wantDelivery(t *testing.T, from *routertest.Router, to *amqp.Receiver) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	address, _, _ := strings.Cut(to.Address(), "?")
	sender := must(must(from.Connect().NewSession(ctx, nil)).NewSender(ctx, address, nil))
	receipt := must(sender.SendWithReceipt(ctx, amqp.NewMessage([]byte(from.ID())), nil))
	message := must(to.Receive(ctx, nil))
	assert.Equal(t, from.ID(), string(message.GetData()))
	require.NoError(t, to.AcceptMessage(ctx, message))
	assert.IsType(t, &amqp.StateAccepted{}, must(receipt.Wait(ctx)))
}

func TestStartTakesAProductionFile(t *testing.T) {
	r := routertest.Start(t, `
		router.id = "shop"
		listener = { listen = ":5672" }
		mesh = { listen = ":7672", join = "routers.example", secret_file = "absent.key" }`)
	assert.Equal(t, "shop", r.ID())
	assert.Regexp(t, `^amqp://127\.0\.0\.1:\d{5}$`, r.URL())
	receiver := consume(t, r, "a")
	r.WaitForConsumers("a", 1)
	wantDelivery(t, r, receiver)
	require.NoError(t, receiver.Close(t.Context()))
	r.WaitForConsumers("a", 0)
}

func TestMembersCountAsConsumers(t *testing.T) {
	mesh := routertest.StartMesh(t, "", "")
	a, b := mesh.Routers[0], mesh.Routers[1]
	member := consume(t, b, "jobs?queue=q")
	a.WaitForConsumers("jobs", 1)
	wantDelivery(t, a, member)
	consume(t, a, "jobs")
	consume(t, a, "jobs?tap")
	b.WaitForConsumers("jobs", 2)
}

func TestBadTextFailsTheTestWithItsLine(t *testing.T) {
	fake := new(exampleT)
	defer fake.end()
	assert.PanicsWithValue(t, `routertest: config 2:2: mesh.zoen: unknown key; did you mean "zone"?`, func() {
		routertest.StartMesh(fake, "", "[mesh]\nzoen = 'a'")
	})
}

func TestPartitionLeavesEachSideWhole(t *testing.T) {
	mesh := routertest.StartMesh(t, "", "", "", "")
	a, b, c, d := mesh.Routers[0], mesh.Routers[1], mesh.Routers[2], mesh.Routers[3]
	atB, atD := consume(t, b, "b"), consume(t, d, "d")
	a.WaitForConsumers("d", 1)

	mesh.Partition(c, d)
	a.WaitForConsumers("d", 0)
	wantDelivery(t, a, atB)
	wantDelivery(t, c, atD)

	mesh.Heal()
	wantDelivery(t, a, atD)

	a.Stop()
	mesh.Partition(b)
	mesh.Heal()
	wantDelivery(t, c, atB)
}

func TestIDsStandForAddresses(t *testing.T) {
	mesh := routertest.StartMesh(t,
		`mesh.role = "edge"`,
		"router.id = 'hub:1'\nmesh.topology = 'explicit'\nmesh.link = { to = 'Far', cost = 5 }",
		"router.id = 'Far'\nmesh.topology = 'explicit'",
		`mesh = { role = "edge", join = "Far" }`)
	edge, hub, farEdge := mesh.Routers[0], mesh.Routers[1], mesh.Routers[3]
	wantDelivery(t, edge, consume(t, farEdge, "a"))

	mesh.Partition(edge, hub)
	edge.WaitForConsumers("a", 0)
}

func TestHTTPIsOnAFreePortToo(t *testing.T) {
	const config = `http.listen = "127.0.0.1:8672"`
	a, b := routertest.Start(t, config), routertest.Start(t, config)
	require.NotEqual(t, a.HTTPURL(), b.HTTPURL())

	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, b.HTTPURL()+"/healthz", nil)
	require.NoError(t, err)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	assert.Equal(t, http.StatusOK, response.StatusCode)
}
