package main

import (
	"context"
	"fmt"
	"time"

	"github.com/signalbox-router/signalbox/internal/bench"
)

// idleHold is how long idle links are held before memory is read.
const idleHold = 3 * time.Second

// memory measures the growth per idle link, in fresh routers for each run.
func memory(start layout, connections, linksEach int) measurement {
	return func(ctx context.Context, s suite) (figure, error) {
		if err := needUsage(); err != nil {
			return figure{}, err
		}
		idle := bench.Idle{Prefix: "idle", Connections: connections, Links: linksEach, Hold: idleHold, Patience: startTimeout}
		growth, err := eachRun(s, func(f *fleet) (float64, error) {
			server, err := start(ctx, f)
			if err != nil {
				return 0, err
			}
			return bench.MeasureIdle(ctx, server, idle)
		})
		each := bench.Median(growth)
		return figureOf(each, detail{"In all", fmt.Sprintf("%.1f MiB", each*float64(connections*linksEach)/1024)}), err
	}
}
