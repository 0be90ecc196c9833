package endpoint

import (
	"cmp"
	"time"

	"github.com/signalbox-router/signalbox/internal/wire"
)

// The defaults of [Options].
const (
	// HandshakeTimeout is the time from connecting to the peer's open.
	HandshakeTimeout = 10 * time.Second
	// MaxSessions is the number of sessions that a connection may have.
	MaxSessions = 4096
)

// Options are what a listener sets for its connections.
type Options struct {
	MaxFrameSize     int
	IdleTimeout      time.Duration // the longest silence; 0: no limit
	HandshakeTimeout time.Duration // 0: the default
	MaxSessions      int           // 0: the default
	SessionWindow    uint32        // in frames; 0: [IncomingWindow]

	// DuplicateLinkNames lets a link stay when another is attached with its name and role.
	DuplicateLinkNames bool
}

// TimeToOpen returns how long a peer has from connecting to its open.
func (o *Options) TimeToOpen() time.Duration { return cmp.Or(o.HandshakeTimeout, HandshakeTimeout) }

func (o *Options) maxSessions() int { return cmp.Or(o.MaxSessions, MaxSessions) }

func (o *Options) sessionWindow() uint32 {
	if o.SessionWindow == 0 {
		return IncomingWindow
	}
	return o.SessionWindow
}

// Limits are those of one connection, in place of its listener's. A zero changes nothing.
type Limits struct {
	MaxFrameSize   int
	MaxSessions    int
	SessionWindow  int // in bytes
	MaxMessageSize int // it never rises above the host's
}

// Limit is for [Handler.Opened] to call. A connection that the router dialled
// keeps its frame size, since its open has been sent by then.
func (c *Conn) Limit(l Limits) {
	if l.MaxMessageSize > 0 {
		c.maxMessageSize = min(l.MaxMessageSize, c.host.MaxMessageSize)
	}
	options := *c.options
	if l.MaxFrameSize > 0 && !c.dialled {
		options.MaxFrameSize = min(max(l.MaxFrameSize, wire.MinMaxFrameSize), MaxMaxFrameSize)
	}
	if l.MaxSessions > 0 {
		options.MaxSessions = min(l.MaxSessions, MaxMaxSessions)
	}
	if l.SessionWindow > 0 {
		options.SessionWindow = uint32(min(max(l.SessionWindow/options.MaxFrameSize, 1), MaxSessionWindow))
	}
	if options != *c.options {
		c.options = &options
	}
}

// The most that options and limits can be.
const (
	MaxMaxFrameSize  = 16 << 20
	MaxMaxSessions   = 1 << 16
	MaxSessionWindow = 1<<31 - 1
)
