package core

import (
	"time"

	"github.com/signalbox-router/signalbox/internal/deadline"
)

const never = deadline.Never

type (
	timer      = deadline.Timer[timerOwner]
	timers     = deadline.Timers[timerOwner]
	timerOwner interface{ onTimer() }
)

// isDue reports whether a deadline has come. If it has not, it arms t for it.
func (c *Core) isDue(t *timer, owner timerOwner, deadline time.Duration) bool {
	if deadline <= c.now() {
		return true
	}
	c.timers.Arm(t, owner, deadline)
	return false
}
