package router_test

import (
	"context"
	"fmt"
	"io"
	"log"

	"github.com/Azure/go-amqp"

	"github.com/signalbox-router/signalbox/router"
)

// A router with no socket carries a message within one process.
func Example() {
	ctx := context.Background()
	r, err := router.New(router.Config{
		Listeners: []router.ListenerConfig{}, // none; nil would mean the default one
		Addresses: []router.AddressRule{{Prefix: "jobs", Fanout: router.FanoutSingle}},
	}, nil)
	check(err)

	pipe, err := r.Dial()
	check(err)
	conn, err := amqp.NewConn(ctx, pipe, nil)
	check(err)
	session, err := conn.NewSession(ctx, nil)
	check(err)
	receiver, err := session.NewReceiver(ctx, "jobs", nil)
	check(err)
	sender, err := session.NewSender(ctx, "jobs", nil)
	check(err)

	// Send would wait here until the receiver had settled the message.
	receipt, err := sender.SendWithReceipt(ctx, amqp.NewMessage([]byte("resize")), nil)
	check(err)
	message, err := receiver.Receive(ctx, nil)
	check(err)
	fmt.Printf("received %s\n", message.GetData())
	check(receiver.AcceptMessage(ctx, message))
	outcome, err := receipt.Wait(ctx)
	check(err)
	_, accepted := outcome.(*amqp.StateAccepted)
	fmt.Println("accepted:", accepted)

	check(r.Shutdown(ctx))
	// Output:
	// received resize
	// accepted: true
}

// A router listens on a free port until its context is done.
func ExampleRouter_Serve() {
	config, err := router.ParseConfig("router.toml", []byte(`
		[router]
		id = "alder"

		[[listener]]
		listen = "127.0.0.1:0"
	`))
	check(err)
	r, err := router.New(config, &router.Options{LogOutput: io.Discard})
	check(err)

	ctx, stop := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- r.Serve(ctx) }()

	conn, err := amqp.Dial(ctx, "amqp://"+r.Addrs()[0].String(), nil)
	check(err)
	fmt.Println(r.ID(), "is a", conn.Properties()["product"])

	stop()
	check(<-served)
	// Output: alder is a signalbox
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
