package main

import (
	"fmt"
	"time"
)

// A unit says how to write a value.
type unit struct {
	suffix   string
	decimals int
}

var (
	count        = unit{"", 0}
	perMessage   = unit{"", 2}
	percent      = unit{"%", 1}
	times        = unit{"×", 2}
	kibibytes    = unit{" KiB", 2}
	mebibytes    = unit{" MiB", 0}
	microseconds = unit{" µs", 2}
	milliseconds = unit{" ms", 1}
)

func (u unit) format(value float64) string { return fmt.Sprintf("%.*f%s", u.decimals, value, u.suffix) }

func millis(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// A target is a floor, a ceiling or neither.
type target struct {
	unit
	relation relation
	bound    float64
}

type relation string

const (
	free    relation = ""
	floor   relation = "≥"
	ceiling relation = "≤"
)

func atLeast(bound float64, u unit) target { return target{u, floor, bound} }
func atMost(bound float64, u unit) target  { return target{u, ceiling, bound} }
func within(d time.Duration) target        { return atMost(millis(d), milliseconds) }
func noTarget(u unit) target               { return target{unit: u} }

func (t target) metBy(value float64) bool {
	if t.relation == ceiling {
		return value <= t.bound
	}
	return value >= t.bound
}

func (t target) String() string {
	switch {
	case t.relation == free:
		return ""
	case t.bound == 0:
		return "0"
	}
	return fmt.Sprintf("%s %g%s", t.relation, t.bound, t.suffix)
}
