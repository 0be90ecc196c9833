package router

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	managing "github.com/signalbox-router/signalbox/internal/client"
	"github.com/signalbox-router/signalbox/internal/ledger"
	"github.com/signalbox-router/signalbox/internal/management"
)

var writeFixture = flag.Bool("write-fixture", false, "write "+fixtureDir+" anew; never once a release has its format")

// fixtureDir is a ledger of format version 1 as a router left it, which every later release must understand.
const fixtureDir = "../internal/ledger/testdata/v1-router"

const fixtureRules = `address = [
	{ prefix = "jobs", queue = { settle = "stored", retry_delay = "1ms" } },
	{ prefix = "orders", queue = { settle = "stored", ordered = true, lanes = 2, dedupe_window = "1h" } },
	{ prefix = "payments", queue = { settle = "stored", ordered = true, on_error = "block" } },
]`

func (r *storingRouter) operate(address string, command managing.QueueCommand) {
	r.t.Helper()
	ctx := patiently(r.t)
	conn, err := managing.Dial(ctx, managing.Server{HostPort: r.address}, managing.DialOptions{Patience: patience})
	require.NoError(r.t, err)
	defer conn.Close()
	manager, err := conn.Manage(ctx, managing.LocalManagement)
	require.NoError(r.t, err)
	command.Queue.Address = address
	_, err = manager.Operate(ctx, command)
	require.NoError(r.t, err)
}

func (c *client) rejectTask(member *amqp.Receiver, text, why string) {
	c.t.Helper()
	require.NoError(c.t, member.RejectMessage(c.ctx, c.wantTask(member, text), &amqp.Error{Condition: "app:refused", Description: why}))
}

// TestWriteFixture lives twice: what the first life did is in the index, and the rest only in the journal.
func TestWriteFixture(t *testing.T) {
	if !*writeFixture {
		t.Skip("needs -write-fixture")
	}
	config := storing(t, t.TempDir(), fixtureRules)
	orderRule := slices.IndexFunc(config.Addresses, func(rule AddressRule) bool { return rule.Pattern == "orders.#" })
	config.Addresses[orderRule].Queues[0].DedupeWindow = 80 * 365 * 24 * time.Hour // more than a file may say, so that the fixture does not age
	r := startStoring(t, ledger.Options{}, config)
	c := r.client()
	orders, member := c.sender("orders"), c.receiver("orders", 10)
	r.operate("orders", managing.QueueCommand{Operation: "lanes", Lanes: 5})
	r.operate("orders", managing.QueueCommand{Operation: "hold", Key: "held-*"})
	c.store(orders, "done", "done 1")
	c.completeTasks(member, "done 1")
	c.store(orders, "held-1", "held 1")
	c.store(orders, "parked", "parked 1", "parked 2")
	c.rejectTask(member, "parked 1", "no such customer")
	r.awaitEntity(management.QueueType, attributes{"address": "orders", "parked_keys": int64(1), "stored": int64(3)})
	r.stop()

	r = startStoring(t, ledger.Options{}, config)
	c = r.client()
	c.store(c.sender("payments"), "blocked", "blocked 1")
	c.rejectTask(c.receiver("payments", 10), "blocked 1", "no such account")
	r.awaitEntity(management.QueueType, attributes{"address": "payments", "blocked_keys": int64(1), "failed": int64(1)})
	jobs, member := c.sender("jobs"), c.receiver("jobs", manualCredit)
	c.store(jobs, "", "failed", "tried twice")
	require.NoError(t, member.IssueCredit(3))
	c.rejectTask(member, "failed", "no such file")
	for range 2 {
		require.NoError(t, member.ModifyMessage(c.ctx, c.wantTask(member, "tried twice"), &amqp.ModifyMessageOptions{DeliveryFailed: true}))
	}
	c.store(jobs, "", "untried") // once it is synced, so is all before it

	require.NoError(t, os.RemoveAll(fixtureDir))
	require.NoError(t, os.CopyFS(fixtureDir, os.DirFS(config.Router.DataDir)))
	require.NoError(t, os.Remove(filepath.Join(fixtureDir, "RESERVE"))) // it only takes up room
}

func TestFixtureDoesNotAge(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(fixtureDir)))
	l, held, err := ledger.Open(dir, "A", &ledger.Options{})
	require.NoError(t, err)
	defer l.Close()
	var years []int
	for _, queue := range held {
		for _, id := range queue.Remembered {
			years = append(years, time.Unix(0, id.Until).Year())
		}
	}
	require.Len(t, years, 1)
	assert.Greater(t, years[0], 2100, "the id is remembered for as long as anybody runs this test")
}

func TestLedgerOfFormat1IsUnderstood(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(fixtureDir)))
	r := startStoring(t, ledger.Options{}, storing(t, dir, fixtureRules))
	c := r.client()
	wantCause := func(key attributes, cause string) {
		t.Helper()
		assert.Contains(t, r.awaitEntity(management.KeyType, key).Get("error"), cause)
	}

	jobs := c.receiver("jobs", 10)
	tried := c.wantTask(jobs, "tried twice")
	assert.EqualValues(t, 3, tried.Annotations["x-opt-signalbox-attempt"])
	require.NoError(t, jobs.AcceptMessage(c.ctx, tried))
	c.completeTasks(jobs, "untried")
	wantCause(attributes{"address": "jobs", "state": "failed"}, "no such file")
	r.operate("jobs", managing.QueueCommand{Operation: "retry", Key: "*"})
	c.completeTasks(jobs, "failed")

	orders := c.receiver("orders", 10)
	r.awaitEntity(management.QueueType, attributes{"address": "orders", "state": "serving", "lanes": int64(5), "stored": int64(3)})
	wantCause(attributes{"key": "parked", "state": "parked", "messages": int64(2)}, "no such customer")
	c.store(c.sender("orders"), "done", "done 1", "done 2")
	c.completeTasks(orders, "done 2") // not the repeat, and no key that is set aside
	r.operate("orders", managing.QueueCommand{Operation: "retry", Key: "parked"})
	c.completeTasks(orders, "parked 1", "parked 2")
	r.awaitEntity(management.KeyType, attributes{"key": "held-1", "state": "held"})
	r.operate("orders", managing.QueueCommand{Operation: "resume", Key: "held-*"})
	c.completeTasks(orders, "held 1")

	payments := c.receiver("payments", 10)
	wantCause(attributes{"key": "blocked", "state": "blocked"}, "no such account")
	wantCause(attributes{"key": "blocked", "state": "failed"}, "no such account")
	r.operate("payments", managing.QueueCommand{Operation: "resume", Key: "blocked"})
	r.operate("payments", managing.QueueCommand{Operation: "retry", Key: "blocked"})
	c.completeTasks(payments, "blocked 1")
}
