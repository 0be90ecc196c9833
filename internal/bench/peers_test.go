package bench

import (
	"context"
	"io"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// briefLoad lasts only until messages have arrived: no test depends on a speed.
func briefLoad() Load {
	load := DefaultLoad()
	load.WarmUp, load.Duration, load.Patience = 0, time.Nanosecond, time.Minute
	return load
}

func listen(t *testing.T) (net.Listener, Endpoint) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener, Endpoint{HostPort: listener.Addr().String(), isRelay: true}
}

func startRelay(t *testing.T) Endpoint {
	t.Helper()
	listener, at := listen(t)
	var relay sync.WaitGroup
	relay.Go(func() { assert.NoError(t, ServeRelay(t.Context(), listener)) })
	t.Cleanup(relay.Wait)
	return at
}

// startPeer calls serve for each connection, and closes that afterwards.
func startPeer(t *testing.T, serve func(net.Conn)) Endpoint {
	t.Helper()
	listener, at := listen(t)
	var peers sync.WaitGroup
	peers.Go(func() {
		for {
			socket, err := listener.Accept()
			if err != nil {
				return
			}
			context.AfterFunc(t.Context(), func() { socket.Close() })
			peers.Go(func() {
				defer socket.Close()
				serve(socket)
			})
		}
	})
	t.Cleanup(func() {
		listener.Close()
		peers.Wait()
	})
	return at
}

// A tamperer returns the bytes to pass on in place of a frame, of which it also gets the parsed body.
type tamperer func(raw []byte, frame *composite) []byte

// forward copies a protocol header and then frames, until either side ends.
func forward(dst io.Writer, src io.Reader, tamper tamperer) {
	_, err := io.CopyN(dst, src, headerSize)
	for err == nil {
		var raw []byte
		if raw, err = readFrame(src); err == nil {
			var frame composite
			frame.parse(raw[headerSize:])
			_, err = dst.Write(tamper(raw, &frame))
		}
	}
}

func readFrame(r io.Reader) ([]byte, error) {
	header := make([]byte, headerSize)
	if _, err := io.ReadFull(r, header); err != nil {
		return nil, err
	}
	body := make([]byte, be.Uint32(header)-headerSize)
	_, err := io.ReadFull(r, body)
	return slices.Concat(header, body), err
}

// startTamperingRelay is a relay that passes the frames of both directions through tamper, one at a time.
func startTamperingRelay(t *testing.T, tamper tamperer) Server {
	t.Helper()
	relay := startRelay(t)
	var mu sync.Mutex
	return Server{SendAt: startPeer(t, func(client net.Conn) {
		upstream, err := net.Dial("tcp", relay.HostPort)
		if !assert.NoError(t, err) {
			return
		}
		var back sync.WaitGroup
		defer back.Wait()
		defer upstream.Close()
		back.Go(func() { _, _ = io.Copy(client, upstream) })
		forward(upstream, client, func(raw []byte, frame *composite) []byte {
			mu.Lock()
			defer mu.Unlock()
			return tamper(raw, frame)
		})
	})}
}

// startMirror answers each frame with itself, by way of tamper. That passes for a server until messages flow.
func startMirror(t *testing.T, tamper tamperer) Endpoint {
	t.Helper()
	return startPeer(t, func(socket net.Conn) { forward(socket, socket, tamper) })
}

// replacing swaps each frame that has the given code for one with body, or for nothing if that is nil.
func replacing(code byte, body []byte) tamperer {
	return func(raw []byte, frame *composite) []byte {
		switch {
		case frame.code != code:
			return raw
		case body == nil:
			return nil
		}
		return appendFrame(nil, frameAMQP, body)
	}
}

func amqpError(condition, description string) []byte {
	return described(0x1d, symbol(condition), text(description))
}
