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

func TestResultIsConfirmedThoughItsRoutersEntryHasNotCome(t *testing.T) {
	p := newPlot(t, nil)
	p.queue.origin.tellForget(others[0].ID, 7)
	require.Equal(t, []notice{&forget{7}}, p.told, "else that router's drain would wait for it")
}

func TestResultOfATaskThatIsGoneIsConfirmedOnceEveryKeyHasPassedIt(t *testing.T) {
	p := newPlot(t, nil)
	require.NoError(t, p.queue.Recover(&stored.Inventory{Tasks: 1}))
	s, long := p.queue.origin.stock, &line{spilled: true, after: 6}
	s.cursor, s.synced, s.lines, s.spilled = 100, 100, map[string]*line{"long": long}, 1
	require.True(t, s.keepEarly(others[0].ID, &result{position: 7, ending: accepted}))

	s.dropStaleEarly()
	require.Empty(t, p.told, "it may be of the key that is still on disk")
	long.after = 7
	p.pool.Now += earlyReviewInterval
	s.dropStaleEarly()
	require.Equal(t, []notice{&forget{7}}, p.told)
}
