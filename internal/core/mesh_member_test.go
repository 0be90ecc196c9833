package core_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/coretest"
)

func TestMeshListsItsRouters(t *testing.T) {
	r, cables := triangle(t)
	edge, _ := branch(r[2], coretest.Edge(), coretest.ID("E"))
	r[0].Do(func(c *core.Core, now time.Time) {
		c.SetRoster([]core.Member{{ID: "R1", RuleDigest: "x"}, {ID: "R2", RuleDigest: "x", Zone: "west"}, {ID: "R3", RuleDigest: "y"}}, now)
	})
	assert.Equal(t, []core.RouteInfo{
		{ID: "E", Boot: edge.Config.Mesh.Boot, Edge: true, Reachable: true, Cost: 3, NextHop: "R2"},
		{ID: "R1", Boot: r[0].Config.Mesh.Boot, Self: true, Reachable: true, InRoster: true},
		{ID: "R2", Boot: r[1].Config.Mesh.Boot, Reachable: true, Neighbor: true, Cost: 1, NextHop: "R2", InRoster: true, Zone: "west"},
		{ID: "R3", Boot: r[2].Config.Mesh.Boot, Reachable: true, Neighbor: true, Cost: 2, NextHop: "R2", InRoster: true, RulesDiffer: true},
	}, r[0].Core.Routers())
	wantLogged(t, r[0], "another router's address rules differ from this one's: give all routers the same [[address]] tables", "peer=R3")

	changes := r[0].Core.MeshChanges()
	r[0].Sleep(time.Minute)
	assert.Equal(t, changes, r[0].Core.MeshChanges(), "nothing has changed")
	cables[1].Cut()
	r[0].Converge()
	assert.Greater(t, r[0].Core.MeshChanges(), changes, "a route has changed")
}

func TestMeshToleratesParallelLinks(t *testing.T) {
	r, cables := chain(t, 2)
	spare := r[0].Join(r[1], r[0])
	c, s := startAcceptor(r[1], "orders"), newTrickle(r[0], "orders")
	setAll([]*coretest.Cable{cables[0], spare}, coretest.Delay(7*time.Millisecond))
	s.run(100 * time.Millisecond)
	cables[0].Cut()
	s.run(100 * time.Millisecond)
	s.wantAllAt(t, c)
}

func TestMeshRefusesATwin(t *testing.T) {
	for name, id := range map[string]string{"of the router that it dials": "R1", "of a neighbour": "R2", "of a distant router": "R3"} {
		t.Run(name, func(t *testing.T) {
			r, _ := chain(t, 3)
			_, cable := branch(r[0], coretest.ID(id))
			require.ErrorContains(t, cable.Refusal, `has the id "`+id+`"`)
			require.ErrorContains(t, cable.Refusal, "--id")
			wantPath(r[0], r[2], "the mesh carries on")
		})
	}
}

func TestMeshesThatMergeKeepTheOlderTwin(t *testing.T) {
	left, _ := chain(t, 2)
	right, _ := left[0].Chain(2)
	older, _ := branch(left[0], coretest.ID("twin"))
	younger, toYounger := branch(right[1], coretest.ID("twin"))
	toYounger.Set(coretest.Redial(time.Second))
	consumers, s := oneOnEach("orders", older, younger), right[1].Sender("orders")

	older.Join(left[1], right[0])
	older.Sleep(5 * time.Second)
	wantLogged(t, right[1], "mesh link down", "ERROR", `has the id "twin"`)
	require.ErrorContains(t, toYounger.Refusal, `has the id "twin"`)
	for _, r := range append(left, right...) {
		assert.Equal(t, older.Config.Mesh.Boot, r.Route("twin").Boot, r.Config.ID)
	}
	s.Send("one")
	assert.Equal(t, []int{1, 0}, shares(consumers))
	wantPath(older, right[1], "the mesh carries on")
}

