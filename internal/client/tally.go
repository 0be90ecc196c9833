package client

import (
	"fmt"
	"slices"

	"github.com/Azure/go-amqp"
)

const (
	notSent      = "not sent"
	noOutcome    = "in doubt: no outcome came, so a consumer may have had it or may still get it"
	otherReasons = "for other reasons"
	// maxReasons bounds a tally, since consumers may word each rejection differently.
	maxReasons = 8
)

// A Tally says what became of messages.
type Tally struct {
	Sent      int
	Succeeded int       // accepted, or sent if pre-settled
	Failures  []Failure // in the order first seen
}

// A Failure is a number of messages that did not succeed, for one reason.
type Failure struct {
	Count  int
	Reason string
}

// Failed returns the number of messages that did not succeed.
func (t *Tally) Failed() (n int) {
	for _, f := range t.Failures {
		n += f.Count
	}
	return n
}

// Expect counts messages as not sent until the tally accounts for total.
func (t *Tally) Expect(total int) {
	if missing := total - t.Succeeded - t.Failed(); missing > 0 {
		t.add(notSent, missing)
	}
}

func (t *Tally) settle(state amqp.DeliveryState) {
	switch state := state.(type) {
	case *amqp.StateAccepted:
		t.Succeeded++
	case *amqp.StateReleased:
		t.fail("released: no consumer kept it, so it is safe to send again")
	case *amqp.StateModified:
		t.fail("modified: a consumer had it, and did not complete it")
	case *amqp.StateRejected:
		if state.Error == nil {
			t.fail("rejected, with no reason given")
		} else {
			t.fail("rejected: " + Describe(state.Error))
		}
	default:
		t.fail(noOutcome)
	}
}

func (t *Tally) fail(reason string) {
	// What is safe to send again, and what is in doubt, is always told apart.
	if len(t.Failures) >= maxReasons && t.index(reason) < 0 && reason != notSent && reason != noOutcome {
		reason = otherReasons
	}
	t.add(reason, 1)
}

func (t *Tally) add(reason string, n int) {
	if i := t.index(reason); i >= 0 {
		t.Failures[i].Count += n
	} else {
		t.Failures = append(t.Failures, Failure{n, reason})
	}
}

func (t *Tally) index(reason string) int {
	return slices.IndexFunc(t.Failures, func(f Failure) bool { return f.Reason == reason })
}

func tooLarge(limit uint64) string {
	return fmt.Sprintf("%s: larger than the router's max_message_size of %d bytes", notSent, limit)
}
