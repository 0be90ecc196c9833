package idtable

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTableAgreesWithAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var table Table[int64]
	model := map[int64]*int64{}
	for range 20_000 {
		id := random.Int64N(300) - 5 // 0 and negative ids too
		require.Same(t, model[id], table.Get(id))
		if model[id] == nil {
			model[id] = &id
			table.Add(id, &id)
		} else {
			delete(model, id)
			table.Remove(id)
		}
		require.Equal(t, len(model), table.Len())
	}
	require.ElementsMatch(t, slices.Collect(maps.Values(model)), slices.Collect(table.All()))
}

func TestTableShrinksAfterABurst(t *testing.T) {
	const burst = 4 * maxIdleSlots
	var table Table[int64]
	for id := range int64(burst) {
		table.Add(id, &id)
	}
	for id := range int64(burst - 1) {
		table.Remove(id)
	}
	require.Len(t, table.slots, maxIdleSlots)
	require.Equal(t, int64(burst-1), *table.Get(burst - 1))
}
