package main

import (
	"context"
	"errors"

	"github.com/Azure/go-amqp"

	"github.com/signalbox-router/signalbox/internal/client"
)

// A workDialer makes the connections of work, one at a time.
type workDialer struct {
	flags     *serverFlags
	server    client.Server
	giveUp    func(error)
	connected bool // at some time
}

// connect gives up where waiting would not help. A disagreement about TLS is a mistake in the
// flags at first; later it is a certificate that is being replaced, which a worker must outlast.
func (d *workDialer) connect(ctx context.Context) (*amqp.Conn, error) {
	d.server = d.flags.renewed(d.server)
	conn, err := client.Connect(ctx, d.server, client.DialOptions{Purpose: "work"})
	if failed, ok := errors.AsType[*client.DialError](err); ok && (failed.Denied || failed.Mismatched && !d.connected) {
		d.giveUp(err)
	}
	d.connected = d.connected || err == nil
	return conn, err
}
