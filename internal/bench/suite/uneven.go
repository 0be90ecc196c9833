package main

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/signalbox-router/signalbox/internal/bench"
)

// Seven workers take 5 ms a message and one takes 100 ms. Each has its own
// connection, does one task at a time, and returns one credit per finished task.
// Arrivals are Poisson and open-loop: latency counts from the scheduled arrival
// to the outcome, so that it includes any wait for credit.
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
	tails := map[string][]time.Duration{}
	for run := range s.runs {
		for _, bias := range []string{"latency", "balanced"} {
			err := s.withServer(ctx, ruled(singleRule(bias)), func(router bench.Server) error {
				latencies, err := runUneven(ctx, router.SendAt.HostPort, 3*s.duration, uint64(run))
				tails[bias] = append(tails[bias], bench.Quantile(latencies, 0.99))
				return err
			})
			if err != nil {
				return figure{}, fmt.Errorf("bias %s: %w", bias, err)
			}
		}
	}
	ours, baseline := millis(bench.Quantile(tails["latency"], 0.5)), millis(bench.Quantile(tails["balanced"], 0.5))
	return figure{ours / baseline, fmt.Sprintf("%.1f ms", ours), fmt.Sprintf("balanced %.1f ms", baseline)}, nil
}

// runUneven returns the latency of each message after the warm-up. The seed decides the arrivals.
func runUneven(ctx context.Context, hostPort string, duration time.Duration, seed uint64) ([]time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, duration+30*time.Second)
	defer cancel()
	ctx, fail := context.WithCancelCause(ctx)
	var workers sync.WaitGroup
	defer workers.Wait()
	defer fail(nil)

	address := bench.DefaultLoad().To
	sessions := make([]*amqp.Session, fastWorkers+2) // the last is the sender's
	for i := range sessions {
		conn, session, err := connect(ctx, hostPort)
		if err != nil {
			return nil, err
		}
		defer conn.Close()
		sessions[i] = session
	}
	for i, session := range sessions[:fastWorkers+1] {
		receiver, err := session.NewReceiver(ctx, address, &amqp.ReceiverOptions{Credit: -1})
		if err != nil {
			return nil, err
		}
		task := fastTask
		if i == fastWorkers/2 {
			task = slowTask
		}
		workers.Go(func() { fail(fmt.Errorf("worker %d: %w", i, work(ctx, receiver, task))) })
	}
	sender, err := sessions[fastWorkers+1].NewSender(ctx, address, nil)
	if err != nil {
		return nil, err
	}
	latencies, err := offer(ctx, fail, sender, duration, rand.New(rand.NewPCG(seed, 0)))
	return latencies, cmp.Or(context.Cause(ctx), err)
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

// offer sends on schedule and waits for every outcome. Any but accepted goes to fail.
func offer(ctx context.Context, fail func(error), sender *amqp.Sender, duration time.Duration, random *rand.Rand) ([]time.Duration, error) {
	var (
		meanGap   = float64(time.Second) / (unevenLoad * (fastWorkers/fastTask.Seconds() + 1/slowTask.Seconds()))
		message   = amqp.NewMessage(make([]byte, 100))
		start     = time.Now()
		pending   sync.WaitGroup
		mu        sync.Mutex
		latencies []time.Duration
	)
	for at := time.Duration(0); at < unevenWarmUp+duration; at += time.Duration(random.ExpFloat64() * meanGap) {
		time.Sleep(at - time.Since(start))
		receipt, err := sender.SendWithReceipt(ctx, message, nil)
		if err != nil {
			fail(err)
			break
		}
		arrival := at
		pending.Go(func() {
			if err := awaitAccepted(ctx, receipt); err != nil {
				fail(err)
			} else if took := time.Since(start) - arrival; arrival >= unevenWarmUp {
				mu.Lock()
				defer mu.Unlock()
				latencies = append(latencies, took)
			}
		})
	}
	pending.Wait()
	if len(latencies) == 0 {
		return nil, fmt.Errorf("no message was sent in %v", duration)
	}
	return latencies, nil
}

func awaitAccepted(ctx context.Context, receipt amqp.SendReceipt) error {
	state, err := receipt.Wait(ctx)
	if _, accepted := state.(*amqp.StateAccepted); err == nil && !accepted {
		return fmt.Errorf("a message was refused: %v", state)
	}
	return err
}
