package bench

import "context"

// A Loss says how many deliveries a run should have had, and how many of them never came.
type Loss struct{ Expected, Lost uint64 }

// MeasureLoss puts load on server once. Unlike [Measure], it counts the messages that
// are lost. One that is repeated or reordered still fails the run.
func MeasureLoss(ctx context.Context, server Server, load Load) (Loss, error) {
	return conduct(ctx, server, load, func(ctx context.Context, r *run) (Loss, error) {
		r.allowsGaps = true
		if err := r.start(ctx); err != nil {
			return Loss{}, err
		}
		if err := sleep(ctx, load.Duration); err != nil {
			return Loss{}, err
		}
		return r.countLoss(ctx)
	})
}

// countLoss is [run.finish] for a run that may have lost messages.
func (r *run) countLoss(ctx context.Context) (Loss, error) {
	r.drain(ctx)
	t := r.tally()
	if t.received < t.expected {
		return Loss{t.expected, t.expected - t.received}, nil
	}
	return Loss{Expected: t.expected}, r.finish(ctx)
}
