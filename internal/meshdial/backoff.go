package meshdial

import (
	"math/rand/v2"
	"time"
)

// The times between the starts of two attempts, before jitter takes off up to half.
const (
	firstPause = 25 * time.Millisecond

	// Whenever a router starts or a partition heals, an attempt follows within these.
	longestConfiguredPause = 500 * time.Millisecond
	longestPause           = time.Second

	// Clients do not notice a link that is back within a second, so just after
	// one is lost, attempts follow closely.
	eagerPause, eagerFor = 50 * time.Millisecond, time.Second

	// After a refusal that will last until someone changes something.
	firstRefusedPause   = 2 * time.Second
	longestRefusedPause = 8 * time.Second
)

// A backoff doubles a pause. Its zero value starts from the beginning.
type backoff struct{ last time.Duration }

func (b *backoff) next(first, longest time.Duration) time.Duration {
	b.last = min(max(2*b.last, first), longest)
	return jitter(b.last)
}

// jitter keeps routers that failed together from redialling together.
func jitter(d time.Duration) time.Duration { return d - rand.N(d/2) }
