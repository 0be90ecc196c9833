package meshdial

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// reconfigured runs a story in which a dials from the configuration, and b, c and d listen.
func reconfigured(t *testing.T, config Config, story func(t *testing.T, w *world, a *node)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		for _, id := range []string{"b", "c", "d", "10.0.0.1"} {
			w.start(id, Config{})
		}
		w.names = map[string][]string{"b": {"b"}, "c": {"c"}, "d": {"d"}}
		a := w.start("a", config)
		time.Sleep(time.Minute)
		story(t, w, a)
	})
}

func (w *world) costs() (costs []int) {
	w.locked(func() {
		for _, l := range w.links {
			costs = append(costs, l.cost)
		}
	})
	return costs
}

func TestReconfigureTouchesOnlyWhatChanged(t *testing.T) {
	config := Config{Join: []string{"b:1", "10.0.0.1:1"}, Links: []Fixed{{Address: "c:1", Cost: 5}}}
	reconfigured(t, config, func(t *testing.T, w *world, a *node) {
		a.Reconfigure([]string{"10.0.0.1:1", "b:1", "d:1"}, config.Links)
		time.Sleep(time.Minute)
		assert.Equal(t, []string{"a>10.0.0.1", "a>b", "a>c", "a>d"}, w.linked())
		assert.Len(t, a.started(), 4, "each was dialled once")

		a.Reconfigure([]string{"d:1"}, nil)
		synctest.Wait()
		assert.Equal(t, []string{"a>d"}, w.linked(), "with nothing to wait for, removed links close at once")
		time.Sleep(time.Minute)
		assert.Len(t, a.started(), 4, "and are not dialled again")
	})
}

func TestLinkWithNewCostIsUpBeforeTheOldOneCloses(t *testing.T) {
	reconfigured(t, Config{Links: []Fixed{{Address: "b:1", Cost: 5}}, Automatic: true}, func(t *testing.T, w *world, a *node) {
		w.failAll(func(context.Context) error { time.Sleep(handOverTime / 2); return nil })
		a.Reconfigure(nil, []Fixed{{Address: "b:1", Cost: 7}})
		time.Sleep(handOverTime / 2)
		assert.Equal(t, []int{5}, w.costs())
		time.Sleep(2 * handshakeTime)
		assert.Equal(t, []int{7}, w.costs())
		time.Sleep(time.Minute)
	})
}

func TestRemovedLinkClosesThoughItsSuccessorIsDown(t *testing.T) {
	reconfigured(t, Config{Join: []string{"b:1"}}, func(t *testing.T, w *world, a *node) {
		a.Reconfigure([]string{"10.0.0.9:1"}, nil)
		time.Sleep(handOverTime - time.Millisecond)
		require.Equal(t, []string{"a>b"}, w.linked())
		time.Sleep(2 * time.Millisecond)
		assert.Empty(t, w.linked())
	})
}

func TestLinkThatIsRemovedDuringItsHandshakeIsNotMade(t *testing.T) {
	reconfigured(t, Config{}, func(t *testing.T, w *world, a *node) {
		a.Reconfigure(nil, []Fixed{{Address: "b:1", Cost: 5}})
		time.Sleep(handshakeTime / 2)
		a.Reconfigure(nil, nil)
		time.Sleep(time.Minute)
		assert.Len(t, a.started(), 1)
		assert.Empty(t, w.linked())
	})
}

func TestLinkThatIsRemovedAndPutBackEndsUpLinked(t *testing.T) {
	reconfigured(t, Config{Join: []string{"b:1"}}, func(t *testing.T, w *world, a *node) {
		a.Reconfigure([]string{"10.0.0.9:1"}, nil)
		a.Reconfigure([]string{"b:1"}, nil)
		time.Sleep(time.Minute)
		assert.Equal(t, []string{"a>b"}, w.linked())
	})
}

func TestRemovedSeedKeepsItsLinkInAnAutomaticMesh(t *testing.T) {
	reconfigured(t, Config{Join: []string{"b:1"}, Automatic: true}, func(t *testing.T, w *world, a *node) {
		a.Reconfigure(nil, nil)
		time.Sleep(time.Hour)
		assert.Equal(t, []string{"a>b"}, w.linked())

		w.cutAll()
		time.Sleep(time.Minute)
		assert.Len(t, a.started(), 1, "only the roster would have it dialled again")
	})
}
