package doorway

import (
	"sync"
	"time"
)

const (
	linesPerPeriod = 10
	rationPeriod   = time.Minute
)

// A Ration bounds the log lines that strangers can cause.
type Ration struct {
	mu        sync.Mutex
	taken     int
	withheld  int
	periodEnd time.Time
}

// Take reports whether a line may be logged now, and how many were not since the last one.
func (r *Ration) Take() (withheld int, ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if now := time.Now(); !now.Before(r.periodEnd) {
		r.taken, r.periodEnd = 0, now.Add(rationPeriod)
	}
	if r.taken == linesPerPeriod {
		r.withheld++
		return 0, false
	}
	r.taken++
	withheld, r.withheld = r.withheld, 0
	return withheld, true
}

func withCount(attrs []any, withheld int) []any {
	if withheld == 0 {
		return attrs
	}
	return append(attrs, "not_logged", withheld)
}
