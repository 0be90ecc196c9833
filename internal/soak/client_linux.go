package main

import (
	"context"
	"net"
	"sync/atomic"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/signalbox-router/signalbox/internal/soak/audit"
)

const redialPause = 300 * time.Millisecond

// A client keeps a connection to its router for as long as the process lives.
// It cancels nothing, since a send that is cancelled can hang in go-amqp.
type client struct {
	audit.Client
	stream    stream
	namespace *namespace
	journal   *journal[audit.Event]

	socket   atomic.Pointer[net.Conn]
	attached atomic.Bool
}

// run calls serve with each new session. That calls noteAttached once it has its link.
func (c *client) run(serve func(*amqp.Session) error) {
	for ; ; time.Sleep(redialPause) {
		err := c.connect(serve)
		if c.attached.Swap(false) {
			c.note(audit.Event{Kind: audit.Detached, Detail: err.Error()})
		}
	}
}

func (c *client) connect(serve func(*amqp.Session) error) error {
	ctx := context.Background()
	socket, err := c.namespace.dial(ctx, "tcp", clientAddress)
	if err != nil {
		return err
	}
	defer socket.Close()
	c.socket.Store(&socket)
	conn, err := amqp.NewConn(ctx, socket, &amqp.ConnOptions{ContainerID: c.Name})
	if err != nil {
		return err
	}
	session, err := conn.NewSession(ctx, nil)
	if err != nil {
		return err
	}
	return serve(session)
}

func (c *client) noteAttached() {
	c.note(audit.Event{Kind: audit.Attached})
	c.attached.Store(true)
}

func (c *client) note(e audit.Event) {
	e.At = now()
	c.journal.note(e)
}

// drop closes the socket, as the client's death would.
func (c *client) drop() {
	if socket := c.socket.Load(); socket != nil {
		_ = (*socket).Close() // it may be closed already
	}
}
