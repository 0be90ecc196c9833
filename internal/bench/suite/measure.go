package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/signalbox-router/signalbox/internal/bench"
)

// rate measures the default load, as changed by adjust, as a share of the relay's rate.
func rate(rules string, adjust func(*bench.Load)) measurement { return rateOf(ruled(rules), adjust) }

// rateAcross is the rate of the default load from one router to another, given further keys for [mesh].
func rateAcross(meshKeys string) measurement {
	return rateOf(twoRouters(meshKeys), func(*bench.Load) {})
}

func rateOf(start layout, adjust func(*bench.Load)) measurement {
	return func(ctx context.Context, s suite) (figure, error) {
		load := bench.DefaultLoad()
		adjust(&load)
		c, err := s.compare(ctx, start, load)
		if err != nil {
			return figure{}, err
		}
		return figure{100 * c.Share, bench.FormatRate(c.Server.Rate) + "/s", "relay " + bench.FormatRate(c.Relay.Rate) + "/s"}, nil
	}
}

// latency measures the median time of one message at a time, as a multiple of the relay's.
func latency(ctx context.Context, s suite) (figure, error) {
	load := bench.DefaultLoad()
	load.Window = 1
	c, err := s.compare(ctx, oneRouter, load)
	if err != nil {
		return figure{}, err
	}
	router, relay := c.Server.P50Micros, c.Relay.P50Micros
	return figure{router / relay, fmt.Sprintf("%.1f µs", router), fmt.Sprintf("relay %.1f µs", relay)}, nil
}

func (s suite) compare(ctx context.Context, start layout, load bench.Load) (c bench.Comparison, err error) {
	load.Duration = s.duration
	err = s.withServer(ctx, start, func(router bench.Server) (err error) {
		c, err = bench.Compare(ctx, router, bench.RelayCommand{s.binary, "bench", "relay"}, load, s.runs, nil)
		return err
	})
	return c, err
}

// idleHold is how long idle links are held before memory is read.
const idleHold = 3 * time.Second

// memory measures the growth per idle link, in fresh routers for each run.
func memory(start layout, connections, linksEach int) measurement {
	return func(ctx context.Context, s suite) (figure, error) {
		if !bench.UsageKnown() {
			return figure{}, errors.ErrUnsupported
		}
		idle := bench.Idle{
			Prefix: "idle", Connections: connections, Links: linksEach,
			Hold: idleHold, Patience: bench.DefaultLoad().Patience,
		}
		growth := make([]float64, s.runs)
		for i := range growth {
			err := s.withServer(ctx, start, func(router bench.Server) (err error) {
				growth[i], err = bench.MeasureIdle(ctx, router, idle)
				return err
			})
			if err != nil {
				return figure{}, err
			}
		}
		each := bench.Quantile(growth, 0.5)
		return figure{value: each, measured: fmt.Sprintf("+%.1f MiB", each*float64(connections*linksEach)/1024)}, nil
	}
}
