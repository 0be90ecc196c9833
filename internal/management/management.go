// Package management answers the requests that clients send to $management.
//
// The model is a few tables of entities (entities.go) and the sentences that
// explain an address (report.go, explain.go); neither knows of AMQP. State is copied from
// the core a page at a time, and encoded while the core is unlocked.
package management

import (
	"fmt"
	"net/http"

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
func Handle(message []byte, inspect Inspect) (Reply, *wire.Error) {
	r, err := parseRequest(message)
	if err != nil {
		return Reply{}, wire.Errorf(wire.DecodeError, "the management request is malformed: %v", err)
	}
	if r.replyTo == "" {
		return Reply{}, nil // no operation changes anything, so there is nothing to do
	}
	reply, failed := perform(r.appendReplyHead(nil, statusOK), r, inspect)
	if failed != nil {
		reply = wire.EndCompound(wire.BeginMap(r.appendReplyHead(nil, *failed)))
	}
	return Reply{To: r.replyTo, Message: reply}, nil
}

// A status says how a request went, with the codes of HTTP. As a result, nil means success.
type status struct {
	code        int32
	description string
}

var statusOK = status{http.StatusOK, "OK"}

func statusf(code int32, format string, args ...any) *status {
	return &status{code, fmt.Sprintf(format, args...)}
}

func badRequest(format string, args ...any) *status {
	return statusf(http.StatusBadRequest, format, args...)
}
