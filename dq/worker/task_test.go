package worker_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/dq/worker"
)

// label names an attempt at a task.
func label(task *worker.Task) string { return fmt.Sprintf("%.8s#%d", task.Body(), task.Attempt) }

func TestResultsBecomeOutcomes(t *testing.T) {
	failed := func(description string) amqp.DeliveryState {
		return &amqp.StateRejected{Error: &amqp.Error{Condition: "signalbox:task-failed", Description: description}}
	}
	own := &amqp.Error{Condition: "app:bad", Description: "no such account"}
	returns := func(err error) func() error { return func() error { return err } }
	for name, tt := range map[string]struct {
		first    func() error // later calls return nil
		attempts []string
		outcome  amqp.DeliveryState
	}{
		"nil":                    {returns(nil), []string{"x#1"}, &amqp.StateAccepted{}},
		"an error":               {returns(errors.New("busy")), []string{"x#1", "x#2"}, &amqp.StateAccepted{}},
		"a panic":                {func() error { panic("bug") }, []string{"x#1", "x#2"}, &amqp.StateAccepted{}},
		"a release":              {returns(worker.Release(nil)), []string{"x#1", "x#1"}, &amqp.StateAccepted{}},
		"a wrapped rejection":    {returns(fmt.Errorf("row 3: %w", worker.Reject(errors.New("bad")))), []string{"x#1"}, failed("row 3: bad")},
		"no reason":              {returns(worker.Reject(nil)), []string{"x#1"}, failed("the task was rejected")},
		"a condition of its own": {returns(worker.Reject(own)), []string{"x#1"}, &amqp.StateRejected{Error: own}},
		"a long, broken reason": {
			returns(worker.Reject(errors.New("\xff" + strings.Repeat("é", 100_000)))),
			[]string{"x#1"},
			failed("\uFFFD" + strings.Repeat("é", 198) + "..."),
		},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, "", func(t *testing.T, r *rig) {
				var seen, ids record
				r.work("jobs", func(_ context.Context, task *worker.Task) error {
					ids.add(task.ID)
					if seen.add(label(task)); len(seen.all()) == 1 {
						return tt.first()
					}
					return nil
				})
				assert.Equal(t, tt.outcome, r.outcome(r.send("x")[0]))
				assert.Equal(t, tt.attempts, seen.all())
				for _, id := range ids.all() {
					assert.Regexp(t, "/[0-9a-f]{16}$", id)
					assert.Equal(t, ids.all()[0], id, "the id is the same on every attempt")
				}
			})
		})
	}
}

func TestRefusedTaskNeverComesBack(t *testing.T) {
	inBubble(t, "", func(t *testing.T, r *rig) {
		var seen record
		r.work("jobs", func(_ context.Context, task *worker.Task) error {
			seen.add("refused " + label(task))
			return worker.Refuse(errors.New("no GPU here"))
		})
		sent := r.send("x")
		time.Sleep(10 * time.Second)
		r.work("jobs", func(_ context.Context, task *worker.Task) error {
			seen.add("done " + label(task))
			return nil
		})
		r.wantAccepted(sent)
		assert.Equal(t, []string{"refused x#1", "done x#2"}, seen.all())
	})
}

func TestRunsAsManyTasksAsItMayAndNoMore(t *testing.T) {
	inBubble(t, "[address.queue]\ntasks = 5", func(t *testing.T, r *rig) {
		r.work("jobs", func(ctx context.Context, _ *worker.Task) error { return sleep(ctx, time.Second) })
		start := time.Now()
		r.wantAccepted(r.send(strings.Fields(strings.Repeat("x ", 20))...))
		assert.Equal(t, 4*time.Second, time.Since(start), "twenty tasks of a second, five at a time")
	})
}

