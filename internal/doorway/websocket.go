package doorway

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/coder/websocket"
)

// maxMessageSize is of the messages that we send. Some clients take no more unless they are told to.
const maxMessageSize = 32 << 10

var errText = errors.New("AMQP needs binary WebSocket messages, not text")

// A webSocket is the bytes of a WebSocket's binary messages, whose boundaries
// mean nothing. Unlike [websocket.NetConn], it can close for writing alone, and
// costs no timer or context for each call.
type webSocket struct {
	layer
	ws      *websocket.Conn
	carrier *carrier

	message io.Reader // the one being read, if any
	readErr error

	writing sync.Mutex // keeps the close frame out of a message
}

func newWebSocket(ws *websocket.Conn, c *carrier) *webSocket {
	ws.SetReadLimit(-1) // messages are streamed, and AMQP has limits of its own
	// The socket may be closed beneath ws, whose finalizer would then keep it for ever: it is part of a cycle.
	runtime.SetFinalizer(ws, nil)
	return &webSocket{layer: layer{c.Conn}, ws: ws, carrier: c}
}

func (w *webSocket) Read(b []byte) (n int, err error) {
	for n == 0 && len(b) > 0 && w.readErr == nil {
		n, w.readErr = w.readSome(b)
	}
	return n, w.readErr
}

func (w *webSocket) readSome(b []byte) (int, error) {
	if w.message == nil {
		kind, message, err := w.ws.Reader(context.Background())
		if err != nil {
			return 0, plainEnd(err)
		}
		if kind != websocket.MessageBinary {
			_ = w.sendClose(websocket.StatusUnsupportedData, errText.Error()) // it is over whether the peer hears or not
			return 0, errText
		}
		w.message = message
	}
	n, err := w.message.Read(b)
	if errors.Is(err, io.EOF) {
		w.message = nil
	} else if err != nil {
		return 0, plainEnd(err) // the bytes of a broken frame are still masked
	}
	return n, nil
}

func plainEnd(err error) error {
	if websocket.CloseStatus(err) >= 0 || errors.Is(err, io.EOF) {
		return io.EOF
	}
	return err
}

func (w *webSocket) Write(b []byte) (n int, err error) {
	w.writing.Lock()
	defer w.writing.Unlock()
	if w.carrier.closeSent.Load() {
		return 0, net.ErrClosed
	}
	for n < len(b) {
		message := b[n:min(n+maxMessageSize, len(b))]
		if err := w.ws.Write(context.Background(), websocket.MessageBinary, message); err != nil {
			return n, err
		}
		n += len(message)
	}
	return n, nil
}

// CloseWrite sends the close frame. Reading goes on until the peer's.
func (w *webSocket) CloseWrite() error { return w.sendClose(websocket.StatusNormalClosure, "") }

// sendClose writes the frame itself (RFC 6455 §5.5.1), since the library would
// also discard what the peer has yet to say.
func (w *webSocket) sendClose(status websocket.StatusCode, reason string) error {
	const finalClose = 0x88
	w.writing.Lock()
	defer w.writing.Unlock()
	if w.carrier.closeSent.Swap(true) {
		return nil
	}
	frame := binary.BigEndian.AppendUint16([]byte{finalClose, byte(2 + len(reason))}, uint16(status))
	_, err := w.Conn.Write(append(frame, reason...))
	return err
}

// A carrier is the connection as the library sees it.
type carrier struct {
	net.Conn
	closeSent atomic.Bool
}

// Write drops the library's answers to pings and to the peer's close, once we have sent ours.
func (c *carrier) Write(b []byte) (int, error) {
	if c.closeSent.Load() {
		return len(b), nil
	}
	return c.Conn.Write(b)
}

func (c *carrier) Close() error { return SocketOf(c.Conn).Close() }
