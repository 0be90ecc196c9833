package queue

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/stored"
)

func TestGreetingCountsThoughItComesBeforeItsRoutersEntry(t *testing.T) {
	p, other := newPlot(t, nil), others[0]
	q := p.queue
	require.NoError(t, q.Recover(&stored.Inventory{Tasks: 1}))
	require.NoError(t, q.Hear(other, []byte{byte(kindGreeted)}))
	q.sendNotices()
	require.NoError(t, q.Listed(other, 1, Entry{Data: string(encode(nil, new(part)))}))

	require.False(t, q.origin.stock.isRecovered(), "other routers may yet be heard of")
	p.pool.Now += meshSettling
	require.True(t, q.origin.stock.isRecovered(), "it need not wait out the activation time")
}
