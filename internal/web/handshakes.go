package web

import (
	"context"
	"crypto/tls"
	"net"

	"github.com/signalbox-router/signalbox/internal/doorway"
)

// A meteredListener goes beneath TLS, and bounds the cores that its handshakes use.
type meteredListener struct {
	net.Listener
	meter doorway.Meter
}

func (l meteredListener) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	return &meteredConn{l.meter.Start(ctx, socket), cancel}, nil
}

// A meteredConn gives up its wait for a core when it is closed, so the bound on connections covers those that wait.
type meteredConn struct {
	*doorway.Metered
	giveUp context.CancelFunc
}

func (c *meteredConn) Close() error {
	c.giveUp()
	return c.Metered.Close()
}

// stopMetering is for a connection that has a request or has ended. Net/http gives no earlier sign that a handshake is over.
func stopMetering(conn net.Conn) {
	if secure, ok := conn.(*tls.Conn); ok {
		if metered, ok := secure.NetConn().(*meteredConn); ok {
			metered.Stop()
		}
	}
}
