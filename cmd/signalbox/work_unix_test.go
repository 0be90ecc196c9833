//go:build unix

package main

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/dq/worker"
)

// work starts a worker on "jobs", and returns what stops it.
func (r *testRouter) work(in invocation, args ...string) (stop func() commandResult) {
	var cancel context.CancelFunc
	in.ctx, cancel = context.WithCancel(r.t.Context())
	done := make(chan commandResult, 1)
	go func() { done <- in.run(append([]string{"work", "jobs", "--url", r.url}, args...)...) }()
	return func() commandResult {
		cancel()
		return <-done
	}
}

func TestWorkTurnsExitStatusesIntoOutcomes(t *testing.T) {
	r := startRouter(t, "")
	stop := r.work(invocation{}, "--tasks=4", "--", "sh", "-c", `
		body=$(cat)
		echo "$body $SIGNALBOX_ATTEMPT"
		case $body$SIGNALBOX_ATTEMPT in
			busy1) exit 75;;
			killed1) kill -9 $$;;
			bad*) printf 'reading\nno such \033account\n\n' >&2; exit 3;;
		esac`)
	sent := r.run("send", "jobs", "good", "busy", "killed", "bad")
	assert.Equal(t, `signalbox: 1 of 4 not accepted: 1 rejected: exit status 3: no such \x1baccount (signalbox:task-failed)`, sent.lastLine())
	got := stop()
	assert.Equal(t, 0, got.status)
	assert.ElementsMatch(t, []string{"good 1", "busy 1", "busy 2", "killed 1", "killed 2", "bad 1", ""}, strings.Split(got.stdout, "\n"))
	assert.Contains(t, got.stderr, "reading\n")
}

func TestWorkTellsTheCommandOfItsTask(t *testing.T) {
	t.Setenv("SIGNALBOX_URL", "amqp://ann:s3cret@127.0.0.1:1")
	t.Setenv("SIGNALBOX_FENCE", "inherited")
	r := startRouter(t, "router.id = 'A'\n[[address]]\nprefix = 'jobs'\nqueue = { name = 'books', ordered = true }")
	stop := r.work(invocation{}, "--", "sh", "-c", `echo "$SIGNALBOX_URL,$SIGNALBOX_TASK_ID,$SIGNALBOX_KEY,$SIGNALBOX_FENCE"`)
	assert.Equal(t, 0, r.run("send", "jobs", "--key=$(k) 1", strings.Repeat("unread", 100_000)).status)
	assert.Equal(t, 0, r.run("send", "jobs", "no key").status)
	assert.Contains(t, r.run("send", "jobs", "--key=a\x00b", "x").stderr, "rejected: the key has a NUL character")
	assert.Regexp(t, `^amqp://127.0.0.1:1,A/\w{16},\$\(k\) 1,[0-9a-f-]+\namqp://127.0.0.1:1,A/\w{16},,\n$`, stop().stdout)
}

func TestCommandIsStoppedWithItsChildren(t *testing.T) {
	for name, script := range map[string]string{
		"exits 0 when told to stop": `trap 'exit 0' TERM; (echo ready; exec sleep 60) & wait`,
		"ignores the request":       `trap '' TERM; (echo ready; exec sleep 60) & wait`,
		"has a child that does":     `(trap '' TERM; echo ready; exec sleep 60) & wait`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// Every process inherits the pipe, so that it ends only when they all have.
			output, inherited, err := os.Pipe()
			require.NoError(t, err)
			defer output.Close()
			require.NoError(t, output.SetReadDeadline(time.Now().Add(30*time.Second)))
			runner, err := newTaskRunner([]string{"sh", "-c", script}, inherited, io.Discard, func(error) {})
			require.NoError(t, err)
			ctx, takeAway := context.WithCancelCause(t.Context())
			defer takeAway(nil)
			result := make(chan error, 1)
			go func() {
				defer inherited.Close()
				result <- runner.handle(ctx, &worker.Task{Message: &amqp.Message{}})
			}()

			_, err = output.Read(make([]byte, 1))
			require.NoError(t, err)
			takeAway(worker.ErrTimedOut)
			_, err = io.ReadAll(output)
			require.NoError(t, err)
			assert.EqualError(t, <-result, "the command was stopped: the task has timed out")
		})
	}
}

func TestWorkEndsIfItsCommandNeverStarts(t *testing.T) {
	script := filepath.Join(t.TempDir(), "script")
	require.NoError(t, os.WriteFile(script, []byte("#!/no/such/shell\n"), 0o700))
	r := startRouter(t, "")
	sent := r.start(invocation{}, "send", "jobs", "a", "b", "c")
	got := invocation{}.run("work", "jobs", "--url", r.url, "--", script)
	assert.Equal(t, 1, got.status)
	assert.Contains(t, got.lastLine(), "signalbox: cannot start the command: ")

	stop := r.work(invocation{}, "--", "sh", "-c", "printf $SIGNALBOX_ATTEMPT")
	assert.Equal(t, 0, (<-sent).status)
	assert.Equal(t, "111", stop().stdout, "no task has lost an attempt")
}

func TestWorkWaitsForACommandThatHasGoneMissing(t *testing.T) {
	command := filepath.Join(t.TempDir(), "cat")
	require.NoError(t, os.Symlink("/bin/cat", command))
	r := startRouter(t, "")
	stop := r.work(invocation{stderr: writerFunc(func(line []byte) error {
		if strings.Contains(string(line), "outcome=released") {
			return os.Symlink("/bin/cat", command)
		}
		return nil
	})}, "--", command)
	assert.Equal(t, 0, r.run("send", "jobs", "a").status)
	require.NoError(t, os.Remove(command))
	assert.Equal(t, 0, r.run("send", "jobs", "b").status)
	got := stop()
	assert.Equal(t, 0, got.status)
	assert.Equal(t, "ab", got.stdout)
}

func TestWorkReconnectsAfterADrain(t *testing.T) {
	first, second := startRouter(t, ""), startRouter(t, "")
	port := startForwarder(t, first)
	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	done := make(chan commandResult)
	go func() { done <- invocation{ctx: ctx}.run("work", "jobs", "--url", port.url, "--", "cat") }()
	assert.Equal(t, exitSuccess, first.run("send", "jobs", "1").status)
	port.to.Store(second)
	assert.Equal(t, exitSuccess, first.run("drain").status)
	assert.Equal(t, exitSuccess, second.run("send", "jobs", "2").status)
	leave()
	got := <-done
	assert.Equal(t, exitSuccess, got.status)
	assert.Equal(t, "12", got.stdout)
}
