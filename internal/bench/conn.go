package bench

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"
)

const (
	maxFrameSize = 128 << 10
	wideWindow   = 1 << 30 // a session window that never holds anything up
)

// errClosed is the peer's close frame when that carries no error.
var errClosed = errors.New("the server closed the connection")

// A conn is an AMQP connection with one session. One goroutine reads it.
//
// Invariant: every write is of whole frames, so any goroutine may write.
type conn struct {
	socket     net.Conn
	buf        []byte // buf[start:end] has been read and not yet parsed
	start, end int
	frame      composite

	peerMaxFrame int
	peerWindow   uint32 // the peer's incoming window, from its begin
	nextIncoming uint32 // the number of the next transfer that the peer will send

	cancel     context.CancelFunc
	background sync.WaitGroup
}

// dial connects and begins a session. The connection lasts until hangUp, or until ctx is done.
// The deadline for the handshake stays on the socket, to cover the attaching of links too.
func dial(ctx context.Context, at Endpoint, name string, patience time.Duration) (*conn, error) {
	dialer := net.Dialer{Timeout: patience}
	socket, err := dialer.DialContext(ctx, "tcp", at.HostPort)
	if err != nil {
		return nil, &ConnectError{at, err}
	}
	c := &conn{socket: socket, buf: make([]byte, minFrameSize)}
	if at.TLS != nil {
		c.socket = tls.Client(socket, at.TLS) // the first write shakes hands
	}
	ctx, c.cancel = context.WithCancel(ctx)
	c.background.Go(func() {
		<-ctx.Done()
		socket.Close()
	})
	c.setDeadline(time.Now().Add(patience))
	if err := c.handshake(ctx, at, name); err != nil {
		c.hangUp()
		return nil, &ConnectError{at, err}
	}
	return c, nil
}

// hangUp closes the socket, and waits for the connection's own goroutines.
func (c *conn) hangUp() {
	c.cancel()
	c.background.Wait()
}

func (c *conn) setDeadline(t time.Time) {
	_ = c.socket.SetDeadline(t) // fails only on a closed socket, as the next read will
}

// beat keeps an idle connection open.
func (c *conn) beat(ctx context.Context, interval time.Duration) {
	for sleep(ctx, interval) == nil {
		if c.send(frameAMQP, nil) != nil {
			return // the reader reports it
		}
	}
}

func (c *conn) write(frames []byte) error {
	_, err := c.socket.Write(frames)
	return err
}

func (c *conn) send(kind byte, body []byte) error {
	return c.write(appendFrame(nil, kind, body))
}

// reserve makes the read buffer at least n bytes long.
func (c *conn) reserve(n int) {
	if n > len(c.buf) {
		c.buf = append(c.buf, make([]byte, n-len(c.buf))...)
	}
}

// fill reads until n unparsed bytes are buffered.
func (c *conn) fill(n int) error {
	if c.end-c.start >= n {
		return nil
	}
	c.reserve(n)
	c.start, c.end = 0, copy(c.buf, c.buf[c.start:c.end])
	got, err := io.ReadAtLeast(c.socket, c.buf[c.end:], n-c.end)
	c.end += got
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("the server hung up: %w", err)
	}
	return err
}

// buffered reports whether next can return without reading the socket.
func (c *conn) buffered() bool {
	n := c.end - c.start
	return n >= headerSize && uint32(n) >= be.Uint32(c.buf[c.start:])
}

// next returns the next frame, which is valid until the following call.
// The end of a link, of the session or of the connection is an error.
func (c *conn) next() (*composite, error) {
	if err := c.fill(headerSize); err != nil {
		return nil, err
	}
	size, offset := be.Uint32(c.buf[c.start:]), 4*uint32(c.buf[c.start+4])
	if size > maxFrameSize || offset < headerSize || offset > size {
		return nil, fmt.Errorf("invalid frame of %d bytes with data offset %d", size, offset)
	}
	if err := c.fill(int(size)); err != nil {
		return nil, err
	}
	body := c.buf[c.start:][offset:size]
	c.start += int(size)

	frame := &c.frame
	switch {
	case len(body) == 0:
		frame.code = codeHeartbeat
	case !frame.parse(body):
		return nil, fmt.Errorf("malformed frame starting % x", body[:min(len(body), 16)])
	case frame.code == codeDetach:
		return nil, withReason(errors.New("the server detached the link"), frame.field(2))
	case frame.code == codeEnd:
		return nil, withReason(errors.New("the server ended the session"), frame.field(0))
	case frame.code == codeClose:
		return nil, withReason(errClosed, frame.field(0))
	}
	return frame, nil
}

// withReason adds an encoded AMQP error, if there is one. The result is then
// no longer err, so that a close with a reason never passes for errClosed.
func withReason(err error, encoded []byte) error {
	var reason composite
	if !reason.parse(encoded) {
		return err
	}
	return fmt.Errorf("%s: %q", err.Error(), reason.text(0)+": "+reason.text(1))
}

// await skips to the next frame with the given code.
func (c *conn) await(code byte) (*composite, error) {
	for {
		if frame, err := c.next(); err != nil || frame.code == code {
			return frame, err
		}
	}
}

// sayGoodbye sends a close frame, and bounds the wait for the peer's.
func (c *conn) sayGoodbye(patience time.Duration) error {
	c.setDeadline(time.Now().Add(patience))
	return c.send(frameAMQP, described(codeClose))
}
