package dq

import (
	"cmp"
	"fmt"
	"math"
	"time"
)

// MemberOptions are the [MemberSettings] that a member sets itself. A nil field is not set.
// The public package dq has a struct that converts to it, without the method.
type MemberOptions struct {
	SchedulerWeight *uint16
	Heartbeat       *time.Duration
	Activation      *time.Duration
	Weight          *uint32
	AcceptTime      *time.Duration
	CompleteTime    *time.Duration
	Tasks           *int
	ConfirmStart    bool
}

// MaxHeartbeat is the longest heartbeat, and the longest activation.
const MaxHeartbeat = math.MaxUint32 * time.Millisecond

// MaxTimeLimit is the longest accept time or complete time. A deadline of ten times that does not overflow.
const MaxTimeLimit = 10 * 365 * 24 * time.Hour

const heartbeatsPerActivation = 3

// Over returns the settings of a member that has these options, on a queue
// whose rule gives the others. The error names the first setting that is
// invalid, as its link option is spelled, and the values in question.
//
// An activation that the member does not set becomes three heartbeats if it
// would not be longer than one. A member that sets an accept time other than 0
// confirms its starts. Times are rounded down to whole milliseconds.
func (o MemberOptions) Over(rule MemberSettings) (MemberSettings, error) {
	s := MemberSettings{
		SchedulerWeight: *cmp.Or(o.SchedulerWeight, &rule.SchedulerWeight),
		Heartbeat:       wholeMilliseconds(*cmp.Or(o.Heartbeat, &rule.Heartbeat)),
		Activation:      wholeMilliseconds(*cmp.Or(o.Activation, &rule.Activation)),
		Weight:          *cmp.Or(o.Weight, &rule.Weight),
		AcceptTime:      wholeMilliseconds(*cmp.Or(o.AcceptTime, &rule.AcceptTime)),
		CompleteTime:    wholeMilliseconds(*cmp.Or(o.CompleteTime, &rule.CompleteTime)),
		Tasks:           *cmp.Or(o.Tasks, &rule.Tasks),
		ConfirmStart:    rule.ConfirmStart || o.ConfirmStart || o.AcceptTime != nil && *o.AcceptTime != 0,
	}
	if o.Activation == nil && s.Activation <= s.Heartbeat {
		s.Activation = min(heartbeatsPerActivation*min(s.Heartbeat, MaxHeartbeat), MaxHeartbeat)
	}
	if err := s.check(); err != nil {
		return MemberSettings{}, err
	}
	return s, nil
}

// wholeMilliseconds rounds down, but never to 0, which would lift a limit.
func wholeMilliseconds(d time.Duration) time.Duration {
	return cmp.Or(d.Truncate(time.Millisecond), d)
}

func (s MemberSettings) check() error {
	if err := cmp.Or(
		checkCount("scheduler-weight", int(s.SchedulerWeight), math.MaxUint16),
		checkTime("heartbeat", s.Heartbeat, MaxHeartbeat),
		checkTime("activation", s.Activation, MaxHeartbeat),
		checkTimeLimit("accept-time", s.AcceptTime),
		checkTimeLimit("complete-time", s.CompleteTime),
		checkCount("tasks", s.Tasks, math.MaxInt32),
	); err != nil {
		return err
	}
	switch {
	case s.Activation <= s.Heartbeat:
		return fmt.Errorf("activation %s must be longer than heartbeat %s", inBothUnits(s.Activation), inBothUnits(s.Heartbeat))
	case s.CompleteTime != 0 && s.AcceptTime >= s.CompleteTime:
		return fmt.Errorf("accept-time %s must be less than complete-time %s", inBothUnits(s.AcceptTime), inBothUnits(s.CompleteTime))
	}
	return nil
}

func checkCount(name string, n, most int) error {
	if n < 1 || n > most {
		return fmt.Errorf("%s must be from 1 to %d, not %d", name, most, n)
	}
	return nil
}

func checkTimeLimit(name string, d time.Duration) error {
	if d == 0 {
		return nil
	}
	return checkTime(name, d, MaxTimeLimit)
}

func checkTime(name string, d, most time.Duration) error {
	switch {
	case d < time.Millisecond:
		return fmt.Errorf("%s must be at least 1ms, not %s", name, inBothUnits(d))
	case d > most:
		return fmt.Errorf("%s must be at most %s, not %s", name, inBothUnits(most), inBothUnits(d))
	}
	return nil
}

// inBothUnits shows a time in the two ways in which it may have been typed.
func inBothUnits(d time.Duration) string {
	if d.Abs() < time.Second {
		return d.String()
	}
	return fmt.Sprintf("%v (%d ms)", d, d.Milliseconds())
}
