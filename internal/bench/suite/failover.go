package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"
)

// The activation time counts from the last heartbeat. With frequent ones, every kill is close to the worst case.
const (
	heartbeat  = 100 * time.Millisecond
	activation = 3 * time.Second // the default
)

// schedulerKilled has the sender on A, the scheduler on B, and another member on C. The time runs from the
// kill of B to the end of the longest pause in the sender's outcomes. Every task must be accepted.
func schedulerKilled(ctx context.Context, f *fleet) (took time.Duration, err error) {
	a, b, c, err := f.startTriangle(ctx)
	if err != nil {
		return 0, err
	}
	err = withCrew(ctx, a, func(crew *crew) error {
		options := fmt.Sprintf("tasks=100&heartbeat=%v&activation=%v", heartbeat, activation)
		crew.join(b, options+"&scheduler-weight=9", taking(0))
		crew.join(c, options, taking(0))
		if err := awaitQueue(ctx, a, attributes{"scheduler_router": b.id, "members": int64(2)}); err != nil {
			return err
		}
		var outcomes timeline
		sendUntil := func(done func() bool) {
			for crew.ctx.Err() == nil && !done() {
				crew.send("", outcomes.mark)
			}
		}
		killAt := time.Now().Add(500*time.Millisecond + rand.N(heartbeat))
		sendUntil(func() bool { return time.Now().After(killAt) })
		killed := time.Now()
		if err := b.kill(); err != nil {
			return err
		}
		sendUntil(func() bool { return time.Since(killed) > activation+time.Second })
		crew.pending.Wait()
		took = outcomes.endOfLongestPause(killed).Sub(killed)
		return awaitQueue(ctx, a, attributes{"scheduler_router": c.id})
	})
	return took, err
}

// A timeline is the moments at which something happened, in order.
type timeline struct {
	mu      sync.Mutex
	moments []time.Time
}

func (t *timeline) mark() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.moments = append(t.moments, time.Now())
}

// endOfLongestPause considers only the time after since.
func (t *timeline) endOfLongestPause(since time.Time) time.Time {
	t.mu.Lock()
	defer t.mu.Unlock()
	first, _ := slices.BinarySearchFunc(t.moments, since, time.Time.Compare)
	last, end, longest := since, since, time.Duration(0)
	for _, moment := range t.moments[first:] {
		if pause := moment.Sub(last); pause > longest {
			end, longest = moment, pause
		}
		last = moment
	}
	return end
}
