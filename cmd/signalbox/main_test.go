package main

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/version"
)

func TestExitStatusAndErrorReport(t *testing.T) {
	const hint = "Run 'signalbox probe --help' for usage.\n"
	valid := []string{"probe", "--need=1"}
	tests := []struct {
		name   string
		args   []string
		err    error // what the command returns, if it gets to run
		status int
		stderr string
	}{
		{"no command shows the help", nil, nil, 0, ""},
		{"success", valid, usageError(nil), 0, ""},
		{"failure", valid, errors.New("boom"), 1, "signalbox: boom\n"},
		{"wrapped usage error", valid, fmt.Errorf("a.toml: %w", usageError(errors.New("bad"))), 2, "signalbox: a.toml: bad\n"},
		{"control characters", valid, errors.New("a\x1b[2J\r\n\tb"), 1, "signalbox: a\\x1b[2J\\r\n\tb\n"},
		{"unknown flag", []string{"probe", "--nope"}, nil, 2, "signalbox: unknown flag: --nope\n" + hint},
		{"missing flag", []string{"probe"}, nil, 2, "signalbox: required flag(s) \"need\" not set\n" + hint},
		{"extra argument", []string{"probe", "x"}, nil, 2, "signalbox: accepts 0 arg(s), received 1\n" + hint},
		{
			"unknown command", []string{"xyzzy"}, nil, 2,
			"signalbox: unknown command \"xyzzy\" for \"signalbox\"\nRun 'signalbox --help' for usage.\n",
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			probe := &cobra.Command{
				Use:  "probe",
				Args: cobra.ExactArgs(0),
				RunE: func(*cobra.Command, []string) error { return tt.err },
			}
			probe.Flags().Int("need", 0, "")
			require.NoError(t, probe.MarkFlagRequired("need"))
			var stdout, stderr strings.Builder
			root := newRootCommand()
			root.AddCommand(probe)
			root.SetOut(&stdout)
			root.SetErr(&stderr)

			assert.Equal(t, tt.status, executeRoot(t.Context(), root, tt.args))
			assert.Equal(t, tt.stderr, stderr.String())
			assert.Equal(t, tt.args == nil, strings.Contains(stdout.String(), "Usage:"), "an error never dumps the usage")
		})
	}
}

func TestVersionCommand(t *testing.T) {
	for _, spelling := range []string{"version", "--version"} {
		var stdout, stderr strings.Builder
		require.Equal(t, 0, execute(t.Context(), []string{spelling}, strings.NewReader(""), &stdout, &stderr))
		assert.Contains(t, stdout.String(), "signalbox "+version.String()+" (go")
		assert.Empty(t, stderr.String())
	}
}