func TestContextEndsAtTheCompleteTimeWhichARenewalMoves(t *testing.T) {
	inBubble(t, "", func(t *testing.T, r *rig) {
		var seen record
		r.work("jobs?complete-time=10s", func(ctx context.Context, task *worker.Task) error {
			if seen.add(label(task)); task.Attempt > 1 {
				return nil
			}
			start := time.Now()
			for range 3 {
				time.Sleep(8 * time.Second)
				assert.NoError(t, task.Renew(ctx))
			}
			deadline, ok := task.Deadline()
			assert.True(t, ok)
			assert.Equal(t, 34*time.Second, deadline.Sub(start))
			<-ctx.Done()
			assert.Equal(t, 34*time.Second, time.Since(start))
			assert.ErrorIs(t, context.Cause(ctx), worker.ErrTimedOut)
			assert.ErrorIs(t, task.Renew(t.Context()), worker.ErrTimedOut)
			return ctx.Err()
		})
		sent := r.send("x")
		time.Sleep(time.Second)
		r.work("jobs", func(_ context.Context, task *worker.Task) error {
			seen.add(label(task))
			return nil
		})
		start := time.Now()
		r.wantAccepted(sent)
		assert.GreaterOrEqual(t, time.Since(start), 33*time.Second, "the router has honoured the renewals")
		assert.Equal(t, []string{"x#1", "x#2"}, seen.all())
	})
}

func TestStartIsConfirmed(t *testing.T) {
	for address, queue := range map[string]string{"jobs?accept-time=1s": "", "jobs": "[address.queue]\naccept_time = '1s'"} {
		inBubble(t, queue, func(t *testing.T, r *rig) {
			var seen record
			handler := func(ctx context.Context, task *worker.Task) error {
				seen.add(label(task))
				return sleep(ctx, 5*time.Second)
			}
			m := r.work(address, handler)
			r.wantAccepted(r.send("slow"))

			resume := m.stall()
			sent := r.send("late")
			time.Sleep(1500 * time.Millisecond)
			resume()
			r.wantAccepted(sent)
			assert.Equal(t, []string{"slow#1", "late#2"}, seen.all(), "an attempt that came too late to start is not handled")
		})
	}
}

func TestNextAttemptEndsTheOneBefore(t *testing.T) {
	inBubble(t, "", func(t *testing.T, r *rig) {
		var completed record
		m := r.work("jobs?tasks=2&complete-time=10s", func(ctx context.Context, task *worker.Task) error {
			err := sleep(ctx, time.Second)
			if err == nil {
				completed.add(label(task))
			}
			return err
		})
		resume := m.stall()
		sent := r.send("x")
		time.Sleep(11 * time.Second)
		resume()
		r.wantAccepted(sent)
		synctest.Wait()
		assert.Equal(t, []string{"x#2"}, completed.all())
	})
}

func TestLostConnectionEndsHandlersAndIsMadeAgain(t *testing.T) {
	inBubble(t, "linger = '1h'", func(t *testing.T, r *rig) {
		var seen record
		m := r.work("jobs", func(ctx context.Context, task *worker.Task) error {
			err := sleep(ctx, time.Minute)
			seen.add(fmt.Sprintln(label(task), err))
			return err
		})
		sent := r.send("x")
		synctest.Wait()
		mend := m.cut()
		synctest.Wait()
		require.Equal(t, "x#1 "+worker.ErrDisconnected.Error()+"\n", seen.String())

		time.Sleep(time.Minute)
		assert.InDelta(t, 48, mend(), 20, "it tries every one to two seconds")
		r.wantAccepted(sent)
		assert.Equal(t, "x#2 <nil>\n", seen.all()[1])
		assert.Equal(t, 1, strings.Count(m.log.String(), "the network is down"), "a lasting problem is logged once")
	})
}

func TestBody(t *testing.T) {
	for want, messages := range map[string][]*amqp.Message{
		"ab": {{Value: "ab"}, {Value: []byte("ab")}, {Data: [][]byte{[]byte("ab")}}, {Data: [][]byte{{'a'}, {'b'}}}},
		"":   {{}, {Value: 7}},
	} {
		for _, m := range messages {
			assert.Equal(t, want, string((&worker.Task{Message: m}).Body()))
		}
	}
}

func TestATestsOwnTaskCanBeRenewed(t *testing.T) {
	task := &worker.Task{Message: amqp.NewMessage(nil)}
	assert.NoError(t, task.Renew(t.Context()))
	_, limited := task.Deadline()
	assert.False(t, limited)
}
