package demo

import (
	"context"
	"encoding/json"
	"log"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

const patience = time.Minute

func TestMain(m *testing.M) {
	m.Run()
	// A gossip probe outlives its router until it times out, which is longer than goleak waits.
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		if goleak.Find() == nil {
			return
		}
	}
	log.Fatal(goleak.Find())
}

// A viewer sees a demo as its user does: by its lines, and by the console's API.
type viewer struct {
	*demo
	t     *testing.T
	lines strings.Builder
	http  http.Client
}

func view(t *testing.T, p ports) *viewer {
	t.Helper()
	v := &viewer{t: t, http: http.Client{Transport: &http.Transport{DisableKeepAlives: true}}}
	var err error
	v.demo, err = start(&v.lines, p)
	require.NoError(t, err)
	t.Cleanup(v.stop)
	return v
}

func (v *viewer) await(what string, isSo func() bool) {
	v.t.Helper()
	require.Eventually(v.t, isSo, patience, 50*time.Millisecond, what)
}

func (v *viewer) awaitLine(part string) {
	v.t.Helper()
	v.await("a line with "+part, func() bool {
		v.outMu.Lock()
		defer v.outMu.Unlock()
		return strings.Contains(v.lines.String(), part)
	})
}

func awaitRow[Row comparable](v *viewer, listing string, want Row) {
	v.t.Helper()
	v.await("a row of "+listing, func() bool {
		response, err := v.http.Get(v.consoleURL() + "api/v1/" + listing)
		if err != nil {
			return false
		}
		defer response.Body.Close()
		var page struct{ Items []Row }
		return json.NewDecoder(response.Body).Decode(&page) == nil && slices.Contains(page.Items, want)
	})
}

func TestParkedKeyCanBeRetriedWithoutLoggingIn(t *testing.T) {
	t.Parallel()
	v := view(t, ports{})
	awaitRow(v, "queues?address=orders", struct{ Scheduler, State string }{"booker-1", "serving"})
	require.NoError(t, v.parkKey(t.Context()))
	awaitRow(v, "keys", struct{ Key, State string }{parkedKey, "parked"})

	v.await("a retry to be taken, which it is not during an election", func() bool {
		response, err := v.http.Post(v.consoleURL()+"api/v1/queues/retry", "application/json",
			strings.NewReader(`{"address": "orders", "key": "`+parkedKey+`"}`))
		if err != nil {
			return false
		}
		defer response.Body.Close()
		return response.StatusCode == http.StatusOK
	})
	v.awaitLine(parkedKey + " goes on")

	require.NoError(t, v.switchLanes(t.Context()))
	awaitRow(v, "queues?address=orders", struct{ Lanes int }{manyLanes})
	v.awaitLine("switches to 8 lanes")
}

func TestSchedulerFailsOverAndOsloComesBack(t *testing.T) {
	t.Parallel()
	type scheduler struct{ Scheduler string }
	type route struct {
		ID        string
		Reachable bool
	}
	v := view(t, ports{})
	awaitRow(v, "queues?address=thumbnails", scheduler{"resizer-3"})
	require.NoError(t, v.failOslo(t.Context()))
	awaitRow(v, "queues?address=thumbnails", scheduler{"resizer-2"})
	require.NoError(t, v.restartOslo(t.Context()))
	awaitRow(v, "routers", route{"oslo", true})
	awaitRow(v, "members?address=thumbnails", struct{ Name string }{"resizer-3"})
}

func TestPortsThatAreTakenAreLeftAlone(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", anyPort)
	require.NoError(t, err)
	defer taken.Close()
	port := taken.Addr().(*net.TCPAddr).Port

	v := view(t, ports{port, port, port, port})
	v.introduce()
	v.awaitLine("The console is at " + v.consoleURL())
	awaitRow(v, "router", struct{ ID string }{"london"})

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	assert.NoError(t, v.play(ended), "an interrupt is the ordinary end")
}
