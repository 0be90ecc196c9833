package demo

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"math/rand/v2"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/signalbox-router/signalbox/dq/worker"
)

var customers = []string{
	"customer-101", "customer-117", "customer-230", "customer-256", "customer-342", "customer-389",
	"customer-415", "customer-478", "customer-523", "customer-604", "customer-771", "customer-860",
}

func (d *demo) londonClients() []client {
	return []client{
		producer{name: "ticker", address: "prices.eur", perSecond: 30, size: 400}.run,
		producer{name: "shop", address: "quotes", perSecond: 30, size: 200}.run,
		producer{name: "shop", address: "orders", perSecond: 4, size: 600, keys: customers}.run,
		producer{name: "uploads", address: "thumbnails", perSecond: 10, size: 4000, swing: 0.8}.run,
		producer{name: "back-office", address: "reports", perSecond: 0.25, size: 100}.run,
		producer{name: "back-office", address: "audit", perSecond: 1, size: 100}.run, // has no consumer, for "why" to explain
		consumer("dashboard", "telemetry", nil),
		consumer("support-desk", "failed-orders", nil),
		consumer("pricer-1", "quotes", func() time.Duration { return quickQuote }),
		member("booker-1", "orders?scheduler-weight=10", d.book),
		member("resizer-1", "thumbnails", taking(400*time.Millisecond)),
		member("reporter-1", "reports", taking(7*time.Second)),
	}
}

func (d *demo) parisClients() []client {
	return []client{
		producer{name: "sensors", address: "telemetry", perSecond: 8, size: 900, swing: 0.4}.run,
		producer{name: "ticker", address: "prices.chf", perSecond: 10, size: 400}.run,
		consumer("display", "prices.eur", nil),
		consumer(slowPricer, "quotes", d.slowPricerDelay),
		member("booker-2", "orders", d.book),
		member("resizer-2", "thumbnails?scheduler-weight=5", taking(400*time.Millisecond)),
	}
}

// Oslo has the scheduler of thumbnails, so that there is a failover, and long tasks, so that a drain lasts.
func (d *demo) osloClients() []client {
	return []client{
		producer{name: "sensors", address: "telemetry", perSecond: 12, size: 900, swing: 0.4}.run,
		consumer("display", "prices.eur", nil),
		consumer("display", "prices.chf", nil),
		consumer("pricer-3", "quotes", func() time.Duration { return quickQuote }),
		member("resizer-3", "thumbnails?scheduler-weight=10", taking(400*time.Millisecond)),
		member("reporter-2", "reports?weight=10&tasks=4", taking(10*time.Second)),
	}
}

const (
	slowPricer = "pricer-2"
	quickQuote = 10 * time.Millisecond
	slowQuote  = 400 * time.Millisecond
)

func (d *demo) slowPricerDelay() time.Duration {
	if d.isPricerSlow.Load() {
		return slowQuote
	}
	return quickQuote
}

func (d *demo) book(ctx context.Context, task *worker.Task) error {
	if task.Key == parkedKey && d.failsOnce.Swap(false) {
		return worker.Reject(errors.New("the card was declined"))
	}
	return taking(200*time.Millisecond)(ctx, task)
}

// taking returns a handler whose tasks take about the given time.
func taking(usual time.Duration) worker.Handler {
	return func(ctx context.Context, _ *worker.Task) error {
		pause(ctx, usual*3/4+rand.N(usual/2))
		return context.Cause(ctx)
	}
}

func member(name, address string, handler worker.Handler) client {
	return func(ctx context.Context, s *site) error {
		return worker.Run(ctx, address, handler, &worker.Options{
			Name:    name,
			Connect: func(ctx context.Context) (*amqp.Conn, error) { return s.connect(ctx, name) },
			Logger:  slog.New(slog.DiscardHandler),
		})
	}
}

// consumer returns a client that accepts each message, after a delay unless that is nil.
func consumer(name, address string, delay func() time.Duration) client {
	return func(ctx context.Context, s *site) error {
		return s.inSession(ctx, name, func(_ *amqp.Conn, session *amqp.Session) error {
			receiver, err := session.NewReceiver(ctx, address, &amqp.ReceiverOptions{Credit: 20})
			for err == nil {
				var message *amqp.Message
				if message, err = receiver.Receive(ctx, nil); err == nil {
					if delay != nil {
						pause(ctx, delay())
					}
					err = receiver.AcceptMessage(ctx, message)
				}
			}
			return err
		})
	}
}

// A producer sends without waiting for outcomes, so only its credit holds it back.
type producer struct {
	name, address string
	perSecond     float64
	swing         float64 // the share by which the rate rises and falls
	size          int
	keys          []string
}

const swingPeriod = 40 * time.Second

func (p producer) run(ctx context.Context, s *site) error {
	return s.withSender(ctx, p.name, p.address, func(sender *amqp.Sender) error {
		body, began := make([]byte, p.size), time.Now()
		for pause(ctx, p.interval(time.Since(began))) {
			message := amqp.NewMessage(body)
			if len(p.keys) > 0 {
				message.Properties = &amqp.MessageProperties{GroupID: &p.keys[rand.N(len(p.keys))]}
			}
			if _, err := sender.SendWithReceipt(ctx, message, nil); err != nil {
				return err
			}
		}
		return nil
	})
}

func (p producer) interval(elapsed time.Duration) time.Duration {
	rate := p.perSecond * (1 + p.swing*math.Sin(2*math.Pi*elapsed.Seconds()/swingPeriod.Seconds()))
	return time.Duration(float64(time.Second) / rate)
}
