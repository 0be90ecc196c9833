package main

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// noCyrus is the attribute of a router that keeps the settings of this machine's Cyrus SASL out of a test.
const noCyrus = "saslConfigDir: absent"

// dispatchFile writes a qdrouterd.conf, with "|" for each line's end.
func dispatchFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "qdrouterd.conf")
	require.NoError(t, os.WriteFile(path, []byte(strings.ReplaceAll(text, "|", "\n")), 0o600))
	return path
}

// executeBriefly runs a command that is asked to stop as soon as it can.
func executeBriefly(t *testing.T, args ...string) (status int, stdout, stderr string) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var out, errs strings.Builder
	status = execute(ctx, args, strings.NewReader(""), &out, &errs)
	return status, out.String(), errs.String()
}

func TestAConvertedFileChecksAsItsOriginal(t *testing.T) {
	original := dispatchFile(t, "router {|id: A|"+noCyrus+"|}|listener {|logMessage: all|}|address {|prefix: news|distribution: multicast|}")
	status, toml, warnings := executeBriefly(t, "convert", original)
	require.Equal(t, exitSuccess, status)
	assert.Contains(t, warnings, "qdrouterd.conf:6: listener.logMessage: has no effect")
	assert.True(t, strings.HasPrefix(strings.ReplaceAll(toml, "\n# ", "\n"), "# "+warnings), "the output keeps its warnings")

	status, want, _ := executeBriefly(t, "check", original)
	require.Equal(t, exitSuccess, status)
	assert.Contains(t, want, `pattern = "news.#"`)
	converted := runConfigFile(t, toml)
	_, got, _ := executeBriefly(t, "check", converted)
	assert.Equal(t, want, got)

	status, _, complaint := executeBriefly(t, "convert", converted)
	assert.Equal(t, exitUsage, status)
	assert.Contains(t, complaint, "is TOML already")
}

func TestEveryCommandRefusesWhatCannotBeHonoured(t *testing.T) {
	file := dispatchFile(t, "router {|}|tcpListener {|}")
	for _, args := range [][]string{{"convert", file}, {"check", file}, {"run", "-c", file}} {
		status, stdout, stderr := executeBriefly(t, args...)
		assert.Equal(t, exitUsage, status)
		assert.Empty(t, stdout)
		assert.Contains(t, stderr, "\n"+file+":3: tcpListener: ")
	}
}

func TestRunOpensNoMeshPortForAFileWithNoSecret(t *testing.T) {
	status, _, stderr := executeBriefly(t, "run", "-c", dispatchFile(t, "router {|mode: interior|}"), "--mesh", "127.0.0.1:0")
	assert.Equal(t, exitUsage, status)
	assert.Contains(t, stderr, "need a TOML file")
}
