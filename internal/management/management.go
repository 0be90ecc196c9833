// Package management answers the requests that clients send to $management.
//
// The model is a few tables of entities (entities.go, queues.go) and the sentences that
// explain an address (report.go, explain.go, and queuereport.go and queuestory.go for its
// queues); neither knows of AMQP. State is copied from the core a page at a time, and
// encoded while the core is unlocked. Only the commands for queues (commands.go) and
// for the router (node.go) change anything.
package management

import (
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/logbook"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// Do calls f with the core locked and up to date. F must be brief.
type Do func(f func(c *core.Core, now time.Time))

// Inspect is a [Do] for what has no use for the time.
type Inspect func(look func(*core.Core))

func (do Do) inspect(look func(*core.Core)) { do(func(c *core.Core, _ time.Time) { look(c) }) }

// A Node is the router that answers.
type Node struct {
	Do     Do
	Reload func() error // reads the configuration again
	Drain  func()       // begins to, and does not wait

	Log       *logbook.Ring // the latest records, for an extension to show
	Extension Extension     // may be nil
}

// A Reply is an encoded message, and the address that it is for.
type Reply struct {
	To      string // empty if the request named none
	Message []byte

	// If only another router can answer, Forward is the request for it. The reply is for when that cannot be sent.
	Router  string
	Forward []byte
}

// replyBuffers spares the collector, whose work would delay messages.
var replyBuffers = sync.Pool{New: func() any { return new([]byte) }}

// Release lets a later reply overwrite the message. It need not be called.
func (r Reply) Release() {
	const longestKept = 1 << 20
	if cap(r.Message) <= longestKept {
		replyBuffers.Put(new(r.Message[:0]))
	}
}

// Handle answers a request. It returns an error for one that is too malformed to
// have a reply, and for a change that failed and names no address to say so to.
func Handle(received core.Request, node Node) (Reply, *wire.Error) {
	r, err := parseRequest(received.Message)
	if err != nil {
		return Reply{}, wire.Errorf(wire.DecodeError, "the management request is malformed: %v", err)
	}
	r.from = received.From
	op, success, failed := chooseOperation(r, received.Connection, node.Extension)
	if r.replyTo == "" && !op.changes {
		return Reply{}, nil
	}
	granted, refusal := r.rights(node.Do.inspect)
	if refusal != nil {
		return Reply{}, refusal
	}
	reply := Reply{To: r.replyTo}
	if failed == nil {
		reply.Message, failed = op.run(r.appendReplyHead(*replyBuffers.Get().(*[]byte), success), r, granted, node)
	}
	switch {
	case failed == nil:
		return reply, nil
	case failed.elsewhere != "":
		reply.Router, reply.Forward = failed.elsewhere, r.appendForwarded(nil)
	case r.replyTo == "":
		return Reply{}, failed.rejection()
	}
	reply.Message = wire.EndCompound(wire.BeginMap(r.appendReplyHead(nil, *failed)))
	return reply, nil
}

// A status says how a request went, with the codes of HTTP. As a result, nil means success.
type status struct {
	code        int32
	description string
	elsewhere   string // the id of a router that may do better
}

var statusOK = status{code: http.StatusOK, description: "OK"}

func statusf(code int32, format string, args ...any) *status {
	return &status{code: code, description: fmt.Sprintf(format, args...)}
}

func badRequest(format string, args ...any) *status {
	return statusf(http.StatusBadRequest, format, args...)
}

// rejection puts a failure as the outcome of its request.
func (s *status) rejection() *wire.Error {
	condition := wire.NotAllowed
	switch s.code {
	case http.StatusBadRequest:
		condition = wire.InvalidField
	case http.StatusForbidden:
		condition = wire.UnauthorizedAccess
	case http.StatusNotFound:
		condition = wire.NotFound
	}
	return wire.Errorf(condition, "%s", s.description)
}
