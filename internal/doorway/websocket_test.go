package doorway

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"
	"weak"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/wire"
)

func (p *porch) openWebSocket(subprotocols ...string) (*websocket.Conn, Arrival) {
	conn, opened := p.knock(p.t.Context())
	if p.options.TLS != nil {
		conn = tls.Client(conn, p.authority.ClientConfig(p.authority.IssueClient("billing")))
	}
	transport := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return conn, nil }}
	client, response, err := websocket.Dial(p.t.Context(), "ws://localhost/any/path?x=1", &websocket.DialOptions{ //nolint:bodyclose // it has none
		HTTPClient: &http.Client{Transport: transport}, Subprotocols: subprotocols, CompressionMode: websocket.CompressionContextTakeover,
	})
	require.NoError(p.t, err)
	p.t.Cleanup(func() { _ = client.CloseNow() })
	assert.Empty(p.t, response.Header.Get("Sec-WebSocket-Extensions"))
	arrival, err := opened()
	require.NoError(p.t, err)
	return client, arrival
}

func TestSubprotocols(t *testing.T) {
	p := newPorch(t, Options{WebSocket: true})
	for offered, want := range map[string]string{"amqp": "amqp", "AMQPWSB10": "AMQPWSB10", "mqtt binary": "binary", "binary amqp": "amqp", "": ""} {
		client, _ := p.openWebSocket(strings.Fields(offered)...)
		assert.Equal(t, want, client.Subprotocol())
	}
}

func TestWebSocketIsAStreamOfBytes(t *testing.T) {
	for _, p := range []*porch{newPorch(t, Options{WebSocket: true}), newPorch(t, Options{WebSocket: true, WantCertificate: true}).withTLS()} {
		client, arrival := p.openWebSocket("amqp")
		assert.True(t, arrival.WebSocket)
		assert.Equal(t, p.options.TLS != nil, arrival.TLS)
		assert.Equal(t, arrival.TLS, arrival.CertificateName == "billing")
		assert.IsType(t, &net.TCPAddr{}, arrival.Conn.RemoteAddr())
		assert.IsType(t, &net.TCPConn{}, SocketOf(arrival.Conn))

		messages := []string{"AM", "", "QP", strings.Repeat("0123456", 50_000), "end"}
		whole := strings.Join(messages, "")
		var peer sync.WaitGroup
		peer.Go(func() {
			for _, message := range messages {
				assert.NoError(t, client.Write(t.Context(), websocket.MessageBinary, []byte(message)))
			}
			var echo []byte
			for len(echo) < len(whole) {
				_, message, err := client.Read(t.Context()) // within its default limit
				if !assert.NoError(t, err) {
					return
				}
				echo = append(echo, message...)
			}
			assert.Equal(t, whole, string(echo))
			assert.NoError(t, client.Close(websocket.StatusGoingAway, ""))
		})
		wantText(t, arrival.Conn, whole)
		say(t, arrival.Conn, whole)
		assert.Empty(t, rest(t, arrival.Conn))
		peer.Wait()
	}
}

const upgradeRequest = "GET / HTTP/1.1\r\nHost: router.example\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n" +
	"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n"

// frame returns a short frame of a client's, whose mask changes nothing.
func frame(first byte, payload string) string {
	return string([]byte{first, 0x80 | byte(len(payload)), 0, 0, 0, 0}) + payload
}

const binaryFrame, textFrame, closeFrame, pingFrame = 0x82, 0x81, 0x88, 0x89

// openByHand sends frames right behind the request, and returns the client's socket after the response.
func (p *porch) openByHand(frames string) (client, server net.Conn) {
	client, opened := p.knock(p.t.Context())
	say(p.t, client, upgradeRequest+"\r\n"+frames)
	arrival, err := opened()
	require.NoError(p.t, err)
	response, err := http.ReadResponse(bufio.NewReader(client), nil)
	require.NoError(p.t, err)
	require.NoError(p.t, response.Body.Close())
	require.Equal(p.t, http.StatusSwitchingProtocols, response.StatusCode)
	return client, arrival.Conn
}

func TestCloseWriteLeavesReadingOpen(t *testing.T) {
	client, server := newPorch(t, Options{WebSocket: true}).openByHand(frame(pingFrame, "?") + frame(binaryFrame, "early"))
	wantText(t, server, "early")
	wantText(t, client, "\x8a\x01?")
	require.NoError(t, closeWrite(server))
	_, err := server.Write([]byte("x"))
	require.ErrorIs(t, err, net.ErrClosed)

	say(t, client, frame(binaryFrame, "late")+frame(closeFrame, "\x03\xe8"))
	assert.Equal(t, "late", rest(t, server))
	assert.Equal(t, "\x88\x02\x03\xe8", rest(t, client), "one close frame, and no echo of the client's")
}

func TestTextMessageIsRefusedInWords(t *testing.T) {
	client, server := newPorch(t, Options{WebSocket: true}).openByHand(frame(textFrame, "AMQP"))
	_, err := server.Read(make([]byte, 8))
	require.ErrorIs(t, err, errText)
	server.Close()
	assert.Contains(t, rest(t, client), "\x03\xebAMQP needs binary")
}

func TestBrokenFrameYieldsNoBytes(t *testing.T) {
	client, server := newPorch(t, Options{WebSocket: true}).openByHand("\x82\x88mask" + "half")
	client.Close()
	got, err := io.ReadAll(server)
	require.Error(t, err)
	assert.Empty(t, got)
}

