package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func giving(f figure, err error) measurement {
	return func(context.Context, suite) (figure, error) { return f, err }
}

// measureInto measures some rows as one run of the command does, and returns its lines with single spaces.
func measureInto(t *testing.T, resultsFile string, rows ...row) ([]string, error) {
	t.Helper()
	kept, err := loadResults(resultsFile)
	require.NoError(t, err)
	var out strings.Builder
	err = suite{}.measure(t.Context(), []table{{rows: rows}}, kept, &out)
	lines := strings.Split(regexp.MustCompile(`(?m) +$| ( )+`).ReplaceAllString(out.String(), "$1"), "\n")
	return lines[3 : 3+len(rows)], err
}

func TestVerdicts(t *testing.T) {
	lines, err := measureInto(t, filepath.Join(t.TempDir(), "results.json"),
		row{"broken", "", atMost(1, times), giving(figureOf(math.NaN()), errors.New("lost one"))},
		row{"on-floor", "", atLeast(60, percent), giving(figureOf(60, detail{"Relay", "9/s"}), nil)},
		row{"below-floor", "", atLeast(60, percent), giving(figureOf(59.9), nil)},
		row{"on-ceiling", "", atMost(1.5, kibibytes), giving(figureOf(1.5), nil)},
		row{"above-ceiling", "", atMost(1.3, times), giving(figureOf(1.31), nil)},
		row{"slow", "", within(50 * time.Millisecond), giving(figureOf(50.1), nil)},
		row{"lossy", "", atMost(0, count), giving(figureOf(1), nil)},
		row{"aimless", "", noTarget(percent), giving(figureOf(7), nil)},
		row{"no-proc", "", atMost(12, kibibytes), giving(figure{}, fmt.Errorf("%w: no /proc", errSkipped))},
	)
	assert.EqualError(t, err, "broken: lost one", "a miss or a skip is no failure")
	assert.Equal(t, []string{
		"broken ≤ 1× FAILED",
		"on-floor 60.0% ≥ 60% met Relay: 9/s",
		"below-floor 59.9% ≥ 60% missed",
		"on-ceiling 1.50 KiB ≤ 1.5 KiB met",
		"above-ceiling 1.31× ≤ 1.3× missed",
		"slow 50.1 ms ≤ 50 ms missed",
		"lossy 1 0 missed",
		"aimless 7.0%",
		"no-proc ≤ 12 KiB skipped skipped: no /proc",
	}, lines)
}

func TestSelectRows(t *testing.T) {
	names := func(pattern string, largeBacklog bool) (names []string) {
		tables, err := selectRows(allTables(), pattern, largeBacklog)
		require.NoError(t, err)
		for _, table := range tables {
			for _, r := range table.rows {
				assert.NotContains(t, names, r.name, "results are kept by name")
				names = append(names, r.name)
			}
		}
		return names
	}
	assert.Equal(t, []string{"idle-connection", "idle-address"}, names("^idle", false))
	assert.NotContains(t, names("", false), "stored-2M/fill")
	assert.Contains(t, names("", true), "stored-2M/fill")

	_, err := selectRows(allTables(), "nothing", false)
	assert.ErrorContains(t, err, "no row matches")
}

func TestWithoutRabbitMQItsPartIsSkipped(t *testing.T) {
	b := &broker{home: t.TempDir()}
	defer b.stop()
	_, err := b.server(t.Context())
	require.ErrorIs(t, err, errSkipped)

	var f figure
	standing{noRabbit: err}.addRabbitMQ(&f, 0, "", percent)
	assert.Contains(t, f.summary(), "RabbitMQ is not installed in "+b.home)
}

func TestEndOfLongestPause(t *testing.T) {
	at := func(second int64) time.Time { return time.Unix(second, 0) }
	outcomes := timeline{moments: []time.Time{at(0), at(20), at(22), at(27), at(28), at(30)}}
	assert.Equal(t, at(27), outcomes.endOfLongestPause(at(21)), "neither the stragglers nor an earlier pause count")
	assert.Equal(t, at(20), outcomes.endOfLongestPause(at(10)), "a pause may be under way")
}

func TestReadLogFindsTheFirstListenerAndKeepsTheEnd(t *testing.T) {
	p := newRouterProcess(nil)
	p.readLog(strings.NewReader("level=INFO msg=starting address=decoy\n" +
		"level=INFO msg=listening router=a address=127.0.0.1:4100 tls=false\n" +
		"level=INFO msg=listening address=127.0.0.1:4200\n" +
		"level=INFO msg=\"mesh listening\" address=127.0.0.1:4300\n" +
		strings.Repeat("noise\n", 100) + "last\n"))

	assert.Equal(t, "127.0.0.1:4100", <-p.listening)
	assert.Equal(t, "127.0.0.1:4300", <-p.meshListening)
	require.Len(t, p.lastLines, logLinesKept)
	assert.Equal(t, "last", p.lastLines[logLinesKept-1])
}
