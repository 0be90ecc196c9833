package main

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/internal/bench"
	"github.com/signalbox-router/signalbox/internal/fault"
)

// trialTimeout bounds a trial that waits for something which never comes.
const trialTimeout = time.Minute

// A trial starts routers, puts them through something, and returns the time that its row is about.
type trial func(context.Context, *fleet) (time.Duration, error)

// timed measures the median of a trial's times, with fresh routers for each run.
func timed(try trial) measurement {
	return func(ctx context.Context, s suite) (figure, error) {
		took, err := eachRun(s, func(f *fleet) (time.Duration, error) {
			ctx, cancel := context.WithTimeout(ctx, trialTimeout)
			defer cancel()
			return try(ctx, f)
		})
		if err != nil {
			return figure{}, err
		}
		return figureOf(millis(bench.Median(took)), detail{"Remark", "at worst " + milliseconds.format(millis(slices.Max(took)))}), nil
	}
}

func chainStart(ctx context.Context, f *fleet) (time.Duration, error) {
	start := time.Now()
	a, c, err := f.startChain(ctx, 3, "")
	if err != nil {
		return 0, err
	}
	return timeFirstDelivery(ctx, a, c, func(p *probe) (time.Time, error) { return start, p.consume(ctx) })
}

func newConsumer(ctx context.Context, f *fleet) (time.Duration, error) {
	a, c, err := f.startChain(ctx, 3, "")
	if err != nil {
		return 0, err
	}
	if err := awaitRoutes(ctx, a, c, reachable(true)); err != nil {
		return 0, err
	}
	return timeFirstDelivery(ctx, a, c, func(p *probe) (time.Time, error) {
		start := time.Now()
		return start, p.consume(ctx)
	})
}

func routable(ctx context.Context, f *fleet) (time.Duration, error) {
	server, err := otherRouter(ctx, f)
	if err != nil {
		return 0, err
	}
	return bench.MeasureRoutable(ctx, server, bench.Idle{Prefix: "idle", Connections: 1, Links: manyAddresses, Patience: startTimeout})
}

// transitFails loads a triangle whose direct link costs more than the way round, and breaks the router on that way.
func transitFails(breakIt func(*routerProcess) error) trial {
	return func(ctx context.Context, f *fleet) (time.Duration, error) {
		a, transit, err := f.startChain(ctx, 2, "")
		if err != nil {
			return 0, err
		}
		c, err := f.startInMesh(ctx, linkTo(transit.meshAddress, 1)+linkTo(a.meshAddress, 10))
		if err != nil {
			return 0, err
		}
		if err := awaitRoutes(ctx, a, c, attributes{"next_hop": transit.id, "neighbour": true}); err != nil {
			return 0, err
		}
		load := bench.DefaultLoad()
		load.Duration = load.WarmUp
		return bench.MeasureGap(ctx, between(a, c), load, func() error { return breakIt(transit) })
	}
}

func partitionHeals(ctx context.Context, f *fleet) (time.Duration, error) {
	a, err := f.startInMesh(ctx, "")
	if err != nil {
		return 0, err
	}
	cable, err := fault.NewProxy(a.meshAddress)
	if err != nil {
		return 0, err
	}
	defer cable.Close()
	b, err := f.startInMesh(ctx, linkTo(cable.Addr(), 1))
	if err != nil {
		return 0, err
	}
	if err := awaitRoutes(ctx, a, b, reachable(true)); err != nil {
		return 0, err
	}
	cable.BlackHole()
	if err := awaitRoutes(ctx, a, b, reachable(false)); err != nil {
		return 0, err
	}
	return timeFirstDelivery(ctx, a, b, func(p *probe) (time.Time, error) {
		if err := p.consume(ctx); err != nil {
			return time.Time{}, err
		}
		// Each router gives the other up, and the healing falls anywhere between two redials.
		time.Sleep(time.Second + rand.N(time.Second))
		cable.Heal()
		return time.Now(), nil
	})
}
