package router

import (
	"cmp"
	"encoding"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/signalbox-router/signalbox/internal/spell"
	"github.com/signalbox-router/signalbox/internal/tomlfile"
)

// maxDuration keeps a deadline far from overflowing.
const maxDuration = 10 * 365 * 24 * time.Hour

// A setting is one key of a configuration, and the place to report its mistakes.
//
// The functions of this file take a setting and its value as given, and return
// the effective value. After a mistake that is still a usable one, so that the
// checks which depend on it can go on.
type setting struct {
	report *tomlfile.Report
	key    tomlfile.Key
}

func (s setting) field(name string) setting { return setting{s.report, s.key.Field(name)} }
func (s setting) index(i int) setting       { return setting{s.report, s.key.Index(i)} }
func (s setting) root() setting             { return setting{report: s.report} }
func (s setting) failed() bool              { return s.report.Failed(s.key) }
func (s setting) place() string             { return s.report.Place(s.key) }

func (s setting) errorf(format string, args ...any) {
	s.report.Errorf(s.key, format, args...)
}

// offline reports whether the files that settings name must be left alone.
func (s setting) offline() bool { return s.report.Offline }

// given reports whether the user set the value, or tried to. In Go a zero
// means the default, but "max_links = 0" in a file must not pass for that.
func given[T comparable](s setting, value T) bool {
	var zero T
	return value != zero || s.report.Has(s.key) || s.failed()
}

func count(s setting, n, fallback, most int) int {
	if !given(s, n) {
		return fallback
	}
	return within(s, n, 1, most, strconv.Itoa)
}

// amount is a count that may be 0.
func amount[T int | int64](s setting, n, most T) T {
	return within(s, n, 0, most, func(n T) string { return strconv.FormatInt(int64(n), 10) })
}

func size[T int | int64](s setting, n, fallback, least, most T) T {
	if !given(s, n) {
		return fallback
	}
	return within(s, n, least, most, func(n T) string { return tomlfile.FormatSize(int64(n)) })
}

func optionalLimit(s setting, n *int) *int {
	if n == nil {
		return nil
	}
	return new(amount(s, *n, math.MaxInt32))
}

func optionalSize(s setting, n *int64) *int64 {
	if n == nil {
		return nil
	}
	return new(size(s, *n, 0, 0, maxMemoryLimit))
}

func duration(s setting, d *time.Duration, fallback time.Duration) *time.Duration {
	return new(within(s, *cmp.Or(d, &fallback), 0, maxDuration, tomlfile.FormatDuration))
}

// interval is a duration that needs no pointer, since 0 is its default or is invalid.
func interval(s setting, d, fallback, least, most time.Duration) time.Duration {
	if !given(s, d) {
		return fallback
	}
	return within(s, d, least, most, tomlfile.FormatDuration)
}

func within[T cmp.Ordered](s setting, value, least, most T, format func(T) string) T {
	switch {
	case value < least:
		s.errorf("must be at least %s, not %s", format(least), format(value))
	case value > most:
		s.errorf("must be at most %s, not %s", format(most), format(value))
	}
	return min(max(value, least), most)
}

// word returns the valid word that w is a spelling of.
func word[T ~string](s setting, w, fallback T, valid ...T) T {
	if !given(s, w) {
		return fallback
	}
	names := make([]string, len(valid))
	for i, v := range valid {
		names[i] = string(v)
	}
	if i := spell.Index(w, names); i >= 0 {
		return valid[i]
	}
	s.errorf("unknown value %s; %s", spell.Quote(string(w)), spell.Hint(string(w), names))
	return fallback
}

// A nameReader is a value of another package, which knows how its names may be spelled.
type nameReader interface {
	encoding.TextUnmarshaler
	fmt.Stringer
}

// named is [word] for the names that a reader knows.
func named[T ~string](s setting, name, fallback T, reader nameReader) T {
	if !given(s, name) {
		return fallback
	}
	return readName(s, name, fallback, reader)
}

// readName is [named] where the name cannot be left out.
func readName[T ~string](s setting, name, fallback T, reader nameReader) T {
	if err := reader.UnmarshalText([]byte(name)); err != nil {
		s.errorf("%v", err)
		return fallback
	}
	return T(reader.String())
}
