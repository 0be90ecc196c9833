package agent

import (
	"fmt"
	"testing"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/require"
)

// pass sends one message to a receiver, which accepts it, and waits for the outcome.
func pass(t *testing.T, sender *amqp.Sender, receiver *amqp.Receiver) {
	t.Helper()
	receipt, err := sender.SendWithReceipt(t.Context(), amqp.NewMessage(nil), nil)
	require.NoError(t, err)
	m, err := receiver.Receive(t.Context(), nil)
	require.NoError(t, err)
	require.NoError(t, receiver.AcceptMessage(t.Context(), m))
	_, err = receipt.Wait(t.Context())
	require.NoError(t, err)
}

func TestSlowConsumersShowWhatWaitsAndWhatIsDropped(t *testing.T) {
	for _, fanout := range []string{"single", "multiple"} {
		t.Run(fanout, func(t *testing.T) {
			g := startRig(t, fmt.Sprintf(`address = [{ prefix = "x", fanout = %q, bias = "balanced", slow_consumer = "drop", max_behind = 4 }]`, fanout))
			session := g.connect(nil)
			_, err := session.NewReceiver(t.Context(), "x", &amqp.ReceiverOptions{Name: "first", Credit: -1})
			require.NoError(t, err)
			sender := g.sender(session, "x")
			for range 7 {
				require.NoError(t, sender.Send(t.Context(), amqp.NewMessage(nil), &amqp.SendOptions{Settled: true}))
			}
			g.await("router.link", props{"name": "first", "undeliveredCount": 4, "droppedPresettledCount": 3, "presettledCount": 3, "deliveryCount": 0})

			_, err = session.NewReceiver(t.Context(), "x", &amqp.ReceiverOptions{Name: "second", Credit: -1})
			require.NoError(t, err)
			share := map[string]int{"single": 2, "multiple": 0}[fanout]
			g.await("router.link", props{"name": "second", "undeliveredCount": share, "droppedPresettledCount": 0})
			g.await("router.link", props{"name": "first", "undeliveredCount": 4 - share})
		})
	}
}

func TestOutcomeCountsAtTheConsumersRouterToo(t *testing.T) {
	a := startMeshRig(t, "A", false, nil)
	b := startMeshRig(t, "B", false, a)
	receiver := b.receiver(b.connect(nil), "x")
	a.await("router.address", props{"name": "M0x", "remoteCount": 1})
	pass(t, a.sender(a.connect(nil), "x"), receiver)
	for _, g := range []*rig{a, b} {
		assertHas(t, g.query("router", nil)[0], props{"acceptedDeliveries": 1, "releasedDeliveries": 0})
	}
}

func TestRoutedLinksCountInTheRoutersTotals(t *testing.T) {
	broker := startRig(t, "")
	far := startRig(t, fmt.Sprintf(`
router = {id = "far"}
mesh = {insecure = true, topology = "explicit", listen = "127.0.0.1:0"}
connector = [{name = "broker", role = "container", to = %q}]
link_route = [{prefix = "q", direction = "in", connection = "broker"}]
`, broker.router.Addrs()[0]))
	near := startMeshRig(t, "near", false, far)
	near.await("router.address", props{"name": "Cq", "remoteCount": 1})
	receiver := broker.receiver(broker.connect(nil), "q")

	before := far.query("router", nil)[0]["deliveriesIngress"].(int64)
	pass(t, near.sender(near.connect(nil), "q"), receiver)
	assertHas(t, near.query("router", nil)[0], props{"deliveriesTransit": 1, "acceptedDeliveries": 1})
	assertHas(t, far.query("router", nil)[0], props{
		"deliveriesIngress": before + 2, // with this request
		"deliveriesTransit": 0, "acceptedDeliveries": 1,
	})

	pass(t, far.sender(far.connect(nil), "q"), receiver)
	assertHas(t, far.query("router", nil)[0], props{"deliveriesTransit": 0, "acceptedDeliveries": 2})
}
