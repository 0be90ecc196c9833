package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/signalbox-router/signalbox/internal/client"
)

// A backlog is one run in which a queue is filled, its router is killed and started again, and it is drained.
type backlog struct {
	tasks int
	done  bool
	err   error

	filling, restarted, draining float64 // peaks, in MiB
	firstDelivery                float64 // in milliseconds
}

// backlogRows share one run, which the first of them that is selected makes.
func backlogRows(name string, tasks int) []row {
	b := &backlog{tasks: tasks}
	giving := func(value *float64) measurement {
		return func(ctx context.Context, s suite) (figure, error) {
			if !b.done {
				b.done = true
				_, b.err = withFleet(s, func(f *fleet) (none struct{}, _ error) { return none, b.run(ctx, f) })
			}
			return figureOf(*value), b.err
		}
	}
	bound := atMost(300, mebibytes)
	return []row{
		{name + "/fill", "Peak resident memory while they are stored", bound, giving(&b.filling)},
		{name + "/restart", "From the start after `kill -9` to the first delivery", within(5 * time.Second), giving(&b.firstDelivery)},
		{name + "/resume", "Peak resident memory until then", bound, giving(&b.restarted)},
		{name + "/drain", "Peak while they are worked off", bound, giving(&b.draining)},
	}
}

func (b *backlog) run(ctx context.Context, f *fleet) error {
	if err := needUsage(); err != nil {
		return err
	}
	if err := withStoredRouter(ctx, f, b.fill); err != nil {
		return err
	}
	if err := errors.Join(f.routers[0].kill(), f.routers[0].stop()); err != nil {
		return err
	}
	f.routers = nil // so the next has the same id
	started := time.Now()
	return withStoredRouter(ctx, f, func(ctx context.Context, p *routerProcess, conn *client.Conn) error {
		return b.drain(ctx, p, conn, started)
	})
}

func withStoredRouter(ctx context.Context, f *fleet, use func(context.Context, *routerProcess, *client.Conn) error) error {
	p, err := f.start(ctx, storedConfig)
	if err != nil {
		return err
	}
	conn, err := client.Dial(ctx, client.Server{HostPort: p.address}, client.DialOptions{Purpose: "bench"})
	if err != nil {
		return err
	}
	defer conn.Close()
	return use(ctx, p, conn)
}

func (b *backlog) fill(ctx context.Context, p *routerProcess, conn *client.Conn) error {
	body := make([]byte, storedTaskSize)
	tally, err := conn.Send(ctx, loadAddress, func(yield func([]byte, error) bool) {
		for range b.tasks {
			if !yield(body, nil) {
				return
			}
		}
	}, client.SendOptions{Timeout: trialTimeout})
	if err != nil {
		return err
	}
	if tally.Succeeded != b.tasks {
		return fmt.Errorf("%d of %d tasks were accepted: %v", tally.Succeeded, b.tasks, tally.Failures)
	}
	b.filling, err = p.peakMiB()
	return err
}

func (b *backlog) drain(ctx context.Context, p *routerProcess, conn *client.Conn, started time.Time) error {
	first := true
	n, err := conn.Receive(ctx, loadAddress, client.ReceiveOptions{Count: b.tasks, Timeout: trialTimeout}, func(*amqp.Message) (err error) {
		if first {
			first, b.firstDelivery = false, millis(time.Since(started))
			b.restarted, err = p.peakMiB()
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("after %d of %d tasks: %w", n, b.tasks, err)
	}
	b.draining, err = p.peakMiB()
	return err
}
