package router

import (
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/certtest"
)

func withPages(pages ListenerHTTPConfig) Config {
	config := onFreePort()
	config.Listeners[0].HTTP = &pages
	return config
}

func browseListener(t *testing.T, r *Router, scheme string, transport *http.Transport) browser {
	t.Helper()
	t.Cleanup(transport.CloseIdleConnections)
	return browser{t, &http.Client{Transport: transport, Timeout: patience}, url.URL{Scheme: scheme, Host: r.Addrs()[0].String()}}
}

func TestOnePortTakesHTTPWebSocketAndAMQP(t *testing.T) {
	t.Parallel()
	config := withPages(ListenerHTTPConfig{})
	config.Listeners[0].WebSocket = true
	r := serve(t, newRouter(t, config))
	b := browseListener(t, r, "http", &http.Transport{})

	newClient(t, dialSocket(t, r)).sync()
	ws, _, err := websocket.Dial(patiently(t), b.base.String(), &websocket.DialOptions{Subprotocols: []string{"binary"}})
	require.NoError(t, err)
	defer func() { _ = ws.CloseNow() }() // the client may have closed it
	newClient(t, websocket.NetConn(t.Context(), ws, websocket.MessageBinary)).sync()

	assert.Equal(t, "OK\n", b.get(http.StatusOK, "/healthz"))
	assert.Contains(t, b.get(http.StatusOK, "/metrics"), "\nsignalbox_connections 2\n")
	b.get(http.StatusNotFound, "/")
	b.get(http.StatusNotFound, "/api/v1/routers")
	b.want(http.StatusMethodNotAllowed, http.MethodPost, "/healthz", "")
}

func TestPagesFollowAnUpdate(t *testing.T) {
	t.Parallel()
	r := serve(t, newRouter(t, withPages(ListenerHTTPConfig{Metrics: new(false)})))
	b := browseListener(t, r, "http", &http.Transport{})
	b.get(http.StatusOK, "/healthz")
	b.get(http.StatusNotFound, "/metrics")
	_, _, err := websocket.Dial(patiently(t), b.base.String(), nil)
	assert.ErrorContains(t, err, "403", "the listener takes no WebSocket")

	require.NoError(t, r.Update(func(c *Config) error {
		c.Listeners[0].HTTP = &ListenerHTTPConfig{Health: new(false)}
		return nil
	}))
	b.get(http.StatusNotFound, "/healthz")
	b.get(http.StatusOK, "/metrics")
}

func TestOnlyPlainFilesBelowTheRootAreServed(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	for _, name := range []string{"outside", "site/index.html", "site/a.txt", "site/.hidden", "site/bare/b.txt"} {
		path := filepath.Join(folder, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(name), 0o600))
	}
	require.NoError(t, os.Symlink("../outside", filepath.Join(folder, "site/leaving")))
	require.NoError(t, os.Symlink("a.txt", filepath.Join(folder, "site/staying")))
	r := serve(t, newRouter(t, withPages(ListenerHTTPConfig{Root: filepath.Join(folder, "site")})))
	b := browseListener(t, r, "http", &http.Transport{})

	for path, file := range map[string]string{"/": "index.html", "/a.txt": "a.txt", "/staying": "a.txt", "/bare/b.txt": "bare/b.txt"} {
		assert.Equal(t, "site/"+file, b.get(http.StatusOK, path))
	}
	for _, path := range []string{"/none", "/.hidden", "/bare/", "/leaving", "/../outside", "/%2e%2e/outside"} {
		b.get(http.StatusNotFound, path)
	}
}

func TestPagesAreBehindTheTLSOfTheListener(t *testing.T) {
	t.Parallel()
	authority := certtest.NewAuthority(t)
	config := withTLS(withPages(ListenerHTTPConfig{}), authority.IssueServer())
	config.Listeners[0].RequireCertificate = true
	r := serve(t, newRouter(t, config))

	browseListener(t, r, "https", &http.Transport{TLSClientConfig: authority.ClientConfig(authority.IssueClient("ann"))}).get(http.StatusOK, "/healthz")
	browseListener(t, r, "http", &http.Transport{}).get(http.StatusBadRequest, "/healthz")
	stranger := browseListener(t, r, "https", &http.Transport{TLSClientConfig: authority.ClientConfig()})
	_, err := stranger.http.Get(stranger.base.String() + "/healthz")
	assert.Error(t, err, "it has no certificate")
}
