package router

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/dq"
)

const (
	// queueTable takes three lines.
	queueTable   = "[[address]]\nprefix = 'jobs'\n[[address.queue]]\n"
	storageTable = "\n[router]\nid = 'a'\ndata_dir = 'data'\n"
)

// queuesOn returns what the core is told of the queues on an address.
func queuesOn(t *testing.T, address, config string) []core.QueueRule {
	t.Helper()
	c := effectiveConfig(t, config)
	requireConfigReadsBack(t, c)
	settings := c.coreSettings(nil)
	rule, _ := settings.Rules.Lookup(address)
	return rule.Queues
}

func TestConfigQueueDefaults(t *testing.T) {
	want := core.QueueRule{Name: "default", Settings: dq.DefaultSettings(), Member: dq.DefaultMemberSettings()}
	assert.Equal(t, []core.QueueRule{want}, queuesOn(t, "jobs", "[address]\nprefix = 'jobs'\n[address.queue]"))

	want.Stored, want.MaxStored, want.Settings.OnError = true, 10<<30, dq.Park
	assert.Equal(t, []core.QueueRule{want}, queuesOn(t, "jobs", queueTable+"settle = 'stored'"+storageTable))
}

func TestConfigQueueIsPrintedWhole(t *testing.T) {
	text, err := effectiveConfig(t, queueTable).TOML()
	require.NoError(t, err)
	_, table, _ := strings.Cut(string(text), "[[address.queue]]\n")
	assert.Equal(t, `name = "default"
scheduler_weight = 1
heartbeat = "1s"
activation = "3s"
weight = 1
accept_time = 0
complete_time = 0
tasks = 1
max_attempts = 20
retry_delay = "100ms"
dedupe_window = 0
quorum = 0
settle = "completed"
max_stored = "10GiB"
ordered = false
lanes = 0
package_messages = 1
package_bytes = "1MiB"
package_wait = 0
on_error = "block"
max_parked = 10000
`, table)

	stored := strings.Replace(table, "completed", "stored", 1)
	assert.True(t, queuesOn(t, "jobs", queueTable+stored+storageTable)[0].Stored, "one edit makes it a stored queue")
}

func TestConfigEveryQueueKeyReachesTheCore(t *testing.T) {
	got := queuesOn(t, "jobs.eu", queueTable+`name = "Billing"
scheduler_weight = 65535
heartbeat = 2000
activation = "7000"
weight = 4294967295
accept_time = "5s"
complete_time = 10_000
tasks = 8
max_attempts = 3
retry_delay = "1ms"
dead_letter = "/jobs-failed/"
dedupe_window = "10m"
quorum = 2
settle = "Stored"
max_stored = "1TiB"
ordered = true
lanes = 65536
package_messages = 50
package_bytes = "64KiB"
package_wait = "20ms"
on_error = "BLOCK"
max_parked = 9`+storageTable)
	assert.Equal(t, []core.QueueRule{{
		Name: "Billing",
		Settings: dq.Settings{
			MaxAttempts: 3, RetryDelay: time.Millisecond, DeadLetter: "jobs-failed", DedupeWindow: 10 * time.Minute, Quorum: 2,
			Ordered: true, Lanes: 65536, PackageMessages: 50, PackageBytes: 64 << 10, PackageWait: 20 * time.Millisecond,
			OnError: dq.Block, MaxParked: 9,
		},
		Member: dq.MemberSettings{
			SchedulerWeight: 65535, Heartbeat: 2 * time.Second, Activation: 7 * time.Second, Weight: 1<<32 - 1,
			AcceptTime: 5 * time.Second, CompleteTime: 10 * time.Second, Tasks: 8,
		},
		Stored: true, MaxStored: 1 << 40,
	}}, got)
}

func TestConfigQueueZerosThatAreChoices(t *testing.T) {
	q := queuesOn(t, "jobs", queueTable+"weight = 0\nmax_attempts = 0\naccept_time = '1h'\ncomplete_time = 0")[0]
	assert.Zero(t, q.Member.Weight)
	assert.Zero(t, q.Settings.MaxAttempts)
	assert.Equal(t, time.Hour, q.Member.AcceptTime, "any accept time goes with no complete time")
}

func TestConfigActivationFollowsALongHeartbeat(t *testing.T) {
	for heartbeat, want := range map[string]time.Duration{"2999": 3 * time.Second, "3000": 9 * time.Second} {
		assert.Equal(t, want, queuesOn(t, "jobs", queueTable+"heartbeat = "+heartbeat)[0].Member.Activation)
	}
}

func TestConfigQueuesAreSortedAndNotInherited(t *testing.T) {
	const config = `address = [{ pattern = "#", queue = [{ name = "b" }, { name = "a" }] }, { prefix = "news" }]`
	queues := queuesOn(t, "jobs", config)
	require.Len(t, queues, 2)
	assert.Equal(t, []string{"a", "b"}, []string{queues[0].Name, queues[1].Name})
	assert.Empty(t, queuesOn(t, "news", config))
}

