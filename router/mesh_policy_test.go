package router

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/signalbox-router/signalbox/internal/core"
)

// openVhost returns a virtual host whose one group may use every address.
func openVhost(limits, abilities string) string {
	return fmt.Sprintf("[policy]\ndefault_vhost = 'v'\n[[vhost]]\nname = 'v'\n%s\n"+
		"[vhost.group.all]\nusers = ['*']\nhosts = ['*']\nsend = ['*']\nreceive = ['*']\nallow = [%s]\n", limits, abilities)
}

func (r *meshRouter) seats() (n int) {
	r.engine.inspect(func(c *core.Core) { n = len(c.PolicyReport(true).Vhosts[0].Seats) })
	return n
}

func TestEdgeNeedsTheAbilitiesThatItsLinkWouldGiveIt(t *testing.T) {
	for ability, c := range map[string]struct{ listener, login string }{
		"close_connections": {"trust_edges = true\n" + forEdges, "auth = ['anonymous']"},
		"user_id_proxy":     {forEdges + routerUser(t, usesAll), asUserB},
	} {
		t.Run(ability, func(t *testing.T) {
			m := newTestMesh(t)
			a := m.run("A", "%s", c.listener+openVhost("", "'"+ability+"'"))
			e := m.run("E", asEdge+linkTo+c.login, a.door())
			a.awaitRoute("E", "E", 1)

			a.rerun("%s", c.listener+openVhost("", ""))
			assert.Empty(t, a.meshConnections())
			e.awaitRefusal("does not allow " + ability)
		})
	}
}

func TestEdgeTakesASeatInItsVirtualHost(t *testing.T) {
	m := newTestMesh(t)
	a := m.run("A", "%s", forEdges+openVhost("max_connections = 1", ""))
	first := m.run("E", asEdge+openLinkTo, a.door())
	a.awaitRoute("E", "E", 1)
	m.run("F", asEdge+openLinkTo, a.door()).awaitRefusal("max_connections of 1")

	a.rerun("%s", forEdges+openVhost("max_connections = 0", ""))
	assert.Len(t, a.meshConnections(), 1, "like a client, it outlasts a lower limit")
	assert.Equal(t, 1, a.seats())

	first.stop()
	m.await("its seat is free", func() bool { return a.seats() == 0 })
	m.run("G", asEdge+openLinkTo, a.door()).awaitRefusal("max_connections of 0")
}
