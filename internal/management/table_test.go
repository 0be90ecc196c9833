package management

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/signalbox-router/signalbox/internal/core"
	_ "github.com/signalbox-router/signalbox/internal/rapidseed"
)

func TestRowsAreCopiedInBoundedPages(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		edges := []int64{0, 1, rowsPerCopy - 1, rowsPerCopy, rowsPerCopy + 1, 2 * rowsPerCopy, rowsPerSkip, rowsPerSkip + 1, 3 * rowsPerSkip}
		draw := func(name string) int64 { return rapid.SampledFrom(edges).Draw(t, name) }
		lastID, s := draw("last id"), selection{after: draw("after"), offset: draw("offset"), count: draw("count")}

		locked := false
		ids := &table[int64]{
			list: func(_ *core.Core, p core.Page, buffer []int64) []int64 {
				page := buffer[:0]
				require.LessOrEqual(t, p.Limit, rowsPerCopy)
				require.LessOrEqual(t, p.Skip, rowsPerSkip)
				for id := p.After + int64(p.Skip) + 1; id <= lastID && len(page) < p.Limit; id++ {
					page = append(page, id)
				}
				return page
			},
			position: func(id *int64) int64 { return *id },
			schema:   schema[int64]{attributes: []attribute[int64]{{"id", func(id *int64) cell { return number(*id).when(!locked) }}}},
		}
		var got, want []int64
		for row := range ids.rows(func(look func(*core.Core)) { locked = true; look(nil); locked = false }, s) {
			got = append(got, row(idColumn).number)
		}
		for id := s.after + s.offset + 1; id <= min(lastID, s.after+s.offset+s.count); id++ {
			want = append(want, id)
		}
		require.Equal(t, want, got)
	})
}
