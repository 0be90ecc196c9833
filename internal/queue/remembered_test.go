package queue

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/stored"
)

func TestMemoryKeepsAMillionIDsAndDropsTheOldest(t *testing.T) {
	q := newPlot(t, nil).queue
	q.acceptedIDs.size = 1_000_000 - 2 // as if the rest were newer; making them would take seconds
	for n := range byte(4) {
		q.remember(stored.Identity{1, n}, q.now()+time.Hour+time.Duration(n))
	}
	for n, kept := range []bool{false, false, true, true} {
		require.Equal(t, kept, q.acceptedIDs.has(stored.Identity{1, byte(n)}, q.now()), "id %d", n)
	}
}