func TestMeshAdmitsARestartedRouterOnceItsFormerRunHasTimedOut(t *testing.T) {
	r, cables := chain(t, 2)
	cables[0].BlackHole()
	r[1].Restart()
	cable := r[0].Join(r[1], r[0], coretest.Redial(100*time.Millisecond))
	require.ErrorContains(t, cable.Refusal, "just restarted")
	r[0].Sleep(coretest.DefaultLinkTimeout + 200*time.Millisecond)
	wantPath(r[0], r[1], "the new run is admitted")
}

func TestMeshForgetsARouterThatIsOutOfReachAndOutOfTheRoster(t *testing.T) {
	r, _ := chain(t, 4)
	setRoster := func(ids ...string) {
		var members []core.Member
		for _, id := range ids {
			members = append(members, core.Member{ID: id})
		}
		r[0].Do(func(c *core.Core, now time.Time) { c.SetRoster(members, now) })
	}
	setRoster("R1", "R3")
	r[2].Crash()
	r[0].Sleep(time.Minute - time.Second)
	assert.Equal(t, "R4", r[0].Route("R4").ID, "a minute has not passed")

	r[0].Sleep(2 * time.Second)
	assert.Zero(t, r[0].Route("R4"))
	assert.Equal(t, "R3", r[0].Route("R3").ID, "the roster has it")
	assert.True(t, r[0].Route("R2").Reachable, "the roster withdraws no route")
	setRoster("R1")
	assert.Zero(t, r[0].Route("R3"))
}

func TestMeshRepairFetchesWhatFloodingMissed(t *testing.T) {
	r, cables := chain(t, 3)
	s := r[0].Sender("orders")
	cables[0].Corrupt(r[1], func(frames []byte) { frames[0] = 1 }) // the delta becomes a heartbeat
	c := r[2].Consumer("orders")
	r[0].Sleep(10 * time.Second)
	s.WantCredit("the news was lost", 0)

	repair := func(digest []byte) { r[0].Do(func(c *core.Core, now time.Time) { c.RepairMesh(digest, now) }) }
	repair([]byte("junk"))
	repair(r[2].Core.MeshDigest())
	s.Send("one")
	c.Credit(1).WantMessage("its entry was fetched", "one")

	before := cables[0].BytesFrom(r[0])
	repair(r[2].Core.MeshDigest())
	assert.Equal(t, before, cables[0].BytesFrom(r[0]), "nothing is missing any more")
}

func TestMeshRoutesDatagrams(t *testing.T) {
	r, _ := chain(t, 3)
	largest, payload := make([]byte, 64*kib), []byte("first")
	r[0].Do(func(c *core.Core, now time.Time) {
		c.SendDatagram("R3", payload, now)
		clear(payload)
		c.SendDatagram("R9", []byte("to nobody"), now)
		c.SendDatagram("R3", make([]byte, 64*kib+1), now)
		c.SendDatagram("R3", largest, now)
	})
	assert.Equal(t, []core.Datagram{{From: "R1", Payload: []byte("first")}, {From: "R1", Payload: largest}}, r[2].Core.TakeDatagrams())
	assert.Empty(t, r[2].Core.TakeDatagrams())
	assert.Empty(t, r[1].Core.TakeDatagrams())
}

// edgeWithTwoUplinks returns a chain of three, and an edge with a cable to each end. The second is the dearer.
func edgeWithTwoUplinks(t *testing.T) (r []*coretest.Router, cables []*coretest.Cable, edge *coretest.Router, uplinks []*coretest.Cable) {
	t.Helper()
	r, cables = chain(t, 3)
	edge, first := branch(r[0], coretest.Edge(), coretest.ID("E"))
	second := edge.Join(edge, r[2], coretest.Cost(2))
	edge.Converge()
	return r, cables, edge, []*coretest.Cable{first, second}
}

func TestMeshEdgeUsesOneUplinkAtATime(t *testing.T) {
	r, _, edge, uplinks := edgeWithTwoUplinks(t)
	hops := func() []string { return []string{edge.Route("R3").NextHop, r[2].Route("E").NextHop} }
	assert.Equal(t, []string{"R1", "R2"}, hops(), "not even for the other's own router")
	wantPath(edge, r[2], "it has an uplink")

	uplinks[0].Cut()
	edge.Converge()
	uplinks[0].Restore()
	edge.Converge()
	assert.Equal(t, []string{"R3", "E"}, hops(), "an uplink stays until it fails")
	wantPath(r[0], edge, "it has an uplink")
}

