package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"

	"github.com/Azure/go-amqp"

	"github.com/signalbox-router/signalbox/internal/core"
)

// This file is for a gateway inside the router, which passes on replies and
// their statuses, where a command would put them into words.

// DialOver opens a connection on a socket whose other end knows the user already. It owns the socket.
func DialOver(ctx context.Context, socket net.Conn, options DialOptions) (_ *Conn, err error) {
	c := &Conn{
		server:    Server{HostPort: socket.RemoteAddr().String()},
		container: "signalbox-" + options.Purpose + "-" + strings.ToLower(rand.Text()[:8]),
		patience:  cmp.Or(options.Patience, defaultPatience),
		socket:    socket,
	}
	ctx, cancel := context.WithTimeout(ctx, c.patience)
	defer cancel()
	if c.conn, err = amqp.NewConn(ctx, socket, &amqp.ConnOptions{ContainerID: c.container, WriteTimeout: writeTimeout}); err != nil {
		socket.Close()
		return nil, c.explain(err, "connect")
	}
	if c.session, err = c.conn.NewSession(ctx, nil); err != nil {
		c.Close()
		return nil, c.explain(err, "connect")
	}
	return c, nil
}

// Done is closed once the connection has ended.
func (c *Conn) Done() <-chan struct{} { return c.conn.Done() }

// A Request is the application properties of a management request.
type Request map[string]any

// Encode returns the request as a message, for whoever answers it without a connection.
func (r Request) Encode() ([]byte, error) {
	m := amqp.Message{Properties: &amqp.MessageProperties{ReplyTo: new(dynamicPrefix + "caller")}, ApplicationProperties: r, Value: amqp.Null{}}
	return m.MarshalBinary()
}

// Perform makes a request once. [Status] tells why it failed.
func (m *Manager) Perform(ctx context.Context, request Request) (Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, m.patience)
	defer cancel()
	message, err := m.exchange(ctx, request)
	switch {
	case err == nil:
	case isTimeout(ctx.Err()):
		return Reply{}, unansweredError{fmt.Errorf("cannot %s: it did not answer within %v; a change may have been made all the same", m.action, m.patience)}
	default:
		return Reply{}, m.explain(err)
	}
	encoded, err := message.MarshalBinary()
	if err != nil {
		return Reply{}, m.foreignReply()
	}
	return ParseReply(encoded)
}

// Status returns the HTTP status that goes with an error of this package, and its text without that.
func Status(err error) (code int, description string) {
	if refusal, ok := errors.AsType[*statusError](err); ok {
		if code, ok := refusal.code.(int32); ok && code >= 400 && code < 600 {
			return int(code), refusal.description
		}
		return http.StatusBadGateway, err.Error()
	}
	if _, ok := errors.AsType[forbiddenError](err); ok {
		return http.StatusForbidden, err.Error()
	}
	if _, ok := errors.AsType[unansweredError](err); ok {
		return http.StatusGatewayTimeout, err.Error()
	}
	return http.StatusServiceUnavailable, err.Error()
}

// AskWithStatus is [Mesh.Ask], and gives a [Status] to the reason why a router cannot be asked.
func (m *Mesh) AskWithStatus(ctx context.Context, id string, use func(*Manager) error) error {
	err := m.Ask(ctx, id, use)
	if _, known := m.reachable[id]; err != nil && !known {
		return &statusError{int32(http.StatusNotFound), err.Error()}
	}
	return err
}

// Perform is [Manager.Perform] at the router with the given id.
//
// Its replies all come to one address. A new one for each would add a row to that
// router's addresses with each page of them, and a listing in pages of one would never end.
func (m *Mesh) Perform(ctx context.Context, id string, request Request) (reply Reply, err error) {
	if id == m.self || !m.reachable[id] {
		err = m.AskWithStatus(ctx, id, func(local *Manager) (err error) {
			reply, err = local.Perform(ctx, request)
			return err
		})
		return reply, err
	}
	relay := *m.local
	relay.action, relay.relayed = "ask router "+quote(id), true
	if relay.requests, err = relay.conn.newSender(ctx, routerPrefix+id+"/"+LocalManagement, nil); err != nil {
		return Reply{}, err
	}
	reply, err = relay.Perform(ctx, request)
	m.local.lastID = relay.lastID

	ctx, cancel := context.WithTimeout(ctx, relay.patience)
	defer cancel()
	_ = relay.requests.Close(ctx) // a failure is the connection's, which its next use will report
	return reply, err
}

// An EventFeed is a receiver of a router's events.
type EventFeed struct {
	conn *Conn
	link *amqp.Receiver
}

// Events attaches a receiver, which gets each event from then on.
func (c *Conn) Events(ctx context.Context) (*EventFeed, error) {
	link, err := c.newReceiver(ctx, core.EventsAddress, &amqp.ReceiverOptions{Credit: prefetch})
	if err != nil {
		return nil, err
	}
	return &EventFeed{c, link}, nil
}

// Next waits for an event, which is a JSON object. If the context ends first, it returns that one's error.
func (f *EventFeed) Next(ctx context.Context) ([]byte, error) {
	m, err := f.link.Receive(ctx, nil)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), f.conn.explain(err, "receive events"))
	}
	return BodyText(m) // events are pre-settled
}
