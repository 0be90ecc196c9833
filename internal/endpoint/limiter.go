package endpoint

import "github.com/signalbox-router/signalbox/internal/wire"

// A Limiter is a [Handler] that sets its connection's [Limits], and learns when the peer exceeds them.
type Limiter interface {
	// Oversize returns the errors for a message beyond MaxMessageSize, and for its connection.
	Oversize(limit int) (rejection, closing *wire.Error)
	// SessionRefused says that the connection is about to be closed for a session beyond the limit.
	SessionRefused()
}

// checkChannel returns the error that §2.7.1 demands for a channel above the channel-max.
func (c *Conn) checkChannel(channel uint16) *wire.Error {
	if int(channel) < c.options.maxSessions() {
		return nil
	}
	return wire.Errorf(wire.FramingError, "channel %d is above the channel-max: the limit is %d sessions per connection", channel, c.options.maxSessions())
}

// refuseSession answers a begin on such a channel.
func (c *Conn) refuseSession(cause *wire.Error) {
	if limiter, ok := c.handler.(Limiter); ok {
		limiter.SessionRefused()
	}
	c.Close(cause)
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
