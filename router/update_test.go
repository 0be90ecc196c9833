package router

import (
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/core"
)

func TestConfigIsACopyOfWhatWasGiven(t *testing.T) {
	t.Parallel()
	written := func() Config {
		config := withoutListener()
		config.Addresses = []AddressRule{{Prefix: "z", Priority: new(1)}, {Pattern: "a/*"}}
		return config
	}
	given := written()
	r := newRouter(t, given)
	*given.Addresses[0].Priority = 2
	*r.Config().Addresses[0].Priority = 3
	*r.Effective().Addresses[2].Priority = 4

	assert.Equal(t, written(), r.Config())
	effective := r.Effective()
	assert.Equal(t, r.ID(), effective.Router.ID)
	assert.Equal(t, "z.#", effective.Addresses[2].Pattern)
	assert.Equal(t, 1, *effective.Addresses[2].Priority)
}

func TestUpdatesAtTheSameTimeAllApply(t *testing.T) {
	t.Parallel()
	r := serve(t, newRouter(t, onFreePort()))
	var updates sync.WaitGroup
	for i := range 8 {
		updates.Go(func() {
			assert.NoError(t, r.Update(func(c *Config) error {
				c.Addresses = append(c.Addresses, AddressRule{Prefix: fmt.Sprint("closed", i), Available: new(false)})
				return nil
			}))
		})
	}
	updates.Wait()
	c := newClient(t, dialSocket(t, r))
	for i := range 8 {
		_, err := c.session.NewSender(c.ctx, fmt.Sprint("closed", i), nil)
		assert.ErrorContains(t, err, "amqp:not-found")
	}
}

func TestFailedUpdateChangesNothing(t *testing.T) {
	t.Parallel()
	r, own := newRouter(t, withoutListener()), errors.New("on second thoughts")
	assert.ErrorIs(t, r.Update(func(c *Config) error { c.Log.Level = LogDebug; return own }), own)
	assert.ErrorContains(t, r.Update(func(c *Config) error { c.Addresses = []AddressRule{{}}; return nil }), "needs a prefix")
	assert.ErrorContains(t, r.Update(func(c *Config) error { c.Router.ID = "another"; return nil }), "a restart is needed")
	assert.Equal(t, withoutListener(), r.Config())
}

func TestOnlyAReloadMakesUpForARefusedOne(t *testing.T) {
	t.Parallel()
	r := newRouter(t, withoutListener())
	lastWasRefused := func() (refused bool) {
		r.engine.inspect(func(c *core.Core) { refused = c.Metrics().LastReloadRefused })
		return refused
	}
	require.Error(t, r.Reread())
	require.NoError(t, r.Update(func(*Config) error { return nil }))
	assert.True(t, lastWasRefused(), "the file is as broken as it was")
	require.NoError(t, r.Reload(withoutListener()))
	assert.False(t, lastWasRefused())
}

func TestListenerThatAnUpdateRemovesKeepsItsConnectionsUntilAReload(t *testing.T) {
	t.Parallel()
	r := serve(t, newRouter(t, onFreePort()))
	orphan := newClient(t, dialSocket(t, r))

	require.NoError(t, r.Update(func(c *Config) error { c.Listeners = c.Listeners[:0]; return nil }))
	assert.Empty(t, r.Addrs())
	orphan.sync()
	require.NoError(t, r.Update(func(*Config) error { return nil }))
	orphan.sync()

	require.NoError(t, r.Reload(r.Config()))
	orphan.wantClosed()
}

func TestListenersOnFreePortsGoByTheirNames(t *testing.T) {
	t.Parallel()
	r := newRouter(t, Config{Listeners: []ListenerConfig{{Name: "a", Listen: "127.0.0.1:0"}, {Name: "b", Listen: "127.0.0.1:0"}}})
	before := r.Addrs()
	require.NoError(t, r.Update(func(c *Config) error { c.Listeners = c.Listeners[1:]; return nil }))
	assert.Equal(t, before[1:], r.Addrs())
}
