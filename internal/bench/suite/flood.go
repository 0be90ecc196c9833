package main

import (
	"context"
	"time"

	"github.com/signalbox-router/signalbox/internal/bench"
)

// flood has four senders send pre-settled as fast as they are let, to a consumer that takes at most ten messages a millisecond.
func flood(ctx context.Context, s suite) (figure, error) {
	load := s.load(func(l *bench.Load) { l.Presettled, l.Senders, l.Credit, l.Pause = true, 4, 10, time.Millisecond })
	loss, err := withFleet(s, func(f *fleet) (bench.Loss, error) {
		server, err := oneRouter(ctx, f)
		if err != nil {
			return bench.Loss{}, err
		}
		return bench.MeasureLoss(ctx, server, load)
	})
	return figureOf(float64(loss.Lost), detail{"Remark", "of " + bench.FormatRate(float64(loss.Expected))}), err
}
