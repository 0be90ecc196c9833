package worker

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/Azure/go-amqp"
)

// A membership is a worker's time on one connection.
//
// Each message's credit is given back as it arrives, so that the next task can
// follow an outcome at once. It is the router that keeps to the limit of tasks.
type membership struct {
	*worker
	terms
	conn    *amqp.Conn
	link    *amqp.Receiver
	control *amqp.Sender

	attached context.Context // ends when the link does; the parent of the handlers' contexts
	jobs     sync.WaitGroup
	held     sync.Map // from the id of each task that is not settled to its *Task
}

// serve works until ctx has ended and the member has left, or else returns why the link was lost.
// Either way, the connection is closed and no handler is running.
func (m *membership) serve(ctx context.Context) error {
	var detached context.CancelCauseFunc
	m.attached, detached = context.WithCancelCause(context.WithoutCancel(ctx))
	m.log.Info("joined the queue", "address", m.request.address, "queue", m.queue, "tasks", m.tasks)

	intake, endIntake := context.WithCancel(m.attached)
	var leaver sync.WaitGroup
	leaver.Go(func() {
		defer endIntake()
		select {
		case <-ctx.Done():
			defer time.AfterFunc(patience, endIntake).Stop()
			m.leave(intake)
		case <-m.attached.Done():
		}
	})
	err := m.takeTasks(intake)
	if err == nil {
		err = m.finish()
	}
	detached(ErrDisconnected)
	m.conn.Close()
	leaver.Wait()
	m.jobs.Wait()
	return err
}

// takeTasks starts a job for each task or package, until intake has ended and none is buffered.
func (m *membership) takeTasks(intake context.Context) error {
	var task *Task
	credit := m.credit()
	if m.wary.Load() {
		credit = 1
	}
	err := m.link.IssueCredit(credit)
	for err == nil {
		if task == nil {
			if task, err = m.receive(intake); task == nil {
				break
			}
		}
		task, err = m.startJob(intake, task)
	}
	return err
}

// receive returns the next task, or nil if ctx has ended and none is buffered.
func (m *membership) receive(ctx context.Context) (*Task, error) {
	message, err := m.link.Receive(ctx, nil)
	if errors.Is(err, context.Canceled) {
		// Of a message and the context's end, go-amqp reports either.
		message, err = m.link.Prefetched(), nil
	}
	if message == nil {
		return nil, err
	}
	if !m.wary.Load() {
		m.issue(1)
	}
	return newTask(message), nil
}

// issue fails only during the drain, after which credit is of no use.
func (m *membership) issue(credit uint32) { _ = m.link.IssueCredit(credit) }

// goOnWarily asks for the task after one that is settled. Retried ones come first,
// so one that is new shows that the message which could not be decoded is gone.
func (m *membership) goOnWarily(settled *Task) {
	if settled.Attempt > 1 {
		m.issue(1)
	} else {
		m.wary.Store(false)
		m.issue(m.credit())
	}
}

// startJob gathers the package that first begins, and starts work on it. The router
// may cut a package short, so this can meet the task that comes next, which it returns.
func (m *membership) startJob(intake context.Context, first *Task) (next *Task, err error) {
	j := m.newJob(first)
	if first.index > 0 {
		j.cancel(ErrTimedOut) // the start of its package has been given back
	}
	if first.size > 1 {
		gathering, stop := context.WithCancel(j.ctx)
		defer stop()
		defer context.AfterFunc(intake, stop)()
		for len(j.tasks) < first.size {
			if next, err = m.receive(gathering); next == nil || next.index != len(j.tasks) {
				break
			}
			j.add(next)
			next = nil
		}
	}
	if err != nil {
		j.cancel(ErrDisconnected)
	}
	m.jobs.Go(j.run)
	return next, err
}

// leave returns once every task that the member will ever get is in go-amqp's buffer, or ctx has ended.
func (m *membership) leave(ctx context.Context) {
	m.log.Info("leaving the queue, once the tasks at hand are done")
	// The answer to "leave" comes on another link, and can overtake tasks. That to a drain cannot.
	err := errors.Join(m.tell(ctx, "leave", ""), m.link.DrainCredit(ctx, nil))
	if err != nil {
		m.log.Debug("the router has not confirmed the leave", "error", err)
	}
}

// finish waits for the jobs, and then until the router has read their outcomes.
func (m *membership) finish() error {
	busy, idle := context.WithCancel(m.attached)
	go func() {
		m.jobs.Wait()
		idle()
	}()
	// Only by receiving does one learn that a link has ended.
	for busy.Err() == nil {
		task, err := m.receive(busy)
		if err != nil {
			return err
		}
		if task != nil {
			m.settle(task, errGivenBack)
		}
	}
	ctx, cancel := context.WithTimeout(m.attached, patience)
	defer cancel()
	return m.link.Close(ctx)
}

// tell sends a message to $queue, and waits for the answer.
func (m *membership) tell(ctx context.Context, action, taskID string) error {
	message := &amqp.Message{ApplicationProperties: map[string]any{"action": action, "task": taskID}, Value: action}
	// A send that its context cuts short can leave a gap in the session's delivery ids.
	receipt, err := m.control.SendWithReceipt(m.attached, message, nil)
	var state amqp.DeliveryState
	if err == nil {
		state, err = receipt.Wait(ctx)
	}
	rejected, _ := state.(*amqp.StateRejected)
	switch {
	case err != nil && ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		return fmt.Errorf("%w: %w", ErrDisconnected, err)
	case rejected == nil:
		return nil
	case rejected.Error != nil && rejected.Error.Condition == amqp.ErrCondNotFound:
		return ErrTimedOut
	}
	return fmt.Errorf("the router refused %q: %v", action, rejected.Error) //nolint:errorlint // it may be nil
}
