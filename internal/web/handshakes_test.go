package web

import (
	"bufio"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/certtest"
	"github.com/signalbox-router/signalbox/internal/doorway"
)

type pipeListener chan net.Conn

func (l pipeListener) Accept() (net.Conn, error) {
	if conn, ok := <-l; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (l pipeListener) Close() error {
	close(l)
	return nil
}

func (pipeListener) Addr() net.Addr { return &net.TCPAddr{} }

func TestHandshakesWaitForACoreAndLaterRequestsDoNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		authority := certtest.NewAuthority(t)
		certificate := authority.IssueServer().Load(t)
		r, listener := newRig(t, nil), make(pipeListener)
		r.config.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}, SessionTicketsDisabled: true}
		r.handshakes, r.conns.limit = make(doorway.Meter, 1), 1
		go func() { assert.NoError(t, r.Serve(listener)) }()
		connect := func() (*tls.Conn, <-chan error) {
			near, far := net.Pipe()
			t.Cleanup(func() { near.Close() })
			listener <- far
			conn, shaken := tls.Client(near, authority.ClientConfig()), make(chan error, 1)
			go func() { shaken <- conn.Handshake() }()
			synctest.Wait()
			return conn, shaken
		}
		probe := func(conn net.Conn) {
			_, err := io.WriteString(conn, "HEAD /readyz HTTP/1.1\r\nHost: localhost\r\n\r\n")
			require.NoError(t, err)
			response, err := http.ReadResponse(bufio.NewReader(conn), &http.Request{Method: http.MethodHead})
			require.NoError(t, err)
			defer response.Body.Close()
			assert.Equal(t, http.StatusOK, response.StatusCode)
		}

		r.handshakes <- struct{}{}
		_, displaced := connect()
		conn, shaken := connect()
		require.Error(t, <-displaced)
		require.Empty(t, shaken, "the only slot is taken")
		assert.Contains(t, r.log.String(), "handshake error", "the displaced one waits no longer")
		<-r.handshakes
		require.NoError(t, <-shaken)
		probe(conn)

		r.handshakes <- struct{}{}
		probe(conn)
	})
}
