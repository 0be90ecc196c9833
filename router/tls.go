package router

import (
	"bufio"
	"crypto/tls"
	"net"
	"sync"
)

// tlsWriters gather small segments, each of which would otherwise cost a TLS record and a system call.
var tlsWriters = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 64<<10) }}

// writeAll waits until the connection has taken every segment.
func writeAll(conn net.Conn, segments net.Buffers) error {
	if _, isTLS := conn.(*tls.Conn); !isTLS || len(segments) == 1 {
		_, err := segments.WriteTo(conn)
		return err
	}
	w := tlsWriters.Get().(*bufio.Writer)
	defer tlsWriters.Put(w)
	w.Reset(conn)
	defer w.Reset(nil)
	_, _ = segments.WriteTo(w) // Flush returns the first error
	return w.Flush()
}

// closeAtOnce closes a connection beneath its TLS, whose own Close would wait to write an alert.
func closeAtOnce(conn net.Conn) { beneathTLS(conn).Close() }

func beneathTLS(conn net.Conn) net.Conn {
	if layer, ok := conn.(interface{ NetConn() net.Conn }); ok {
		return beneathTLS(layer.NetConn())
	}
	return conn
}
