package router

import (
	"net"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/certtest"
	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// startBroker returns a router that stands in for any AMQP server, and its address.
func startBroker(t *testing.T, id string, config Config) (*Router, string) {
	t.Helper()
	config.Router.ID = id
	broker := serve(t, newRouter(t, config))
	return broker, broker.Addrs()[0].String()
}

func connectingTo(connectors ...ConnectorConfig) Config {
	config := onFreePort()
	config.Connectors = connectors
	return config
}

// awaitConnector waits for the status of a router's first connector to meet a condition.
func awaitConnector(t *testing.T, r *Router, met func(ConnectorStatus) bool) (status ConnectorStatus) {
	t.Helper()
	require.Eventually(t, func() bool {
		status = r.Connectors()[0]
		return met(status)
	}, patience, time.Millisecond)
	return status
}

func connectedTo(container string) func(ConnectorStatus) bool {
	return func(s ConnectorStatus) bool { return s.Connected && s.Container == container }
}

func hasFailed(s ConnectorStatus) bool { return s.Err != nil }

// deadServer returns the address of a server that hangs up on everybody.
func deadServer(t *testing.T) string {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	var accepting sync.WaitGroup
	accepting.Go(func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			conn.Close()
		}
	})
	t.Cleanup(func() {
		l.Close()
		accepting.Wait()
	})
	return l.Addr().String()
}

// turnAway has a broker close its connections and refuse new ones, and keep its port.
func turnAway(t *testing.T, broker *Router) {
	t.Helper()
	require.NoError(t, broker.Update(func(c *Config) error {
		c.Listeners[0].Auth = []AuthMethod{AuthNobody}
		return nil
	}))
}

func TestConnectorCarriesMessagesWithNoUserOfItsOwn(t *testing.T) {
	t.Parallel()
	broker, address := startBroker(t, "broker", onFreePort())
	config := connectingTo(ConnectorConfig{Name: "out", To: address, Role: PeerContainer})
	config.Users = []UserConfig{{Name: "anonymous", Send: []string{"orders"}, MaxConnections: 1}}
	config.AutoLinks = []AutoLinkConfig{{Address: "orders", Direction: DirectionOut, Connection: "out"}}
	r := serve(t, newRouter(t, config))
	awaitConnector(t, r, connectedTo("broker"))

	to, from := newClient(t, dialSocket(t, broker)), newClient(t, dialSocket(t, r))
	receiver, sender := to.receiver("orders", 1), from.sender("orders")
	sent := inBackground(func() error { return sender.Send(from.ctx, amqp.NewMessage([]byte("one")), nil) })
	m, err := receiver.Receive(to.ctx, nil)
	require.NoError(t, err)
	assert.Equal(t, "one", string(m.GetData()))
	require.NoError(t, receiver.AcceptMessage(to.ctx, m))
	assert.NoError(t, await(t, sent))
}

func TestConnectorFailsOverToItsOwnServersAndThenToThoseThatItIsToldOf(t *testing.T) {
	t.Parallel()
	_, spare := startBroker(t, "spare", onFreePort())
	advertising := onFreePort()
	advertising.Listeners[0].Failover = []string{"amqp://" + spare, "ws://" + deadServer(t)}
	second, address := startBroker(t, "second", advertising)
	first := deadServer(t)
	r := serve(t, newRouter(t, connectingTo(ConnectorConfig{To: first, Failover: []string{address}})))

	want := ConnectorStatus{To: first, Servers: []string{first, address, spare}, Connected: true, Server: address, Container: "second"}
	assert.Equal(t, want, awaitConnector(t, r, connectedTo("second")))

	turnAway(t, second)
	want.Server, want.Container = spare, "spare"
	assert.Equal(t, want, awaitConnector(t, r, connectedTo("spare")))
}

