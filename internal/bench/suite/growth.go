package main

import (
	"context"
	"fmt"

	"github.com/signalbox-router/signalbox/internal/bench"
)

// A cost measures a fresh router with n of something.
type cost func(ctx context.Context, f *fleet, load bench.Load, n int) (bench.Result, error)

// growth measures the router's CPU time per message with many of something, as a multiple of that with few.
func growth(few, many int, measure cost) measurement {
	return func(ctx context.Context, s suite) (figure, error) {
		if err := needUsage(); err != nil {
			return figure{}, err
		}
		costs, err := inTurns(s, []int{few, many}, func(n, _ int) (bench.Result, error) {
			return withFleet(s, func(f *fleet) (bench.Result, error) { return measure(ctx, f, s.load(), n) })
		})
		withFew, withMany := bench.Medians(costs[few]).CPUMicros, bench.Medians(costs[many]).CPUMicros
		return figureOf(withMany/withFew, detail{"Few", microseconds.format(withFew)}, detail{"Many", microseconds.format(withMany)}), err
	}
}

func costOfAddresses(ctx context.Context, f *fleet, load bench.Load, addresses int) (bench.Result, error) {
	load.Addresses = addresses
	return oneRouter.measure(ctx, f, load)
}

// sharedConnections carry the links or members, so that the sockets are the same for few and for many.
const sharedConnections = 10

func costOfLinks(ctx context.Context, f *fleet, load bench.Load, links int) (bench.Result, error) {
	load.Receivers, load.Links = sharedConnections, links/sharedConnections
	return ruled(singleRule("balanced")).measure(ctx, f, load)
}

// costOfMembers gives them limits that add up to the sender's window, so each of them is used.
func costOfMembers(ctx context.Context, f *fleet, load bench.Load, members int) (bench.Result, error) {
	load.Receivers, load.Links, load.From = sharedConnections, members/sharedConnections, memberWith(load.Window/members)
	return oneRouter.measure(ctx, f, load)
}

func costOfConnectedMembers(ctx context.Context, f *fleet, load bench.Load, members int) (bench.Result, error) {
	load.Receivers, load.From = members, memberWith(1)
	return oneRouter.measure(ctx, f, load)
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
