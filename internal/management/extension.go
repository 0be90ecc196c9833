package management

import (
	"context"
	"net/http"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// An Extension answers requests about entities of its own. This package still
// reads each request, checks its sender's rights, and addresses the reply.
type Extension interface {
	// Claim returns what to do about a request, or false to leave it to this
	// package. It must change nothing. Requests come one at a time.
	Claim(Call) (Action, bool)
	// Metrics returns what it adds to the router's own. It may be called at any time.
	Metrics() []Metric
}

// A Metric is a counter or a gauge that has no labels.
type Metric struct {
	Name, Help string
	IsCounter  bool
	Value      float64
}

// A Call is a request as an [Extension] sees it. Its values are valid, and alias the message.
type Call struct {
	From       core.Requester
	Connection int64      // the id of the one that it came by; 0 if that is gone, or on another router
	Properties wire.Value // the application properties
	Body       wire.Value
	// Standard says that this package has an operation of the name that the request gives.
	Standard bool
}

// An Action is an [Extension]'s way to answer one request.
type Action struct {
	Name    string // of the operation
	Changes bool   // so it needs the right to write
	Success int32  // the status code
	// Perform appends the body of the reply to b.
	Perform func(b []byte) ([]byte, *StatusError)
}

// A StatusError is the answer to a request that was not carried out.
type StatusError struct {
	Code        int32 // as in HTTP
	Description string
}

func (f *StatusError) Error() string { return f.Description }

type extensionKey struct{}

// WithExtension returns a context that gives an extension to the router which is
// served with it. That keeps extensions out of the router's public API.
func WithExtension(ctx context.Context, extend func(Node) Extension) context.Context {
	return context.WithValue(ctx, extensionKey{}, extend)
}

// ExtensionFor makes the context's extension for a node. It returns nil if there is none.
func ExtensionFor(ctx context.Context, node Node) Extension {
	if extend, ok := ctx.Value(extensionKey{}).(func(Node) Extension); ok {
		return extend(node)
	}
	return nil
}

// chooseOperation returns the operation that answers a request, and the status of its success.
func chooseOperation(r *request, connection int64, extension Extension) (_ operation, success status, failed *status) {
	op, failed := requestedOperation(r)
	if extension == nil {
		return op, statusOK, failed
	}
	action, claimed := extension.Claim(Call{From: r.from, Connection: connection, Properties: r.properties, Body: r.body, Standard: failed == nil})
	if !claimed {
		return op, statusOK, failed
	}
	return operation{action.Name, action.Changes, func(b []byte, _ *request, _ Node) ([]byte, *status) {
		b, failure := action.Perform(b)
		if failure != nil {
			return nil, &status{code: failure.Code, description: failure.Description}
		}
		return b, nil
	}}, status{code: action.Success, description: http.StatusText(int(action.Success))}, nil
}
