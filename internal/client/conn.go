// Package client is what the commands do with go-amqp: connect, send, receive
// and ask management. Its errors are single lines, written for people.
package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"net"
	"strings"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/signalbox-router/signalbox/internal/amqpfix"
)

const (
	// defaultPatience is how long a server may take over what it should answer at once.
	defaultPatience = 10 * time.Second
	// closeTimeout is how long the last frame may wait for room in the socket.
	closeTimeout = time.Second
	// writeTimeout stands for none, as a router short of memory stops reading for as long
	// as it takes. Told to have none, go-amqp leaves old deadlines on the socket.
	writeTimeout = 365 * 24 * time.Hour
)

// A Conn is a connection with one session.
type Conn struct {
	server    Server
	container string
	patience  time.Duration

	socket  net.Conn // beneath any TLS, so that closing it never waits
	conn    *amqp.Conn
	session *amqp.Session
}

// DialOptions are the settings of a connection.
type DialOptions struct {
	// Purpose goes into the container id, so that listings tell the commands apart.
	Purpose string
	// Patience bounds connecting, attaching and each management request. Zero means 10 seconds.
	Patience time.Duration
}

// Dial connects to a server. The context governs only the connecting.
// Its error is [ErrInterrupted] or a [*DialError].
func Dial(ctx context.Context, server Server, options DialOptions) (*Conn, error) {
	c := &Conn{
		server:    server,
		container: "signalbox-" + options.Purpose + "-" + strings.ToLower(rand.Text()[:8]),
		patience:  cmp.Or(options.Patience, defaultPatience),
	}
	ctx, cancel := context.WithTimeout(ctx, c.patience)
	defer cancel()
	if err := c.open(ctx); err != nil {
		return nil, c.dialError(err)
	}
	return c, nil
}

// Connect is [Dial] for a caller that uses go-amqp itself.
func Connect(ctx context.Context, server Server, options DialOptions) (*amqp.Conn, error) {
	c, err := Dial(ctx, server, options)
	if err != nil {
		return nil, err
	}
	return c.conn, nil
}

func (c *Conn) open(ctx context.Context) (err error) {
	if c.socket, err = new(net.Dialer).DialContext(ctx, "tcp", c.server.HostPort); err != nil {
		return err
	}
	stream := c.socket
	if c.server.TLS != nil {
		secured := tls.Client(c.socket, c.server.TLS)
		if err := secured.HandshakeContext(ctx); err != nil {
			c.socket.Close()
			return err
		}
		stream = secured
	}
	host, _, _ := net.SplitHostPort(c.server.HostPort) // it has just been dialled
	options := &amqp.ConnOptions{
		ContainerID:  c.container,
		HostName:     host,
		SASLType:     c.server.mechanism(),
		WriteTimeout: writeTimeout,
	}
	if c.conn, err = amqp.NewConn(ctx, stream, options); err != nil {
		c.socket.Close()
		return err
	}
	if c.session, err = c.conn.NewSession(ctx, nil); err != nil {
		c.Close()
	}
	return err
}

// Close ends the connection and every call on it. It may be called again, and concurrently.
//
// It does not wait for the server. To know that the server has read
// everything, close the link first.
func (c *Conn) Close() {
	force := time.AfterFunc(closeTimeout, func() { c.socket.Close() })
	defer force.Stop()
	c.conn.Close()
}

// A senderLink is closed with its connection, unless it has been before.
type senderLink struct {
	*amqp.Sender
	unwatch func()
}

func (l *senderLink) Close(ctx context.Context) error {
	defer l.unwatch()
	return l.Sender.Close(ctx)
}

func (c *Conn) newSender(ctx context.Context, address string, options *amqp.SenderOptions) (*senderLink, error) {
	ctx, cancel := context.WithTimeout(ctx, c.patience)
	defer cancel()
	link, err := c.session.NewSender(ctx, address, options)
	switch {
	case err == nil:
		return &senderLink{link, amqpfix.CloseWith(c.conn, link)}, nil
	case address == LocalManagement && amqpfix.Denial(err) != nil:
		return nil, c.server.mayNotManage()
	}
	return nil, c.explain(err, "send to "+quote(address))
}

func (c *Conn) newReceiver(ctx context.Context, address string, options *amqp.ReceiverOptions) (*amqp.Receiver, error) {
	ctx, cancel := context.WithTimeout(ctx, c.patience)
	defer cancel()
	link, err := c.session.NewReceiver(ctx, address, options)
	if options.DynamicAddress {
		return link, c.explain(err, "receive from a dynamic address")
	}
	return link, c.explain(err, "receive from "+quote(address))
}

// lossCause returns why the connection has ended.
func (c *Conn) lossCause() error { return cmp.Or[error](c.conn.Err(), &amqp.ConnError{}) }
