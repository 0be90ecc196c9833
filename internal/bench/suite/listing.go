package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/signalbox-router/signalbox/internal/bench"
	"github.com/signalbox-router/signalbox/internal/client"
	"github.com/signalbox-router/signalbox/internal/management"
)

// Messages are sent on a schedule, and their latency counts from it. So a pause of
// the router delays all that fall into it, where a sender that waits would see it once.
const (
	listedAddresses = 100_000
	listingPeriod   = time.Second
	messageGap      = time.Millisecond
)

func whileListing(list lister) measurement {
	return func(ctx context.Context, s suite) (figure, error) {
		if err := needUsage(); err != nil {
			return figure{}, err
		}
		return withFleet(s, func(f *fleet) (figure, error) {
			f.servesHTTP = true
			p, err := f.start(ctx, "")
			if err != nil {
				return figure{}, err
			}
			release, err := holdAddresses(ctx, p)
			defer release()
			if err != nil {
				return figure{}, err
			}
			return s.addedByListing(ctx, p, list)
		})
	}
}

func (s suite) addedByListing(ctx context.Context, p *routerProcess, list lister) (figure, error) {
	const quiet, listed = "no listing", "listing"
	var listings []time.Duration
	duration := max(3*s.duration, listingPeriod)
	tails, err := inTurns(s, []string{quiet, listed}, func(variant string, _ int) (time.Duration, error) {
		if variant == quiet {
			return tailLatency(ctx, p, duration)
		}
		stop := listPeriodically(ctx, p, list)
		tail, err := tailLatency(ctx, p, duration)
		took, listErr := stop()
		listings = append(listings, took...)
		return tail, errors.Join(err, listErr)
	})
	with, without := millis(bench.Median(tails[listed])), millis(bench.Median(tails[quiet]))
	if took := bench.Median(listings); err == nil && took > listingPeriod {
		err = fmt.Errorf("a listing takes %v, so there were fewer than one a second; they added %.1f ms", took, with-without)
	}
	return figureOf(with-without, detail{"99th percentile", milliseconds.format(with)}, detail{"Without listing", milliseconds.format(without)}), err
}

// holdAddresses gives a router the addresses to list, until release is called.
func holdAddresses(ctx context.Context, p *routerProcess) (release func(), _ error) {
	const connections = 10
	idle := bench.Idle{Prefix: "listed", Connections: connections, Links: listedAddresses / connections, Hold: 24 * time.Hour, Patience: startTimeout}
	ctx, cancel := context.WithCancelCause(ctx)
	var holding sync.WaitGroup
	holding.Go(func() {
		_, err := bench.MeasureIdle(ctx, between(p, p), idle)
		cancel(err)
	})
	err := manage(ctx, p, func(m *client.Manager) error { return awaitAddresses(ctx, m) })
	return func() {
		cancel(nil)
		holding.Wait()
	}, cmp.Or(context.Cause(ctx), err)
}

// awaitAddresses needs no limit of its own, since whoever attaches them has one.
func awaitAddresses(ctx context.Context, m *client.Manager) error {
	for ; ; time.Sleep(50 * time.Millisecond) {
		for router, err := range m.Query(ctx, management.RouterType) {
			if n, _ := router.Get("addresses").(int64); err != nil || n >= listedAddresses {
				return err
			}
		}
	}
}

// listPeriodically lists until it is stopped. Stop returns how long each listing took.
func listPeriodically(ctx context.Context, p *routerProcess, list lister) (stop func() ([]time.Duration, error)) {
	var took []time.Duration
	stopped, result := make(chan struct{}), make(chan error)
	go func() {
		for period := time.Tick(listingPeriod); ; {
			began := time.Now()
			n, err := list(ctx, p)
			if err == nil && n < listedAddresses {
				err = fmt.Errorf("a listing had only %d addresses", n)
			}
			if took = append(took, time.Since(began)); err != nil {
				result <- err
				return
			}
			select {
			case <-period:
			case <-stopped:
				close(result)
				return
			}
		}
	}()
	return func() ([]time.Duration, error) {
		close(stopped)
		err := <-result
		return took, err
	}
}

// tailLatency returns the 99th percentile of the time from when a message is due until it is received.
func tailLatency(ctx context.Context, p *routerProcess, duration time.Duration) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, duration+startTimeout)
	defer cancel()
	messages := int(duration / messageGap)
	conn, session, err := connect(ctx, p.address)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	receiver, err := session.NewReceiver(ctx, probeAddress, &amqp.ReceiverOptions{Credit: int32(messages)})
	if err != nil {
		return 0, err
	}
	sender, err := session.NewSender(ctx, probeAddress, &amqp.SenderOptions{SettlementMode: amqp.SenderSettleModeSettled.Ptr()})
	if err != nil {
		return 0, err
	}

	start, sent := time.Now(), make(chan error, 1)
	due := func(i int) time.Time { return start.Add(time.Duration(i) * messageGap) }
	go func() {
		var err error
		for i, message := 0, amqp.NewMessage(make([]byte, 100)); i < messages && err == nil; i++ {
			time.Sleep(time.Until(due(i)))
			err = sender.Send(ctx, message, nil)
		}
		sent <- err
	}()
	latencies := make([]time.Duration, messages)
	for i := range latencies {
		if _, err := receiver.Receive(ctx, nil); err != nil {
			return 0, fmt.Errorf("message %d of %d did not arrive: %w", i, messages, errors.Join(err, <-sent))
		}
		latencies[i] = time.Since(due(i))
	}
	return bench.Quantile(latencies, 0.99), <-sent
}
