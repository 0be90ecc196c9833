package management

import (
	"iter"

	"github.com/signalbox-router/signalbox/internal/core"
)

// A routerTable declares an entity type whose ids are those of routers, and so
// are strings. Routers are few enough to be copied at once.
type routerTable[Info any] struct {
	schema[Info]
	list func(*core.Core) []Info // sorted by id
}

func (t *routerTable[Info]) hasTextIDs() bool { return true }

func (t *routerTable[Info]) rows(inspect Inspect, s selection) iter.Seq[row] {
	return func(yield func(row) bool) {
		var all []Info
		inspect(func(c *core.Core) { all = t.list(c) })
		for i, skip, left := 0, s.offset, s.count; i < len(all) && left > 0; i++ {
			switch r := t.row(&all[i]); {
			case r(idColumn).text <= s.afterText:
			case skip > 0:
				skip--
			case yield(r):
				left--
			default:
				return
			}
		}
	}
}

func (t *routerTable[Info]) named(inspect Inspect, name string) (_ row, hasNames bool) {
	if name == selfName {
		inspect(func(c *core.Core) { name = c.Router().ID })
	}
	return t.identified(inspect, name), true
}

func (t *routerTable[Info]) identified(inspect Inspect, id string) row {
	for r := range t.rows(inspect, everyRow) {
		if r(idColumn) == text(id) {
			return r
		}
	}
	return nil
}
