package endpoint

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestHandleTableAgreesWithAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var table handleTable
	model := map[uint32]roleLink{}
	for range 20_000 {
		handle := random.Uint32N(40)
		if random.IntN(10) == 0 {
			handle = math.MaxUint32 - handle
		}
		require.Equal(t, model[handle], table.get(handle), "handle %d", handle)
		if model[handle] == nil {
			model[handle] = &Outbound{link: link{peerHandle: handle}}
			table.put(handle, model[handle])
		} else {
			delete(model, handle)
			table.remove(handle)
			require.True(t, table.mayHaveHad(handle))
		}
	}
}

func TestHandleTableStaysSmallForAPeerThatUsesNoHandleTwice(t *testing.T) {
	var table handleTable
	for handle := range uint32(10_000) {
		table.put(handle, &Outbound{})
		table.remove(handle)
	}
	assert.Less(t, len(table.dense)+len(table.sparse), 20)
	assert.False(t, table.mayHaveHad(10_000))
}
