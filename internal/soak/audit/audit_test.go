package audit

import (
	"bytes"
	"encoding/json"
	"go/build"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestImportsOnlyTheStandardLibrary(t *testing.T) {
	pkg, err := build.ImportDir(".", 0)
	require.NoError(t, err)
	for _, path := range pkg.Imports {
		assert.NotContains(t, path, ".")
	}
}

func TestOneConsumerForEachMessage(t *testing.T) {
	inDoubt := func(r *run) { r.send(10, 119, InDoubt, 124); r.handle("x", 10, 119.5, Accepted) }
	swapped := func(r *run) {
		r.send(10, 119, Accepted, 125)
		r.send(11, 119.1, Accepted, 125)
		r.handle("x", 11, 123, Accepted)
		r.handle("x", 10, 124, Accepted)
	}
	checkStories(t, Stream{}, []story{
		{"nothing happens", "", func(*run) {}},
		{"accepted by nobody", Lost, func(r *run) { r.send(10, 110, Accepted, 111) }},
		{"no fault excuses a loss", Lost, func(r *run) { r.send(10, 119, Accepted, 121); r.fault(Kill, "b", "c") }},
		{"accepted too soon", Lost, func(r *run) { r.send(10, 110, Accepted, 111); r.handle("x", 10, 112, Accepted) }},
		{"rejection turned into acceptance", Lost, func(r *run) { r.send(10, 110, Accepted, 112); r.handle("x", 10, 111, Rejected) }},
		{"acceptance turned into rejection", FalseOutcome, func(r *run) { r.send(10, 110, Rejected, 112); r.handle("x", 10, 111, Accepted) }},
		{"no outcome", Unsettled, func(r *run) { r.send(10, 110, "", 111) }},
		{"an outcome after the rest", Unsettled, func(r *run) { r.send(10, 99, LinkLost, 121) }},
		{"an unknown outcome", Unexplained, func(r *run) { r.send(10, 110, "amqp:decode-error", 111) }},
		{"delivered twice", Repeated, func(r *run) { inDoubt(r); r.handle("y", 10, 123, Accepted); r.fault(Kill, "b", "c") }},
		{"never sent", Corrupt, func(r *run) { r.handle("x", 10, 110, Accepted) }},
		{"another body", Corrupt, func(r *run) { r.send(10, 110, LinkLost, 112); r.handle("x", 10, 111, Accepted).Checksum++ }},

		{"in doubt for nothing", Unexplained, inDoubt},
		{"in doubt when its consumer's router dies", "", func(r *run) { inDoubt(r); r.fault(Kill, "b") }},
		{"in doubt when another consumer's does", Unexplained, func(r *run) { inDoubt(r); r.fault(Kill, "c") }},
		{"in doubt long after", Unexplained, func(r *run) { r.send(10, 140, InDoubt, 141); r.fault(Kill, "b") }},
		{"in doubt when its consumer dies", "", func(r *run) { inDoubt(r); r.fault(Drop).Clients = []string{"x"} }},
		{"in doubt with a path left", Unexplained, func(r *run) { inDoubt(r); r.cut("a", "b", "c") }},
		{"in doubt with only an edge between", "", func(r *run) { inDoubt(r); r.cut("a", "b", "c"); r.fault(Freeze, "d") }},
		{"in doubt by a reload", Unexplained, func(r *run) { inDoubt(r); r.fault(Reload, "a", "b") }},
		{"undelivered with no consumer", "", func(r *run) { r.send(10, 119, Undelivered, 124); r.fault(Kill, "b", "c") }},
		{"undelivered with one left", Unexplained, func(r *run) { r.send(10, 119, Undelivered, 124); r.fault(Kill, "b") }},
		{"undelivered, but delivered", FalseOutcome, func(r *run) {
			r.send(10, 119, Undelivered, 124)
			r.handle("x", 10, 120, Accepted)
			r.fault(Kill, "b", "c")
		}},

		{"swapped", Disordered, swapped},
		{"swapped by a transit router's death", Disordered, func(r *run) { swapped(r); r.fault(Kill, "d") }},
		{"late after waiting for a consumer that left", "", func(r *run) { swapped(r); r.fault(Kill, "c") }},
	})
}

func TestTakingBack(t *testing.T) {
	swapped := func(r *run, took float64) {
		r.send(10, 121, Accepted, 121+took)
		r.send(11, 121.01, Accepted, 121.1)
		r.handle("x", 11, 121.02, Accepted).At = at(121.05)
		r.handle("x", 10, 121.03, Accepted).At = at(121.05)
	}
	checkStories(t, Stream{TakesBack: true}, []story{
		{"swapped while all is quick", Disordered, func(r *run) { swapped(r, 0.1) }},
		{"swapped after a wait", "", func(r *run) { swapped(r, 0.3) }},
		{"swapped under a delay", "", func(r *run) { swapped(r, 0.1); r.fault(Delay) }},
	})
}

func TestCopies(t *testing.T) {
	onlyX := func(r *run, outcome Outcome) { r.send(10, 119, outcome, 121); r.handle("x", 10, 120, Accepted) }
	stream := Stream{Consumers: []Client{{Name: "x", Router: "b", Group: "x"}, {Name: "y", Router: "edge", Group: "y"}}}
	checkStories(t, stream, []story{
		{"one is missing", Lost, func(r *run) { onlyX(r, Accepted) }},
		{"a pre-settled one is missing", Lost, func(r *run) { onlyX(r, Written) }},
		{"its edge was frozen", "", func(r *run) { onlyX(r, Accepted); r.fault(Freeze, "edge") }},
		{"its edge had another uplink", Lost, func(r *run) { onlyX(r, Accepted); r.cut("edge", "a", "b", "c") }},
		{"its edge had none", "", func(r *run) { onlyX(r, Accepted); r.cut("edge", "a", "b", "c", "d") }},
		{"its edge's uplink may have been cut off", "", func(r *run) { onlyX(r, Accepted); r.cut("d", "a", "b", "c") }},
	})
}

func TestQueue(t *testing.T) {
	twice := func(r *run, first Outcome) {
		r.send(10, 119, Accepted, 140)
		r.handle("x", 10, 119.5, first)
		r.handle("y", 10, 135, Accepted)
	}
	checkStories(t, Stream{Queue: true}, []story{
		{"never completed", Lost, func(r *run) { r.send(10, 110, Accepted, 112); r.handle("x", 10, 111, Retry) }},
		{"retried", "", func(r *run) { twice(r, Retry) }},
		{"timed out", "", func(r *run) { twice(r, Overdue) }},
		{"repeated for nothing", Repeated, func(r *run) { twice(r, Accepted) }},
		{"repeated when its member's router dies", "", func(r *run) { twice(r, Accepted); r.fault(Kill, "b") }},
		{"repeated when the scheduler's does", Repeated, func(r *run) { twice(r, Accepted); r.fault(Kill, "c") }},
		{"repeated by a drain that ends in time", Repeated, func(r *run) { twice(r, Accepted); r.fault(Restart, "b") }},
		{"repeated by one that does not", "", func(r *run) { twice(r, Accepted); r.fault(Restart, "b").Late = true }},
		{"given up with a member left", Unexplained, func(r *run) { r.send(10, 119, InDoubt, 124); r.fault(Kill, "b") }},
	})
}

func TestTwoQueues(t *testing.T) {
	onlyX := func(r *run) { r.send(10, 121, Accepted, 123); r.handle("x", 10, 122, Accepted) }
	stream := Stream{Queue: true, Consumers: []Client{{Name: "x", Router: "b", Group: "x"}, {Name: "y", Router: "c", Group: "y"}}}
	checkStories(t, stream, []story{
		{"only one has completed", Lost, onlyX},
		{"the other was out of reach", "", func(r *run) { onlyX(r); r.fault(Kill, "c") }},
		{"neither has", Lost, func(r *run) { r.send(10, 121, Accepted, 123); r.fault(Kill, "b", "c") }},
	})
}

func TestStoredQueue(t *testing.T) {
	resent := func(r *run) {
		r.send(10, 119, LinkLost, 120)
		r.handle("x", 10, 119.5, Accepted)
		r.sendTry(ID{"s", 10, 1}, 123, Accepted, 124)
		r.fault(Kill, "a")
	}
	checkStories(t, Stream{Queue: true, Stored: true, Dedupes: true}, []story{
		{"completed later", "", func(r *run) { r.send(10, 110, Accepted, 111); r.handle("x", 10, 160, Accepted) }},
		{"gone in a crash", Lost, func(r *run) { r.send(10, 110, Accepted, 111); r.fault(Kill, "a") }},
		{"sent again and recognised", "", resent},
		{"sent again and repeated", Repeated, func(r *run) { resent(r); r.handle("x", 10, 125, Accepted).Try = 1 }},
		{"not adopted", Repeated, func(r *run) { resent(r); r.handle("y", 10, 125, Accepted) }},
	})
}

func TestOrderedQueue(t *testing.T) {
	sendTwo := func(r *run) { r.send(10, 118, Accepted, 150); r.send(11, 118.1, Accepted, 150) }
	bothAt := func(r *run, consumer string, began float64) {
		r.handle(consumer, 10, began, Accepted)
		r.handle(consumer, 11, began+1, Accepted)
	}
	checkStories(t, Stream{Queue: true, Ordered: true}, []story{
		{"in order", "", func(r *run) { sendTwo(r); bothAt(r, "x", 119) }},
		{"past a failure", Disordered, func(r *run) {
			sendTwo(r)
			r.handle("x", 10, 119, Retry)
			r.handle("x", 11, 120, Retry)
			bothAt(r, "y", 121)
		}},
		{"at two members", Disordered, func(r *run) { sendTwo(r); r.handle("x", 10, 119, Retry); bothAt(r, "y", 119.1) }},
		{"a lower fence", Disordered, func(r *run) { sendTwo(r); r.handle("x", 10, 119, Retry).Fence = fence(130, 0); bothAt(r, "y", 120) }},
		{"a stale attempt is fenced off", "", func(r *run) {
			sendTwo(r)
			bothAt(r, "y", 121)
			r.handle("x", 10, 123, Accepted).Fence = fence(119, 0)
			r.fault(Freeze, "b")
		}},
		{"back behind the last task", Disordered, func(r *run) { sendTwo(r); bothAt(r, "x", 119); bothAt(r, "y", 125); r.fault(Kill, "b") }},
		{"back within the last package", "", func(r *run) {
			sendTwo(r)
			r.handle("x", 10, 119, Accepted)
			r.handle("x", 11, 120, Accepted).Fence = fence(119, 1)
			bothAt(r, "y", 125)
			r.fault(Kill, "b")
		}},
	})
}

func TestRunAsAWhole(t *testing.T) {
	detach := func(r *run) { r.note("x", Event{At: at(121), Kind: Detached}) }
	relink := func(r *run) { detach(r); r.note("x", Event{At: at(123), Kind: Attached}) }
	checkStories(t, Stream{}, []story{
		{"a link ends for nothing", Unexplained, relink},
		{"a link ends with its router", "", func(r *run) { relink(r); r.fault(Restart, "b") }},
		{"a link never comes back", Stuck, func(r *run) { detach(r); r.fault(Restart, "b") }},
		{"nothing flows after the faults", Stuck, func(r *run) { r.rests[1].Mended = at(199) }},
		{"little gets through", Stuck, func(r *run) {
			for n := range 3 {
				r.send(10+n, 120, LinkLost, 121)
			}
		}},
		{"faults excuse everything", Vacuous, func(r *run) { *r.fault(Stall) = Fault{Kind: Stall, End: at(200), Routers: []string{"a"}} }},
		{"a kind of fault is missing", Vacuous, func(r *run) { r.faults = r.faults[1:] }},
		{"a router exits", RouterFailed, func(r *run) { r.fault(Failure, "b") }},
		{"a router keeps a message", Unsettled, func(r *run) { r.rests[0].Samples[1].Buffered = 400 }},
		{"a router keeps a task", Unsettled, func(r *run) { r.rests[1].Samples[1].Tasks = 1 }},
		{"the heap grows", Leak, func(r *run) { r.rests[1].Samples[0].Heap += spareHeap + 1 }},
		{"a cache outgrows its limit", Leak, func(r *run) { r.rests[1].Samples[0].Cached = maxCached + 1 }},
		{"goroutines pile up", Leak, func(r *run) { r.rests[1].Samples[0].Goroutines += spareGoroutines + 1 }},
		{"tables stay open", Leak, func(r *run) { r.rests[1].Samples[0].Tables = maxTables + 1 }},
		{"files stay open", Leak, func(r *run) { r.rests[1].Samples[0].Files += spareFiles + 1 }},
		{"a link is left over", Leak, func(r *run) { r.rests[1].Samples[0].Links++ }},
		{"every router was started anew", Vacuous, func(r *run) {
			for i := range r.rests[1].Samples {
				r.rests[1].Samples[i].Started = at(150)
			}
		}},
	})
}

func TestChecksAFolder(t *testing.T) {
	r, dir := newRun(Stream{Name: "orders"}), t.TempDir()
	r.send(10, 110, Accepted, 111)
	writeLines(t, dir, PlanFile, []Plan{r.plan})
	writeLines(t, dir, FaultsFile, r.faults)
	writeLines(t, dir, RestsFile, r.rests)
	for client := range r.events {
		events, _ := r.eventsOf(client)
		writeLines(t, dir, ClientFile(client), events)
	}

	report, err := Check(dir)
	require.NoError(t, err)
	assert.False(t, report.Passed())
	var out strings.Builder
	report.Print(&out)
	assert.Regexp(t, `(?s)\norders +7 +7 +7 +0 +0 +6 +0\n.*\nlost: 1\n  no consumer had accepted s #10 .*\nFAIL`, out.String())

	require.NoError(t, os.Remove(filepath.Join(dir, ClientFile("y"))))
	_, err = Check(dir)
	assert.ErrorIs(t, err, os.ErrNotExist, "missing records must not pass for none")
}

func writeLines[T any](t *testing.T, dir, name string, values []T) {
	t.Helper()
	var lines bytes.Buffer
	for _, value := range values {
		require.NoError(t, json.NewEncoder(&lines).Encode(value))
	}
	path := filepath.Join(dir, name)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, lines.Bytes(), 0o600))
}
