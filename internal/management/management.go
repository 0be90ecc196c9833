// Package management answers the requests that clients send to $management.
package management

import (
	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// Inspect calls look with the core locked and up to date. Look must be brief.
type Inspect func(look func(*core.Core))

// A Reply is an encoded message, and the address that it is for.
type Reply struct {
	To      string // empty if the request named none
	Message []byte
}

// Handle answers a request. It returns an error only for one that is too malformed to have a reply.
func Handle(_ []byte, _ Inspect) (Reply, *wire.Error) {
	return Reply{}, wire.Errorf(wire.NotImplemented, "no management operation is supported")
}
