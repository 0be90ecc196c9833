package router

import (
	"errors"
	"log/slog"
	"net"
	"strings"
	"testing"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func listeningOn(addresses ...string) Config {
	config := Config{Listeners: []ListenerConfig{}}
	for _, address := range addresses {
		config.Listeners = append(config.Listeners, ListenerConfig{Listen: address})
	}
	return config
}

func TestReloadAddsAndRemovesListeners(t *testing.T) {
	t.Parallel()
	r := serve(t, newRouter(t, onFreePort()))
	id, first := r.ID(), r.Addrs()[0]
	leaving := newClient(t, dialAddr(t, first))

	require.NoError(t, r.Reload(listeningOn("127.0.0.1:0", "localhost:0")))
	require.Len(t, r.Addrs(), 2)
	assert.Equal(t, first, r.Addrs()[0], "a listener that stays keeps its port")
	staying := newClient(t, dialAddr(t, r.Addrs()[1]))
	leaving.sync()

	require.NoError(t, r.Reload(listeningOn(r.Addrs()[1].String())))
	leaving.wantClosed()
	staying.sync()
	assert.Equal(t, id, r.ID(), "a default id does not follow the first listener")
}

func TestRefusedReloadChangesNothing(t *testing.T) {
	t.Parallel()
	busy, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer busy.Close()
	r := serve(t, newRouter(t, onFreePort()))
	before := r.Addrs()

	for cause, spoil := range map[string]func(*Config){
		"cannot listen on " + busy.Addr().String(): func(c *Config) {
			c.Listeners = append(c.Listeners, ListenerConfig{Listen: busy.Addr().String()})
		},
		"memory_limit":   func(c *Config) { c.Router.MemoryLimit = 1 << 30 },
		"router.id":      func(c *Config) { c.Router.ID = "another" },
		"needs a prefix": func(c *Config) { c.Addresses = []AddressRule{{}} },
	} {
		next := listeningOn("127.0.0.1:0", "localhost:0")
		next.Users = []UserConfig{userWithPassword(t, "ann", "secret")}
		spoil(&next)
		assert.ErrorContains(t, r.Reload(next), cause)
		assert.Equal(t, before, r.Addrs())
		newClient(t, dialSocket(t, r)).sync() // there are still no users
	}
}

func TestReloadClosesOnlyTheUserWhosePasswordChanged(t *testing.T) {
	t.Parallel()
	config := onFreePort()
	config.Users = []UserConfig{userWithPassword(t, "ann", "old"), userWithPassword(t, "bob", "bob's")}
	r := serve(t, newRouter(t, config))
	connect := func(user, password string) *amqp.Conn {
		conn, err := amqp.NewConn(patiently(t), dialSocket(t, r), &amqp.ConnOptions{SASLType: amqp.SASLTypePlain(user, password)})
		require.NoError(t, err)
		return conn
	}
	ann, bob := connect("ann", "old"), connect("bob", "bob's")

	config.Users[0] = userWithPassword(t, "ann", "new")
	require.NoError(t, r.Reload(config))
	_, err := ann.NewSession(patiently(t), nil)
	assert.Error(t, err)
	_, err = bob.NewSession(patiently(t), nil)
	assert.NoError(t, err)
	assert.Error(t, logIn(t, dialSocket(t, r), amqp.SASLTypePlain("ann", "old")), "although it was right a moment ago")
	connect("ann", "new")
}

func TestRereadUsesTheLoader(t *testing.T) {
	t.Parallel()
	assert.ErrorContains(t, newRouter(t, withoutListener()).Reread(), "without a configuration file")

	var log strings.Builder
	next, failure := withoutListener(), errors.New("no such file")
	next.Log = LogConfig{Format: LogJSON}
	r := newRouterWith(t, withoutListener(), &Options{LogOutput: &log, LoadConfig: func() (Config, error) { return next, failure }})
	require.ErrorIs(t, r.Reread(), failure)
	awaitLog(r)
	failure = nil
	require.NoError(t, r.Reread())
	next.Log.Level = LogError
	require.NoError(t, r.Reread())
	assert.False(t, r.log.Enabled(t.Context(), slog.LevelWarn))

	require.NoError(t, r.Close())
	awaitLog(r)
	assert.Contains(t, log.String(), `no such file`)
	assert.Contains(t, log.String(), `"msg":"reloaded the configuration"`)
	assert.ErrorIs(t, r.Reread(), ErrClosed)
	awaitLog(r)
}
