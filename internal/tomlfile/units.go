package tomlfile

import (
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/signalbox-router/signalbox/internal/spell"
)

var sizeSyntax = regexp.MustCompile(`(?i)^(?:(\d{1,30}) ?b?|(\d{0,30}\.?\d{1,30}) ?([kmgtpe]i?b?))$`)

// parseSize leaves only the unit to humanize, which would read "1,5GiB" as
// 15 GiB and "4.1MB" as 4,099,999 bytes.
func parseSize(s string) (int64, error) {
	m := sizeSyntax.FindStringSubmatch(strings.Join(strings.Fields(s), " "))
	if m == nil {
		return 0, fmt.Errorf(`%s is not a size: write a number and a unit (B, KiB, MiB, GiB, kB, MB, GB), as in "1.5GiB"`, spell.Quote(s))
	}
	unit, err := humanize.ParseBytes("1" + m[3])
	if err != nil {
		return 0, err
	}
	whole, fraction, _ := strings.Cut(m[1]+m[2], ".")
	n, _ := new(big.Int).SetString(whole+fraction, 10) // digits only
	n.Mul(n, new(big.Int).SetUint64(unit))
	for range fraction {
		n.Quo(n, big.NewInt(10))
	}
	if !n.IsInt64() {
		return 0, fmt.Errorf("%s is too large", spell.Quote(s))
	}
	return n.Int64(), nil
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

// parseMilliseconds is parseDuration, with milliseconds as the unit of a whole
// number. A fraction still needs a unit, as whoever writes 1.5 means seconds.
func parseMilliseconds(s string) (time.Duration, error) {
	text := strings.TrimSpace(s)
	if !plainNumber.MatchString(text) || strings.Contains(text, ".") {
		return parseDuration(s)
	}
	d, err := time.ParseDuration(text + "ms")
	if err != nil {
		return 0, fmt.Errorf("%s is too large", spell.Quote(s))
	}
	return d, nil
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
