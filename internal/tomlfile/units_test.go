package tomlfile

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestSizes(t *testing.T) {
	for _, tt := range []struct {
		text   string
		bytes  int64
		normal string
	}{
		{"0", 0, "0B"},
		{"513 b", 513, "513B"},
		{"131072", 128 << 10, "128KiB"},
		{"512mib", 512 << 20, "512MiB"},
		{" 512 MB ", 512e6, "512MB"},
		{"512\u00a0Mi", 512 << 20, "512MiB"},
		{"2G", 2e9, "2GB"},
		{"1.5GiB", 3 << 29, "1536MiB"},
		{"4.1MB", 4_100_000, "4100kB"},
		{"9007199254740993", 1<<53 + 1, "9007199254740993B"},
	} {
		got, err := parseSize(tt.text)
		assert.NoError(t, err)
		assert.Equal(t, tt.bytes, got, tt.text)
		assert.Equal(t, tt.normal, FormatSize(tt.bytes))
	}
	for _, text := range []string{"", "MiB", "-1", "1.5", "1,5GiB", "1,024", "1 024", "1 Mbit", "10%", "8EiB", "99EiB"} {
		_, err := parseSize(text)
		assert.Error(t, err, text)
	}
}

func TestDurations(t *testing.T) {
	for _, tt := range []struct {
		text   string
		want   time.Duration
		normal string
	}{
		{"0", 0, "0s"},
		{"1.5s", 1500 * time.Millisecond, "1.5s"},
		{" 30 S", 30 * time.Second, "30s"},
		{"10 minutes", 10 * time.Minute, "10m"},
		{"1h 30min", 90 * time.Minute, "1h30m"},
		{"3600sec", time.Hour, "1h"},
		{"250µs", 250 * time.Microsecond, "250µs"},
	} {
		got, err := parseDuration(tt.text)
		assert.NoError(t, err)
		assert.Equal(t, tt.want, got, tt.text)
		assert.Equal(t, tt.normal, FormatDuration(tt.want))
	}
	for _, text := range []string{"", "s", "30", "1 5s", "1,5s", "1 month", "never", "9999999h"} {
		_, err := parseDuration(text)
		assert.Error(t, err, text)
	}
}

func TestMilliseconds(t *testing.T) {
	for text, want := range map[string]time.Duration{"0": 0, " 1500 ": 1500 * time.Millisecond, "-1": -time.Millisecond, "2 s": 2 * time.Second} {
		got, err := parseMilliseconds(text)
		assert.NoError(t, err)
		assert.Equal(t, want, got, text)
	}
	for text, want := range map[string]string{"1.5": "needs a unit", "1,000": "is not a duration", "9999999999999": "is too large"} {
		_, err := parseMilliseconds(text)
		assert.ErrorContains(t, err, want)
	}
}