// upgraded returns the WebSocket that a socket's first request asks for.
func upgraded(socket net.Conn) (net.Conn, error) {
	a := Arrival{Conn: socket}
	err := a.takeHTTP(Options{WebSocket: true})
	return a.Conn, err
}

func TestWebSocketClosedFromBeneathIsCollected(t *testing.T) {
	socket := &scripted{Reader: strings.NewReader(upgradeRequest + "\r\n")}
	conn, err := upgraded(socket)
	require.NoError(t, err)
	ws := weak.Make(conn.(*webSocket).ws)
	require.Eventually(t, func() bool { runtime.GC(); return ws.Value() == nil }, patience, time.Millisecond)
}

func TestWebSocketPortLeavesPlainAMQPItsSocket(t *testing.T) {
	client, opened := newPorch(t, Options{WebSocket: true}).knock(t.Context())
	say(t, client, wire.HeaderSASL)
	arrival, err := opened()
	require.NoError(t, err)
	assert.False(t, arrival.WebSocket)
	if runtime.GOOS != "windows" {
		assert.IsType(t, &net.TCPConn{}, arrival.Conn)
	}
	wantText(t, arrival.Conn, wire.HeaderSASL)
}

func TestRefusedRequestGetsAStatusAndAReason(t *testing.T) {
	padded := func(size int) string {
		return upgradeRequest + "X: " + strings.Repeat("x", size-len(upgradeRequest)-len("X: \r\n\r\n")) + "\r\n\r\n"
	}
	p := newPorch(t, Options{WebSocket: true})
	for _, c := range []struct{ request, status, reason string }{
		{"GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n", "426", "this port speaks AMQP 1.0"},
		{"GET / HTTP/1.1\r\nAuthorization hunter2\r\n\r\n", "400", "neither AMQP nor valid HTTP"},
		{strings.Replace(upgradeRequest, "13", "8", 1) + "\r\n", "400", "only 13 is supported"},
		{upgradeRequest + "Origin: http://router.example\r\n\r\n", "403", "add that to the listener's origins"},
		{padded(maxRequestSize + 1), "431", "limit of 32KiB"},
	} {
		client, opened := p.knock(t.Context())
		say(t, client, c.request)
		response := rest(t, client)
		assert.Contains(t, response, "HTTP/1.1 "+c.status)
		assert.Contains(t, response, c.reason)
		_, err := opened()
		require.ErrorContains(t, err, c.reason)
		assert.Contains(t, p.logged.String(), c.reason)
	}
	assert.NotContains(t, p.logged.String(), "hunter2")

	_, err := upgraded(&scripted{Reader: strings.NewReader(padded(maxRequestSize))})
	assert.NoError(t, err, "a request of just the limit")
}

func TestOrigins(t *testing.T) {
	listed := originPolicy{listed: []string{"https://App.example:443/", "http://dev.example:8080"}}
	secure := originPolicy{underTLS: true}
	for _, c := range []struct {
		policy       originPolicy
		origin, host string
		admitted     bool
	}{
		{listed, "https://app.example", "127.0.0.1:5672", true},
		{listed, "http://dev.example:8080", "r.example", true},
		{listed, "http://dev.example", "r.example", false},
		{listed, "http://app.example", "r.example", false},
		{listed, "https://app.example.other.example", "r.example", false},
		{listed, "http://localhost:3000", "r.example", true},
		{listed, "http://[::1]:3000", "r.example", true},
		{listed, "http://localhost.other.example", "localhost", false},
		{listed, "https://other.example", "127.0.0.1:5672", false},
		{listed, "null", "", false},
		{listed, "http://192.0.2.1:8080", "192.0.2.1:5672", true},
		{listed, "http://192.0.2.2", "192.0.2.1:5672", false},
		{listed, "https://rebound.example:5672", "rebound.example:5672", false},
		{secure, "https://r.example", "R.example:5671", true},
		{secure, "http://r.example", "r.example:5671", false},
		{secure, "https://other.example", "r.example:5671", false},
		{originPolicy{listed: []string{"*"}}, "null", "r.example", true},
	} {
		assert.Equal(t, c.admitted, c.policy.admits(c.origin, c.host), "%s at %s", c.origin, c.host)
	}
}

// A scripted connection reads a text, and discards what is written.
type scripted struct {
	net.Conn
	io.Reader
}

func (s *scripted) Read(b []byte) (int, error) { return s.Reader.Read(b) }
func (*scripted) Write(b []byte) (int, error)  { return len(b), nil }
func (*scripted) Close() error                 { return nil }

func FuzzUpgrade(f *testing.F) {
	f.Add([]byte(upgradeRequest + "Origin: http://localhost\r\n\r\n" + frame(binaryFrame, "AMQP") + frame(pingFrame, "") + frame(closeFrame, "")))
	f.Add([]byte(upgradeRequest + "\r\n" + frame(0x02, "AM") + frame(0x80, "QP") + frame(textFrame, "x")))
	f.Add([]byte("POST / HTTP/1.0\r\nUpgrade: h2c\r\n\r\n"))
	f.Fuzz(func(t *testing.T, input []byte) {
		if conn, err := upgraded(&scripted{Reader: bytes.NewReader(input)}); err == nil {
			n, _ := io.Copy(io.Discard, conn)
			assert.Less(t, int(n), len(input))
		}
	})
}