func TestConnectorFollowsNoAdviceThatWouldExposeItsPassword(t *testing.T) {
	local, remote := wire.Server{Host: "127.0.0.1", Port: 1}, wire.Server{Host: "192.0.2.1", Port: 1}
	withPassword := []AuthMethod{AuthPlain}
	for _, tt := range []struct {
		config ConnectorConfig
		server wire.Server
		want   bool
	}{
		{ConnectorConfig{}, remote, true},
		{ConnectorConfig{LoginConfig: LoginConfig{Auth: withPassword}}, local, true},
		{ConnectorConfig{LoginConfig: LoginConfig{Auth: withPassword}}, remote, false},
		{ConnectorConfig{LoginConfig: LoginConfig{Auth: withPassword}, Insecure: true}, remote, true},
		{ConnectorConfig{LoginConfig: LoginConfig{Auth: withPassword, TLS: "t"}}, remote, true},
	} {
		assert.Equal(t, tt.want, (&connector{config: tt.config}).mayFollow(tt.server), "%+v", tt)
	}
}

func TestConnectorKeepsTryingUntilItsPasswordIsMended(t *testing.T) {
	t.Parallel()
	guarded := onFreePort()
	guarded.Users = []UserConfig{userWithPassword(t, "router", "right")}
	_, address := startBroker(t, "broker", guarded)
	file := filepath.Join(t.TempDir(), "password")
	require.NoError(t, os.WriteFile(file, []byte("wrong\n"), 0o600))
	r := serve(t, newRouter(t, connectingTo(ConnectorConfig{To: address, LoginConfig: LoginConfig{User: "router", PasswordFile: file}})))

	require.ErrorContains(t, awaitConnector(t, r, hasFailed).Err, "check the credentials")
	require.NoError(t, os.WriteFile(file, []byte("right\n"), 0o600))
	awaitConnector(t, r, connectedTo("broker"))
}

func TestConnectorShowsItsCertificate(t *testing.T) {
	t.Parallel()
	authority := certtest.NewAuthority(t)
	guarded := withTLS(onFreePort(), authority.IssueServer())
	guarded.Users = []UserConfig{{Name: "router"}}
	_, address := startBroker(t, "broker", guarded)
	own := authority.IssueClient("router")
	config := connectingTo(ConnectorConfig{To: address, LoginConfig: LoginConfig{TLS: "own"}})
	config.TLS = map[string]TLSConfig{"own": {CertFile: own.Cert, KeyFile: own.Key, CAFile: own.CA}}

	awaitConnector(t, serve(t, newRouter(t, config)), connectedTo("broker"))
}

func TestConnectorReportsTheServersRefusal(t *testing.T) {
	t.Parallel()
	full := onFreePort()
	full.Router.MaxConnections = 1
	broker, address := startBroker(t, "broker", full)
	newClient(t, dialSocket(t, broker))
	r := serve(t, newRouter(t, connectingTo(ConnectorConfig{To: address})))

	assert.ErrorContains(t, awaitConnector(t, r, hasFailed).Err, "max_connections of 1")
}

func TestReloadTouchesOnlyTheConnectorsThatChange(t *testing.T) {
	t.Parallel()
	_, address := startBroker(t, "broker", onFreePort())
	kept, changed := ConnectorConfig{Name: "kept", To: address}, ConnectorConfig{Name: "changed", To: address}
	r := serve(t, newRouter(t, connectingTo(changed, kept)))
	awaitConnector(t, r, connectedTo("broker"))
	before := r.current().connectors

	changed.MaxSessions = 1
	require.NoError(t, r.Reload(connectingTo(changed, kept)))
	assert.Same(t, before[1], r.current().connectors[1])
	r.engine.inspect(func(*core.Core) {
		assert.False(t, before[0].status.Connected, "it is closed by the time that Reload returns")
	})
	awaitConnector(t, r, connectedTo("broker"))

	require.NoError(t, r.Reload(connectingTo()))
	assert.Empty(t, r.Connectors())
}
