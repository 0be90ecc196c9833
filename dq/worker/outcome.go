package worker

import (
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/Azure/go-amqp"
)

const (
	conditionFailed amqp.ErrCond = "signalbox:task-failed"

	// These keep a rejection within a frame.
	maxDescription = 400
	maxInfo        = 4 << 10
)

// An outcome is what the router is told of a task.
type outcome string

const (
	accepted outcome = "accepted"
	retried  outcome = "retry"
	rejected outcome = "rejected"
	refused  outcome = "refused"
	released outcome = "released"
)

// errGivenBack is the result of a task that no handler has seen.
var errGivenBack = Release(nil)

// Reject returns a handler's result for a task that can never succeed. It fails for good, and its
// sender sees the condition "signalbox:task-failed" with the start of the reason's text. A reason that
// is itself an [*amqp.Error] gives the condition, the description and, if that encodes in 4 KiB, the info.
//
// Like those of [Refuse] and [Release], the result may be wrapped further, and the reason may be nil.
func Reject(reason error) error { return &outcomeError{rejected, reason} }

// Refuse returns a handler's result for a task that this member cannot do, but another
// might. It uses an attempt, and does not come here again unless the worker reconnects.
func Refuse(reason error) error { return &outcomeError{refused, reason} }

// Release returns a handler's result for a task that it has not begun. It goes to another
// member at once, or else comes back after a pause. Only every tenth release uses an attempt.
func Release(reason error) error { return &outcomeError{released, reason} }

type outcomeError struct {
	outcome outcome
	reason  error
}

func (e *outcomeError) Error() string {
	if e.reason == nil {
		return "the task was " + string(e.outcome)
	}
	return e.reason.Error()
}

func (e *outcomeError) Unwrap() error { return e.reason }

func outcomeOf(result error) outcome {
	if result == nil {
		return accepted
	}
	if e, ok := errors.AsType[*outcomeError](result); ok {
		return e.outcome
	}
	return retried
}

// settle tells the router a handler's result. It can fail only with the link, which the receiving notices.
func (m *membership) settle(task *Task, result error) {
	m.held.CompareAndDelete(task.ID, task)
	ctx, message := m.attached, task.delivery
	var err error
	switch o := outcomeOf(result); o {
	case accepted:
		err = m.link.AcceptMessage(ctx, message)
	case rejected:
		err = m.link.RejectMessage(ctx, message, rejection(result))
	case released:
		err = m.link.ReleaseMessage(ctx, message)
	case retried, refused:
		err = m.link.ModifyMessage(ctx, message, &amqp.ModifyMessageOptions{DeliveryFailed: true, UndeliverableHere: o == refused})
	}
	if err != nil {
		m.log.Debug("cannot settle a task", "task", task.ID, "error", err)
	} else if m.wary.Load() {
		m.goOnWarily(task)
	}
}

func rejection(result error) *amqp.Error {
	e := amqp.Error{Condition: conditionFailed, Description: result.Error()}
	if marked, ok := errors.AsType[*outcomeError](result); ok {
		// One that is wrapped may be another server's, which would mislead the sender.
		if own, ok := marked.reason.(*amqp.Error); ok && own != nil { //nolint:errorlint // see above
			e = *own
		}
	}
	// Go-amqp ends the connection over a value that it cannot encode, and a string that is not UTF-8.
	if info, err := (&amqp.Message{ApplicationProperties: e.Info}).MarshalBinary(); err != nil || len(info) > maxInfo {
		e.Info = nil
	}
	if e.Condition == "" || len(e.Condition) > maxDescription || !utf8.ValidString(string(e.Condition)) {
		e.Condition = conditionFailed
	}
	e.Description = strings.ToValidUTF8(e.Description, "\uFFFD")
	if len(e.Description) > maxDescription {
		e.Description = strings.ToValidUTF8(e.Description[:maxDescription], "") + "..."
	}
	return &e
}
