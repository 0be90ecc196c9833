//go:build unix

package main

import (
	"bufio"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const loopbackListener = "listener {|host: 127.0.0.1|port: 0|saslMechanisms: ANONYMOUS|}"

// TestMain lets the test binary be the daemon, when it is started under that name.
func TestMain(m *testing.M) {
	if os.Args[0] == "qdrouterd" {
		main()
	}
	m.Run()
}

func qdrouterdProcess(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	t.Setenv("GORACE", "atexit_sleep_ms=0")
	program, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Args[0] = "qdrouterd"
	return cmd
}

func TestQdrouterdEndsAsItsSignalAsks(t *testing.T) {
	// A child inherits a signal that is ignored, as in a shell's background job, but not one that is handled.
	handled := make(chan os.Signal, 1)
	signal.Notify(handled, os.Interrupt)
	defer signal.Stop(handled)

	for sig, want := range map[syscall.Signal]string{
		syscall.SIGTERM: "exit status 0", syscall.SIGQUIT: "exit status 0", syscall.SIGINT: "signal: interrupt",
	} {
		cmd := qdrouterdProcess(t, "-c", dispatchFile(t, loopbackListener))
		stderr, err := cmd.StderrPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		log := bufio.NewReader(stderr)
		readUntil(t, log, listeningLine)

		require.NoError(t, cmd.Process.Signal(sig))
		var rest strings.Builder
		_, err = log.WriteTo(&rest)
		require.NoError(t, err)
		_ = cmd.Wait() // the state says how it ended
		assert.Equal(t, want, cmd.ProcessState.String(), rest.String())
	}
}

func TestDaemonOutlivesItsParent(t *testing.T) {
	// The log is a named pipe, so that its end shows when the daemon has gone.
	folder := t.TempDir()
	logFile, pidFile := filepath.Join(folder, "log"), filepath.Join(folder, "pid")
	require.NoError(t, syscall.Mkfifo(logFile, 0o600))
	holder, err := os.OpenFile(logFile, os.O_RDWR, 0)
	require.NoError(t, err)
	defer holder.Close()

	file := dispatchFile(t, loopbackListener+"|log {|module: DEFAULT|outputFile: "+logFile+"|}")
	parent := qdrouterdProcess(t, "-d", "-c", filepath.Base(file), "-P", pidFile)
	parent.Dir = filepath.Dir(file)
	output, err := parent.CombinedOutput()
	require.NoError(t, err, string(output))
	text, err := os.ReadFile(pidFile)
	require.NoError(t, err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	require.NoError(t, err)

	pipe, err := os.Open(logFile)
	assert.NoError(t, syscall.Kill(pid, syscall.SIGTERM))
	require.NoError(t, err)
	defer pipe.Close()
	holder.Close()
	var log strings.Builder
	_, err = bufio.NewReader(pipe).WriteTo(&log)
	require.NoError(t, err)
	assert.Contains(t, log.String(), "(process ID "+strconv.Itoa(pid)+")")
}

func TestDaemonsParentReportsAFailedStart(t *testing.T) {
	pidFile := filepath.Join(t.TempDir(), "pid")
	parent := qdrouterdProcess(t, "-d", "-c", dispatchFile(t, "exchange {|}"), "-P", pidFile)
	output, _ := parent.CombinedOutput() // the state says how it ended
	assert.Equal(t, exitFailure, parent.ProcessState.ExitCode())
	assert.Contains(t, string(output), "qdrouterd.conf:1: exchange: ")
	assert.NoFileExists(t, pidFile)
}
