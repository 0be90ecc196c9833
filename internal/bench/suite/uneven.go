package main

import (
	"context"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/signalbox-router/signalbox/internal/bench"
)

// Seven workers take 5 ms a message and one takes 100 ms. Each has its own
// connection, does one task at a time, and returns one credit per finished task.
const (
	fastWorkers  = 7
	fastTask     = 5 * time.Millisecond
	slowTask     = 100 * time.Millisecond
	workerCredit = 10
	unevenLoad   = 0.5 // of the workers' capacity
	unevenWarmUp = time.Second
)

// unevenWorkers measures the 99th percentile under the bias latency, as a multiple of that under balanced.
func unevenWorkers(ctx context.Context, s suite) (figure, error) {
	tails, err := inTurns(s, []string{"latency", "balanced"}, func(bias string, run int) (time.Duration, error) {
		return withFleet(s, func(f *fleet) (time.Duration, error) {
			p, err := f.start(ctx, singleRule(bias))
			if err != nil {
				return 0, err
			}
			return unevenTail(ctx, p, 3*s.duration, uint64(run))
		})
	})
	ours, baseline := millis(bench.Median(tails["latency"])), millis(bench.Median(tails["balanced"]))
	return figureOf(ours/baseline, detail{"Signalbox", milliseconds.format(ours)}, detail{"Baseline", milliseconds.format(baseline)}), err
}

// unevenTail returns the 99th percentile of one run.
func unevenTail(ctx context.Context, p *routerProcess, duration time.Duration, seed uint64) (tail time.Duration, err error) {
	err = withCrew(ctx, p, func(c *crew) error {
		for i := range fastWorkers + 1 {
			task := fastTask
			if i == fastWorkers/2 {
				task = slowTask
			}
			if err := c.employ(p, task); err != nil {
				return err
			}
		}
		capacity := fastWorkers/fastTask.Seconds() + 1/slowTask.Seconds()
		meanGap := time.Duration(float64(time.Second) / (unevenLoad * capacity))
		tail = bench.Quantile(c.timeArrivals(arrivals{meanGap: meanGap, warmUp: unevenWarmUp, duration: duration, seed: seed}), 0.99)
		return nil
	})
	return tail, err
}

// employ attaches a worker that is an ordinary consumer.
func (c *crew) employ(at *routerProcess, task time.Duration) error {
	conn, session, err := connect(c.ctx, at.address)
	if err != nil {
		return err
	}
	receiver, err := session.NewReceiver(c.ctx, loadAddress, &amqp.ReceiverOptions{Credit: -1})
	if err != nil {
		conn.Close()
		return err
	}
	c.members.Go(func() {
		defer conn.Close()
		c.fail(work(c.ctx, receiver, task))
	})
	return nil
}

// work keeps its own schedule, so that oversleeping does not lower its capacity. It returns only with an error.
func work(ctx context.Context, receiver *amqp.Receiver, task time.Duration) (err error) {
	var finish time.Time
	for credit := uint32(workerCredit); ; credit = 1 {
		if err := receiver.IssueCredit(credit); err != nil {
			return err
		}
		message := receiver.Prefetched()
		if message == nil {
			if message, err = receiver.Receive(ctx, nil); err != nil {
				return err
			}
			finish = time.Now()
		}
		finish = finish.Add(task)
		time.Sleep(time.Until(finish))
		if err := receiver.AcceptMessage(ctx, message); err != nil {
			return err
		}
	}
}