func TestConfigDeadLettersThatEndAreValid(t *testing.T) {
	queues := queuesOn(t, "jobs", `address = [
	{ prefix = "jobs", queue = [{ name = "a", dead_letter = "jobs.failed" }, { name = "b", dead_letter = "slow" }] },
	{ pattern = "jobs.failed" },
	{ prefix = "slow", queue = { dead_letter = "jobs.failed" } },
	{ prefix = "mail", queue = { dead_letter = "slow.mail" } },
]`)
	assert.Equal(t, "jobs.failed", queues[0].Settings.DeadLetter, "a more specific rule takes it out of the queue's")
}

func TestConfigOneQueueMistakeGivesOneError(t *testing.T) {
	const q, ordered = queueTable, queueTable + "ordered = true\n"
	deadLetter := func(prefix, to string) string {
		return "[[address]]\nprefix = '" + prefix + "'\nqueue.dead_letter = '" + to + "'\n"
	}
	for _, tt := range []struct{ text, want string }{
		{q + "name = ''", `4: address.queue.name: is empty`},
		{q + "name = 'a '", `4: address.queue.name: "a " starts or ends with a blank`},
		{q + "name = '" + strings.Repeat("a", 1025) + "'", `is 1025 bytes long; the limit is 1024`},
		{q + "[[address.queue]]", `4: address.queue.name: the queue on line 3 is called "default" too`},
		{q + "[[address.queue]]\nnaem = 'b'", `5: address.queue.naem: unknown key; did you mean "name"?`},
		{q + "linger = 0", `4: address.queue.linger: not valid here; it belongs under [[address]]`},
		{"[[address]]\nprefix = 'a'\ntasks = 2", `3: address.tasks: not valid here; it belongs under [[address.queue]]`},
		{"[[address.queue]]", `1: address: a rule needs a prefix or a pattern`},
		{"[[address]]\nprefix = '$events'\n[address.queue]", `3: address.queue: the rule "$events.#" is for built-in or dynamic addresses`},
		{"[[address]]\npattern = '$dynamic/*/*'\n[address.queue]", `is for built-in or dynamic addresses`},

		{q + "scheduler_weight = 0", `4: address.queue.scheduler_weight: must be at least 1, not 0`},
		{q + "scheduler_weight = 65536", `must be at most 65535, not 65536`},
		{q + "weight = -1", `4: address.queue.weight: must be at least 0, not -1`},
		{q + "weight = 4294967296", `must be at most 4294967295, not 4294967296`},
		{q + "tasks = 0", `4: address.queue.tasks: must be at least 1, not 0`},
		{q + "heartbeat = 0", `4: address.queue.heartbeat: must be at least 1ms, not 0s`},
		{q + "heartbeat = 1.5", `4: address.queue.heartbeat: a duration needs a unit: write "1.5s" or "1.5ms"`},
		{q + "heartbeat = 4294967295", `4: address.queue.heartbeat: must be less than 1193h2m47.295s, the longest activation`},
		{q + "heartbeat = 4294967296\nactivation = 5", `4: address.queue.heartbeat: must be at most 1193h2m47.295s`},
		{q + "activation = 1000", `4: address.queue.activation: 1s must be longer than heartbeat (1s)`},
		{q + "accept_time = 5000\ncomplete_time = '5s'", `4: address.queue.accept_time: 5s must be less than complete_time (5s)`},
		{q + "accept_time = 5000\ncomplete_time = -1", `5: address.queue.complete_time: must be at least 1ms, not -1ms`},
		{q + "max_attempts = -1", `4: address.queue.max_attempts: must be at least 0, not -1`},
		{q + "retry_delay = 0", `4: address.queue.retry_delay: must be at least 1ms, not 0s`},
		{q + "retry_delay = 100", `4: address.queue.retry_delay: a duration needs a unit`},
		{q + "dedupe_window = '-1s'", `4: address.queue.dedupe_window: must be at least 0s, not -1s`},
		{q + "quorum = -1", `4: address.queue.quorum: must be at least 0, not -1`},

		{q + "dead_letter = ''", `4: address.queue.dead_letter: is empty`},
		{q + "dead_letter = 'a.*'", `wildcard addresses are not supported`},
		{q + "dead_letter = 'a?queue=b'", `"a?queue=b" holds "?"`},
		{q + "dead_letter = '//a'", `"//a" has a stray separator`},
		{q + "dead_letter = ' a'", `" a" starts or ends with a blank`},
		{q + "dead_letter = '/$queue'", `"/$queue" is a built-in or dynamic address`},
		{q + "dead_letter = '_topo/0/a.b/$management'", `is a built-in or dynamic address`},
		{q + "dead_letter = '$dynamic/a/1'", `is a built-in or dynamic address`},
		{q + "dead_letter = 'jobs.failed'", `4: address.queue.dead_letter: "jobs.failed" leads back to this queue, since this same rule matches it`},
		{deadLetter("#", "failed"), `3: address.queue.dead_letter: "failed" leads back to this queue`},
		{
			deadLetter("in", "a") + deadLetter("a", "b.x") + deadLetter("b", "c") + deadLetter("c", "amqp:/a/y"),
			`12: address.queue.dead_letter: "amqp:/a/y" leads back to this queue, by way of the dead_letter on line 6`,
		},
		{deadLetter("#", "failed") + "[[address]]\nprefx = 'failed'", `5: address.prefx: unknown key`},

		{q + "settle = 'store'\nmax_stored = '1GiB'", `4: address.queue.settle: unknown value "store"; did you mean "stored"?`},
		{q + "max_stored = '1GiB'", `4: address.queue.max_stored: has no effect unless the queue is stored`},
		{q + "settle = 'stored'\nmax_stored = 0" + storageTable, `5: address.queue.max_stored: must be at least 1B, not 0B`},
		{q + "settle = 'stored'\n[router]\nid = 'a'", `5: router.data_dir: must be set, since the queue on line 3 is stored`},
		{q + "settle = 'stored'\n[router]\ndata_dir = 'd'", `5: router.id: must be set, here or with run --id, since the queue on line 3 is stored`},
		{q + "settle = 'stored'\n[router]\nid = 'a'\ndatadir = 'd'", `7: router.datadir: unknown key; did you mean "data_dir"?`},
		{"router.data_dir = ''", `1: router.data_dir: is empty`},

		{q + "lanes = 4", `4: address.queue.lanes: has no effect unless the queue is ordered`},
		{q + "package_messages = 2", `4: address.queue.package_messages: has no effect unless`},
		{q + "package_bytes = 2", `4: address.queue.package_bytes: has no effect unless`},
		{q + "package_wait = '1s'", `4: address.queue.package_wait: has no effect unless`},
		{q + "on_error = 'park'", `4: address.queue.on_error: has no effect unless`},
		{q + "max_parked = 2", `4: address.queue.max_parked: has no effect unless`},
		{q + "orderd = true\nlanes = 4", `4: address.queue.orderd: unknown key; did you mean "ordered"?`},
		{ordered + "lanes = 65537", `5: address.queue.lanes: must be at most 65536, not 65537`},
		{ordered + "package_messages = 0", `5: address.queue.package_messages: must be at least 1, not 0`},
		{ordered + "package_bytes = '2GiB'", `5: address.queue.package_bytes: `},
		{ordered + "on_error = 'retry'", `5: address.queue.on_error: unknown value "retry"; valid values are block, park and skip`},
		{ordered + "max_parked = 0", `5: address.queue.max_parked: must be at least 1, not 0`},
	} {
		_, err := ParseConfig("r.toml", []byte(tt.text))
		require.Error(t, err, tt.text)
		assert.Contains(t, err.Error(), tt.want)
		assert.NotContains(t, err.Error(), "\n")
	}
}

