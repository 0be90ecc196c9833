package meshdial

import (
	"sync"
	"time"
)

const (
	// A timer that fires this late shows that the machine is starved, and it counts as that for a while.
	starvedIfLate, starvedFor = 100 * time.Millisecond, 5 * time.Second
	// longestTurn is how long an attempt holds others back. One that takes longer is waiting for the network.
	longestTurn = time.Second
)

// A throttle has the attempts at members of the roster take turns while the machine is starved. Handshakes
// are then slow for want of time, and more of them would make the links that are up miss their heartbeats.
//
// First attempts have a lane of their own, so that a member which has died cannot delay one that is alive.
type throttle struct {
	mu             sync.Mutex
	first, further lane
	starvedUntil   time.Time
}

type lane struct {
	underWay  int
	lastBegan time.Time
}

// enter reports whether an attempt that was due at the given time may begin. If so, leave must follow its handshake.
func (t *throttle) enter(due time.Time, isFirst bool) (leave func(), ok bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now, l := time.Now(), &t.further
	if isFirst {
		l = &t.first
	}
	if now.Sub(due) >= starvedIfLate {
		t.starvedUntil = now.Add(starvedFor)
	}
	if now.Before(t.starvedUntil) && l.underWay > 0 && now.Sub(l.lastBegan) < longestTurn {
		return nil, false
	}
	l.underWay++
	l.lastBegan = now
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		l.underWay--
	}, true
}
