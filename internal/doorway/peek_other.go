//go:build !unix

package doorway

import "net"

func peek(conn net.Conn) (net.Conn, byte, error) { return peekByReading(conn) }
