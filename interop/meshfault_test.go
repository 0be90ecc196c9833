package interop

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/bench"
	"github.com/signalbox-router/signalbox/internal/fault"
)

// impatient notices silence sooner than the default, yet bears with a busy machine.
const impatient = "[mesh]\nlink_timeout = '2s'\n" + explicit

func TestClientsDoNotNoticeTheLossOfATransitRouter(t *testing.T) {
	t.Parallel()
	for name, breakIt := range map[string]func(*router) error{
		"killed": func(r *router) error { return r.cmd.Process.Kill() },
		"frozen": func(r *router) error { return fault.Freeze(r.cmd.Process) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := startInterior(t, "A", impatient)
			transit := startInterior(t, "B", impatient+linkTo(a, 1))
			c := startInterior(t, "C", impatient+linkTo(transit, 1)+linkTo(a, 10))
			defer transit.crash()
			a.awaitRoute(route{ID: "C", Reachable: true, Cost: 2, NextHop: "B", Neighbour: true})
			c.awaitRoute(route{ID: "A", Reachable: true, Cost: 2, NextHop: "B", Neighbour: true})

			load := bench.DefaultLoad()
			load.WarmUp, load.Duration, load.Patience = 0, time.Nanosecond, patience
			across := bench.Server{SendAt: bench.Endpoint{HostPort: a.address}, ReceiveAt: bench.Endpoint{HostPort: c.address}}
			_, err := bench.MeasureGap(t.Context(), across, load, func() error {
				if err := breakIt(transit.router); err != nil {
					return err
				}
				a.awaitRoute(direct("C", 10))
				return nil
			})
			if errors.Is(err, errors.ErrUnsupported) {
				t.Skip("this system cannot freeze a process")
			}
			require.NoError(t, err, "every message arrives once, in order, and is accepted")
		})
	}
}

func TestStatAllGoesOnWithoutARouterThatDoesNotAnswer(t *testing.T) {
	t.Parallel()
	a := startInterior(t, "A", impatient)
	cable := startProxy(t, a)
	startInterior(t, "B", impatient, cable.Addr())
	startInterior(t, "C", impatient, a.meshAddress)
	a.awaitRoute(direct("B", 1))
	a.awaitRoute(direct("C", 1))

	cable.BlackHole()
	p := startSignalbox(t, "stat", "--all", "--url", a.url())
	assert.Equal(t, 1, p.wait())
	p.awaitLog(`the listing lacks 1 of 3 routers:\ncannot ask router "B": `)
	printed, _ := p.stdout.read()
	assert.Regexp(t, `^ROUTER .*\nA .*\nC .*\n$`, printed)
}

func TestPartitionAndHealing(t *testing.T) {
	t.Parallel()
	a := startInterior(t, "A", impatient)
	cable := startProxy(t, a)
	b := startInterior(t, "B", impatient, cable.Addr())
	onA := goAMQP.connect(t, a.router)
	out, in := onA.sender("far"), goAMQP.connect(t, b.router).receiver("far", 0)
	wantFlow(out, in, "before")

	in.grant(1)
	out.send(message{ID: "unsettled", Text: "cut off"})
	in.receive(1)
	cable.BlackHole()
	require.Equal(t, rejected("signalbox:in-doubt"), out.outcome().gist(), "its consumer's router is gone")
	a.awaitRoute(route{ID: "B"})
	b.awaitRoute(route{ID: "A"})
	wantFlow(onA.sender("near"), onA.receiver("near", 0), "meanwhile")

	cable.Heal()
	wantFlow(out, in, "after")
}

func TestRestartWithTheOldIDWhileTheOldConnectionLingers(t *testing.T) {
	t.Parallel()
	a := startInterior(t, "A", impatient)
	cable := startProxy(t, a)
	old := startInterior(t, "B", impatient, cable.Addr())
	out := goAMQP.connect(t, a.router).sender("orders")
	wantFlow(out, goAMQP.connect(t, old.router).receiver("orders", 0), "before")

	cable.BlackHole() // so A does not see the socket close
	old.crash()
	restarted := startInterior(t, "B", impatient, a.meshAddress)
	in := goAMQP.connect(t, restarted.router).receiver("orders", 0)
	a.awaitLog(`msg="mesh link down" peer=B .*link_timeout`)
	a.awaitLog(`msg="router left" peer=B`) // until then, messages could go to the old one and be in doubt
	wantFlow(out, in, "after")
	wantSendToReachRecv(t, restarted.router, a.router, "back")
}

func TestEdgeFailsOver(t *testing.T) {
	t.Parallel()
	mesh := privateMesh(t)
	hub := startInterior(t, "H", mesh+explicit)
	uplinks := map[string]interior{
		"A": startInterior(t, "A", mesh+explicit, hub.meshAddress),
		"B": startInterior(t, "B", mesh+explicit, hub.meshAddress),
	}
	edge := startRouter(t, mesh+"role = 'edge'\n"+linkTo(uplinks["A"], 1)+linkTo(uplinks["B"], 1), "--id", "E")
	onEdge, onHub := goAMQP.connect(t, edge), goAMQP.connect(t, hub.router)
	up, upIn := onEdge.sender("up"), onHub.receiver("up", 0)
	down, downIn := onHub.sender("down"), onEdge.receiver("down", 0)
	wantFlow(up, upIn, "before")
	wantFlow(down, downIn, "before")
	for id := range uplinks {
		edge.awaitLog(`msg="mesh link up" peer=` + id)
		hub.awaitRoute(direct(id, 1))
	}

	routes := stat[route](edge, "routers")
	active := routes[slices.IndexFunc(routes, func(r route) bool { return r.ID == "H" })].NextHop
	spare := map[string]string{"A": "B", "B": "A"}[active]
	edge.awaitRoute(route{ID: spare, Reachable: true, Cost: 3, NextHop: active, Neighbour: true}) // the spare carries nothing
	uplinks[active].crash()
	wantFlow(up, upIn, "after")
	wantFlow(down, downIn, "after")
	edge.awaitRoute(route{ID: "H", Reachable: true, Cost: 2, NextHop: spare})

	uplinks[spare].crash()
	edge.awaitRoute(route{ID: "H"})
	wantFlow(onEdge.sender("local"), onEdge.receiver("local", 0), "alone")
}
