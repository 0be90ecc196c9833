package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/signalbox-router/signalbox/internal/bench"
	"github.com/signalbox-router/signalbox/internal/client"
	"github.com/signalbox-router/signalbox/internal/management"
)

// queueAddress is that of the load, and of the one queue that a row's routers have.
var queueAddress = bench.DefaultLoad().To

func queueRows() []row {
	wideMember := func(l *bench.Load) { l.From = memberWith(1000) }
	return []row{
		{"queue", "a queue with one member of 1,000 tasks", atLeastPercent(25), rate("", wideMember)},
		{"queue/two-routers", "the same with the member on a second router", noTarget(percent), rateOf(otherRouter, wideMember)},
		{"queue/members", "CPU per task with 1,000 members against 10, on 10 connections, with 1,000 tasks in all", atMost(2, times), growth(10, 1000, costOfMembers)},
		{"queue/connections", "the same where each member has a connection and one task", atMost(2, times), growth(10, 1000, costOfConnectedMembers)},
		{"queue/failover", "from the kill of the scheduler's router under load until work resumes; the target is activation + 0.5 s", within(activation + 500*time.Millisecond), timed(schedulerKilled)},
		{"ordered/keys", "CPU per message with 100,000 keys against 1,000, each with a backlog of 200,000", atMost(2, times), growth(1000, manyKeys, costOfKeys)},
		{"ordered/packages", "the rate of a lane with packages of 100 against none, where a task takes 10 ms", noTarget(times), packageGain},
		{"ordered/switch", "latency of keys without a stop entry in a switch against before it: the worse of median and 99th percentile", atMost(1.1, times), latencyInSwitch},
	}
}

func memberWith(tasks int) string {
	return fmt.Sprintf("%s?queue=default&tasks=%d", queueAddress, tasks)
}

// orderedRule declares an ordered queue with the given further keys.
func orderedRule(keys string) string {
	return fmt.Sprintf("[[address]]\nprefix = %q\n[address.queue]\nordered = true\n%s", queueAddress, keys)
}

// A cost measures a fresh router with n of something.
type cost func(ctx context.Context, f *fleet, load bench.Load, n int) (bench.Result, error)

// growth measures the router's CPU time per message with many of something, as a multiple of that with few.
func growth(few, many int, measure cost) measurement {
	return func(ctx context.Context, s suite) (figure, error) {
		if !bench.UsageKnown() {
			return figure{}, errors.ErrUnsupported
		}
		load := bench.DefaultLoad()
		load.Duration = s.duration
		costs := map[int][]float64{}
		for range s.runs {
			for _, n := range []int{few, many} {
				err := s.withFleet(func(f *fleet) error {
					result, err := measure(ctx, f, load, n)
					costs[n] = append(costs[n], result.CPUMicros)
					return err
				})
				if err != nil {
					return figure{}, fmt.Errorf("with %d: %w", n, err)
				}
			}
		}
		ours, baseline := bench.Quantile(costs[many], 0.5), bench.Quantile(costs[few], 0.5)
		return figure{ours / baseline, fmt.Sprintf("%.2f µs", ours), fmt.Sprintf("with %d: %.2f µs", few, baseline)}, nil
	}
}

// costOfMembers keeps the sockets and the tasks in flight the same, so that only the members differ.
// Their limits add up to the sender's window, so each of them is used.
func costOfMembers(ctx context.Context, f *fleet, load bench.Load, members int) (bench.Result, error) {
	load.Receivers = 10
	load.Links, load.From = members/load.Receivers, memberWith(load.Window/members)
	return measureFresh(ctx, f, load)
}

func costOfConnectedMembers(ctx context.Context, f *fleet, load bench.Load, members int) (bench.Result, error) {
	load.Receivers, load.From = members, memberWith(1)
	return measureFresh(ctx, f, load)
}

func measureFresh(ctx context.Context, f *fleet, load bench.Load) (bench.Result, error) {
	server, err := oneRouter(ctx, f)
	if err != nil {
		return bench.Result{}, err
	}
	return bench.Measure(ctx, server, load)
}

const (
	manyKeys    = 100_000
	keysBacklog = 2 * manyKeys
)

// costOfKeys fails unless manyKeys messages wait in the router. Since the sender takes the keys in
// turns and the oldest message goes first, each key then has one there.
func costOfKeys(ctx context.Context, f *fleet, load bench.Load, keys int) (bench.Result, error) {
	limits := fmt.Sprintf("[router]\nmemory_limit = \"2GiB\"\n[[listener]]\nlink_capacity = %d\n", keysBacklog)
	p, err := f.start(ctx, limits+orderedRule("tasks = 1000\n"))
	if err != nil {
		return bench.Result{}, err
	}
	load.Keys, load.Window, load.Patience = keys, keysBacklog, trialTimeout
	return bench.MeasureBacklogged(ctx, between(p, p), load, func() error {
		q, err := describeQueue(ctx, p)
		if waiting, _ := q.Get("waiting").(int64); err == nil && waiting < manyKeys {
			return fmt.Errorf("only %d messages wait in the router, not %d", waiting, manyKeys)
		}
		return err
	})
}

// describeQueue returns what a router knows of its one queue. Without one, that has no attributes.
func describeQueue(ctx context.Context, p *routerProcess) (q client.Entity, err error) {
	err = manage(ctx, p, func(manager *client.Manager) (err error) {
		for q, err = range manager.Query(ctx, management.QueueType) {
			break
		}
		return err
	})
	return q, err
}

// awaitQueue waits until a router's one queue has the wanted attributes.
func awaitQueue(ctx context.Context, p *routerProcess, want map[string]any) error {
	return awaitEntity(ctx, p, management.QueueType, func(q client.Entity) bool { return hasAttributes(q, want) }, fmt.Sprintf("no queue with %v", want))
}
