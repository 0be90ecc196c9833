package queue

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/dq"
	"github.com/signalbox-router/signalbox/internal/stored"
	"github.com/signalbox-router/signalbox/internal/wire"
)

func TestOnlyAcceptanceIsPassedOnByATaskThatSharesIt(t *testing.T) {
	for shared, passedOn := range map[*wire.State]bool{wire.Accepted: true, wire.Rejected(nil): false} {
		p, settings := newPlot(t, nil), dq.DefaultSettings()
		settings.DedupeWindow = time.Minute
		p.join()
		p.flush()
		p.queue.setSettings(settings)
		p.say(others[0], &claim{term: Term{Epoch: p.queue.follower.term.Epoch + 1, Router: others[0].ID}, entry: p.queue.self.entry, settings: settings})
		p.queue.Submit(&fakeMessage{plot: p}, &Submission{Identity: stored.Identity{1}})

		p.say(others[0], &verdict{p.pool.lastPosition, share, shared})
		p.queue.sendNotices()
		end, ok := p.told[len(p.told)-1].(*ended)
		require.True(t, ok)
		require.Equal(t, passedOn, end.state != nil, "a failure could delete the twin that is kept for an operator")
	}
}
