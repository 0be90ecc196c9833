package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/signalbox-router/signalbox/internal/bench"
)

const probeAddress = "probe"

// A probe is the receiving end of one message, whose sender waits for credit at another router.
type probe struct {
	session  *amqp.Session
	receiver *amqp.Receiver
}

func (p *probe) consume(ctx context.Context) (err error) {
	p.receiver, err = p.session.NewReceiver(ctx, probeAddress, nil)
	return err
}

// timeFirstDelivery sends one message, and returns how long after a start it arrived.
// Begin must have the probe consume, and returns that start.
func timeFirstDelivery(ctx context.Context, from, to *routerProcess, begin func(*probe) (time.Time, error)) (time.Duration, error) {
	sending, session, err := connect(ctx, from.address)
	if err != nil {
		return 0, err
	}
	defer sending.Close()
	sender, err := session.NewSender(ctx, probeAddress, nil)
	if err != nil {
		return 0, err
	}
	outcome := make(chan error, 1)
	go func() { outcome <- sendOne(ctx, sender) }()

	receiving, session, err := connect(ctx, to.address)
	if err != nil {
		return 0, err
	}
	defer receiving.Close()
	p := probe{session: session}
	start, err := begin(&p)
	if err != nil {
		return 0, err
	}
	message, err := p.receiver.Receive(ctx, nil)
	if err != nil {
		return 0, fmt.Errorf("no message arrived: %w", err)
	}
	took := time.Since(start)
	return took, errors.Join(p.receiver.AcceptMessage(ctx, message), <-outcome)
}

func sendOne(ctx context.Context, sender *amqp.Sender) error {
	receipt, err := sender.SendWithReceipt(ctx, amqp.NewMessage([]byte("probe")), nil)
	if err != nil {
		return err
	}
	return bench.AwaitAccepted(ctx, receipt)
}
