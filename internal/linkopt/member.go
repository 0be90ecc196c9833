package linkopt

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/signalbox-router/signalbox/internal/spell"
)

// The keys of the options that only a member of a queue has.
const (
	schedulerWeight = "scheduler-weight"
	heartbeat       = "heartbeat"
	activation      = "activation"
	weight          = "weight"
	acceptTime      = "accept-time"
	completeTime    = "complete-time"
	tasks           = "tasks"
	confirmStart    = "confirm-start"
)

// MemberOption returns the key of an option that was given and that only a
// member of a queue can have, or "" if there is none.
func (r Receiver) MemberOption() string {
	switch m := r.Member; {
	case m.SchedulerWeight != nil:
		return schedulerWeight
	case m.Heartbeat != nil:
		return heartbeat
	case m.Activation != nil:
		return activation
	case m.Weight != nil:
		return weight
	case m.AcceptTime != nil:
		return acceptTime
	case m.CompleteTime != nil:
		return completeTime
	case m.Tasks != nil:
		return tasks
	case m.ConfirmStart:
		return confirmStart
	}
	return ""
}

// IsPriority reports whether the whole key of an attach property is one by
// which clients of other brokers give a consumer's priority.
func IsPriority(key string) bool {
	return key == "priority" || key == "rabbitmq:priority"
}

// UsePriority takes a member's weight from a property for which [IsPriority]
// holds, unless the member has the option "weight". A negative priority marks a
// consumer of last resort, and so becomes the least weight, 0.
func (r *Receiver) UsePriority(key, value string) error {
	if r.Member.Weight != nil && !r.weightIsPriority {
		return nil
	}
	n, err := strconv.ParseInt(value, 10, 64)
	if err != nil || n > math.MaxUint32 {
		return fmt.Errorf("link property %s sets the weight, and must be a whole number up to %d, not %s",
			spell.Quote(key), uint32(math.MaxUint32), spell.Quote(value))
	}
	w := uint32(max(n, 0))
	if r.weightIsPriority && *r.Member.Weight != w {
		return fmt.Errorf("link property %s sets the weight to %d, and another priority sets it to %d",
			spell.Quote(key), w, *r.Member.Weight)
	}
	r.Member.Weight, r.weightIsPriority = &w, true
	return nil
}

func readNumber[T uint16 | uint32 | int](number **T, value string, least, most T) error {
	n, err := strconv.ParseInt(value, 10, 64)
	if err != nil || n < int64(least) || n > int64(most) {
		return fmt.Errorf("must be a whole number from %d to %d, not %s", least, most, spell.Quote(value))
	}
	*number = new(T(n))
	return nil
}

// readTime reads a duration with a unit, or a whole number of milliseconds.
func readTime(duration **time.Duration, value string) error {
	text := strings.ToLower(value)
	_, err := strconv.ParseInt(text, 10, 64)
	isNumber := !errors.Is(err, strconv.ErrSyntax)
	if isNumber {
		text += "ms"
	}
	switch d, err := time.ParseDuration(text); {
	case err == nil:
		*duration = &d
		return nil
	case isNumber:
		return fmt.Errorf("%s milliseconds is out of range", spell.Quote(value))
	}
	return fmt.Errorf(`%s is not a time: write a number and a unit (ms, s, m, h), as in "10s", or whole milliseconds`, spell.Quote(value))
}
