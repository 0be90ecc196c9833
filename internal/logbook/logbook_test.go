package logbook

import (
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func messages(records []slog.Record) (texts []string) {
	for _, r := range records {
		texts = append(texts, r.Message)
	}
	return texts
}

func TestRingKeepsTheLatestAndCountsAll(t *testing.T) {
	var ring Ring
	assert.Empty(t, ring.Latest(5))
	for i := range Capacity + 2 {
		ring.Add(slog.NewRecord(time.Time{}, slog.LevelWarn, strconv.Itoa(i), 0), nil)
	}
	assert.Equal(t, []string{"999", "1000", "1001"}, messages(ring.Latest(3)))
	all := ring.Latest(2 * Capacity)
	assert.Len(t, all, Capacity)
	assert.Equal(t, "2", all[0].Message)
	assert.Empty(t, ring.Latest(-1))
	assert.Equal(t, map[slog.Level]uint64{slog.LevelWarn: Capacity + 2}, ring.Counts())
}

func TestRingBoundsARecord(t *testing.T) {
	var ring Ring
	record := slog.NewRecord(time.Time{}, slog.LevelInfo, "opened", 0)
	for range 2 * maxAttrs {
		record.Add("container", strings.Repeat("€", maxValueLength))
	}
	ring.Add(record, []slog.Attr{slog.Int("port", 7)})

	var values []string
	ring.Latest(1)[0].Attrs(func(a slog.Attr) bool { values = append(values, a.Value.String()); return true })
	require.Len(t, values, maxAttrs)
	assert.Equal(t, "7", values[0])
	assert.Less(t, len(values[1]), maxValueLength+10)
	assert.True(t, utf8.ValidString(values[1]), "it was cut inside a character")
}

func TestOutputAppendsToTheFileOfTheMoment(t *testing.T) {
	first, second := filepath.Join(t.TempDir(), "first"), filepath.Join(t.TempDir(), "second")
	var output Output
	defer output.Close()
	for i, path := range []string{first, second, first} {
		sink, err := File(path)
		require.NoError(t, err)
		output.Switch(sink)
		_, err = output.Write([]byte(strconv.Itoa(i)))
		require.NoError(t, err)
	}
	for path, want := range map[string]string{first: "02", second: "1"} {
		got, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, want, string(got))
	}
}
