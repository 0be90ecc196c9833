package demo

import (
	"context"
	"slices"
	"time"

	"github.com/Azure/go-amqp"
)

// A scene begins some time after the one before has ended.
type scene struct {
	after time.Duration
	play  func(context.Context) error
}

// play goes round the scenes until ctx ends.
func (d *demo) play(ctx context.Context) error {
	d.say("Mesh", "prices fan out, and the queues orders, thumbnails and reports are at work")
	for round := 0; ; round++ {
		takeOsloAway := []func(context.Context) error{d.failOslo, d.drainOslo}[round%2]
		for _, s := range []scene{
			{3 * time.Second, d.parkKey},
			{7 * time.Second, d.slowPricerDown},
			{10 * time.Second, d.switchLanes},
			{15 * time.Second, takeOsloAway},
			{12 * time.Second, d.restartOslo},
			{5 * time.Second, d.speedPricerUp},
		} {
			if !pause(ctx, s.after) {
				return nil
			}
			if err := s.play(ctx); err != nil {
				return err
			}
		}
	}
}

const parkedKey = "customer-042"

// parkKey sends an order that fails once, and two more behind it. They wait for the user, however long.
func (d *demo) parkKey(context.Context) error {
	if d.isKeyParked.Swap(true) {
		return nil
	}
	d.failsOnce.Store(true)
	d.say("Parked keys", "an order of %s fails, which parks that key alone: retry it or skip it", parkedKey)
	d.london.running.Go(func() {
		defer d.isKeyParked.Store(false)
		if d.order(d.london.life, slices.Repeat([]string{parkedKey}, 3), func() {}) == nil {
			d.say("Parked keys", "%s goes on, and the orders that waited are booked", parkedKey)
		}
	})
	return nil
}

// order sends an order for each key, calls sent, and waits for the outcomes.
func (d *demo) order(ctx context.Context, keys []string, sent func()) error {
	return d.london.withSender(ctx, "shop", "orders", func(sender *amqp.Sender) (err error) {
		receipts := make([]amqp.SendReceipt, len(keys))
		for i := range keys {
			message := &amqp.Message{Properties: &amqp.MessageProperties{GroupID: &keys[i], Subject: new("order")}, Value: "1 item"}
			if receipts[i], err = sender.SendWithReceipt(ctx, message, nil); err != nil {
				return err
			}
		}
		sent()
		for _, receipt := range receipts {
			if _, err := receipt.Wait(ctx); err != nil {
				return err
			}
		}
		return nil
	})
}

const fewLanes, manyLanes = 4, 8

// switchLanes builds a backlog first, without which a switch is over at once.
func (d *demo) switchLanes(context.Context) error {
	d.lanes = fewLanes + manyLanes - d.lanes
	lanes, ctx := d.lanes, d.london.life
	var rush []string
	for _, key := range customers {
		rush = append(rush, slices.Repeat([]string{key}, 16)...)
	}
	d.london.running.Go(func() {
		_ = d.order(ctx, rush, func() { // it fails only when the demo ends
			if !pause(ctx, time.Second) {
				return
			}
			if err := d.london.manage(ctx, map[string]any{"operation": "LANES", "address": "orders", "lanes": int64(lanes)}); err == nil {
				d.say("Lanes", "a rush of orders: the queue switches to %d lanes, and each key keeps its order", lanes)
			} else if ctx.Err() == nil {
				d.say("Lanes", "the queue orders does not switch to %d lanes: %v", lanes, err)
			}
		})
	})
	return nil
}

func (d *demo) slowPricerDown(context.Context) error {
	d.isPricerSlow.Store(true)
	d.say("Why quotes", "%s now takes %v for a quote, so the bias \"latency\" avoids it", slowPricer, slowQuote)
	return nil
}

func (d *demo) speedPricerUp(context.Context) error {
	d.isPricerSlow.Store(false)
	d.say("Why quotes", "%s is quick again, and will win back its share", slowPricer)
	return nil
}

func (d *demo) failOslo(context.Context) error {
	d.say("Mesh", "oslo stops without warning: thumbnails gets a new scheduler, and oslo's tasks go to other workers")
	d.oslo.stop()
	return nil
}

func (d *demo) drainOslo(ctx context.Context) error {
	d.say("Mesh", "oslo drains: it hands over its scheduler, and stops once its tasks are done")
	_ = d.oslo.router.Shutdown(ctx) // it fails only when the demo ends
	d.oslo.stop()
	return nil
}

func (d *demo) restartOslo(context.Context) error {
	if err := d.oslo.start(); err != nil {
		return err
	}
	d.say("Mesh", "oslo is back, at %s", d.oslo.url())
	return nil
}
