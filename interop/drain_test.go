package interop

import (
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const drainBegun = `msg="draining`

func TestRollingRestartLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	ids, mesh := []string{"A", "B", "C"}, privateMesh(t)
	routers, configs := make([]interior, len(ids)), make([]string, len(ids))
	start := func(i int) {
		var others []string
		for j, r := range routers {
			if j != i && r.router != nil {
				others = append(others, r.meshAddress)
			}
		}
		routers[i] = startInterior(t, ids[i], configs[i], others...)
	}
	awaitLinks := func(r interior) { r.awaitLog(`(?s)msg="mesh link up".*msg="mesh link up"`) }
	for i, id := range ids {
		// A drain that waited in vain would outlast the test's patience. One lasts until the senders have used their credit.
		configs[i] = ledgerConfig(id, t.TempDir()) + "drain_timeout = '10m'\n[[listener]]\nlink_capacity = 16\n" + mesh + loadRules
		start(i)
	}
	for _, r := range routers {
		awaitLinks(r)
	}

	load := startLoad(t, routers[0].router, routers[1].router, routers[2].router)
	for i, s := range load.stations {
		load.awaitProgress()
		r, release := routers[i], load.holdAt(s)
		load.update(func() { s.address = "" })
		if i == 1 {
			r.run("drain")
		} else {
			r.signal(syscall.SIGTERM)
		}
		r.awaitLog(drainBegun)
		release()
		require.Zero(t, r.wait(), "the exit status of %s", ids[i])

		start(i)
		awaitLinks(routers[i])
		load.update(func() { s.address = routers[i].address })
	}
	load.awaitProgress()
	book := load.finish(routers[0].router)
	t.Logf("%d messages arrived, each once; the senders saw %v", len(book.arrivals), book.counts)
}

func TestSecondSignalEndsADrainAtOnce(t *testing.T) {
	t.Parallel()
	r := startRouter(t, "[router]\ndrain_timeout = '10m'\n")
	client := goAMQP.connect(t, r)
	consumer := client.receiver("orders", 1)
	client.sender("orders").send(numbered("never settled", 1)...)
	consumer.receive(1)

	r.signal(syscall.SIGTERM)
	r.awaitLog(drainBegun)
	r.crashed = true
	// Two signals in quick succession may count as one.
	require.Eventually(t, func() bool { return r.cmd.Process.Signal(syscall.SIGTERM) != nil }, patience, 20*time.Millisecond)
	assert.NotZero(t, r.wait(), "it has not been drained")
}
