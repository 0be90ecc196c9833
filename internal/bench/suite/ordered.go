package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/signalbox-router/signalbox/dq/worker"
	"github.com/signalbox-router/signalbox/internal/bench"
	"github.com/signalbox-router/signalbox/internal/client"
	"github.com/signalbox-router/signalbox/internal/queue"
)

const (
	someKeys = 1000

	commitTime  = 10 * time.Millisecond // of a task, however many messages it has
	fullPackage = 100
)

// withOrderedQueue calls use with a fresh router, whose ordered queue has the given keys and one member.
func (s suite) withOrderedQueue(ctx context.Context, keys string, handler worker.PackageHandler, use func(*routerProcess, *crew) error) error {
	return s.withFleet(func(f *fleet) error {
		p, err := f.start(ctx, orderedRule(keys))
		if err != nil {
			return err
		}
		return withCrew(ctx, p, func(c *crew) error {
			c.join(p, "tasks=100", handler)
			if err := awaitQueue(c.ctx, p, map[string]any{"state": "serving"}); err != nil {
				return err
			}
			return use(p, c)
		})
	})
}

// packageGain measures the rate of one lane with full packages, as a multiple of that without any.
func packageGain(ctx context.Context, s suite) (figure, error) {
	rates := map[int][]float64{}
	for range s.runs {
		for _, size := range []int{1, fullPackage} {
			err := s.withOrderedQueue(ctx, fmt.Sprintf("lanes = 1\npackage_messages = %d\n", size), taking(commitTime), func(_ *routerProcess, c *crew) error {
				messages, start := size*max(int(s.duration/commitTime), 1), time.Now()
				for i := range messages {
					c.send(strconv.Itoa(i%someKeys), func() {})
				}
				c.pending.Wait()
				rates[size] = append(rates[size], float64(messages)/time.Since(start).Seconds())
				return nil
			})
			if err != nil {
				return figure{}, fmt.Errorf("packages of %d: %w", size, err)
			}
		}
	}
	ours, baseline := bench.Quantile(rates[fullPackage], 0.5), bench.Quantile(rates[1], 0.5)
	return figure{ours / baseline, bench.FormatRate(ours) + "/s", "singly " + bench.FormatRate(baseline) + "/s"}, nil
}

// The switch adds just one lane, so that it is not the new count that makes the difference.
const (
	lanesBefore, lanesAfter = 64, 65

	slowKey         = "slow"
	slowKeyMessages = 100
	switchTaskTime  = 5 * time.Millisecond
	switchMeanGap   = time.Millisecond // between arrivals
)

// latencyInSwitch measures by how much the median or the 99th percentile grows, whichever grows more.
func latencyInSwitch(ctx context.Context, s suite) (figure, error) {
	var medians, tails [2][]time.Duration // before and during, of each run
	for run := range s.runs {
		latencies, err := s.runSwitch(ctx, uint64(run))
		if err != nil {
			return figure{}, err
		}
		for i, phase := range latencies {
			medians[i], tails[i] = append(medians[i], bench.Quantile(phase, 0.5)), append(tails[i], bench.Quantile(phase, 0.99))
		}
	}
	of := func(runs []time.Duration) float64 { return millis(bench.Quantile(runs, 0.5)) }
	return figure{
		max(of(medians[1])/of(medians[0]), of(tails[1])/of(tails[0])),
		fmt.Sprintf("%.1f, %.1f ms", of(medians[1]), of(tails[1])),
		fmt.Sprintf("before %.1f, %.1f ms", of(medians[0]), of(tails[0])),
	}, nil
}

// runSwitch returns the latencies of the same arrivals before a switch, and while a slow key keeps it active.
func (s suite) runSwitch(ctx context.Context, seed uint64) (latencies [2][]time.Duration, err error) {
	slowness, endSlowness := context.WithCancel(ctx)
	defer endSlowness()
	handler := func(ctx context.Context, tasks []*worker.Task) (int, error) {
		if tasks[0].Key == slowKey {
			<-slowness.Done()
			return len(tasks), nil
		}
		return taking(switchTaskTime)(ctx, tasks)
	}
	err = s.withOrderedQueue(ctx, fmt.Sprintf("lanes = %d\n", lanesBefore), handler, func(p *routerProcess, c *crew) error {
		defer endSlowness()
		c.timeArrivals(bench.DefaultLoad().WarmUp, seed)
		latencies[0] = c.timeArrivals(s.duration, seed)
		for range slowKeyMessages {
			c.send(slowKey, func() {})
		}
		if err := startSwitch(c.ctx, p); err != nil {
			return err
		}
		latencies[1] = c.timeArrivals(s.duration, seed)
		if err := awaitQueue(c.ctx, p, map[string]any{"switch": "active", "stop_entries": int64(1)}); err != nil {
			return err
		}
		endSlowness()
		c.pending.Wait()
		return awaitQueue(c.ctx, p, map[string]any{"switch": "inactive", "lanes": int64(lanesAfter)})
	})
	return latencies, err
}

func startSwitch(ctx context.Context, p *routerProcess) error {
	if err := awaitQueue(ctx, p, map[string]any{"running": int64(1), "waiting": int64(slowKeyMessages - 1)}); err != nil {
		return err
	}
	return manage(ctx, p, func(manager *client.Manager) error {
		_, err := manager.Operate(ctx, client.QueueCommand{Queue: client.QueueName{Address: queueAddress}, Operation: string(queue.SetLanes), Lanes: lanesAfter})
		return err
	})
}

// timeArrivals sends to random keys at Poisson times, which the seed decides, and returns the time from each to its outcome.
func (c *crew) timeArrivals(duration time.Duration, seed uint64) (latencies []time.Duration) {
	random, start := rand.New(rand.NewPCG(seed, 0)), time.Now()
	var schedule []time.Duration
	for at := time.Duration(0); at < duration; at += time.Duration(random.ExpFloat64() * float64(switchMeanGap)) {
		schedule = append(schedule, at)
	}
	outcomes := make(chan time.Duration, len(schedule))
	for _, at := range schedule {
		time.Sleep(at - time.Since(start))
		c.send(strconv.Itoa(random.IntN(someKeys)), func() { outcomes <- time.Since(start) - at })
	}
	for range schedule {
		select {
		case took := <-outcomes:
			latencies = append(latencies, took)
		case <-c.ctx.Done():
			return nil
		}
	}
	return latencies
}
