package tomlfile

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/signalbox-router/signalbox/internal/spell"
)

// sizeSyntax is stricter than humanize, which would read "1,5GiB" as 15 GiB and "1.5" as 1.
var sizeSyntax = regexp.MustCompile(`(?i)^(\d+\s*b?|\d*\.?\d+\s*[kmgtpe]i?b?)$`)

func parseSize(s string) (int64, error) {
	text := strings.Join(strings.Fields(s), " ")
	if !sizeSyntax.MatchString(text) {
		return 0, fmt.Errorf(`%s is not a size: write a number and a unit (B, KiB, MiB, GiB, kB, MB, GB), as in "1.5GiB"`, spell.Quote(s))
	}
	n, err := humanize.ParseBytes(text)
	if err != nil || n > math.MaxInt64 {
		return 0, fmt.Errorf("%s is too large", spell.Quote(s))
	}
	return int64(n), nil
}

// FormatSize returns a number of bytes in the largest unit that keeps it exact.
func FormatSize(n int64) string {
	units := []struct {
		name string
		size int64
	}{
		{"PiB", 1 << 50}, {"TiB", 1 << 40}, {"TB", 1e12}, {"GiB", 1 << 30}, {"GB", 1e9},
		{"MiB", 1 << 20}, {"MB", 1e6}, {"KiB", 1 << 10}, {"kB", 1e3},
	}
	for _, unit := range units {
		if n != 0 && n%unit.size == 0 {
			return strconv.FormatInt(n/unit.size, 10) + unit.name
		}
	}
	return strconv.FormatInt(n, 10) + "B"
}

var (
	durationUnit = regexp.MustCompile(`\s*\pL+\s*`)
	plainNumber  = regexp.MustCompile(`^[+-]?\d*\.?\d+$`)
	unitSymbols  = map[string]string{
		"msec": "ms", "msecs": "ms", "millisecond": "ms", "milliseconds": "ms",
		"sec": "s", "secs": "s", "second": "s", "seconds": "s",
		"min": "m", "mins": "m", "minute": "m", "minutes": "m",
		"hr": "h", "hrs": "h", "hour": "h", "hours": "h",
	}
)

// parseDuration reads Go's durations, and also "30 S" and "2 minutes".
func parseDuration(s string) (time.Duration, error) {
	text := strings.ToLower(strings.Join(strings.Fields(s), " "))
	d, err := time.ParseDuration(durationUnit.ReplaceAllStringFunc(text, func(unit string) string {
		unit = strings.TrimSpace(unit)
		if symbol, ok := unitSymbols[unit]; ok {
			return symbol
		}
		return unit
	}))
	switch {
	case err == nil:
		return d, nil
	case plainNumber.MatchString(text):
		return 0, fmt.Errorf("a duration needs a unit: write %s or %s", spell.Quote(text+"s"), spell.Quote(text+"ms"))
	}
	return 0, fmt.Errorf(`%s is not a duration: write a number and a unit (ms, s, m, h), as in "1.5s"`, spell.Quote(s))
}

// FormatDuration is [time.Duration.String] without the zeros at the end of "1h0m0s".
func FormatDuration(d time.Duration) string {
	s := d.String()
	if strings.HasSuffix(s, "m0s") {
		s = strings.TrimSuffix(s, "0s")
	}
	if strings.HasSuffix(s, "h0m") {
		s = strings.TrimSuffix(s, "0m")
	}
	return s
}
