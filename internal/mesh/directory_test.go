package mesh_test

import (
	"cmp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/signalbox-router/signalbox/internal/mesh"
)

var (
	modelNodes     = []mesh.Node{1, 2, 3}
	modelAddresses = []string{"a", "b", "c"}
)

type row struct {
	node mesh.Node
	mesh.Entry
}

// A table is the naive model of a directory: all rows, in the order of their adding.
type table struct {
	rows     []row
	versions map[mesh.Node]uint64
}

func (m *table) apply(n mesh.Node, c mesh.Change) (whole mesh.Change, changed bool) {
	i := slices.IndexFunc(m.rows, func(r row) bool { return r.node == n && r.Link == c.Link })
	switch {
	case i < 0 && c.Removed:
		return c, false
	case i < 0:
		m.rows = append(m.rows, row{n, c.Entry})
	case c.Removed:
		c.Entry = m.rows[i].Entry
		m.rows = slices.Delete(m.rows, i, i+1)
	case m.rows[i].Entry == c.Entry:
		return c, false
	default:
		m.rows[i].Entry = c.Entry
	}
	return c, true
}

func (m *table) entries(n mesh.Node) (entries []mesh.Entry) {
	for _, r := range m.rows {
		if r.node == n {
			entries = append(entries, r.Entry)
		}
	}
	slices.SortFunc(entries, byLink)
	return entries
}

func byLink(a, b mesh.Entry) int { return cmp.Compare(a.Link, b.Link) }

func (m *table) check(t *rapid.T, d *mesh.Directory) {
	for _, n := range modelNodes {
		require.Equal(t, m.versions[n], d.Version(n))
		require.Equal(t, m.entries(n), append([]mesh.Entry(nil), d.Entries(n)...))
	}
	for _, address := range modelAddresses {
		var want, got []row
		for _, r := range m.rows {
			if r.Address == address {
				want = append(want, r)
			}
		}
		for n, entry := range d.Lookup(address) {
			got = append(got, row{n, entry})
		}
		require.Equal(t, want, got, address)
	}
}

var (
	anyNode  = rapid.SampledFrom(modelNodes)
	anyEntry = rapid.Custom(func(t *rapid.T) mesh.Entry {
		link := rapid.IntRange(1, 8).Draw(t, "link")
		details := rapid.SampledFrom([]string{"", "x", "y"}).Draw(t, "details")
		return mesh.Entry{Link: uint64(link), Address: modelAddresses[link%len(modelAddresses)], Details: details}
	})
)

func TestDirectoryMatchesANaiveModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var d mesh.Directory
		m := table{versions: map[mesh.Node]uint64{}}
		apply := func(t *rapid.T, c mesh.Change) {
			n := anyNode.Draw(t, "node")
			m.versions[n]++
			want, wantChanged := m.apply(n, c)
			got, changed := d.Apply(n, c)
			require.Equal(t, wantChanged, changed)
			require.Equal(t, want, got)
		}
		t.Repeat(map[string]func(*rapid.T){
			"put": func(t *rapid.T) { apply(t, mesh.Change{Entry: anyEntry.Draw(t, "entry")}) },
			"remove": func(t *rapid.T) {
				apply(t, mesh.Change{Entry: mesh.Entry{Link: anyEntry.Draw(t, "entry").Link}, Removed: true})
			},
			"replace": func(t *rapid.T) {
				n := anyNode.Draw(t, "node")
				entries := rapid.SliceOfDistinct(anyEntry, func(e mesh.Entry) uint64 { return e.Link }).Draw(t, "entries")
				m.versions[n] += 10
				for _, c := range d.Replace(n, m.versions[n], entries) {
					whole, changed := m.apply(n, c)
					require.True(t, changed, "%v has no effect", c)
					require.Equal(t, whole, c)
				}
				require.ElementsMatch(t, entries, m.entries(n), "the changes amount to the new list")
			},
			"forget": func(t *rapid.T) {
				n := anyNode.Draw(t, "node")
				d.Forget(n)
				m.rows = slices.DeleteFunc(m.rows, func(r row) bool { return r.node == n })
				delete(m.versions, n)
			},
			"": func(t *rapid.T) { m.check(t, &d) },
		})
	})
}

func TestReplaceAddsBeforeItRemoves(t *testing.T) {
	var d mesh.Directory
	old, successor := mesh.Entry{Link: 1, Address: "a"}, mesh.Entry{Link: 2, Address: "a"}
	d.Apply(1, mesh.Change{Entry: old})
	assert.Equal(t, []mesh.Change{{Entry: successor}, {Entry: old, Removed: true}}, d.Replace(1, 3, []mesh.Entry{successor}))
}

func TestLinkKeepsItsAddress(t *testing.T) {
	var d mesh.Directory
	d.Apply(1, mesh.Change{Entry: mesh.Entry{Link: 1, Address: "a"}})
	change, _ := d.Apply(1, mesh.Change{Entry: mesh.Entry{Link: 1, Address: "b", Details: "x"}})
	want := mesh.Entry{Link: 1, Address: "a", Details: "x"}
	assert.Equal(t, want, change.Entry)
	assert.Equal(t, []mesh.Entry{want}, d.Entries(1))
}

func TestLookupStopsWithItsLoop(t *testing.T) {
	var d mesh.Directory
	for _, n := range modelNodes {
		d.Apply(n, mesh.Change{Entry: mesh.Entry{Link: 1, Address: "a"}})
	}
	calls := 0
	d.Lookup("a")(func(mesh.Node, mesh.Entry) bool { calls++; return false })
	assert.Equal(t, 1, calls)
}
