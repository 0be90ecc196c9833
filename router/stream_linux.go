package router

import (
	"io"
	"net"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/signalbox-router/signalbox/internal/doorway"
)

// A rawStream works on a TCP socket's descriptor. It borrows a buffer only once
// there is something to read, and writes from the goroutine that has the bytes.
//
// Its system calls never block, but they go through the scheduler all the same. Raw ones gain no rate
// that can be measured, and in a virtual machine they can double the latency of a lone message.
type rawStream struct {
	raw     syscall.RawConn
	buffers *readBuffers

	// The callbacks are bound once, and take their arguments from these fields,
	// since a closure for each call would be allocated.
	onReadable, onWritable func(fd uintptr) (done bool)

	prefix  []byte
	buffer  *[smallRead + readSize]byte
	filled  int
	readErr error

	unwritten [][]byte
}

func newStream(conn net.Conn, buffers *readBuffers) stream {
	if tcp, ok := conn.(*net.TCPConn); ok {
		if raw, err := tcp.SyscallConn(); err == nil {
			s := &rawStream{raw: raw, buffers: buffers}
			s.onReadable, s.onWritable = s.readOnce, s.writeUntilFull
			return s
		}
	}
	return newBlockingStream(conn, buffers)
}

// keepSendQueueShort leaves a mesh link's backlog with the core, where control
// records can overtake it. The kernel would take megabytes.
func keepSendQueueShort(conn net.Conn) {
	const maxUnsent = 256 << 10
	if socket, ok := doorway.SocketOf(conn).(syscall.Conn); ok {
		if raw, err := socket.SyscallConn(); err == nil {
			// The link works without it.
			_ = raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, maxUnsent) })
		}
	}
}

func (s *rawStream) read(prefix []byte) ([]byte, error) {
	s.prefix = prefix
	err := s.raw.Read(s.onReadable)
	s.prefix = nil
	if err == nil {
		err = s.readErr
	}
	if err != nil {
		return nil, err
	}
	return s.buffer[:s.filled], nil
}

func (s *rawStream) readOnce(fd uintptr) (done bool) {
	s.buffer = s.buffers.get()
	room := s.buffer[len(s.prefix):][:s.buffers.allowance()]
	n, err := syscall.Read(int(fd), room)
	if n > 0 {
		s.filled = copy(s.buffer[:], s.prefix) + n
		return true
	}
	s.release()
	switch err {
	case syscall.EAGAIN:
		return false
	case syscall.EINTR:
		return s.readOnce(fd)
	case nil:
		s.readErr = io.EOF
	default:
		s.readErr = err
	}
	return true
}

func (s *rawStream) release() {
	s.buffers.put(s.buffer)
	s.buffer = nil
}

// tryWrite leaves errors for the blocking write that follows to find again.
func (s *rawStream) tryWrite(segments [][]byte) (rest [][]byte) {
	s.unwritten = segments
	_ = s.raw.Write(s.onWritable)
	rest, s.unwritten = s.unwritten, nil
	return rest
}

func (s *rawStream) writeUntilFull(fd uintptr) (done bool) {
	for len(s.unwritten) > 0 {
		var n int
		if len(s.unwritten) == 1 {
			n, _ = syscall.Write(int(fd), s.unwritten[0])
		} else {
			n = writev(fd, s.unwritten)
		}
		if n <= 0 {
			break
		}
		for len(s.unwritten) > 0 && n >= len(s.unwritten[0]) {
			n -= len(s.unwritten[0])
			s.unwritten = s.unwritten[1:]
		}
		if n > 0 {
			s.unwritten[0] = s.unwritten[0][n:]
			break
		}
	}
	return true
}

// writev writes from the first few of many segments, and returns the number of bytes, or -1. That of
// package unix would allocate. It is not inlined, so that its vector swells only the stacks that need it.
//
//go:noinline
func writev(fd uintptr, segments [][]byte) int {
	var vector [128]syscall.Iovec
	segments = segments[:min(len(segments), len(vector))]
	for i, segment := range segments {
		vector[i].Base = &segment[0]
		vector[i].SetLen(len(segment))
	}
	n, _, _ := syscall.Syscall(syscall.SYS_WRITEV, fd, uintptr(unsafe.Pointer(&vector[0])), uintptr(len(segments)))
	return int(n)
}
