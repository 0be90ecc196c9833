package main

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestVerdicts(t *testing.T) {
	giving := func(value float64, err error) measurement {
		return func(context.Context, suite) (figure, error) { return figure{value: value}, err }
	}
	var out strings.Builder
	err := suite{}.run(t.Context(), []row{
		{name: "broken", target: atMost(1, times), measure: giving(0, errors.New("lost one"))},
		{name: "on-floor", target: atLeastPercent(60), measure: giving(60, nil)},
		{name: "below-floor", target: atLeastPercent(60), measure: giving(59.9, nil)},
		{name: "on-ceiling", target: atMost(1.5, kibibytes), measure: giving(1.5, nil)},
		{name: "above-ceiling", target: atMost(1.3, times), measure: giving(1.31, nil)},
		{name: "slow", target: within(50 * time.Millisecond), measure: giving(50.1, nil)},
		{name: "aimless", target: noTarget(percent), measure: giving(7, nil)},
		{name: "no-proc", target: atMost(12, kibibytes), measure: giving(0, errors.ErrUnsupported)},
	}, &out)

	assert.EqualError(t, err, "broken: lost one", "a miss or a skip is no failure")
	lines := strings.Split(regexp.MustCompile(` +`).ReplaceAllString(strings.TrimSpace(out.String()), " "), "\n")
	assert.Equal(t, []string{
		"broken <= 1x FAILED",
		"on-floor 60.0% >= 60% met",
		"below-floor 59.9% >= 60% MISSED",
		"on-ceiling 1.50 KiB <= 1.5 KiB met",
		"above-ceiling 1.31x <= 1.3x MISSED",
		"slow 50.1 ms <= 50 ms MISSED",
		"aimless 7.0% none -",
		"no-proc <= 12 KiB skipped on this system",
	}, lines[3:])
}

func TestSelectRows(t *testing.T) {
	rows, err := selectRows(allRows(), "^idle")
	require.NoError(t, err)
	require.Len(t, rows, 2)
	assert.Equal(t, "idle-connection", rows[0].name)

	_, err = selectRows(allRows(), "nothing")
	assert.ErrorContains(t, err, "no row matches")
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
