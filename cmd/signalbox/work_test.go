package main

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/dq"
	"github.com/signalbox-router/signalbox/dq/worker"
)

func TestWorkReadsItsOptions(t *testing.T) {
	const ms = time.Millisecond
	parse := func(args ...string) (string, worker.Options) {
		var f workFlags
		cmd := f.command()
		require.NoError(t, cmd.ParseFlags(args))
		address, options, err := f.membership(cmd.Flags().Args())
		require.NoError(t, err)
		return address, options
	}
	want := worker.Options{Name: "w1", Queue: "dq.local", Member: dq.MemberOptions{
		SchedulerWeight: new(uint16(5)), Heartbeat: new(2000 * ms), Activation: new(6000 * ms),
		Weight: new(uint32(0)), AcceptTime: new(5000 * ms), CompleteTime: new(10000 * ms), Tasks: new(3), ConfirmStart: true,
	}}

	address, options := parse("--rv=-SBN rv.msg -DQ dq.local, 5, 2000 6000 -QO 50, 5000, 10000, 3", "--weight=0", "--name=w1", "--confirm-start")
	assert.Equal(t, "rv.msg", address)
	assert.Equal(t, want, options, "a flag beats --rv")

	_, options = parse(strings.Fields(`jobs?tasks=9&name=w1 --queue=dq.local --scheduler-weight=5 --heartbeat=2s --activation=6000
		--weight=0 --accept-time=5s --complete-time=10s --tasks=3 --confirm-start`)...)
	assert.Equal(t, want, options, "a flag beats the query")
}

func TestWrongUsageOfWork(t *testing.T) {
	r := startRouter(t, "")
	for line, want := range map[string]string{
		"jobs":                           "needs a command after '--'",
		"jobs|go":                        "needs a command after '--'",
		"jobs|--":                        "needs a command after '--'",
		"--|go":                          "work needs an address",
		"a|b|--|go":                      "accepts 1 arg",
		"a|--rv=-SBN b|--|go":            `"a" is one too many`,
		"--rv=|--|go":                    "--rv: ",
		"--rv=-SBN a -DQ q -CMN c|--|go": "-DQ and -CMN exclude each other",
		"a|--tasks=0|--|go":              `"tasks": must be a whole number from 1`,
		"a|--heartbeat=soon|--|go":       `"soon" is not a time`,
		"a?tap|--|go":                    "exclude each other",
		"a|--accept-time=2s|--complete-time=1s|--|go": "must be less than complete-time 1s",
		"a|--|./no-such-command":                      "cannot start the command",
	} {
		got := invocation{}.run(append([]string{"work", "--url", r.url}, strings.Split(line, "|")...)...)
		assert.Equal(t, 2, got.status, line)
		assert.Contains(t, got.stderr, want, line)
	}
}

func TestCommandsGetNoCredentials(t *testing.T) {
	assert.Equal(t, []string{"A=b@c", "SIGNALBOX_URL=amqp://host:1"}, withoutCredentials([]string{"A=b@c", "SIGNALBOX_URL=amqp://ann:s3cret@host:1"}))
	assert.Empty(t, withoutCredentials([]string{"SIGNALBOX_URL=amqp://ann:s3/cret@host"}))
}

func TestLastLineHoweverItIsWritten(t *testing.T) {
	long := strings.Repeat("x", maxLastLine)
	for text, want := range map[string]string{
		"": "", "a\nb": "b", "a\r\nb c\r\n \n\n": "b c", long + long + "\n": long, long + long + "\nb\n": "b",
	} {
		for _, pieces := range [][]string{{text}, strings.Split(text, "")} {
			var all strings.Builder
			line := &lastLine{through: &all}
			for _, piece := range pieces {
				_, err := io.WriteString(line, piece)
				require.NoError(t, err)
			}
			assert.Equal(t, want, line.String())
			assert.Equal(t, text, all.String())
		}
	}
}
