package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strconv"
	"sync"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/signalbox-router/signalbox/dq/worker"
	"github.com/signalbox-router/signalbox/internal/bench"
)

// A crew is the clients of a row that needs workers which take their time, and one sender.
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
	if c.sender, err = session.NewSender(ctx, loadAddress, nil); err != nil {
		return err
	}
	c.ctx, c.fail = context.WithCancelCause(ctx)
	defer c.members.Wait()
	defer c.pending.Wait()
	defer c.fail(nil)
	err = use(c)
	return cmp.Or(context.Cause(c.ctx), err)
}

// join starts a member on dq/worker with the given link options. It does not wait for it to attach.
func (c *crew) join(at *routerProcess, options string, handler worker.PackageHandler) {
	connected := false
	connectOnce := func(ctx context.Context) (*amqp.Conn, error) {
		if connected { // a dead router's port may be another's by now
			<-ctx.Done()
			return nil, ctx.Err()
		}
		connected = true
		return dial(ctx, at.address)
	}
	c.members.Go(func() {
		c.fail(worker.RunPackages(c.ctx, loadAddress+"?"+options, handler, &worker.Options{Connect: connectOnce, Logger: slog.New(slog.DiscardHandler)}))
	})
}

// send waits for credit, and later calls accepted on another goroutine. Any other outcome fails the crew.
func (c *crew) send(key string, accepted func()) { c.sendIn(&c.pending, key, accepted) }

// sendIn is send for a task that is awaited apart from the others.
func (c *crew) sendIn(pending *sync.WaitGroup, key string, accepted func()) {
	message := amqp.NewMessage(make([]byte, 100))
	if key != "" {
		message.Properties = &amqp.MessageProperties{GroupID: &key}
	}
	receipt, err := c.sender.SendWithReceipt(c.ctx, message, nil)
	if err != nil {
		c.fail(err)
		return
	}
	pending.Go(func() {
		if err := bench.AwaitAccepted(c.ctx, receipt); err != nil {
			c.fail(err)
		} else {
			accepted()
		}
	})
}

// taking returns a handler that needs the same time for any task or package.
func taking(d time.Duration) worker.PackageHandler {
	return func(_ context.Context, tasks []*worker.Task) (int, error) {
		time.Sleep(d)
		return len(tasks), nil
	}
}

// arrivals are Poisson and open-loop. The seed decides them.
type arrivals struct {
	meanGap          time.Duration
	warmUp, duration time.Duration
	keys             int // 0: none
	seed             uint64
}

// timeArrivals sends on schedule, and returns the time from each arrival after the warm-up to its outcome.
// That includes any wait for credit.
func (c *crew) timeArrivals(a arrivals) (latencies []time.Duration) {
	random, start := rand.New(rand.NewPCG(a.seed, 0)), time.Now()
	var mu sync.Mutex
	var unanswered sync.WaitGroup
	for at := time.Duration(0); at < a.warmUp+a.duration && c.ctx.Err() == nil; at += time.Duration(random.ExpFloat64() * float64(a.meanGap)) {
		key := ""
		if a.keys > 0 {
			key = strconv.Itoa(random.IntN(a.keys))
		}
		time.Sleep(at - time.Since(start))
		arrival := at
		c.sendIn(&unanswered, key, func() {
			mu.Lock()
			defer mu.Unlock()
			if arrival >= a.warmUp {
				latencies = append(latencies, time.Since(start)-arrival)
			}
		})
	}
	unanswered.Wait()
	if len(latencies) == 0 {
		c.fail(fmt.Errorf("no message was sent in %v", a.duration))
	}
	return latencies
}
