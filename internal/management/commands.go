package management

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/signalbox-router/signalbox/internal/addr"
	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/queue"
)

// maxPattern has room for the longest key with each of its bytes escaped.
const maxPattern = 2 * addr.MaxLength

var queueOperations = []operation{
	commanding("LANES", queue.SetLanes),
	commanding("CLEAR-STOPS", queue.ClearStops),
	commanding("HOLD", queue.Hold),
	commanding("RESUME", queue.Resume),
	commanding("RETRY", queue.Retry),
	commanding("SKIP", queue.Skip),
}

func commanding(name string, action queue.Action) operation {
	return operation{name, true, func(b []byte, r *request, node Node) ([]byte, *status) {
		address, queueName, failed := requestedQueue(r)
		if failed == nil && address == "" {
			failed = badRequest(`%s needs the queue's address in the application property "address"`, name)
		}
		command, invalid := requestedCommand(r, action)
		if failed = cmp.Or(failed, invalid); failed != nil {
			return nil, failed
		}
		return operate(b, r, node.Do, address, queueName, command)
	}}
}

func requestedCommand(r *request, action queue.Action) (c queue.Command, failed *status) {
	switch c.Action = action; action {
	case queue.SetLanes:
		c.Lanes, c.How, failed = requestedLanes(r)
	case queue.ClearStops:
	default:
		if c.Pattern, failed = r.text("key"); failed == nil && (c.Pattern == "" || len(c.Pattern) > maxPattern) {
			failed = badRequest(`the application property "key" must be a key or a pattern of 1 to %d bytes, but has %d`, maxPattern, len(c.Pattern))
		}
	}
	return c, failed
}

func requestedLanes(r *request) (int, dq.LaneChange, *status) {
	n, failed := r.number("lanes", -1)
	if failed != nil || n < 0 || n > dq.MaxLanes {
		return 0, 0, badRequest(`the application property "lanes" must be an integer from 0 to %d`, dq.MaxLanes)
	}
	direct, badDirect := r.flag("direct")
	force, badForce := r.flag("force")
	switch failed = cmp.Or(badDirect, badForce); {
	case failed != nil:
		return 0, 0, failed
	case force && !direct:
		return 0, 0, badRequest(`"force" is for a direct change, so it needs "direct"`)
	case force:
		return int(n), dq.Forced, nil
	case direct:
		return int(n), dq.Direct, nil
	}
	return int(n), dq.BySwitch, nil
}

func operate(b []byte, r *request, do Do, address, name string, command queue.Command) ([]byte, *status) {
	var before core.QueueInfo
	var effect queue.Effect
	var isEdge bool
	var err error
	do(func(c *core.Core, now time.Time) {
		if before, err = c.DescribeQueue(address, name); err == nil {
			effect, err = c.OperateQueue(address, name, command, now)
		}
		isEdge = c.IsEdge() && !c.TrustsEdges()
	})
	if err != nil {
		return nil, refusal(err, r, isEdge)
	}
	return appendFields(b,
		field{"address", text(before.Address)}, field{"queue", text(before.Name)},
		field{"keys", number(effect.Keys)}, field{"tasks", number(effect.Tasks)},
		field{"summary", text(summarize(command, effect, &before.Info))},
	), nil
}

// refusal gives the error of a command its status.
func refusal(err error, r *request, isEdge bool) *status {
	elsewhere, isElsewhere := errors.AsType[*queue.ElsewhereError](err)
	_, noQueue := errors.AsType[*core.NoQueueError](err)
	switch {
	case isElsewhere && isEdge && !r.wasForwarded():
		return statusf(http.StatusForbidden, "%v, and the clients of an edge router cannot manage others: ask an interior router", err)
	case isElsewhere && !r.wasForwarded():
		s := statusf(http.StatusServiceUnavailable, "%v, which is out of reach; try again in a moment", err)
		s.elsewhere = elsewhere.Router
		return s
	case isElsewhere || errors.Is(err, queue.ErrFailingOver):
		return statusf(http.StatusServiceUnavailable, "%v", queue.ErrFailingOver)
	case noQueue:
		return statusf(http.StatusNotFound, "%v", err)
	}
	return statusf(http.StatusConflict, "%v", err)
}

// summarize says what a command did to a queue that was as described.
func summarize(c queue.Command, e queue.Effect, before *queue.Info) string {
	keys := count(e.Keys, "key")
	switch c.Action {
	case queue.SetLanes:
		return summarizeLanes(c, e, before.Status.Status.Lanes)
	case queue.ClearStops:
		return fmt.Sprintf("ended the switch, and stopped %s with a stop entry; retry starts a stopped key again", keys)
	case queue.Hold:
		return fmt.Sprintf("holding the keys that match %q until they are resumed; that is %s with messages now", c.Pattern, keys)
	case queue.Resume:
		return fmt.Sprintf("lifted the holds and blocks that match %q, which frees %s", c.Pattern, keys)
	case queue.Retry:
		return "retrying " + mended(e, keys)
	default:
	}
	fate := "; there is no dead_letter, so what failed is dropped"
	if before.Settings.DeadLetter != "" {
		fate = fmt.Sprintf("; what failed goes to %q", before.Settings.DeadLetter)
	}
	return "skipped " + mended(e, "the first message of "+keys) + fate
}

// mended names what a retry or a skip acted on.
func mended(e queue.Effect, keys string) string {
	switch tasks := count(e.Tasks, "failed task"); {
	case e.Tasks == 0:
		return keys
	case e.Keys == 0:
		return tasks
	default:
		return keys + " and " + tasks
	}
}

func summarizeLanes(c queue.Command, e queue.Effect, former int) string {
	change := fmt.Sprintf("from %s to %s", laneCount(former), laneCount(c.Lanes))
	switch {
	case c.Lanes == former:
		return "the queue has " + laneCount(former) + " already"
	case c.How != dq.BySwitch:
		return "changed directly " + change
	case e.Keys == 0:
		return "switched " + change + "; no key needed a stop entry"
	}
	return fmt.Sprintf("switching %s, with a stop entry for %s", change, count(e.Keys, "key"))
}

func laneCount(n int) string {
	if n == 0 {
		return "a lane for each key"
	}
	return count(n, "lane")
}
