package main

import (
	"context"
	"fmt"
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
	_, err := withFleet(s, func(f *fleet) (none struct{}, _ error) {
		p, err := f.start(ctx, orderedRule(keys))
		if err != nil {
			return none, err
		}
		return none, withCrew(ctx, p, func(c *crew) error {
			c.join(p, "tasks=100", handler)
			if err := awaitQueue(c.ctx, p, attributes{"state": "serving"}); err != nil {
				return err
			}
			return use(p, c)
		})
	})
	return err
}

// packageGain measures the rate of one lane with full packages, as a multiple of that without any.
func packageGain(ctx context.Context, s suite) (figure, error) {
	rates, err := inTurns(s, []int{1, fullPackage}, func(size, _ int) (rate float64, err error) {
		err = s.withOrderedQueue(ctx, fmt.Sprintf("lanes = 1\npackage_messages = %d\n", size), taking(commitTime), func(_ *routerProcess, c *crew) error {
			messages, start := size*max(int(s.duration/commitTime), 1), time.Now()
			for i := range messages {
				c.send(strconv.Itoa(i%someKeys), func() {})
			}
			c.pending.Wait()
			rate = float64(messages) / time.Since(start).Seconds()
			return nil
		})
		return rate, err
	})
	ours, baseline := bench.Median(rates[fullPackage]), bench.Median(rates[1])
	return figureOf(ours/baseline, detail{"Signalbox", perSecond(ours)}, detail{"Baseline", perSecond(baseline)}), err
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
			medians[i], tails[i] = append(medians[i], bench.Median(phase)), append(tails[i], bench.Quantile(phase, 0.99))
		}
	}
	of := func(runs []time.Duration) float64 { return millis(bench.Median(runs)) }
	both := func(phase int) string { return fmt.Sprintf("%.1f and %.1f ms", of(medians[phase]), of(tails[phase])) }
	return figureOf(max(of(medians[1])/of(medians[0]), of(tails[1])/of(tails[0])), detail{"Signalbox", both(1)}, detail{"Baseline", both(0)}), nil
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
		load := arrivals{meanGap: switchMeanGap, warmUp: s.load().WarmUp, duration: s.duration, keys: someKeys, seed: seed}
		latencies[0] = c.timeArrivals(load)
		for range slowKeyMessages {
			c.send(slowKey, func() {})
		}
		if err := startSwitch(c.ctx, p); err != nil {
			return err
		}
		latencies[1] = c.timeArrivals(load)
		if err := awaitQueue(c.ctx, p, attributes{"switch": "active", "stop_entries": int64(1)}); err != nil {
			return err
		}
		endSlowness()
		c.pending.Wait()
		return awaitQueue(c.ctx, p, attributes{"switch": "inactive", "lanes": int64(lanesAfter)})
	})
	return latencies, err
}

func startSwitch(ctx context.Context, p *routerProcess) error {
	if err := awaitQueue(ctx, p, attributes{"running": int64(1), "waiting": int64(slowKeyMessages - 1)}); err != nil {
		return err
	}
	return manage(ctx, p, func(manager *client.Manager) error {
		_, err := manager.Operate(ctx, client.QueueCommand{Queue: client.QueueName{Address: loadAddress}, Operation: string(queue.SetLanes), Lanes: lanesAfter})
		return err
	})
}
