package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/router/routertest"
)

// startQueueMesh runs A, B and C, which declare a queue on "jobs". Their links outlast a stall of the machine.
func startQueueMesh(t *testing.T, settings string) (mesh *routertest.Mesh, a, b, c *testRouter) {
	t.Helper()
	configs := make([]string, 3)
	for i := range configs {
		configs[i] = fmt.Sprintf("router.data_dir = '%s'\n[[address]]\nprefix = 'jobs'\nqueue = { %s }", t.TempDir(), settings)
	}
	mesh = routertest.StartMesh(t, configs...)
	routers := make([]*testRouter, len(mesh.Routers))
	for i, r := range mesh.Routers {
		session, err := r.Connect().NewSession(t.Context(), nil)
		require.NoError(t, err)
		routers[i] = &testRouter{t: t, url: r.URL(), session: session}
	}
	return mesh, routers[0], routers[1], routers[2]
}

// awaitStat waits until a listing matches a pattern, and returns it.
func (r *testRouter) awaitStat(view, pattern string) (got commandResult) {
	r.t.Helper()
	require.EventuallyWithT(r.t, func(t *assert.CollectT) {
		got = r.run("stat", view, "--timeout=1m")
		assert.Regexp(t, pattern, got.stdout)
	}, time.Minute, 10*time.Millisecond)
	return got
}

func TestPoisonMessageIsFoundAndMendedFromAnyRouter(t *testing.T) {
	t.Parallel()
	mesh, a, b, c := startQueueMesh(t, `ordered = true, lanes = 2, on_error = "park", activation = "1m"`)
	member := b.receiver("jobs?name=w", 9)
	mesh.Routers[0].WaitForConsumers("jobs", 1)
	sent := a.start(invocation{}, "send", "jobs", "--key=k\x1b", "--message-id=m{n}", "1", "2")
	require.NoError(t, member.RejectMessage(t.Context(), b.next(member), &amqp.Error{Condition: "app:bad", Description: "no\n"}))

	c.awaitStat("keys", `(?m)^jobs +default +k\\x1b +parked +2 +\S+Z +A/\w+ +app:bad: no\\n$`)
	c.awaitWhy("jobs", `(message-id "m1") failed with "app:bad: no\n"`)
	assert.Subset(t, c.statJSON("queues")[0], map[string]any{
		"address": "jobs", "name": "default", "scheduler": "w", "members": 1.0, "waiting": 2.0, "running": 0.0,
		"lanes": 2.0, "switch": "inactive", "stop_entries": 0.0, "parked_keys": 1.0,
	})
	assert.Equal(t, []any{"A", "A"}, fieldOf(c.statJSON("tasks"), "router"))
	assert.Empty(t, c.statJSON("tasks", "--router=B"))
	assert.Empty(t, c.statJSON("lanes", "other"))
	assert.Equal(t, []any{"B"}, fieldOf(c.statJSON("members", "--all"), "router"), "once, though three routers know it")
	for _, v := range queueViews {
		for _, column := range v.columns {
			assert.Contains(t, c.statJSON(v.name, "jobs", "--queue=default")[0], column.attribute, v.name)
		}
	}
	assert.Regexp(t, `TAPS +QUEUES +MEMBERS +TASKS .*\njobs `, a.run("stat", "addresses").stdout)
	assert.Regexp(t, `member +jobs +w +- +default `, b.run("stat", "links").stdout)

	assert.Equal(t, commandResult{1, "", `signalbox: no parked or stopped key matches "z"` + "\n"}, c.run("queue", "jobs", "retry", "z"))
	assert.Equal(t, commandResult{0, "retrying 1 key\n", ""}, c.run("queue", "/jobs", "retry", "k?"))
	b.accept(member)
	b.accept(member)
	assert.Equal(t, 0, (<-sent).status)

	assert.JSONEq(t, `{"address": "jobs", "queue": "default", "keys": 0, "tasks": 0, "summary": "changed directly from 2 lanes to 1100 lanes"}`,
		a.run("queue", "jobs", "lanes", "1100", "--direct", "--force", "--json", "--router=C").stdout, "by way of two other routers")
	got := a.awaitStat("lanes", `current +1099 `)
	assert.Equal(t, 1+1100, strings.Count(got.stdout, "\n"), "A has only some, and the scheduler's router the rest")
}

func TestQueueCommandOutlastsAFailover(t *testing.T) {
	t.Parallel()
	mesh, a, b, c := startQueueMesh(t, `ordered = true, heartbeat = "100ms", activation = "1s"`)
	b.receiver("jobs?name=first&scheduler-weight=9", -1)
	c.receiver("jobs?name=second", -1)
	mesh.Routers[0].WaitForConsumers("jobs", 2)
	a.awaitStat("queues", "serving +first")
	mesh.Partition(mesh.Routers[1])

	held := a.run("queue", "jobs", "hold", "k", "--timeout=1m")
	assert.Equal(t, 0, held.status, held.stderr)
	assert.Equal(t, []any{"k"}, fieldOf(c.statJSON("keys"), "key"))

	lacking := a.run("stat", "tasks", "--json")
	assert.Equal(t, 0, lacking.status)
	assert.Contains(t, lacking.stderr, `cannot ask router "B"`)
	assert.Equal(t, 1, a.run("stat", "tasks", "--all").status)
}

func TestStatAddsUpAQueueWithoutAMember(t *testing.T) {
	t.Parallel()
	_, a, b, c := startQueueMesh(t, `settle = "stored"`)
	require.Equal(t, 0, a.run("send", "jobs", "1", "2").status)
	require.Equal(t, 0, b.run("send", "jobs", "3").status)
	c.awaitStat("queues", `WAITING +RUNNING +STORED +BYTES +FAILED\njobs +default +no-member +- +- +0 +0 +3 +0 +3 +\d+B +0\n`)
	refused := c.run("queue", "jobs", "retry", "*")
	assert.Equal(t, 1, refused.status)
	assert.Contains(t, refused.stderr, "start a worker first")
}

func TestWrongUsageOfQueueAndItsViews(t *testing.T) {
	for line, cause := range map[string]string{
		"queue":                    "needs an address",
		"queue a":                  "needs an action",
		"queue a retyr k":          `did you mean "retry"?`,
		"queue a lanes":            "takes one number",
		"queue a lanes many":       `from 0 to 65536, not "many"`,
		"queue a lanes 65537":      "from 0 to 65536",
		"queue a lanes 1 --force":  "--force needs --direct",
		"queue a hold k --direct":  "only for lanes",
		"queue a hold":             "needs a key",
		"queue a skip file1 file2": "quote a pattern",
		"queue a clear-stops k":    "takes no argument",
		"stat links a":             "narrow only queues",
		"stat --queue=q":           "narrow only queues",
	} {
		got := invocation{}.run(strings.Fields(line)...)
		assert.Equal(t, exitUsage, got.status, line)
		assert.Contains(t, got.stderr, cause, line)
	}
}
