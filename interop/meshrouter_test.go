package interop

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/fault"
)

// forbearing keeps a starved machine from passing for a partition, in which messages may rightly be in doubt.
// A router that is killed is missed at once all the same.
const forbearing = "[mesh]\nlink_timeout = '30s'\n"

// explicit, within [mesh], leaves a router only the links that it is told to have.
const explicit = "topology = 'explicit'\n"

// privateMesh begins a [mesh] with a secret of its own, so that no other test's router can join, whatever ports are used again.
func privateMesh(t *testing.T) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "mesh.key")
	require.NoError(t, os.WriteFile(file, []byte(rand.Text()), 0o600))
	return fmt.Sprintf("%ssecret_file = %q\n", forbearing, file)
}

// An interior is a router that others can join.
type interior struct {
	*router
	meshAddress string
}

// startInterior runs a router that joins the given mesh addresses. It does not wait for the links.
func startInterior(t *testing.T, id, config string, join ...string) interior {
	t.Helper()
	flags := []string{"--id", id, "--mesh", "127.0.0.1:0"}
	for _, address := range join {
		flags = append(flags, "--join", address)
	}
	r := startRouter(t, config, flags...)
	return interior{r, r.awaitLog(`msg="mesh listening" address=(\S+)\s`)[1]}
}

// startChain runs A, B and C in a row, each with the given address rules.
func startChain(t *testing.T, rules string) (a, b, c interior) {
	t.Helper()
	a = startInterior(t, "A", forbearing+explicit+rules)
	b = startInterior(t, "B", forbearing+explicit+rules, a.meshAddress)
	return a, b, startInterior(t, "C", forbearing+explicit+rules, b.meshAddress)
}

func linkTo(to interior, cost int) string {
	return fmt.Sprintf("[[mesh.link]]\nto = %q\ncost = %d\n", to.meshAddress, cost)
}

func startProxy(t *testing.T, to interior) *fault.Proxy {
	t.Helper()
	proxy, err := fault.NewProxy(to.meshAddress)
	require.NoError(t, err)
	t.Cleanup(proxy.Close)
	return proxy
}

// run runs a client command against the router, and returns what it printed. It must succeed.
func (r *router) run(args ...string) string {
	r.t.Helper()
	p := startSignalbox(r.t, append(args, "--url", r.url())...)
	require.Zero(r.t, p.wait(), "the exit status of %v", args)
	printed, _ := p.stdout.read()
	return printed
}

// stat returns a view of "signalbox stat". The type of a row chooses the fields.
func stat[Row any](r *router, view string) (rows []Row) {
	r.t.Helper()
	require.NoError(r.t, json.Unmarshal([]byte(r.run("stat", view, "--json")), &rows))
	return rows
}

// awaitStat waits until a view has the wanted row.
func awaitStat[Row comparable](r *router, view string, want Row) {
	r.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
		rows := stat[Row](r, view)
		if slices.Contains(rows, want) {
			return
		}
		require.True(r.t, time.Now().Before(deadline), "stat %s has no row %+v, but %+v", view, want, rows)
	}
}

type route struct {
	ID        string `json:"id"`
	Reachable bool   `json:"reachable"`
	Cost      int    `json:"cost"`
	NextHop   string `json:"next_hop"`
	Neighbour bool   `json:"neighbour"`
}

func direct(id string, cost int) route { return route{id, true, cost, id, true} }

func (r *router) awaitRoute(want route) {
	r.t.Helper()
	awaitStat(r, "routers", want)
}

// awaitConsumers waits until the router knows of n consumers of an address that one of its own clients uses.
func (r *router) awaitConsumers(address string, n int) {
	r.t.Helper()
	awaitStat(r, "addresses", struct {
		Address   string `json:"address"`
		Consumers int    `json:"consumers"`
	}{address, n})
}

// wantSendToReachRecv runs "signalbox send" at one router, and "signalbox recv" at another.
func wantSendToReachRecv(t *testing.T, from, to *router, address string) {
	t.Helper()
	recv := startSignalbox(t, "recv", address, "--count", "2", "--url", to.url())
	from.run("send", address, "hello", "again")
	assert.Zero(t, recv.wait())
	printed, _ := recv.stdout.read()
	assert.Equal(t, "hello\nagain\n", printed)
}

// wantFlow sends messages on a link, and checks that just those arrive at another, in order.
func wantFlow(from sender, to receiver, prefix string) {
	from.t.Helper()
	messages := numbered(prefix, 20)
	to.grant(len(messages))
	from.send(messages...)
	require.Equal(from.t, messages, to.accept(len(messages)))
	from.wantAccepted(messages...)
}
