package meshdial

import (
	"sync"
	"time"
)

const (
	// A timer that fires this late shows that the machine is starved, and it counts as that for a while.
	starvedIfLate, starvedFor = 100 * time.Millisecond, 5 * time.Second
	// maxWhileStarved is how many handshakes with members may then be under way.
	maxWhileStarved = 1
)

// A throttle holds back the attempts at members of the roster while the machine is starved. Handshakes
// are then slow for want of time, and more of them would make the links that are up miss their heartbeats.
type throttle struct {
	mu           sync.Mutex
	underWay     int
	starvedUntil time.Time
}

// enter reports whether an attempt that was due at the given time may begin. If so, leave must follow its handshake.
func (t *throttle) enter(due time.Time) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	if now.Sub(due) >= starvedIfLate {
		t.starvedUntil = now.Add(starvedFor)
	}
	if now.Before(t.starvedUntil) && t.underWay >= maxWhileStarved {
		return false
	}
	t.underWay++
	return true
}

func (t *throttle) leave() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.underWay--
}
