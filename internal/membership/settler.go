package membership

import (
	"sync/atomic"
	"time"

	"github.com/signalbox-router/signalbox/internal/meshdial"
)

const (
	// A roster has settled when it has as many routers as are in reach, and has not
	// changed for a time that grows with the mesh, as that of gossip does.
	leastQuiet, quietPerRouter = 50 * time.Millisecond, 5 * time.Millisecond
	// longestWait is for one that never does.
	longestWait = 10 * time.Second
)

// A settler keeps a roster from the dialer while it is changing. Each one on the way to
// the whole would have other links chosen, and every router hears of every link.
type settler struct {
	latest  chan []meshdial.Member // until it is taken
	inReach atomic.Int64           // other routers; the routes are ahead of the roster
}

func newSettler() *settler { return &settler{latest: make(chan []meshdial.Member, 1)} }

// offer never blocks. Calls must not overlap.
func (s *settler) offer(members []meshdial.Member) {
	select {
	case <-s.latest:
	default:
	}
	s.latest <- members
}

// pass hands on each roster that has settled, until stop is closed.
func (s *settler) pass(to func([]meshdial.Member), stop <-chan struct{}) {
	var held []meshdial.Member
	var since time.Time
	var due <-chan time.Time // nil while none is held
	wait := func() {
		quiet := leastQuiet + quietPerRouter*time.Duration(max(int64(len(held)), s.inReach.Load()))
		due = time.After(min(quiet, longestWait-time.Since(since)))
	}
	for {
		select {
		case held = <-s.latest:
			if due == nil {
				since = time.Now()
			}
			wait()
		case <-due:
			if int64(len(held)) <= s.inReach.Load() && time.Since(since) < longestWait {
				wait()
				continue
			}
			to(held)
			held, due = nil, nil
		case <-stop:
			return
		}
	}
}
