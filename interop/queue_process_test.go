package interop

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/bench"
)

// The tests with a taskFeed are not parallel, since they take all the CPU that there is.

// startTriangle runs A, B and C with the given address rules, and waits until each is linked to both others.
func startTriangle(t *testing.T, rules string) (a, b, c interior) {
	t.Helper()
	a = startInterior(t, "A", forbearing+rules)
	b = startInterior(t, "B", forbearing+rules, a.meshAddress)
	c = startInterior(t, "C", forbearing+rules, a.meshAddress)
	for _, r := range []interior{a, b, c} {
		r.awaitLog(`(?s)msg="mesh link up".*msg="mesh link up"`)
	}
	return a, b, c
}

// queueLeadership is a part of a row of "stat queues".
type queueLeadership struct {
	Scheduler string `json:"scheduler"`
	Members   int    `json:"members"`
}

func requireShell(t *testing.T) {
	t.Helper()
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("this system has no sh")
	}
}

// linesPrinted returns the lines of the processes' standard output.
func linesPrinted(processes []*process) (lines []string) {
	for _, p := range processes {
		text, _ := p.stdout.read()
		lines = slices.AppendSeq(lines, strings.Lines(text))
	}
	return lines
}

func stopWork(processes ...*process) {
	for _, p := range processes {
		p.signal(syscall.SIGTERM)
		assert.Zero(p.t, p.wait(), "the exit status of work")
	}
}

func TestWorkInAdapterSyntaxOnThreeRouters(t *testing.T) {
	requireShell(t)
	const adapter = "-SBN rv.msg -DQ dq.local, 5, 2000 6000 -QO 50, 5000, 10000"

	type member struct {
		Address         string `json:"address"`
		Queue           string `json:"queue"`
		Router          string `json:"router"`
		SchedulerWeight int    `json:"scheduler_weight"`
		Heartbeat       int    `json:"heartbeat_ms"`
		Activation      int    `json:"activation_ms"`
		Weight          int    `json:"weight"`
		AcceptTime      int    `json:"accept_time_ms"`
		CompleteTime    int    `json:"complete_time_ms"`
		Available       bool   `json:"available"`
	}
	a, b, c := startTriangle(t, "")
	var workers []*process
	for _, r := range []interior{a, b, c} {
		workers = append(workers, startSignalbox(t, "work", "--url", r.url(), "--rv", adapter, "--", "sh", "-c", `echo "got $(cat)"`))
	}
	for _, id := range []string{"A", "B", "C"} {
		awaitStat(a.router, "members", member{"rv.msg", "dq.local", id, 5, 2000, 6000, 50, 5000, 10000, true})
	}

	send, want := []string{"send", "rv.msg"}, []string{}
	for i := range 30 {
		send, want = append(send, strconv.Itoa(i)), append(want, "got "+strconv.Itoa(i)+"\n")
	}
	b.run(send...)
	stopWork(workers...)
	assert.ElementsMatch(t, want, linesPrinted(workers), "each task is done once")
	for i := range workers {
		assert.NotEmpty(t, linesPrinted(workers[i:i+1]), "equals take turns, whichever router they are on")
	}
}

// The rows of "make bench" rest on backlogs, keys, and several members on a connection.
func TestLoadGeneratorOnQueues(t *testing.T) {
	r := startRouter(t, "[[address]]\nprefix = 'orders'\n[address.queue]\nordered = true\ntasks = 10\n")
	server := bench.Server{SendAt: bench.Endpoint{HostPort: r.address}}
	load := bench.DefaultLoad()
	load.WarmUp, load.Duration, load.Patience = 0, time.Nanosecond, patience
	load.To, load.Keys, load.Window, load.Links = "orders", 20, 100, 3

	inspections := 0
	_, err := bench.MeasureBacklogged(t.Context(), server, load, func() error {
		inspections++
		assert.Len(t, stat[struct{}](r, "members"), load.Links)
		return nil
	})
	require.NoError(t, err)
	assert.Equal(t, 2, inspections)
}

