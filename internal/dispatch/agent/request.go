package agent

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/dispatch/schema"
	"github.com/signalbox-router/signalbox/internal/management"
	"github.com/signalbox-router/signalbox/internal/spell"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// A request is a message to $management.
type request struct {
	from       core.Requester
	connection int64  // the id of the one that it came by; 0 if that is gone, or on another router
	operation  string // in upper case
	properties wire.Value
	body       wire.Value

	warnings []error // of a change that is being made
}

func newRequest(call management.Call) *request {
	r := &request{from: call.From, connection: call.Connection, properties: call.Properties, body: call.Body}
	r.operation = strings.ToUpper(r.text("operation"))
	return r
}

// text returns an application property that is a string or an integer, or else "".
func (r *request) text(key string) string { return textAt(r.properties, key) }

func textAt(members wire.Value, key string) string {
	v, _ := members.Lookup(key) // what is no map has no members
	if n, ok := v.Int(); ok {
		return strconv.FormatInt(n, 10)
	}
	text, _ := v.Text()
	return string(text)
}

// number returns an application property that counts something. One that is absent or negative is the fallback.
func (r *request) number(key string, fallback int) (int, error) {
	if v, _ := r.properties.Lookup(key); v.IsNull() {
		return fallback, nil
	}
	n, err := strconv.Atoi(r.text(key))
	switch {
	case err != nil:
		return 0, badRequest("the application property %q must be an integer", key)
	case n < 0:
		return fallback, nil
	}
	return n, nil
}

// attributes returns the members of the body, as plain values.
func (r *request) attributes() (map[string]any, error) {
	if r.body.IsNull() {
		return map[string]any{}, nil
	}
	attributes, ok := plain(r.body).(map[string]any)
	if !ok {
		return nil, badRequest("the body of %s must be a map of attributes", r.operation)
	}
	return attributes, nil
}

// typeName returns the type that the request is about, or "" if it names only the management node.
func (r *request) typeName() string {
	name := cmp.Or(r.text("entityType"), r.text("type"), textAt(r.body, "type"))
	if name == schema.Management.Base.Name {
		return ""
	}
	return name
}

// impliedType returns the type that an identity or a name such as "log/DEFAULT" starts with, or nil.
func (r *request) impliedType() *schema.Type {
	if short, _, ok := strings.Cut(cmp.Or(r.text("identity"), r.text("name")), "/"); ok {
		return schema.Lookup(short)
	}
	return nil
}

// schemaType returns the type that the request names, or nil if it names none.
func (r *request) schemaType() (*schema.Type, error) {
	name := r.typeName()
	if t := schema.Lookup(name); t != nil || name == "" {
		return t, nil
	}
	var names []string
	for _, t := range schema.Types() {
		names = append(names, t.Name)
	}
	short := strings.TrimPrefix(name, schema.Prefix+".")
	return nil, badRequest("unknown entity type %s; %s", spell.Quote(name), spell.Hint(short, names))
}

// typesOf returns the types that a request is about: the one that it names and those that extend it, or else all.
func (a *agent) typesOf(r *request) ([]*entityType, error) {
	named, err := r.schemaType()
	if err != nil {
		return nil, err
	}
	var types []*entityType
	for _, t := range a.types {
		if named == nil || extends(t.Type, named) {
			types = append(types, t)
		}
	}
	return types, nil
}

func extends(t, base *schema.Type) bool {
	for t != nil && t != base {
		t = t.Base
	}
	return t != nil
}

// target returns the one entity that a request is about.
func (a *agent) target(r *request) (*entityType, entity, error) {
	types, err := a.typesOf(r)
	if err != nil {
		return nil, nil, err
	}
	attribute := "identity"
	if r.text(attribute) == "" {
		attribute = "name"
	}
	value := r.text(attribute)
	if value == "" {
		if len(types) == 1 && types[0].Singleton {
			return types[0], types[0].list(r)[0], nil
		}
		return nil, nil, errUnnamed
	}
	for _, t := range types {
		if e := t.lookUp(r, attribute, value, len(types) == 1); e != nil {
			return t, e, nil
		}
	}
	if len(types) == 1 {
		return nil, nil, types[0].notFound(attribute, value)
	}
	return nil, nil, failuref(http.StatusNotFound, "No entity with %s=%s", attribute, value)
}

// lookUp is find for a value that may be qualified, as a query of several types reports it.
// Unless the request has named the type, a bare number must not find an entity of just any.
func (t *entityType) lookUp(r *request, attribute, value string, isNamed bool) entity {
	if isNamed || !t.isTerse() {
		if e := t.find(r, attribute, value); e != nil {
			return e
		}
	}
	bare, isQualified := strings.CutPrefix(value, t.Name+"/")
	switch {
	case !isQualified:
		return nil
	case t.Type == schema.Router:
		return t.find(r, "name", bare)
	}
	return t.find(r, attribute, bare)
}
