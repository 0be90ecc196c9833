package endpoint

import (
	"math"
	"time"

	"github.com/signalbox-router/signalbox/internal/wire"
)

const (
	// Never is the deadline of what has none.
	Never time.Duration = math.MaxInt64

	// CloseGrace is how long a closed connection's peer has to read the last frames and hang up.
	CloseGrace = 2 * time.Second

	// minHeartbeat keeps a peer's tiny idle timeout from costing the router its time.
	minHeartbeat = 10 * time.Millisecond
	// minPeerIdleTimeout is the least that this can keep, since a peer advertises half of its limit (§2.4.5).
	minPeerIdleTimeout = minHeartbeat / 2
)

// Deadline returns when [Conn.Tick] next has work. Traffic only moves it
// later; it moves earlier when the connection opens and when it closes.
func (c *Conn) Deadline() time.Duration {
	switch {
	case c.overdue:
		return Never
	case c.phase == closed:
		return c.phaseBegan + CloseGrace
	case c.phase != opened:
		return c.phaseBegan + c.options.TimeToOpen()
	}
	return min(after(c.lastHeard, c.options.IdleTimeout), after(c.lastSent, c.heartbeat))
}

func after(start, wait time.Duration) time.Duration {
	if wait == 0 {
		return Never
	}
	return start + wait
}

// Tick does what is due: a heartbeat, or the end of a connection that took too long.
func (c *Conn) Tick() {
	now := c.host.Now
	if c.payload.refused {
		c.lastHeard = now // the silence is of our making
	}
	switch {
	case now < c.Deadline():
	case c.phase == closed:
		c.overdue = true
		c.handler.Wake()
	case c.phase != opened:
		c.Close(wire.Errorf(wire.ResourceLimitExceeded, "the connection was not opened within %v", c.options.TimeToOpen()))
	case now >= after(c.lastHeard, c.options.IdleTimeout):
		c.Close(wire.Errorf(wire.ResourceLimitExceeded, "nothing arrived within the idle timeout of %v", c.options.IdleTimeout))
	default:
		if c.out.isEmpty() {
			c.send(0, nil)
		}
		c.lastSent = now
	}
	if now-c.lastBusy > trimAfter {
		for s := range c.channels.all() {
			s.trim()
		}
	}
}

// trimAfter is how long a connection goes without messages before it gives
// back the memory that it tracked them in.
const trimAfter = 5 * time.Second
