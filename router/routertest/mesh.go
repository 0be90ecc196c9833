package routertest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/meshdial"
	"github.com/signalbox-router/signalbox/router"
)

// A Mesh is several routers that act as one.
type Mesh struct {
	// Routers are in the order of their configurations.
	Routers []*Router

	t       T
	network *network
}

// StartMesh runs one router for each text of a router.toml, and waits until all
// reach each other. Empty texts give a full mesh.
//
// Routers that set no id are called A, B, C and so on, by position. In join and
// [[mesh.link]], an id stands for that router's address, and nothing else can be dialled:
//
//	routertest.StartMesh(t,
//		`mesh = { topology = "explicit" }`,
//		`mesh = { topology = "explicit", link = { to = "A", cost = 5 } }`,
//		`mesh = { role = "edge", join = ["A", "B"] }`)
//
// A router that names nobody to dial joins the first interior router, unless its
// topology is explicit. Whatever the texts say, every listener is on a free port.
// The default link_timeout is a minute, so that a busy machine does not pass for a partition.
func StartMesh(t T, configs ...string) *Mesh {
	t.Helper()
	m := &Mesh{t: t, network: newNetwork()}
	seed := firstInterior(configs)
	for i, text := range configs {
		r := newRouter(t, fmt.Sprintf("config %d", i+1), text, func(c *router.Config) { adaptToMesh(c, i, seed) })
		m.Routers = append(m.Routers, r)
		m.network.add(r)
	}
	for _, r := range m.Routers {
		r.serve(m.network.hooks(r))
	}
	m.settle()
	return m
}

func idAt(c *router.Config, position int) string {
	switch {
	case c.Router.ID != "":
		return c.Router.ID
	case position < 26:
		return string(rune('A' + position))
	}
	return fmt.Sprint("R", position+1)
}

func isEdge(c *router.Config) bool {
	return c.Mesh != nil && strings.EqualFold(string(c.Mesh.Role), string(router.RoleEdge))
}

func isAuto(c *router.Config) bool {
	return !strings.EqualFold(string(c.Mesh.Topology), string(router.TopologyExplicit))
}

// firstInterior returns that router's position. Mistakes in the texts are found later.
func firstInterior(configs []string) int {
	return slices.IndexFunc(configs, func(text string) (interior bool) {
		_, _ = router.ParseConfig("", []byte(text), func(c *router.Config) { interior = !isEdge(c); *c = router.Config{} })
		return interior
	})
}

func adaptToMesh(c *router.Config, position, seed int) {
	c.Router.ID = idAt(c, position)
	if c.Mesh == nil {
		c.Mesh = &router.MeshConfig{}
	}
	mesh := c.Mesh
	mesh.Insecure = true // an id looks like another machine's name, though no link leaves loopback
	mesh.LinkTimeout = cmp.Or(mesh.LinkTimeout, time.Minute)
	if !isEdge(c) {
		mesh.Listen = freePort
	}
	if len(mesh.Join)+len(mesh.Links) == 0 && position != seed && isAuto(c) {
		mesh.Join = []string{seedName}
	}
}

// Partition cuts the given routers off from the others, and waits until every
// router has noticed. Links between the sides break, and cannot be made again
// until [Mesh.Heal]. Clients stay connected. Further calls split the mesh further.
func (m *Mesh) Partition(side ...*Router) {
	m.t.Helper()
	m.network.partition(side)
	m.await("a partition to be noticed", func(r, other *Router, route core.RouteInfo) bool {
		return m.network.connects(r, other) || !route.Reachable
	})
}

// Heal ends every partition, and waits until the routers that still run all reach each other.
func (m *Mesh) Heal() {
	m.t.Helper()
	m.network.heal()
	m.settle()
}

// settle waits for routes, and for the automatic links, without which a partition would split the mesh more than was asked.
func (m *Mesh) settle() {
	m.t.Helper()
	m.await("the mesh to form", func(r, other *Router, route core.RouteInfo) bool {
		switch {
		case isEdge(&r.config):
			return slices.ContainsFunc(r.routes(), func(uplink core.RouteInfo) bool { return uplink.Reachable && !uplink.Self })
		case (isAuto(&r.config) || isAuto(&other.config)) && !isEdge(&other.config) && len(m.Routers) <= meshdial.FullMeshLimit:
			return route.Reachable && route.Neighbor
		}
		return route.Reachable
	})
}

// await waits until each running router's route to each other one is as it should be.
func (m *Mesh) await(what string, isRight func(r, other *Router, route core.RouteInfo) bool) {
	m.t.Helper()
	running := slices.DeleteFunc(slices.Clone(m.Routers), (*Router).isStopped)
	for _, r := range running {
		for _, other := range running {
			if r != other && !eventually(func() bool { return isRight(r, other, r.routeTo(other)) }) {
				m.t.Fatalf("routertest: waited %v for %s, but the route from %s to %s is still %+v",
					patience, what, r.ID(), other.ID(), r.routeTo(other))
			}
		}
	}
}

func (r *Router) isStopped() bool { return r.stopped.Load() }

func (r *Router) routes() (routes []core.RouteInfo) {
	r.inspect(func(c *core.Core) { routes = c.Routers() })
	return routes
}

func (r *Router) routeTo(other *Router) core.RouteInfo {
	for _, route := range r.routes() {
		if route.ID == other.ID() {
			return route
		}
	}
	return core.RouteInfo{}
}
