package router

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// configWith takes the text that follows "[mesh]", as prepare does.
func (r *meshRouter) configWith(format string, args ...any) Config {
	r.m.t.Helper()
	text := fmt.Sprintf(format, args...)
	if r.MeshAddr() != nil {
		text = "listen = 0\n" + text
	}
	return r.m.parse(r.id, text)
}

func (r *meshRouter) reloadWith(format string, args ...any) {
	r.m.t.Helper()
	require.NoError(r.m.t, r.Reload(r.configWith(format, args...)))
}

const explicit = "topology = 'explicit'\n"

func TestReloadAddsRecostsAndRemovesMeshLinks(t *testing.T) {
	m := newTestMesh(t)
	b, c := m.start("B", explicit), m.start("C", explicit)
	const joins, links = explicit + "join = '%s'\n", "[[mesh.link]]\nto = '%s'\ncost = %d"
	a := m.start("A", joins, b.MeshAddr())
	a.awaitRoute("B", "B", 1)

	for _, cost := range []int{5, 9, 2} {
		a.reloadWith(joins+links, b.MeshAddr(), c.MeshAddr(), cost)
		b.awaitRoute("C", "A", 1+cost)
		c.awaitRoute("B", "A", 1+cost)
	}
	c.wantDeliveryAt(b)

	a.reloadWith(joins, b.MeshAddr())
	b.awaitNoRoute("C")
	a.wantDeliveryAt(b)
	assert.Equal(t, 1, b.logged("mesh link up"), "the link whose line never changed")
}

func TestReloadMovesAnEdgeToAnotherUplink(t *testing.T) {
	m := newTestMesh(t)
	a := m.start("A", "")
	b := m.start("B", "join = '%s'", a.MeshAddr())
	const edge = "role = 'edge'\njoin = '%s'"
	e := m.start("E", edge, a.MeshAddr())
	b.awaitRoute("E", "A", 2)

	e.reloadWith(edge, b.MeshAddr())
	a.awaitRoute("E", "B", 2)
	e.wantDeliveryAt(a)
}

func TestReloadThatDropsTheSeedKeepsTheMesh(t *testing.T) {
	m := newTestMesh(t)
	a := m.start("A", "")
	b := m.start("B", "join = '%s'", a.MeshAddr())
	b.awaitRoute("A", "A", 1)

	b.reloadWith("")
	b.wantDeliveryAt(a)
	assert.Zero(t, b.logged("mesh link down"))
}

func TestReloadGivesNewLinksNewCredentials(t *testing.T) {
	m := newTestMesh(t)
	a := m.start("A", explicit)
	const joins, secret = explicit + "join = '%s'\n", "secret_file = 'mesh.key'"
	b := m.start("B", joins, a.MeshAddr())
	a.awaitRoute("B", "B", 1)

	a.reloadWith(explicit + secret)
	m.start("D", joins, a.MeshAddr()).awaitLog("mesh link refused")
	m.start("C", joins+secret, a.MeshAddr()).wantDeliveryAt(b)
	assert.Zero(t, a.logged("mesh link down"))
}

func TestMeshReloadThatFailsChangesNothing(t *testing.T) {
	m := newTestMesh(t)
	a := m.start("A", "")
	config, err := a.configWith("secret_file = 'mesh.key'").Effective()
	require.NoError(t, err)
	before := a.mesh.terms.Load()

	_, err = a.mesh.prepareReload(config)
	require.NoError(t, err)
	require.NoError(t, os.Remove(config.Mesh.SecretFile))
	_, err = a.mesh.prepareReload(config)
	require.ErrorContains(t, err, "mesh.key")
	assert.Same(t, before, a.mesh.terms.Load())
}

func TestReloadedRulesAreComparedAnew(t *testing.T) {
	m := newTestMesh(t)
	const joins, rule = "join = '%s'\n", "[[address]]\nprefix = 'orders'\nfanout = 'single'"
	a, b := m.start("A", ""), m.prepare("B", "")
	awaitDiffer := func(differ bool) {
		m.await(fmt.Sprint("rules differ: ", differ), func() bool {
			ab, ba := a.route("B"), b.route("A")
			return ab.InRoster && ba.InRoster && ab.RulesDiffer == differ && ba.RulesDiffer == differ
		})
	}
	b.reloadWith(joins+rule, a.MeshAddr()) // before it has a dialer or a roster
	b.serve()
	awaitDiffer(true)
	a.reloadWith(rule)
	awaitDiffer(false)
	b.reloadWith(joins, a.MeshAddr())
	awaitDiffer(true)
}
