package router

import (
	"context"
	"fmt"
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMeshOfThreeFromOneSeedBecomesFull(t *testing.T) {
	m := newTestMesh(t)
	a := m.start("A", "")
	b := m.start("B", "join = '%s'", a.MeshAddr())
	c := m.start("C", "join = '%s'", a.MeshAddr())
	for _, r := range []*meshRouter{a, b, c} {
		for _, other := range []*meshRouter{a, b, c} {
			if r != other {
				r.awaitRoute(other.id, other.id, 1)
				m.await("the roster fills", func() bool { return r.route(other.id).InRoster })
			}
		}
		assert.Equal(t, 1, r.logged(`msg="mesh listening" address=`+r.MeshAddr().String()))
		assert.Zero(t, r.logged("level=WARN"))
	}
	b.wantDeliveryAt(c)

	a.stop()
	m.await("the seed leaves the roster", func() bool { return !b.route("A").InRoster })
	c.wantDeliveryAt(b)
}

func TestMeshExplicitChainInAnyOrder(t *testing.T) {
	m := newTestMesh(t)
	a := m.prepare("A", "topology = 'explicit'")
	b := m.prepare("B", "topology = 'explicit'\nlink = { to = '%s', cost = 5 }", a.MeshAddr())
	c := m.start("C", "topology = 'explicit'\njoin = '%s'", b.MeshAddr())
	b.serve()
	a.serve()
	a.awaitRoute("C", "B", 6)
	c.awaitRoute("A", "B", 6)
	m.await("the roster crosses B", func() bool { return a.route("C").InRoster && c.route("A").InRoster })
	a.wantDeliveryAt(c)
	assert.False(t, a.route("C").Neighbor)
}

func TestMeshCostsFollowZonesUnlessALinkSaysOtherwise(t *testing.T) {
	m := newTestMesh(t)
	a := m.start("A", "zone = 'eu'")
	b := m.start("B", "zone = 'eu'\njoin = '%s'", a.MeshAddr())
	c := m.start("C", "zone = 'us'\njoin = '%s'\nlink = { to = '%[1]s', cost = 50 }", a.MeshAddr())
	a.awaitRoute("B", "B", 1)
	b.awaitRoute("C", "C", 10)
	a.awaitRoute("C", "B", 11)
	c.awaitRoute("A", "B", 11)
	m.await("zones spread", func() bool { return a.route("C").Zone == "us" })
}

func TestMeshRoutersThatOnlyDialAreReached(t *testing.T) {
	m := newTestMesh(t)
	a := m.start("A", "")
	b := m.start("B", "join = '%s'", a.MeshAddr())
	config := withoutListener()
	config.Router.ID, config.Mesh = "Z", &MeshConfig{Join: []string{a.MeshAddr().String()}}
	z := serve(t, newRouter(t, config))
	assert.Nil(t, z.MeshAddr())
	b.awaitRoute("Z", "Z", 1)
}

func TestMeshWildcardListenAdvertisesTheAddressThatWasReached(t *testing.T) {
	m := newTestMesh(t)
	r := m.prepare("A", "listen = ':0'\nsecret_file = 'mesh.key'")
	port := r.MeshAddr().(*net.TCPAddr).Port
	local := &net.TCPAddr{IP: net.ParseIP("192.0.2.7"), Port: 1}
	assert.Equal(t, fmt.Sprint("192.0.2.7:", port), r.mesh.advertised(local))
}

func TestMeshJoinByNameSkipsItself(t *testing.T) {
	m := newTestMesh(t)
	routers := map[string]*meshRouter{}
	m.hooks.Resolve = func(context.Context, string) ([]string, error) { return []string{"A", "B"}, nil }
	m.hooks.Dial = func(ctx context.Context, address string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", routers[address].MeshAddr().String())
	}
	const text = "topology = 'explicit'\nsecret_file = 'mesh.key'\njoin = 'routers.test'"
	a, b := m.prepare("A", text), m.prepare("B", text)
	routers["A:7672"], routers["B:7672"] = a, b
	a.serve()
	b.serve()
	a.wantDeliveryAt(b)
	assert.Zero(t, a.logged("level=WARN")+b.logged("level=WARN"))
}

func TestMeshEdgeFailsOver(t *testing.T) {
	m := newTestMesh(t)
	a := m.start("A", "")
	b := m.start("B", "join = '%s'", a.MeshAddr())
	edge := m.start("E", "role = 'edge'\nlink = [{ to = '%s', cost = 1 }, { to = '%s', cost = 2 }]", a.MeshAddr(), b.MeshAddr())
	m.await("both uplinks are up", func() bool { return edge.logged("mesh link up") == 2 })
	assert.False(t, a.route("E").InRoster)
	m.await("an uplink is in use", func() bool { return a.route("E").NextHop == "E" || b.route("E").NextHop == "E" })
	if a.route("E").NextHop != "E" { // B answered first
		a, b = b, a
	}
	edge.wantDeliveryAt(b)

	a.stop()
	edge.wantDeliveryAt(b)
	b.wantDeliveryAt(edge)

	b.stop()
	edge.wantDeliveryAt(edge)
}

func TestMeshReportsDifferingRules(t *testing.T) {
	m := newTestMesh(t)
	a := m.start("A", "[[address]]\nprefix = 'a'\nfanout = 'single'")
	m.start("B", "join = '%s'\n[[address]]\npattern = 'a/#'\nfanout = 'SINGLE'", a.MeshAddr())
	m.start("C", "join = '%s'", a.MeshAddr())
	m.await("C differs", func() bool { return a.route("C").RulesDiffer && a.route("B").InRoster })
	assert.False(t, a.route("B").RulesDiffer, "its rules mean the same")
}

func TestMeshShutdownWithoutServeOrBeforeIt(t *testing.T) {
	r := newTestMesh(t).prepare("A", "")
	r.stop()
	require.NoError(t, r.Serve(t.Context()))
	assert.Zero(t, r.logged("mesh listening"))
}

func TestMeshDialRecoversFromAPeerThatStalls(t *testing.T) {
	for stage, answers := range map[string]int{"accept": noListener, "TLS": 0, "SASL": 1, "outcome": 2, "open": 3} {
		t.Run(stage, func(t *testing.T) {
			m := newTestMesh(t)
			const text = "topology = 'explicit'\nsecret_file = 'mesh.key'\n"
			a := m.start("A", text)
			p := m.proxy(a.MeshAddr())
			p.answer(answers)
			b := m.start("B", text+"join = '%s'", p.Addr())
			m.awaitDials(p, 2)
			assert.Zero(t, a.logged("mesh link up")+b.logged("mesh link up"))

			p.answer(allAnswers)
			b.wantDeliveryAt(a)
			m.await("the stalled attempts are closed", func() bool { accepted, hungUp := p.counts(); return hungUp == accepted-1 })
		})
	}
}

func TestMeshRoutesReturnAfterABlackHole(t *testing.T) {
	m := newTestMesh(t)
	const text = "topology = 'explicit'\nlink_timeout = '500ms'\n"
	a := m.start("A", text)
	p := m.proxy(a.MeshAddr())
	b := m.start("B", text+"join = '%s'", p.Addr())
	a.wantDeliveryAt(b)

	p.blackHole()
	a.awaitNoRoute("B")
	m.awaitDials(p, 3)
	p.answer(allAnswers)
	a.wantDeliveryAt(b)
}

func TestMeshRouterRestartsOnANewPortWhileItsOldLinkLingers(t *testing.T) {
	m := newTestMesh(t)
	a := m.start("A", "topology = 'explicit'\nlink_timeout = '2s'")
	p := m.proxy(a.MeshAddr())
	old := m.start("B", "topology = 'explicit'\nlink_timeout = '500ms'\njoin = '%s'", p.Addr())
	a.awaitRoute("B", "B", 1)
	oldBoot := a.route("B").Boot

	p.blackHole()
	old.awaitNoRoute("A")
	old.stop()
	b := m.start("B", "join = '%s'", a.MeshAddr())
	a.wantDeliveryAt(b)
	b.wantDeliveryAt(a)
	assert.NotEqual(t, oldBoot, a.route("B").Boot)
	m.await("the new B is in the roster", func() bool { return a.route("B").InRoster && b.route("A").InRoster })
	assert.LessOrEqual(t, b.logged("mesh link refused"), 1)
}
