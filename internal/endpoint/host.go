// Package endpoint is the router's end of AMQP 1.0 connections: the handshake,
// sessions and their windows, links and their credit, transfers and settlement.
//
// It is a state machine. Bytes go in through [Conn.Feed], bytes come out of
// [Conn.TakeOutput], and whatever they mean for routing is handed to a
// [Handler]. It knows nothing of addresses, starts no goroutine, reads no clock
// and touches no socket. All connections of one [Host] share one lock, which
// the caller holds.
//
// The router can also attach links of its own (offer.go), and pass links on to a
// third party (passage.go). Not supported: resuming links.
package endpoint

import (
	"time"

	"github.com/signalbox-router/signalbox/internal/buffer"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// Limits that no setting changes.
const (
	// MaxLinks is the number of links that a connection may have.
	MaxLinks = 100_000
	// MaxNameLength is the longest container id or link name, in bytes.
	MaxNameLength = 1024

	maxHandshakeFrameSize = 64 << 10
)

// A Host holds what the connections of one router share.
type Host struct {
	// Now is the time on a monotonic clock. The caller keeps it current.
	Now time.Duration

	ContainerID    string
	Properties     wire.Value // of the open frame, at the least
	MaxMessageSize int
	Pool           *buffer.Pool

	batches buffer.FreeList[batch]
	scratch []byte // for encoding one frame
	run     runScratch

	// The attach that is being handled. On the stack they would escape to the heap, by way of the handler.
	attach  wire.Attach
	request Request
}

// A Handler decides what a connection may do, and learns what it did.
// Handlers are called from within the methods of a Conn and its links, and may
// call those of any link in turn.
type Handler interface {
	Authenticator
	// Introduce may add to the open that is about to be sent.
	Introduce(open *wire.Open)
	// Opened admits the connection, or returns why not.
	Opened(open *wire.Open) *wire.Error
	// AttachInbound admits a link on which the peer sends, or returns why not.
	// The link can be used once the call has returned.
	AttachInbound(l *Inbound, r *Request) (InboundHandler, *wire.Error)
	// AttachOutbound does the same for a link on which the peer receives.
	AttachOutbound(l *Outbound, r *Request) (OutboundHandler, *wire.Error)
	// Faulted reports an error that was sent to the peer, with what it ended:
	// "link", "session" or "connection".
	Faulted(scope string, cause *wire.Error)
	// Dismissed reports the error in the peer's close.
	Dismissed(cause *wire.Error)
	// Closed is called once, after every link has been detached.
	Closed()
	// Wake says that the connection has output, or that its [Status] may have changed.
	Wake()
}
