package routertest_test

import (
	"context"
	"fmt"
	"log"
	"slices"

	"github.com/Azure/go-amqp"

	"github.com/signalbox-router/signalbox/router/routertest"
)

func ExampleStartMesh() {
	t := new(exampleT) // in a test, its *testing.T
	defer t.end()
	ctx := context.Background()

	mesh := routertest.StartMesh(t, "", "", "")
	a, c := mesh.Routers[0], mesh.Routers[2]

	receiver := must(must(c.Connect().NewSession(ctx, nil)).NewReceiver(ctx, "orders", nil))
	a.WaitForConsumers("orders", 1)

	mesh.Partition(c)
	a.WaitForConsumers("orders", 0)
	mesh.Heal()

	sender := must(must(a.Connect().NewSession(ctx, nil)).NewSender(ctx, "orders", nil))
	must(sender.SendWithReceipt(ctx, amqp.NewMessage([]byte("one kettle")), nil))
	fmt.Printf("%s, from %s to %s\n", must(receiver.Receive(ctx, nil)).GetData(), a.ID(), c.ID())
	// Output: one kettle, from A to C
}

func must[V any](value V, err error) V {
	if err != nil {
		log.Panic(err)
	}
	return value
}

// exampleT stands in for the *testing.T that an example lacks.
type exampleT struct{ cleanups []func() }

func (t *exampleT) Cleanup(f func())                { t.cleanups = append(t.cleanups, f) }
func (*exampleT) Fatalf(format string, args ...any) { log.Panicf(format, args...) }
func (*exampleT) Helper()                           {}
func (*exampleT) Logf(string, ...any)               {}

func (t *exampleT) end() {
	for _, cleanup := range slices.Backward(t.cleanups) {
		cleanup()
	}
}
