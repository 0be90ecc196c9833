package bench

import (
	"context"
	"time"
)

// MeasureGap puts load on server, calls disturb while it flows, and returns the
// longest pause in any receiver's deliveries from then on. Once messages flow
// again, it goes on for the load's duration.
//
// Like [Measure], it fails unless every message arrives once, in order, and is accepted.
func MeasureGap(ctx context.Context, server Server, load Load, disturb func() error) (time.Duration, error) {
	return conduct(ctx, server, load, func(ctx context.Context, r *run) (time.Duration, error) {
		return r.observeGap(ctx, disturb)
	})
}

func (r *run) observeGap(ctx context.Context, disturb func() error) (time.Duration, error) {
	if err := r.start(ctx); err != nil {
		return 0, err
	}
	if err := r.awaitFreshSample(ctx); err != nil {
		return 0, err
	}
	r.takeLongestGap()
	if err := disturb(); err != nil {
		return 0, err
	}
	if err := r.awaitFreshSample(ctx); err != nil {
		return 0, err
	}
	if err := sleep(ctx, r.load.Duration); err != nil {
		return 0, err
	}
	// A gap counts only once it has ended.
	if err := r.awaitFreshSample(ctx); err != nil {
		return 0, err
	}
	return r.takeLongestGap(), r.finish(ctx)
}

// awaitFreshSample waits for what has been sent so far, and then for enough to have been sampled.
func (r *run) awaitFreshSample(ctx context.Context) error {
	return r.awaitMessage(ctx, r.tally().expected+uint64(sampleEvery*len(r.receivers)))
}

func (r *run) takeLongestGap() (longest time.Duration) {
	for _, receiver := range r.receivers {
		longest = max(longest, receiver.takeLongestGap())
	}
	return longest
}
