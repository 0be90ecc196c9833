package worker

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/Azure/go-amqp"
)

// The causes with which a handler's context ends. See [context.Cause].
var (
	// ErrTimedOut says that the task's time is up, and that another member may have it.
	ErrTimedOut = errors.New("the task has timed out")
	// ErrDisconnected says that the link to the router is lost, so that no outcome can reach it.
	ErrDisconnected = errors.New("the link to the router is lost")
)

const annotationPrefix = "x-opt-signalbox-"

// A Task is a message that a queue has given to this member. A test of a handler may make its own.
type Task struct {
	Message *amqp.Message // the worker settles it

	ID      string // the same on every attempt
	Attempt int    // from 1
	Key     string // the message's group-id, if it has one

	// Fence sorts above that of every earlier hand-out. A store that refuses a lower fence than its
	// key's last is safe from an attempt that has timed out. It is empty unless the task is ordered.
	Fence string
	// Lane counts from 0. It is -1 unless the task is ordered and the queue has a fixed number of lanes.
	Lane int

	delivery    *amqp.Message // Message, whatever the handler does to that field
	index, size int           // of its package
	job         *job
}

func newTask(m *amqp.Message) *Task {
	number := func(name string, absent int) int {
		if n, ok := m.Annotations[annotationPrefix+name].(int64); ok {
			return int(n)
		}
		return absent
	}
	t := &Task{
		Message:  m,
		delivery: m,
		Attempt:  number("attempt", 1),
		Lane:     number("lane", -1),
		index:    number("package-index", 0),
		size:     number("package-size", 1),
	}
	t.ID, _ = m.Annotations[annotationPrefix+"task"].(string)
	t.Fence, _ = m.Annotations[annotationPrefix+"fence"].(string)
	if m.Properties != nil && m.Properties.GroupID != nil {
		t.Key = *m.Properties.GroupID
	}
	return t
}

// Body returns the message's body if that is data, a binary or a string, and otherwise nil.
func (t *Task) Body() []byte {
	switch value := t.Message.Value.(type) {
	case string:
		return []byte(value)
	case []byte:
		return value
	}
	switch data := t.Message.Data; len(data) {
	case 0:
		return nil
	case 1:
		return data[0]
	default:
		return bytes.Join(data, nil)
	}
}

// Deadline returns when the handler's context will end unless the task is renewed, and false
// if there is no complete time. The context itself has no deadline, since that could not move.
func (t *Task) Deadline() (time.Time, bool) {
	j := t.job
	if j == nil || j.timer == nil {
		return time.Time{}, false
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.deadline, true
}

// Renew restarts the complete time, for the task's whole package, and waits until the router
// has agreed. An error that is [ErrTimedOut] or [ErrDisconnected] says that it is too late.
// It may be called from any goroutine, while the handler runs.
func (t *Task) Renew(ctx context.Context) error {
	if t.job == nil {
		return nil
	}
	return t.job.renew(ctx, t.ID)
}
