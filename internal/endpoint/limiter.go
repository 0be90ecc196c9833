package endpoint

import "github.com/signalbox-router/signalbox/internal/wire"

// A Limiter is a [Handler] that sets its connection's [Limits], and learns when the peer exceeds them.
type Limiter interface {
	// Oversize returns the errors for a message beyond MaxMessageSize, and for its connection.
	Oversize(limit int) (rejection, closing *wire.Error)
	// SessionRefused says that the connection is about to be closed for a session beyond the limit.
	SessionRefused()
}

// refuseSession answers a begin on a channel above the channel-max, as §2.7.1 demands.
func (c *Conn) refuseSession(channel uint16) {
	if limiter, ok := c.handler.(Limiter); ok {
		limiter.SessionRefused()
	}
	c.Close(wire.Errorf(wire.FramingError, "channel %d is above the channel-max: the limit is %d sessions per connection", channel, c.options.maxSessions()))
}

// oversize handles a message that has grown too large. The host's limit costs the
// sender its link, for the returned error. A lower one costs it the connection.
func (l *Inbound) oversize() *wire.Error {
	c := l.session.conn
	limiter, ok := c.handler.(Limiter)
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
