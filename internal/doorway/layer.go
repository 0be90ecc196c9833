package doorway

import (
	"errors"
	"io"
	"net"

	"github.com/signalbox-router/signalbox/internal/rewind"
)

// A layer is the base of a connection that wraps another.
type layer struct{ net.Conn }

// NetConn returns the connection beneath, as that of a tls.Conn does.
func (l layer) NetConn() net.Conn { return l.Conn }

func (l layer) CloseWrite() error { return closeWrite(l.Conn) }

func closeWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return errors.ErrUnsupported
}

// SocketOf returns the connection beneath all layers, whose Close never waits.
func SocketOf(conn net.Conn) net.Conn {
	if l, ok := conn.(interface{ NetConn() net.Conn }); ok {
		return SocketOf(l.NetConn())
	}
	return conn
}

// peekByReading waits for the first byte, and returns a connection that still has it.
func peekByReading(conn net.Conn) (net.Conn, byte, error) {
	head := make([]byte, 1)
	_, err := io.ReadFull(conn, head)
	return rewind.Conn(conn, head), head[0], err
}
