package interop

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A process is a program that runs until its test ends, at the latest.
type process struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr transcript
	exited         chan struct{}
}

// startProcess starts cmd, and records its standard error, and its standard
// output unless that is taken. A test that fails shows the former.
func startProcess(t *testing.T, cmd *exec.Cmd) *process {
	t.Helper()
	p := &process{t: t, cmd: cmd, exited: make(chan struct{})}
	cmd.Stderr = &p.stderr
	if cmd.Stdout == nil {
		cmd.Stdout = &p.stdout
	}
	require.NoError(t, cmd.Start())
	go func() {
		defer close(p.exited)
		_ = cmd.Wait() // wait returns the status
	}()
	t.Cleanup(func() {
		p.kill()
		if text, _ := p.stderr.read(); t.Failed() && text != "" {
			t.Logf("standard error of %s:\n%s", cmd, text)
		}
	})
	return p
}

// startSignalbox runs the binary in an empty folder.
func startSignalbox(t *testing.T, args ...string) *process {
	t.Helper()
	cmd := exec.Command(binary, args...)
	cmd.Dir = t.TempDir()
	cmd.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0") // by default each exit takes a second
	return startProcess(t, cmd)
}

func (p *process) signal(s os.Signal) {
	p.t.Helper()
	require.NoError(p.t, p.cmd.Process.Signal(s))
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // it may have exited
	<-p.exited
}

// wait returns the exit status, or -1 if a signal ended the process.
func (p *process) wait() int {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(patience):
		p.t.Fatalf("%s did not exit", p.cmd)
	}
	return p.cmd.ProcessState.ExitCode()
}

// awaitLog waits for standard error to match pattern, and returns the match and its groups.
func (p *process) awaitLog(pattern string) []string {
	p.t.Helper()
	return p.await(&p.stderr, pattern)
}

func (p *process) await(stream *transcript, pattern string) []string {
	p.t.Helper()
	wanted, timeout := regexp.MustCompile(pattern), time.After(patience)
	for exited := false; ; {
		text, grown := stream.read()
		if match := wanted.FindStringSubmatch(text); match != nil {
			return match
		}
		require.False(p.t, exited, "%s exited without writing %q after:\n%s", p.cmd, pattern, text)
		select {
		case <-grown:
		case <-p.exited:
			exited = true
		case <-timeout:
			p.t.Fatalf("%s did not write %q after:\n%s", p.cmd, pattern, text)
		}
	}
}

// A transcript is all that a process has written to one stream.
type transcript struct {
	mu    sync.Mutex
	text  strings.Builder
	grown chan struct{}
}

func (t *transcript) Write(b []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.grown != nil {
		close(t.grown)
		t.grown = nil
	}
	return t.text.Write(b)
}

// read returns the text so far, and a channel that is closed when there is more.
func (t *transcript) read() (text string, grown <-chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.grown == nil {
		t.grown = make(chan struct{})
	}
	return t.text.String(), t.grown
}

// A router is a process of "signalbox run".
type router struct {
	*process
	address string // of its first listener
	crashed bool
}

// startRouter runs a router with the given router.toml, and waits until it
// listens. Its first listener is on a free port, unless flags has a --listen.
// When the test ends, the router must exit with status 0, which also shows that
// the race detector found nothing.
func startRouter(t *testing.T, config string, flags ...string) *router {
	t.Helper()
	file := filepath.Join(t.TempDir(), "router.toml")
	require.NoError(t, os.WriteFile(file, []byte(config), 0o600))
	r := &router{process: startSignalbox(t, append([]string{"run", "-c", file, "--listen", "127.0.0.1:0"}, flags...)...)}
	r.address = r.awaitLog(`msg=listening address=(\S+)\s`)[1]
	t.Cleanup(func() {
		if !r.crashed {
			_ = r.cmd.Process.Signal(syscall.SIGTERM) // the test may have stopped it
			assert.Zero(t, r.wait(), "the router's exit status")
		}
	})
	return r
}

func (r *router) url() string { return "amqp://" + r.address }

// crash ends the router with no chance to tell its peers.
func (r *router) crash() {
	r.crashed = true
	r.kill()
}
