package core_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/queue"
	"github.com/signalbox-router/signalbox/internal/wire"
)

const (
	keyBlockedCondition wire.Condition = "signalbox:key-blocked"
	poisonCondition     wire.Condition = "test:poison"

	fenceAnnotation        = "x-opt-signalbox-fence"
	laneAnnotation         = "x-opt-signalbox-lane"
	packageIndexAnnotation = "x-opt-signalbox-package-index"
	packageSizeAnnotation  = "x-opt-signalbox-package-size"

	// takeoverTime is ample for a router to be missed, and for its scheduler's successor to hear all reports.
	takeoverTime = 2*activation + time.Second
)

func inKeyOrder(q *core.QueueRule) { q.Settings.Ordered = true }

// orderedQueue declares one ordered queue on jobs.
func orderedQueue(edits ...func(*core.QueueRule)) coretest.Option {
	return withQueue(append([]func(*core.QueueRule){inKeyOrder}, edits...)...)
}

func laneCount(n int) func(*core.QueueRule) { return func(q *core.QueueRule) { q.Settings.Lanes = n } }

func packagesOf(n int) func(*core.QueueRule) {
	return func(q *core.QueueRule) { q.Settings.PackageMessages = n }
}

func onError(policy dq.OnError) func(*core.QueueRule) {
	return func(q *core.QueueRule) { q.Settings.OnError = policy }
}

// keyOf returns a body without its number: "a2" is the second message of the key "a", and "2" has no key.
func keyOf(body string) string { return strings.TrimRight(body, "0123456789") }

func keyed(body string) coretest.Message { return coretest.Message{Body: body, GroupID: keyOf(body)} }

func sendKeyed(s *coretest.Sender, bodies ...string) (sent []*coretest.Sent) {
	for _, body := range bodies {
		sent = append(sent, s.SendMessage(keyed(body)))
	}
	return sent
}

// inTurns returns the bodies from first to last of each key, the keys taking turns.
func inTurns(first, last int, keys ...string) (bodies []string) {
	for _, n := range numbers(first, last) {
		for _, key := range keys {
			bodies = append(bodies, key+n)
		}
	}
	return bodies
}

func manyKeys(n int) (keys []string) {
	for i := range n {
		keys = append(keys, fmt.Sprintf("k%d.", i))
	}
	return keys
}

func poison(m *coretest.Received) { m.Reject(poisonCondition, "it cannot be parsed") }

// workOff has the members accept tasks until none comes, and returns their bodies.
func workOff(members ...*coretest.Consumer) (bodies []string) {
	for before := -1; before < len(bodies); {
		before = len(bodies)
		for _, m := range members {
			bodies = append(bodies, acceptEach(m.Take())...)
		}
	}
	return bodies
}

// wantKeyOrder expects the bodies that were sent, each once, and those of each key in their order.
func wantKeyOrder(t *testing.T, why string, sent, got []string) {
	t.Helper()
	left := map[string][]string{}
	for _, body := range sent {
		left[keyOf(body)] = append(left[keyOf(body)], body)
	}
	for _, body := range got {
		line := left[keyOf(body)]
		if len(line) == 0 || line[0] != body {
			require.FailNow(t, "a message is out of its key's order", "%s, but %q came in place of %q", why, body, line[:min(len(line), 1)])
		}
		left[keyOf(body)] = line[1:]
	}
	require.Zero(t, len(sent)-len(got), "messages are missing, but %s", why)
}

// operate gives a command on keys or tasks, which must be carried out.
func operate(t *testing.T, r *coretest.Router, action queue.Action, pattern string) queue.Effect {
	t.Helper()
	effect, err := r.Operate(jobs, "", queue.Command{Action: action, Pattern: pattern})
	require.NoError(t, err, "%s %s", action, pattern)
	return effect
}

func lanesCommand(n int, how dq.LaneChange) queue.Command {
	return queue.Command{Action: queue.SetLanes, Lanes: n, How: how}
}

func changeLanes(t *testing.T, r *coretest.Router, n int, how dq.LaneChange) {
	t.Helper()
	_, err := r.Operate(jobs, "", lanesCommand(n, how))
	require.NoError(t, err)
}

// liveView describes the queue as the scheduler's router sees it, which must be among the given ones.
func liveView(t *testing.T, routers ...*coretest.Router) coretest.QueueView {
	t.Helper()
	i := slices.IndexFunc(routers, func(r *coretest.Router) bool { return r.Running() && r.Queue(jobs, "").SchedulerRouter == r.Config.ID })
	require.GreaterOrEqual(t, i, 0, "the queue should have a scheduler")
	return routers[i].Queue(jobs, "")
}

// wantHeldUp expects exactly the given keys to be listed, each with its state: "a parked".
func wantHeldUp(t *testing.T, view coretest.QueueView, why string, want ...string) {
	t.Helper()
	var got []string
	for _, k := range view.KeyList {
		got = append(got, k.Key+" "+k.State)
	}
	require.ElementsMatch(t, want, got, why)
}

// A cluster has a cable between any two routers, so that none depends on another.
type cluster struct {
	*coretest.World
	r      []*coretest.Router
	cables []*coretest.Cable
}

func newCluster(t *testing.T, n int, options ...coretest.Option) *cluster {
	t.Helper()
	m := &cluster{World: coretest.NewWorld(t)}
	for range n {
		m.grow(options...)
	}
	return m
}

func (m *cluster) grow(options ...coretest.Option) {
	r := m.NewRouter(append([]coretest.Option{coretest.Interior()}, options...)...)
	for _, other := range m.r {
		m.cables = append(m.cables, m.Join(r, other, coretest.Redial(250*time.Millisecond)))
	}
	m.r = append(m.r, r)
	m.Converge()
}

func (m *cluster) isolate(r *coretest.Router) {
	m.Batch(func() {
		for _, c := range m.cables {
			if c.A == r || c.B == r {
				c.Cut()
			}
		}
	})
}

// heal joins all routers that run, and gives them time to agree.
func (m *cluster) heal() {
	for _, c := range m.cables {
		c.Restore()
	}
	m.Sleep(takeoverTime)
}

// schedulerOn attaches a member that outweighs the ordinary ones in the election, and takes no task.
func schedulerOn(r *coretest.Router) *coretest.Consumer {
	return attachMember(r, "name=scheduler", "scheduler-weight=100")
}