func TestConfigQueuesBuiltInGoAreNamedByIndex(t *testing.T) {
	_, err := Config{Addresses: []AddressRule{{Prefix: "a", Queues: []QueueConfig{
		{Ordered: true, OnError: "stop"},
		{Settle: SettleStored},
	}}}}.Effective()
	require.Error(t, err)
	assert.Contains(t, err.Error(), `address[0].queue[0].on_error: unknown value "stop"; valid values are block, park and skip
address[0].queue[1].name: the queue in address[0].queue[0] is called "default" too; give each queue of a rule its own name
router.data_dir: must be set, since the queue in address[0].queue[1] is stored`)
}

func TestConfigDataDir(t *testing.T) {
	folder := t.TempDir()
	file := filepath.Join(folder, "router.toml")
	text := []byte(queueTable + "settle = 'stored'\n[router]\ndata_dir = 'data'")
	c, err := ParseConfig(file, text, func(c *Config) { c.Router.ID = "from-a-flag" })
	require.NoError(t, err, "an override fixes the id too")
	assert.Equal(t, filepath.Join(folder, "data"), c.Router.DataDir)
	assert.NoDirExists(t, c.Router.DataDir, "checking changes nothing")

	require.NoError(t, os.WriteFile(c.Router.DataDir, nil, 0o600))
	_, err = c.Effective()
	assert.ErrorContains(t, err, `data" is a file; name a folder`)
}

func TestConfigSampleFileShowsTheQueueDefaults(t *testing.T) {
	sample, err := os.ReadFile("../router.toml")
	require.NoError(t, err)
	_, commented, found := strings.Cut(string(sample), "# [[address.queue]]")
	require.True(t, found)
	commented, _, _ = strings.Cut(commented, "\n\n")

	want := queuesOn(t, "jobs", queueTable+"dead_letter = 'jobs-failed'")
	assert.Equal(t, want, queuesOn(t, "jobs", queueTable+strings.ReplaceAll(commented, "\n# ", "\n")))
}
