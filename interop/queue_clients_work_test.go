//go:build unix

package interop

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A busyWorker is a "signalbox work" in the middle of a task, in a process group of its own as on a terminal.
type busyWorker struct {
	*process
	router *router
	sender *process
	gate   string   // the command ends when this file exists
	output *os.File // ends when the worker and all that it has started have
}

func startBusyWorker(t *testing.T, flags ...string) *busyWorker {
	t.Helper()
	w := &busyWorker{router: startRouter(t, ""), gate: filepath.Join(t.TempDir(), "gate")}
	output, inherited, err := os.Pipe()
	require.NoError(t, err)
	defer inherited.Close()
	t.Cleanup(func() { output.Close() })
	w.output = output

	// The loop is a child of the command, and ends with the test's folder at the latest.
	const script = `(echo "started $SIGNALBOX_ATTEMPT" >&2; while [ ! -e "$0" ] && [ -d "${0%/*}" ]; do sleep 0.02; done) & wait; echo "done $SIGNALBOX_ATTEMPT"`
	args := append([]string{"work", "jobs", "--url", w.router.url()}, flags...)
	cmd := exec.Command(binary, append(args, "--", "sh", "-c", script, w.gate)...)
	cmd.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	cmd.Stdout, cmd.SysProcAttr = inherited, &syscall.SysProcAttr{Setpgid: true}
	w.process = startProcess(t, cmd)
	w.sender = startSignalbox(t, "send", "jobs", "x", "--url", w.router.url())
	w.awaitLog("started")
	return w
}

// printed waits until the worker and every process below it have ended.
func (w *busyWorker) printed() string {
	w.t.Helper()
	require.NoError(w.t, w.output.SetReadDeadline(time.Now().Add(patience)))
	text, err := io.ReadAll(w.output)
	require.NoError(w.t, err)
	return string(text)
}

func TestSignalToTheWholeGroupLetsWorkFinishItsTask(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		w := startBusyWorker(t)
		require.NoError(t, syscall.Kill(-w.cmd.Process.Pid, signal))
		w.awaitLog("leaving the queue")
		require.NoError(t, os.WriteFile(w.gate, nil, 0o600))
		assert.Zero(t, w.wait())
		assert.Zero(t, w.sender.wait())
		assert.Equal(t, "done 1\n", w.printed())
	}
}

func TestSecondSignalEndsWorkAndItsCommands(t *testing.T) {
	t.Parallel()
	w := startBusyWorker(t)
	w.signal(syscall.SIGTERM)
	w.awaitLog("leaving the queue")
	w.signal(syscall.SIGINT)
	assert.Equal(t, 1, w.wait())
	assert.Empty(t, w.printed())

	startSignalbox(t, "work", "jobs", "--url", w.router.url(), "--", "true")
	assert.Zero(t, w.sender.wait(), "the task was neither rejected nor lost")
}

func TestWorkStopsACommandAtItsCompleteTime(t *testing.T) {
	t.Parallel()
	w := startBusyWorker(t, "--complete-time=300ms")
	w.awaitLog("the command was stopped: the task has timed out")
	require.NoError(t, os.WriteFile(w.gate, nil, 0o600))
	assert.Zero(t, w.sender.wait())
	w.signal(syscall.SIGTERM)
	assert.Zero(t, w.wait())
	assert.NotContains(t, w.printed(), "done 1\n")
}

func TestWorkStopsItsCommandsWhenTheRouterDies(t *testing.T) {
	t.Parallel()
	w := startBusyWorker(t)
	w.router.crash()
	w.awaitLog("cannot join the queue yet")
	w.signal(syscall.SIGTERM)
	assert.Zero(t, w.wait())
	assert.Empty(t, w.printed())
}
