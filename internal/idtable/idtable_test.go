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
	model, entries := map[int64]*int64{}, map[int64]*Entry[int64]{}
	for range 20_000 {
		id := random.Int64N(300) - 5 // 0 and negative ids too
		require.Same(t, model[id], table.Get(id))
		if model[id] == nil {
			model[id], entries[id] = &id, new(Entry[int64])
			table.Add(entries[id], id, &id)
		} else {
			delete(model, id)
			table.Remove(entries[id])
		}
		require.Equal(t, len(model), table.Len())
	}
	require.ElementsMatch(t, slices.Collect(maps.Values(model)), slices.Collect(table.All()))
}

func TestTableShrinksAfterABurst(t *testing.T) {
	const burst = 4 * maxIdleBuckets
	var table Table[int64]
	entries := make([]Entry[int64], burst)
	for id := range int64(burst) {
		table.Add(&entries[id], id, &id)
	}
	for id := range int64(burst - 1) {
		table.Remove(&entries[id])
	}
	require.Len(t, table.buckets, maxIdleBuckets)
	require.Equal(t, int64(burst-1), *table.Get(burst - 1))
}
