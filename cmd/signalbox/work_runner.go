package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/signalbox-router/signalbox/dq/worker"
	"github.com/signalbox-router/signalbox/internal/client"
)

const (
	exitRetry = 75 // EX_TEMPFAIL of sysexits.h

	// stopGrace is how long a command has between being asked to stop and being killed. It is
	// also how long the children that it leaves behind may keep its standard error open.
	stopGrace = time.Second
)

var errCannotStart = errors.New("cannot start the command")

// A taskRunner runs a command for each task. Each is in a process group of its own, so
// that it can be stopped with its children, and so that a terminal's Ctrl-C does not reach it.
type taskRunner struct {
	command        []string
	environment    []string
	stdout, stderr io.Writer
	giveUp         func(error) // ends the membership

	mu        sync.Mutex
	running   map[*os.Process]bool
	hasWorked bool // some command has started
	killed    bool
}

func newTaskRunner(command []string, stdout, stderr io.Writer, giveUp func(error)) (*taskRunner, error) {
	if _, err := exec.LookPath(command[0]); err != nil {
		return nil, fmt.Errorf("%w: %w", errCannotStart, err)
	}
	return &taskRunner{
		command: command, environment: withoutCredentials(os.Environ()),
		stdout: shareable(stdout), stderr: shareable(stderr),
		giveUp: giveUp, running: map[*os.Process]bool{},
	}, nil
}

// withoutCredentials takes the user and password out of the router's URL, and drops a URL in which they cannot be told.
func withoutCredentials(environment []string) (safe []string) {
	for _, entry := range environment {
		name, value, _ := strings.Cut(entry, "=")
		if !strings.EqualFold(name, urlVariable) {
			safe = append(safe, entry)
		} else if _, err := client.ParseURL(value); err == nil {
			u, _ := url.Parse(value) // it has just been parsed
			u.User = nil
			safe = append(safe, name+"="+u.String())
		}
	}
	return safe
}

// handle is a [worker.Handler].
func (r *taskRunner) handle(ctx context.Context, task *worker.Task) error {
	body, err := client.BodyText(task.Message)
	if err != nil {
		return worker.Reject(err)
	}
	if strings.ContainsRune(task.Key, 0) {
		return worker.Reject(errors.New("the key has a NUL character, which an environment variable cannot hold"))
	}
	complaint := &lastLine{through: r.stderr}
	cmd := exec.CommandContext(ctx, r.command[0], r.command[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(body), r.stdout, complaint
	cmd.Env = slices.Concat(r.environment, []string{
		"SIGNALBOX_TASK_ID=" + task.ID,
		"SIGNALBOX_ATTEMPT=" + strconv.Itoa(task.Attempt),
		"SIGNALBOX_KEY=" + task.Key,
		"SIGNALBOX_FENCE=" + task.Fence,
	})
	stopped := false
	cmd.SysProcAttr, cmd.WaitDelay = ownProcessGroup(), stopGrace
	cmd.Cancel = func() error {
		stopped = true
		return stopGroup(cmd.Process)
	}
	if err := r.start(ctx, cmd); err != nil {
		return worker.Release(err)
	}
	defer r.forget(cmd.Process)
	switch err := cmd.Wait(); {
	case stopped: // even status 0 would only mean that it has obeyed
		killGroup(cmd.Process)
		return fmt.Errorf("the command was stopped: %w", context.Cause(ctx))
	case cmd.ProcessState == nil:
		return err
	}
	return resultOf(cmd.ProcessState, complaint.String())
}

func resultOf(state *os.ProcessState, complaint string) error {
	if state.Success() {
		return nil
	}
	err := errors.New(state.String())
	if complaint != "" {
		err = fmt.Errorf("%w: %s", err, complaint)
	}
	// A signal is seldom the task's fault. If it is, max_attempts ends the matter.
	if !state.Exited() || state.ExitCode() == exitRetry {
		return err
	}
	return worker.Reject(err)
}

// start gives up on a command that has never started. One that has may just be in the middle of an upgrade.
func (r *taskRunner) start(ctx context.Context, cmd *exec.Cmd) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.killed {
		return errCannotStart
	}
	if err := cmd.Start(); err != nil {
		err = fmt.Errorf("%w: %w", errCannotStart, err)
		if !r.hasWorked && ctx.Err() == nil {
			r.giveUp(err)
		}
		return err
	}
	r.running[cmd.Process], r.hasWorked = true, true
	return nil
}

func (r *taskRunner) forget(process *os.Process) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.running, process)
}

// killAll kills the commands that run, and lets no other start.
func (r *taskRunner) killAll() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.killed = true
	for process := range r.running {
		killGroup(process)
	}
}
