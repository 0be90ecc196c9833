package worker_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"

	"github.com/signalbox-router/signalbox/dq/worker"
)

// oneLane makes a package of up to five messages that are sent together.
const oneLane = "[address.queue]\nordered = true\nlanes = 1\npackage_messages = 5\npackage_wait = '1s'\n"

func labels(tasks []*worker.Task) string {
	names := make([]string, len(tasks))
	for i, task := range tasks {
		names[i] = label(task)
	}
	return strings.Join(names, " ")
}

func TestFailureInAPackageHoldsBackOnlyItsKey(t *testing.T) {
	inBubble(t, oneLane, func(t *testing.T, r *rig) {
		var seen, fences record
		r.work("jobs", func(_ context.Context, task *worker.Task) error {
			seen.add(label(task))
			fences.add(task.Fence)
			assert.Equal(t, string(task.Body()[:1]), task.Key)
			assert.Zero(t, task.Lane)
			if label(task) == "a:2#1" {
				return errors.New("busy")
			}
			return nil
		})
		r.wantAccepted(r.send("a:1", "a:2", "b:1", "a:3", "b:2"))
		assert.Equal(t, []string{"a:1#1", "a:2#1", "b:1#1", "b:2#1", "a:2#2", "a:3#1"}, seen.all())
		assert.IsIncreasing(t, fences.all())
	})
}

func TestPackagesComeWholeAndFull(t *testing.T) {
	inBubble(t, oneLane, func(t *testing.T, r *rig) {
		var seen record
		r.workOnPackages(func(ctx context.Context, tasks []*worker.Task) (int, error) {
			seen.add(labels(tasks))
			assert.Equal(t, tasks[0].Key == "", tasks[0].Lane == -1)
			return len(tasks), sleep(ctx, time.Second)
		})
		r.wantAccepted(r.send(strings.Fields("a:0 a:1 a:2 a:3 a:4 a:5 a:6 a:7 a:8 a:9")...))
		r.wantAccepted(r.send("plain"))
		assert.Equal(t, []string{"a:0#1 a:1#1 a:2#1 a:3#1 a:4#1", "a:5#1 a:6#1 a:7#1 a:8#1 a:9#1", "plain#1"}, seen.all())
	})
}

func TestResultsOfAPackageHandler(t *testing.T) {
	busy := errors.New("busy")
	noneIsComplete := []string{"b:1#1", "a:1#2", "a:2#1", "a:3#1"}
	for name, tt := range map[string]struct {
		completed int // by the first call; later ones complete all
		err       error
		then      []string
	}{
		"some, and no error":  {2, nil, []string{"b:1#1", "a:3#1"}},
		"some, and an error":  {1, busy, []string{"b:1#1", "a:2#2", "a:3#1"}},
		"all, and an error":   {4, busy, noneIsComplete},
		"none, and no error":  {0, nil, noneIsComplete},
		"more than there are": {5, nil, noneIsComplete},
		"fewer than none":     {-1, busy, noneIsComplete},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, oneLane, func(t *testing.T, r *rig) {
				var seen record
				r.workOnPackages(func(_ context.Context, tasks []*worker.Task) (int, error) {
					if seen.add(labels(tasks)); len(seen.all()) == 1 {
						return tt.completed, tt.err
					}
					return len(tasks), nil
				})
				r.wantAccepted(r.send("a:1", "a:2", "b:1", "a:3"))
				assert.Equal(t, "a:1#1 a:2#1 b:1#1 a:3#1", seen.all()[0])
				assert.Equal(t, strings.Join(tt.then, " "), strings.Join(seen.all()[1:], " "))
			})
		})
	}
}

func TestRejectionInAPackageBlocksItsKey(t *testing.T) {
	inBubble(t, oneLane, func(t *testing.T, r *rig) {
		var seen record
		r.work("jobs", func(_ context.Context, task *worker.Task) error {
			if seen.add(label(task)); task.Key == "a" {
				return worker.Reject(nil)
			}
			return nil
		})
		sent := r.send("a:1", "a:2", "b:1")
		for i, condition := range []amqp.ErrCond{"signalbox:task-failed", "signalbox:key-blocked"} {
			if state, ok := r.outcome(sent[i]).(*amqp.StateRejected); assert.True(t, ok) {
				assert.Equal(t, condition, state.Error.Condition)
			}
		}
		r.wantAccepted(sent[2:])
		assert.Equal(t, []string{"a:1#1", "b:1#1"}, seen.all())
	})
}

func TestRestOfAPackageIsNotBegunAfterItsCompleteTime(t *testing.T) {
	inBubble(t, oneLane+"complete_time = '10s'", func(t *testing.T, r *rig) {
		var seen record
		r.work("jobs", func(_ context.Context, task *worker.Task) error {
			if seen.add(label(task)); label(task) == "a:2#1" {
				time.Sleep(11 * time.Second)
				return errors.New("too late")
			}
			return nil
		})
		r.wantAccepted(r.send("a:1", "a:2", "b:1"))
		assert.ElementsMatch(t, []string{"a:1#1", "a:2#1", "a:2#2", "b:1#2"}, seen.all())
	})
}

func TestPackageThatTheRouterCutsShortIsNotAwaitedForEver(t *testing.T) {
	inBubble(t, oneLane+"complete_time = '1s'\npackage_bytes = '16MiB'", func(t *testing.T, r *rig) {
		var seen record
		m := r.work("jobs", func(_ context.Context, task *worker.Task) error {
			seen.add(string(task.Body()[:3]))
			return nil
		})
		resume := m.stall()
		order := strings.Fields("a:1 a:2 a:3 a:4 a:5")
		bodies := slices.Clone(order)
		for i := range bodies {
			bodies[i] += strings.Repeat(".", 1<<20) // too much for the router to have written by the complete time
		}
		sent := r.send(bodies...)
		time.Sleep(2 * time.Second)
		resume()
		r.wantAccepted(sent)
		assert.Equal(t, order, seen.all())
		assert.NotContains(t, m.log.String(), "lost the queue")
	})
}