func TestMeshEdgeFailsOverUnnoticed(t *testing.T) {
	for name, fault := range map[string]func(*coretest.Router){"killed": (*coretest.Router).Crash, "frozen": (*coretest.Router).Freeze} {
		t.Run(name, func(t *testing.T) {
			r, cables, edge, uplinks := edgeWithTwoUplinks(t)
			above, below := startAcceptor(r[1], "up"), startAcceptor(edge, "down")
			up, down := newTrickle(edge, "up"), newTrickle(r[1], "down")
			setAll(append(cables, uplinks...), coretest.Delay(7*time.Millisecond))
			for i := range 40 {
				if up.run(50 * time.Millisecond); i == 2 {
					fault(r[0])
				}
				down.run(50 * time.Millisecond)
			}
			up.wantAllAt(t, above)
			down.wantAllAt(t, below)
		})
	}
}

func TestMeshEdgeCarriesNoTransit(t *testing.T) {
	r, cables, edge, _ := edgeWithTwoUplinks(t)
	cables[1].Cut()
	r[2].Consumer("orders")
	edge.Sleep(2 * leaveAfter)
	assert.False(t, r[0].Route("R3").Reachable)
	assert.False(t, r[2].Route("R1").Reachable)
	r[0].Sender("orders").WantCredit("the only way leads through an edge", 0)
}

func TestMeshEdgeServesItsOwnClientsWithoutAnUplink(t *testing.T) {
	r, _ := chain(t, 1)
	edge, uplink := branch(r[0], coretest.Edge())
	sibling, _ := branch(r[0], coretest.Edge())
	consumers, s := oneOnEach("orders", edge, sibling), edge.Sender("orders")
	uplink.Cut()
	s.Send("1")
	consumers[0].WantMessage("it is local", "1").Accept()
	edge.Sleep(2 * leaveAfter)
	sent := s.Send("2")
	consumers[0].WantMessage("it is local", "2").Accept()
	sent.WantAccepted("the only consumer in reach accepted")

	uplink.Restore()
	edge.Converge()
	s.Send("3")
	consumers[1].WantMessages("the uplink is back", "3")
}

func TestMeshEdgeJoinsOnlyInteriorRoutersAndUnderItsOwnID(t *testing.T) {
	r, _ := chain(t, 2)
	edge, _ := branch(r[0], coretest.Edge())
	_, cable := branch(edge, coretest.Edge())
	require.ErrorContains(t, cable.Refusal, "both edge routers")

	r[1].Crash()
	edge.Sleep(2 * leaveAfter)
	_, cable = branch(r[0], coretest.Edge(), coretest.ID("R2"))
	require.ErrorContains(t, cable.Refusal, "has the id of an interior one")
}

func TestMeshEdgeCannotKeepAnInteriorRouterOut(t *testing.T) {
	r, _ := chain(t, 2)
	_, toEdge := branch(r[0], coretest.Edge(), coretest.ID("twin"))
	interior, cable := branch(r[1], coretest.ID("twin"))
	require.NoError(t, cable.Refusal)
	assert.False(t, toEdge.Up())
	wantPath(r[0], interior, "the id is the interior router's")
}

func TestMeshEdgeFailsOverToAPartThatItHasForgotten(t *testing.T) {
	w := coretest.NewWorld(t)
	near, far := w.NewRouter(coretest.Interior()), w.NewRouter(coretest.Interior())
	beyond, _ := branch(far)
	edge := w.NewRouter(coretest.Edge())
	uplink := w.Join(edge, near)
	w.Join(edge, far, coretest.Cost(5))
	w.Sleep(2 * time.Minute)
	require.Len(t, edge.Core.Routers(), 2, "an edge joins no parts, so the far one is out of reach")

	uplink.Cut()
	w.Sleep(time.Second)
	wantPath(edge, beyond, "no advert there has changed, so the edge has to ask for them")
}
