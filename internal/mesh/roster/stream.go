package roster

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"sync"
	"time"
)

// A stream is a net.Conn made of numbered datagrams, enough for memberlist's
// one request and one reply. Nothing is resent: a gap fails the stream, a lost
// last piece leaves the reader to its deadline, and memberlist tries again later.
//
// Invariant: Read yields a prefix of what the other end wrote, and io.EOF only after all of it.
type stream struct {
	t     *transport
	table streamTable // the one that holds it
	key   streamKey
	sends kind

	writeMu sync.Mutex // keeps pieces in order; taken before t.mu
	sent    uint32

	// Guarded by t.mu.
	wake          *sync.Cond // Read has something new to look at
	received      uint32
	unread        bytes.Buffer
	ended         bool  // the other end has closed
	err           error // why the stream is of no more use
	closed        bool
	readDeadline  time.Time
	writeDeadline time.Time
}

func newStream(t *transport, table streamTable, key streamKey, sends kind) *stream {
	return &stream{t: t, table: table, key: key, sends: sends, wake: sync.NewCond(&t.mu)}
}

// receive takes the next piece. The caller holds t.mu.
func (s *stream) receive(d datagram) {
	switch {
	case s.err != nil || s.ended:
	case d.number != s.received:
		s.fail(fmt.Errorf("piece %d of the stream arrived in place of piece %d", d.number, s.received))
	case s.t.buffered+len(d.body) > maxBuffered:
		s.fail(fmt.Errorf("streams hold more than %d unread bytes", maxBuffered))
	default:
		s.received++
		s.ended = len(d.body) == 0
		s.unread.Write(d.body)
		s.t.buffered += len(d.body)
		s.wake.Broadcast()
	}
}

// fail discards what is unread, and makes Read and Write return err. The caller holds t.mu.
func (s *stream) fail(err error) {
	s.err = err
	s.t.buffered -= s.unread.Len()
	s.unread = bytes.Buffer{}
	s.wake.Broadcast()
}

// check returns what stops a read or write with the given deadline. The caller holds t.mu.
func (s *stream) check(deadline time.Time) error {
	if s.err == nil && !deadline.IsZero() && !time.Now().Before(deadline) {
		return os.ErrDeadlineExceeded
	}
	return s.err
}

func (s *stream) Read(p []byte) (int, error) {
	s.t.mu.Lock()
	defer s.t.mu.Unlock()
	for {
		if err := s.check(s.readDeadline); err != nil {
			return 0, err
		}
		if s.unread.Len() > 0 {
			n := copy(p, s.unread.Next(len(p)))
			s.t.buffered -= n
			if s.unread.Len() == 0 {
				s.unread = bytes.Buffer{} // its capacity no longer counts against maxBuffered
			}
			return n, nil
		}
		if s.ended {
			return 0, io.EOF
		}
		s.wait()
	}
}

// wait sleeps until the stream changes or the read deadline passes. The caller holds t.mu.
func (s *stream) wait() {
	if !s.readDeadline.IsZero() {
		timer := time.AfterFunc(time.Until(s.readDeadline), func() {
			s.t.mu.Lock()
			defer s.t.mu.Unlock()
			s.wake.Broadcast()
		})
		defer timer.Stop()
	}
	s.wake.Wait()
}

// Write does not wait for the other end, which fails the stream if it runs out of room.
func (s *stream) Write(p []byte) (int, error) {
	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	s.t.mu.Lock()
	err := s.check(s.writeDeadline)
	s.t.mu.Unlock()
	if err != nil {
		return 0, err
	}
	for piece := range slices.Chunk(p, maxPieceSize) {
		s.sendPiece(piece)
	}
	return len(p), nil
}

// sendPiece numbers and sends a piece. The caller holds writeMu.
func (s *stream) sendPiece(body []byte) {
	s.t.transmit(s.key.peer, datagram{kind: s.sends, stream: s.key.id, number: s.sent, body: body})
	s.sent++
}

// Close tells the other end even if the stream has failed, to spare it the wait for its deadline.
func (s *stream) Close() error {
	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	if !s.release() {
		return net.ErrClosed
	}
	s.sendPiece(nil)
	return nil
}

// release gives up the stream's place and bytes, and reports whether it still had them.
func (s *stream) release() bool {
	s.t.mu.Lock()
	defer s.t.mu.Unlock()
	if s.closed {
		return false
	}
	s.closed = true
	s.fail(net.ErrClosed)
	delete(s.table, s.key)
	return true
}

func (s *stream) SetDeadline(t time.Time) error {
	s.setDeadline(&s.readDeadline, t)
	s.setDeadline(&s.writeDeadline, t)
	return nil
}

func (s *stream) SetReadDeadline(t time.Time) error {
	s.setDeadline(&s.readDeadline, t)
	return nil
}

func (s *stream) SetWriteDeadline(t time.Time) error {
	s.setDeadline(&s.writeDeadline, t)
	return nil
}

func (s *stream) setDeadline(deadline *time.Time, t time.Time) {
	s.t.mu.Lock()
	defer s.t.mu.Unlock()
	*deadline = t
	s.wake.Broadcast()
}

func (s *stream) LocalAddr() net.Addr  { return net.TCPAddrFromAddrPort(placeholderAddr) }
func (s *stream) RemoteAddr() net.Addr { return routerAddr(s.key.peer) }
