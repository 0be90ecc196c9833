//go:build !linux

package router

import "net"

func newStream(conn net.Conn, buffers *readBuffers) stream { return newBlockingStream(conn, buffers) }

func keepSendQueueShort(net.Conn) {}