func TestKillingTheSchedulersRouterRepeatsOnlyItsOwnTasks(t *testing.T) {
	a, b, c := startTriangle(t, "[[address]]\nprefix = 'jobs'\n[address.queue]\ntasks = 8\nheartbeat = '200ms'\nactivation = '1s'\n")
	book := newLogbook(t)
	doomed := book.startWitness(witnessOrders{Name: "on-B", URL: b.url(), Address: "jobs?scheduler-weight=9"})
	heir := book.startWitness(witnessOrders{Name: "on-C", URL: c.url(), Address: "jobs?scheduler-weight=5"})
	third := book.startWitness(witnessOrders{Name: "on-A", URL: a.url(), Address: "jobs"})
	awaitStat(a.router, "queues", queueLeadership{doomed.name, 3})

	feed := book.startFeed(a.router, "jobs", 0, 100)
	book.awaitAccepted(300)
	heir.hold() // these two tasks run from one epoch into the next
	third.hold()
	orphan := doomed.hold()
	doomed.writeOff()
	book.await("another member to do the task of "+doomed.name, b.crash, func(e logEntry) bool {
		return e.deed == deedDid && e.number == orphan.number
	})
	book.awaitMoreAccepted(300)
	heir.tell(letGo)
	third.tell(letGo)
	sent := feed.finish(0)
	awaitStat(a.router, "queues", queueLeadership{heir.name, 2})
	for _, w := range []*witness{doomed, heir, third} {
		w.leave()
	}

	done, begunBySurvivor := map[int]bool{}, map[int]bool{}
	for _, e := range book.close() {
		switch {
		case e.deed == deedDid:
			done[e.number] = true
		case e.deed == deedAccepted:
			assert.True(t, done[e.number], "task %d was accepted before it was done", e.number)
		case e.deed == deedBegan && e.worker != doomed.name:
			assert.False(t, begunBySurvivor[e.number], "task %d was repeated, although its member lived", e.number)
			begunBySurvivor[e.number] = true
		}
	}
	assert.Len(t, done, sent, "every task is completed")
}

func TestRollingRestartOfWorkRepeatsNothing(t *testing.T) {
	requireShell(t)
	const (
		holdFile = "hold"
		script   = `echo "task $(cat), attempt $SIGNALBOX_ATTEMPT"; while [ -e hold ]; do echo holding >&2; sleep 0.05; done`
	)
	a, b, c := startTriangle(t, "")
	routers := []interior{a, b, c}
	var workers []*process
	start := func(at interior) {
		p := startSignalbox(t, "work", "jobs", "--tasks", "3", "--activation", "1m", "--url", at.url(), "--", "sh", "-c", script)
		p.awaitLog("joined the queue")
		workers = append(workers, p)
	}
	for _, r := range routers {
		start(r)
	}
	book := newLogbook(t)
	feed := book.startFeed(b.router, "jobs", 0, 20)

	// One of the three is the scheduler, so that is handed over too.
	for i, r := range routers {
		book.awaitMoreAccepted(20)
		old := workers[i]
		hold := filepath.Join(old.cmd.Dir, holdFile)
		require.NoError(t, os.WriteFile(hold, nil, 0o600))
		old.awaitLog("holding")
		old.signal(syscall.SIGTERM)
		old.awaitLog("leaving the queue")
		require.NoError(t, os.Remove(hold))
		assert.Zero(t, old.wait(), "the exit status of work")
		start(r)
	}
	book.awaitMoreAccepted(20)
	want := make([]string, feed.finish(0))
	stopWork(workers[len(routers):]...)

	for i := range want {
		want[i] = "task " + strconv.Itoa(i) + ", attempt 1\n"
	}
	assert.Equal(t, slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(linesPrinted(workers))))
}
