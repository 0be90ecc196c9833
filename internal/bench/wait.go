package bench

import (
	"context"
	"time"
)

// sleep returns after d, or with ctx's cause as soon as ctx is done.
func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

// poll reports whether done became true within patience. Polling spares the
// goroutines that carry messages the cost of signalling.
func poll(ctx context.Context, patience time.Duration, done func() bool) bool {
	for deadline := time.Now().Add(patience); !done(); {
		if time.Now().After(deadline) || sleep(ctx, 5*time.Millisecond) != nil {
			return false
		}
	}
	return true
}
