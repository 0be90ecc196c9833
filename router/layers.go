package router

import (
	"bufio"
	"net"
	"sync"

	"github.com/signalbox-router/signalbox/internal/doorway"
)

// A layer is a connection on top of another: TLS or WebSocket.
type layer interface{ NetConn() net.Conn }

func isLayered(conn net.Conn) bool {
	_, ok := conn.(layer)
	return ok
}

// layerWriters gather small segments, each of which would otherwise cost a record and a system call.
var layerWriters = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 64<<10) }}

// writeAll waits until the connection has taken every segment.
func writeAll(conn net.Conn, segments net.Buffers) error {
	if !isLayered(conn) || len(segments) == 1 {
		_, err := segments.WriteTo(conn)
		return err
	}
	w := layerWriters.Get().(*bufio.Writer)
	defer layerWriters.Put(w)
	w.Reset(conn)
	defer w.Reset(nil)
	_, _ = segments.WriteTo(w) // Flush returns the first error
	return w.Flush()
}

// closeAtOnce closes a connection beneath its layers, whose own Close would wait to write.
func closeAtOnce(conn net.Conn) { doorway.SocketOf(conn).Close() }
