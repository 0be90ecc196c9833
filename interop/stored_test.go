package interop

import (
	"context"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/stored/storedtest"
)

var killRounds = flag.Int("kill-rounds", 5, "how often TestStoredTasksSurviveKills kills its router under load")

func ledgerConfig(id, dir string) string {
	return fmt.Sprintf("[router]\nid = %q\ndata_dir = %q\n", id, dir)
}

// runConfig starts "signalbox run", and does not expect it to listen.
func runConfig(t *testing.T, config string) *process {
	t.Helper()
	file := filepath.Join(t.TempDir(), "router.toml")
	require.NoError(t, os.WriteFile(file, []byte(config), 0o600))
	return startSignalbox(t, "run", "-c", file, "--listen", "127.0.0.1:0")
}

// A killing is the lives of one router, and all that its clients have seen.
type killing struct {
	t       *testing.T
	dir     string
	chance  *rand.Rand
	history storedtest.History
	startUp time.Duration // of the last life
}

func newKilling(t *testing.T) *killing {
	t.Helper()
	return &killing{t: t, dir: t.TempDir(), chance: rand.New(rand.NewPCG(1, 0))}
}

func (k *killing) config() string { return ledgerConfig("A", k.dir) + storedtest.Rules }

// live runs the router for as long as use takes, and kills it.
func (k *killing) live(limit time.Duration, use func(*storedtest.Clients)) {
	k.t.Helper()
	ctx, cancel := context.WithTimeout(k.t.Context(), limit)
	defer cancel()
	began := time.Now()
	r := startRouter(k.t, k.config())
	k.startUp = time.Since(began)
	clients, err := k.history.Connect(ctx, r.address)
	require.NoError(k.t, err)
	defer clients.Close()
	use(clients)
	r.crash()
	log, _ := r.stderr.read()
	assert.NotRegexp(k.t, "level=ERROR|DATA RACE|panic", log)
}

// killUnderLoad kills the router once so many more tasks have been accepted or completed.
func (k *killing) killUnderLoad(steps int, working bool) {
	k.t.Helper()
	k.live(2*patience, func(clients *storedtest.Clients) {
		before, _ := k.history.Counts()
		if working {
			require.NoError(k.t, clients.Work(k.chance))
		}
		require.NoError(k.t, clients.Send(math.MaxInt, k.chance))
		require.NoError(k.t, clients.Await(func(c storedtest.Counts) bool {
			return c.Accepted+c.Completed >= before.Accepted+before.Completed+steps
		}))
	})
}

// killWhileStarting aims at the recovery. Any moment will do.
func (k *killing) killWhileStarting() {
	k.t.Helper()
	p := runConfig(k.t, k.config())
	time.AfterFunc(time.Duration(k.chance.Float64()*float64(k.startUp)), p.kill)
	p.wait()
}

func (k *killing) drainAndCheck() error {
	k.t.Helper()
	k.live(2*patience+time.Duration(*killRounds)*time.Second, func(clients *storedtest.Clients) {
		require.NoError(k.t, clients.Work(k.chance))
		require.NoError(k.t, clients.AwaitEmpty())
	})
	return k.history.Check()
}

func TestStoredTasksSurviveKills(t *testing.T) {
	t.Parallel()
	k := newKilling(t)
	for round := range *killRounds {
		k.killUnderLoad(1+k.chance.IntN(1000), round%5 != 1)
		if round%4 == 2 {
			k.killWhileStarting()
		}
	}
	assert.NoError(t, k.drainAndCheck())
	counts, _ := k.history.Counts()
	assert.Zero(t, counts.Rejected)
	t.Logf("%d rounds: %+v", *killRounds, counts)
}

// A restore is a planted loss, so this also shows that the check can fail.
func TestRestoredLedgerHasOnlyWhatPrecededTheBackup(t *testing.T) {
	t.Parallel()
	k, backup := newKilling(t), t.TempDir()
	k.killUnderLoad(50, false)
	require.NoError(t, os.CopyFS(backup, os.DirFS(k.dir)))
	backedUp, _ := k.history.Counts()
	k.killUnderLoad(1, false)

	k.dir = backup
	assert.ErrorIs(t, k.drainAndCheck(), storedtest.ErrLost)
	counts, _ := k.history.Counts()
	assert.GreaterOrEqual(t, counts.Completed, backedUp.Accepted)
}

func TestStoredTasksAtAnotherRouterAreAdoptedAfterAKill(t *testing.T) {
	t.Parallel()
	// No time limit may run out, however slow the machine.
	const rules = `
[mesh]
link_timeout = "1m"
[[address]]
prefix = "jobs"
queue = { settle = "stored", tasks = 10, activation = "1m" }
`
	b := startInterior(t, "B", ledgerConfig("B", t.TempDir())+rules)
	config := ledgerConfig("A", t.TempDir()) + rules
	a := startInterior(t, "A", config, b.meshAddress)
	member := goAMQP.connect(t, b.router).receiver("jobs", 10)
	store := func(m message) {
		s := goAMQP.connect(t, a.router).sender("jobs")
		s.send(m)
		s.wantAccepted(m)
		require.Equal(t, m.ID, member.receive(1)[0].ID, "a repeat would come first")
	}
	tasks := numbered("task", 3)
	finishedMeanwhile, stillRunning, later := tasks[0], tasks[1], tasks[2]
	store(finishedMeanwhile)
	store(stillRunning)

	a.crash()
	member.settle(finishedMeanwhile, accepted)
	member.sync()
	a = startInterior(t, "A", config, b.meshAddress)
	store(later)

	type queue struct {
		State   string `json:"state"`
		Running int    `json:"running"`
		Stored  int    `json:"stored"`
	}
	awaitStat(b.router, "queues", queue{"serving", 2, 2})
	member.settle(stillRunning, accepted)
	member.settle(later, accepted)
	awaitStat(b.router, "queues", queue{"serving", 0, 0})
}

func TestRunRefusesALedgerThatItMustNotUse(t *testing.T) {
	t.Parallel()
	wantRefusal := func(config string, status int, advice string) {
		t.Helper()
		p := runConfig(t, config+storedtest.Rules)
		assert.Equal(t, status, p.wait(), advice)
		p.awaitLog(advice)
	}
	wantRefusal("", 2, "data_dir")

	dir := t.TempDir()
	config := ledgerConfig("A", dir)
	r := startRouter(t, config+storedtest.Rules)
	wantRefusal(config, 1, "in use; stop the router that is using it")
	r.run("send", "plain", "the first router is unharmed")
	r.crash()
	wantRefusal(ledgerConfig("B", dir), 1, `set id = "A"`)

	require.NoError(t, os.Truncate(filepath.Join(dir, "0000000001.journal"), 0))
	wantRefusal(config, 1, "damage found: .* restore the folder from a backup")
	require.NoError(t, os.WriteFile(filepath.Join(dir, "FORMAT"), []byte("signalbox ledger 2\n"), 0o600))
	wantRefusal(config, 1, "version 2.* run the release that wrote it")
}
