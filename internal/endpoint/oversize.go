package endpoint

import "github.com/signalbox-router/signalbox/internal/wire"

// A SizeLimiter is a [Handler] that lowers the MaxMessageSize of its connection's [Limits].
type SizeLimiter interface {
	// Oversize returns the errors for a message beyond that limit, and for its connection.
	Oversize(limit int) (rejection, closing *wire.Error)
}

// oversize handles a message that has grown too large. The host's limit costs the
// sender its link, for the returned error. A lower one costs it the connection.
func (l *Inbound) oversize() *wire.Error {
	c := l.session.conn
	limiter, ok := c.handler.(SizeLimiter)
	if !ok || c.maxMessageSize == c.host.MaxMessageSize {
		return wire.Errorf(wire.MessageSizeExceeded, "the message exceeds the max_message_size of %d bytes", c.maxMessageSize)
	}
	rejection, closing := limiter.Oversize(c.maxMessageSize)
	l.stop(rejection)
	release(l, rejection)
	// With an error here, clients would close first and never learn why the connection went.
	l.sendDetach(Parting{Closed: true})
	c.Close(closing)
	return nil
}
