package bench

import (
	"context"
	"time"
)

// A Result holds the figures of one run, or the medians of several. One that was not measured is zero.
type Result struct {
	Rate       float64 `json:"messages_per_second"` // deliveries: each copy counts
	P50Micros  float64 `json:"p50_us,omitzero"`     // from the sender's write to the receiver's read
	P99Micros  float64 `json:"p99_us,omitzero"`
	CPUMicros  float64 `json:"cpu_us_per_message,omitzero"`
	PeakRSSMiB float64 `json:"peak_rss_mib,omitzero"`
}

// Measure puts load on server once, and checks that every message arrived.
func Measure(ctx context.Context, server Server, load Load) (Result, error) {
	return conduct(ctx, server, load, func(ctx context.Context, r *run) (Result, error) {
		if err := r.start(ctx); err != nil {
			return Result{}, err
		}
		result, err := r.observe(ctx, server.PIDs)
		if err != nil {
			return Result{}, err
		}
		return result, r.finish(ctx)
	})
}

// While keeps load on server for as long as watch takes, and checks that every message arrived.
// Watch is called after the warm-up, with a function that counts the deliveries so far.
func While(ctx context.Context, server Server, load Load, watch func(ctx context.Context, deliveries func() uint64) error) error {
	_, err := conduct(ctx, server, load, func(ctx context.Context, r *run) (none struct{}, _ error) {
		if err := r.start(ctx); err != nil {
			return none, err
		}
		if err := watch(ctx, r.received); err != nil {
			return none, err
		}
		return none, r.finish(ctx)
	})
	return err
}

// observe measures the traffic for the load's duration.
func (r *run) observe(ctx context.Context, pids []int) (Result, error) {
	r.takeLatencies()
	result, err := observeRate(pids, r.received, func(countBefore uint64) error {
		if err := sleep(ctx, r.load.Duration); err != nil {
			return err
		}
		// However brief the run, it spans one whole message, from its count to its sample.
		return r.awaitMessage(ctx, countBefore+1)
	})
	latencies := r.takeLatencies()
	result.P50Micros, result.P99Micros = micros(Quantile(latencies, 0.5)), micros(Quantile(latencies, 0.99))
	return result, err
}

// observeRate measures how fast a count of deliveries grows during wait, and what each costs the processes.
func observeRate(pids []int, deliveries func() uint64, wait func(countBefore uint64) error) (Result, error) {
	before, err := readUsage(pids)
	if err != nil {
		return Result{}, err
	}
	start, countBefore := time.Now(), deliveries()
	if err := wait(countBefore); err != nil {
		return Result{}, err
	}
	count, elapsed := float64(deliveries()-countBefore), time.Since(start)
	after, err := readUsage(pids)
	if err != nil {
		return Result{}, err
	}
	return Result{Rate: count / elapsed.Seconds(), CPUMicros: micros(after.cpu-before.cpu) / count, PeakRSSMiB: after.peakMiB()}, nil
}

func micros(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }
