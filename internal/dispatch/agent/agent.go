// Package agent answers the management requests of Qpid Dispatch's tools, such
// as qdstat and qdmanage, on behalf of any router.
//
// It keeps no configuration: an entity is a view of the router's Config, or of
// the state of its core, and a change is an edit of that Config.
//
//	request.go     reads a request, and finds the entity that it is about
//	operations.go  CREATE, READ, UPDATE and DELETE
//	query.go       QUERY
//	describe.go    the operations that describe types and nodes
//	entity.go      what an entity type consists of
//	table.go       pages through the types that may have very many entities
//	value.go       converts to and from AMQP
//
// Most other files declare the entity type that they are named after.
package agent

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/dispatch/schema"
	"github.com/signalbox-router/signalbox/internal/logbook"
	"github.com/signalbox-router/signalbox/internal/management"
	"github.com/signalbox-router/signalbox/internal/spell"
	"github.com/signalbox-router/signalbox/router"
)

// An agent speaks for one router. It is given one request at a time, so its
// entity types may keep state without a lock.
type agent struct {
	router     *router.Router
	do         management.Do
	log        *logbook.Ring
	types      []*entityType
	operations map[string]operation // by name, in upper case
}

// An operation answers a request by appending the body of the reply to b.
type operation struct {
	changes bool
	success int32
	perform func(b []byte, r *request) ([]byte, error)
}

// reading makes an operation that changes nothing, of a function that returns a plain value.
func reading(answer func(*request) (any, error)) operation {
	return operation{success: http.StatusOK, perform: encoded(answer)}
}

func encoded[T any](answer func(*request) (T, error)) func([]byte, *request) ([]byte, error) {
	return func(b []byte, r *request) ([]byte, error) {
		body, err := answer(r)
		if err != nil {
			return nil, err
		}
		return appendValue(b, body), nil
	}
}

// With returns the context with which r must be served for it to answer Dispatch's tools.
func With(ctx context.Context, r *router.Router) context.Context {
	return management.WithExtension(ctx, func(node management.Node) management.Extension { return newAgent(r, node) })
}

func newAgent(r *router.Router, node management.Node) *agent {
	a := &agent{router: r, do: node.Do, log: node.Log}
	a.types = slices.Concat(
		[]*entityType{managementType(), a.routerType(), a.nodeType(), allocatorType()},
		a.configTypes(), a.policyTypes(), a.connectionRouteTypes(),
		[]*entityType{a.connectionType(), a.linkType(), a.addressType()},
	)
	a.operations = map[string]operation{
		"QUERY":           {success: http.StatusOK, perform: a.query},
		"READ":            {success: http.StatusOK, perform: encoded(a.read)},
		"CREATE":          {changes: true, success: http.StatusCreated, perform: encoded(a.create)},
		"UPDATE":          {changes: true, success: http.StatusOK, perform: encoded(a.update)},
		"DELETE":          {changes: true, success: http.StatusNoContent, perform: encoded(a.remove)},
		"GET-TYPES":       describing(baseNames),
		"GET-ATTRIBUTES":  describing((*schema.Type).AttributeNames),
		"GET-OPERATIONS":  describing(func(t *schema.Type) []string { return t.Operations }),
		"GET-ANNOTATIONS": reading(func(*request) (any, error) { return entity{}, nil }),
		"GET-MGMT-NODES":  reading(a.managementNodes),
	}
	maps.Copy(a.operations, a.configOperations())
	return a
}

// inspect calls look with the core locked, so look must be brief.
func (a *agent) inspect(look func(*core.Core)) { a.do(func(c *core.Core, _ time.Time) { look(c) }) }

// Claim implements [management.Extension].
func (a *agent) Claim(call management.Call) (management.Action, bool) {
	r := newRequest(call)
	op, known := a.operations[r.operation]
	if !a.isOurs(r, known, call.Standard) {
		return management.Action{}, false
	}
	if !known {
		op = reading(a.unknownOperation)
	}
	return management.Action{
		Name: r.operation, Changes: op.changes, Success: op.success,
		Perform: func(b []byte) ([]byte, *management.StatusError) {
			b, err := op.perform(b, r)
			return b, asFailure(err)
		},
	}, true
}

// isOurs tells Dispatch's requests from those of the router's own protocol. One that
// names no type, and has a meaning in both, goes by the router's vocabulary.
func (a *agent) isOurs(r *request, known, standard bool) bool {
	switch name := r.typeName(); {
	case strings.HasPrefix(name, management.TypePrefix):
		return false
	case strings.HasPrefix(name, schema.Prefix) || schema.Lookup(name) != nil:
		return true
	case known != standard:
		return known
	case name == "" && r.impliedType() != nil:
		return true
	}
	return a.router.Config().Router.Vocabulary == router.VocabularyDispatch
}

func (a *agent) unknownOperation(r *request) (any, error) {
	if r.operation == "" {
		return nil, badRequest(`the request has no application property "operation"`)
	}
	return nil, failuref(http.StatusNotImplemented, "unknown operation %s; %s",
		spell.Quote(r.operation), spell.Hint(r.operation, slices.Sorted(maps.Keys(a.operations))))
}
