//go:build unix

package doorway

import (
	"errors"
	"io"
	"net"
	"syscall"
)

// peek waits for the first byte, and returns a connection that still has it.
// A TCP socket stays itself, since the router has a faster way to serve those.
func peek(conn net.Conn) (net.Conn, byte, error) {
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return peekByReading(conn)
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return nil, 0, err
	}
	var head [1]byte
	var n int
	err = raw.Read(func(fd uintptr) (done bool) {
		for {
			var err error
			if n, _, err = syscall.Recvfrom(int(fd), head[:], syscall.MSG_PEEK); !errors.Is(err, syscall.EINTR) {
				return !errors.Is(err, syscall.EAGAIN)
			}
		}
	})
	if err == nil && n <= 0 {
		err = io.EOF // or a reset, which comes to the same
	}
	return conn, head[0], err
}
