package worker

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"time"
)

// A job is what the router counts as one task: a message, or a package of them.
//
// Invariant: run settles each of its tasks exactly once.
type job struct {
	member *membership
	tasks  []*Task
	ctx    context.Context // the handler's
	cancel context.CancelCauseFunc

	timer    *time.Timer // nil without a complete time
	mu       sync.Mutex  // guards deadline, and resetting the timer
	deadline time.Time
}

func (m *membership) newJob(first *Task) *job {
	j := &job{member: m}
	j.ctx, j.cancel = context.WithCancelCause(m.attached)
	if m.completeTime > 0 {
		j.deadline = time.Now().Add(m.completeTime)
		j.timer = time.AfterFunc(m.completeTime, func() { j.cancel(ErrTimedOut) })
	}
	j.add(first)
	return j
}

func (j *job) add(task *Task) {
	task.job = j
	j.tasks = append(j.tasks, task)
	// A task that comes again has timed out, whatever this side's clock says. Left running, the
	// earlier attempt could even be renewed, since $queue tells tasks apart only by id.
	if earlier, ok := j.member.held.Swap(task.ID, task); ok && task.ID != "" {
		earlier.(*Task).job.cancel(ErrTimedOut)
	}
}

func (j *job) run() {
	defer j.end()
	if j.member.acceptTime > 0 && j.ctx.Err() == nil {
		if err := j.member.tell(j.ctx, "start", j.tasks[0].ID); errors.Is(err, ErrTimedOut) || errors.Is(err, ErrDisconnected) {
			j.cancel(err) // another member may have it by now
		}
	}
	pending := j.tasks
	for len(pending) > 0 && j.ctx.Err() == nil {
		pending = j.advance(pending)
	}
	for _, task := range pending {
		j.member.settle(task, errGivenBack)
	}
}

// advance calls the handler once, settles at least one task, and returns those that remain.
func (j *job) advance(pending []*Task) []*Task {
	m := j.member
	completed, err := j.call(pending)
	for _, task := range pending[:completed] {
		m.settle(task, nil)
	}
	if err == nil {
		return pending[completed:]
	}
	failed := pending[completed]
	m.log.Warn("task not completed", "task", failed.ID, "attempt", failed.Attempt, "outcome", outcomeOf(err), "error", err)
	m.settle(failed, err)
	var rest []*Task
	for _, task := range pending[completed+1:] {
		if task.Key == failed.Key {
			m.settle(task, errGivenBack)
		} else {
			rest = append(rest, task)
		}
	}
	return rest
}

// call returns the handler's results, mended so that an error has a task to go with, and no error means progress.
func (j *job) call(tasks []*Task) (completed int, err error) {
	defer func() {
		if value := recover(); value != nil {
			j.member.log.Error("the handler panicked", "task", tasks[0].ID, "panic", value, "stack", string(debug.Stack()))
			completed, err = 0, fmt.Errorf("panic: %v", value)
		}
	}()
	completed, err = j.member.handler(j.ctx, slices.Clip(tasks))
	switch {
	case completed < 0 || completed > len(tasks) || completed == 0 && err == nil:
		return 0, errors.Join(err, fmt.Errorf("the handler says that it has completed %d of %d tasks", completed, len(tasks)))
	case completed == len(tasks) && err != nil:
		return 0, err
	}
	return completed, err
}

func (j *job) renew(ctx context.Context, taskID string) error {
	if j.timer == nil || j.ctx.Err() != nil {
		return context.Cause(j.ctx)
	}
	// Counted from before the router does, so that the handler never outlasts the task.
	deadline := time.Now().Add(j.member.completeTime)
	if err := j.member.tell(ctx, "renew", taskID); err != nil {
		return err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.ctx.Err() == nil && deadline.After(j.deadline) {
		j.deadline = deadline
		j.timer.Reset(time.Until(deadline))
	}
	return context.Cause(j.ctx)
}

func (j *job) end() {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.cancel(nil); j.timer != nil {
		j.timer.Stop()
	}
}
