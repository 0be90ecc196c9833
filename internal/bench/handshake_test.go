package bench

import (
	"io"
	"net"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// startAuthenticator admits one mechanism with one response, and then acts as a mirror.
func startAuthenticator(t *testing.T, mechanism, response string) string {
	t.Helper()
	return startPeer(t, func(socket net.Conn) {
		_, _ = io.CopyN(socket, socket, headerSize)
		_, _ = socket.Write(appendFrame(nil, frameSASL, described(codeSASLMechanisms, symbol(mechanism))))
		raw, err := readFrame(socket)
		var hello composite
		if err != nil || !hello.parse(raw[headerSize:]) {
			return
		}
		var code byte
		if hello.text(0) != mechanism || hello.text(1) != response {
			code = 1
		}
		_, _ = socket.Write(appendFrame(nil, frameSASL, described(codeSASLOutcome, ubyte(code))))
		_, _ = io.Copy(socket, socket)
	}).HostPort
}

func TestSASL(t *testing.T) {
	anonymous, plain := startAuthenticator(t, "ANONYMOUS", ""), startAuthenticator(t, "PLAIN", "\x00ann\x00p@ss")
	for _, at := range []Endpoint{{HostPort: anonymous}, {HostPort: plain, User: url.UserPassword("ann", "p@ss")}} {
		c, err := dial(t.Context(), at, "test", time.Minute)
		require.NoError(t, err, at.User)
		c.hangUp()
	}
	_, err := dial(t.Context(), Endpoint{HostPort: plain, User: url.UserPassword("ann", "wrong")}, "test", time.Minute)
	assert.ErrorContains(t, err, "SASL PLAIN was refused")
	_, err = dial(t.Context(), Endpoint{HostPort: anonymous, User: url.UserPassword("ann", "p@ss")}, "test", time.Minute)
	assert.ErrorContains(t, err, "does not offer SASL PLAIN", "the password is not sent unasked")
}

func TestHandshakeFailures(t *testing.T) {
	answering := func(answer string) Endpoint {
		return startPeer(t, func(socket net.Conn) {
			_, _ = socket.Write([]byte(answer))
			_, _ = io.Copy(io.Discard, socket)
		})
	}
	for want, at := range map[string]Endpoint{
		`with "HTTP/1.1"`:                   answering("HTTP/1.1 400 Bad Request\r\n"),
		"invalid frame of 4294967295 bytes": answering(protocolAMQP + "\xff\xff\xff\xff\x02\x00\x00\x00"),
		"max-frame-size 8 is below":         startMirror(t, replacing(codeOpen, described(codeOpen, text("x"), null, uint4(8)))),
		"amqp:connection:forced: busy":      startMirror(t, replacing(codeBegin, described(codeClose, amqpError("amqp:connection:forced", "busy")))),
	} {
		_, err := dial(t.Context(), at, "test", time.Minute)
		assert.ErrorContains(t, err, want)
	}
}

func TestHeartbeatsFollowThePeersIdleTimeout(t *testing.T) {
	at := startMirror(t, replacing(codeOpen, described(codeOpen, text("x"), null, null, null, uint4(2))))
	c, err := dial(t.Context(), at, "test", time.Minute)
	require.NoError(t, err)
	defer c.hangUp()
	_, err = c.await(codeHeartbeat)
	assert.NoError(t, err)
}
