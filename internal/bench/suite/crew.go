package main

import (
	"cmp"
	"context"
	"log/slog"
	"sync"

	"github.com/Azure/go-amqp"

	"github.com/signalbox-router/signalbox/dq/worker"
)

// A crew is the clients of a row that needs workers which take their time: members on dq/worker, and one sender.
type crew struct {
	ctx     context.Context // ends with the first failure
	fail    context.CancelCauseFunc
	members sync.WaitGroup

	sender  *amqp.Sender
	pending sync.WaitGroup // a task each
}

// withCrew calls use with a crew that sends at the given router, and has no member yet.
func withCrew(ctx context.Context, sendAt *routerProcess, use func(*crew) error) error {
	ctx, cancel := context.WithTimeout(ctx, trialTimeout)
	defer cancel()
	conn, session, err := connect(ctx, sendAt.address)
	if err != nil {
		return err
	}
	defer conn.Close()
	c := &crew{}
	if c.sender, err = session.NewSender(ctx, queueAddress, nil); err != nil {
		return err
	}
	c.ctx, c.fail = context.WithCancelCause(ctx)
	defer c.members.Wait()
	defer c.pending.Wait()
	defer c.fail(nil)
	err = use(c)
	return cmp.Or(context.Cause(c.ctx), err)
}

// join starts a member with the given link options. It does not wait for it to attach.
func (c *crew) join(at *routerProcess, options string, handler worker.PackageHandler) {
	connected := false
	connectOnce := func(ctx context.Context) (*amqp.Conn, error) {
		if connected { // a dead router's port may be another's by now
			<-ctx.Done()
			return nil, ctx.Err()
		}
		connected = true
		return amqp.Dial(ctx, "amqp://"+at.address, &amqp.ConnOptions{SASLType: amqp.SASLTypeAnonymous()})
	}
	c.members.Go(func() {
		c.fail(worker.RunPackages(c.ctx, queueAddress+"?"+options, handler, &worker.Options{Connect: connectOnce, Logger: slog.New(slog.DiscardHandler)}))
	})
}

// send waits for credit, and later calls accepted on another goroutine. Any other outcome fails the crew.
func (c *crew) send(key string, accepted func()) {
	message := amqp.NewMessage(make([]byte, 100))
	if key != "" {
		message.Properties = &amqp.MessageProperties{GroupID: &key}
	}
	receipt, err := c.sender.SendWithReceipt(c.ctx, message, nil)
	if err != nil {
		c.fail(err)
		return
	}
	c.pending.Go(func() {
		if err := awaitAccepted(c.ctx, receipt); err != nil {
			c.fail(err)
		} else {
			accepted()
		}
	})
}
