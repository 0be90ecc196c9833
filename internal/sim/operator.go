package sim

import (
	"errors"
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/queue"
)

// A command is one that the operator has had carried out.
type command struct {
	queue.Command
	at time.Duration
}

func (c command) concerns(key string) bool { return c.Pattern == "*" || c.Pattern == key }

// intervene gives a command at random. Many find nothing to act on, and are refused.
func (q *taskQueue) intervene() {
	j := q.jobs
	pattern := pick(j.run, append([]string{"*"}, j.keys...)...)
	switch j.IntN(6) {
	case 0:
		q.operate(queue.Command{Action: queue.Hold, Pattern: pattern})
		j.sometime(func() { q.operate(queue.Command{Action: queue.Resume, Pattern: pattern}) })
	case 1:
		q.operate(queue.Command{Action: queue.SetLanes, Lanes: pick(j.run, 0, 1, 3, 8), How: pick(j.run, dq.BySwitch, dq.BySwitch, dq.BySwitch, dq.Direct, dq.Forced)})
		if j.oneIn(3) {
			j.after(j.upTo(50*time.Millisecond), func() { q.operate(queue.Command{Action: queue.ClearStops}) })
		}
	default:
		q.operate(queue.Command{Action: pick(j.run, queue.Retry, queue.Retry, queue.Skip, queue.Resume), Pattern: pattern})
	}
}

const mendInterval = time.Second

// mendAll keeps starting whatever waits for an operator.
func (q *taskQueue) mendAll() {
	if q.Settings.Ordered || q.Stored {
		q.operate(queue.Command{Action: queue.Resume, Pattern: "*"})
		q.operate(queue.Command{Action: queue.Retry, Pattern: "*"})
		q.jobs.after(mendInterval, q.mendAll)
	}
}

// operate asks one router after another, until one does not refer to the scheduler's.
func (q *taskQueue) operate(c queue.Command) {
	j := q.jobs
	for _, i := range j.Perm(len(j.routers)) {
		r := j.routers[i]
		if !r.Running() {
			continue
		}
		var err error
		r.Do(func(router *core.Core, now time.Time) { _, err = router.OperateQueue(jobsAddress, q.Name, c, now) })
		if elsewhere := (*queue.ElsewhereError)(nil); errors.As(err, &elsewhere) {
			continue
		}
		if j.tracef("the operator tells %v at %s: %+v (error: %v)", q, r.Config.ID, c, err); err == nil {
			q.commands, q.resized = append(q.commands, command{c, j.now()}), q.resized || c.Action == queue.SetLanes
		}
		return
	}
}

// wasTold reports whether one of the actions has been taken on a key since a moment. A
// command takes effect at the task's own router, which a fault may keep from hearing of it.
func (q *taskQueue) wasTold(key string, since time.Duration, actions ...queue.Action) bool {
	return slices.ContainsFunc(q.commands, func(c command) bool {
		return c.concerns(key) && slices.Contains(actions, c.Action) && (c.at+warmUp >= since || len(q.jobs.history.since(c.at).until(since)) > 0)
	})
}
