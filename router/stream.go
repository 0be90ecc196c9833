package router

import "net"

// A blockingStream serves any net.Conn. Since it cannot tell whether a read or
// a write would wait, it keeps a buffer of its own, and leaves every write to a goroutine.
type blockingStream struct {
	conn    net.Conn
	buffers *readBuffers
	buffer  []byte
	size    int // of the next read; it follows the traffic, so an idle stream holds little
}

const minBlockingRead = 1 << 10

func newBlockingStream(conn net.Conn, buffers *readBuffers) *blockingStream {
	return &blockingStream{conn: conn, buffers: buffers, size: minBlockingRead}
}

func (s *blockingStream) read(prefix []byte) ([]byte, error) {
	size := min(s.size, s.buffers.allowance())
	if need := len(prefix) + size; cap(s.buffer) < need || cap(s.buffer) > 8*need {
		s.buffer = make([]byte, need+minBlockingRead)
	}
	start := copy(s.buffer, prefix)
	n, err := s.conn.Read(s.buffer[start : start+size])
	switch {
	case n == 0 && err != nil: // an error that came with bytes comes again
		return nil, err
	case n == size:
		s.size = min(4*size, readSize)
	case n < size/8:
		s.size = max(size/2, minBlockingRead)
	}
	return s.buffer[:start+n], nil
}

func (s *blockingStream) release() {}

func (s *blockingStream) tryWrite(segments [][]byte) (rest [][]byte) { return segments }
