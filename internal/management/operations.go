package management

import (
	"math"
	"net/http"
	"slices"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/linkopt"
	"github.com/signalbox-router/signalbox/internal/spell"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// The type and the name by which a request means the management node itself.
const (
	nodeType = "org.amqp.management"
	selfName = "self"
)

// maxReplySize bounds a reply, which is built outside the router's memory_limit.
const maxReplySize = 16 << 20

// An operation appends the body of its reply to b.
type operation struct {
	name    string
	perform func(b []byte, r *request, inspect Inspect) ([]byte, *status)
}

var operations = []operation{
	{"QUERY", query},
	{"READ", read},
	{"EXPLAIN", explain},
	{"GET-TYPES", describeTypes(func(entityType) []string { return nil })}, // none extends another
	{"GET-ATTRIBUTES", describeTypes(entityType.attributeNames)},
	{"GET-OPERATIONS", describeTypes(operationsOn)},
}

func operationsOn(t entityType) []string {
	if t.typeName() == AddressType {
		return []string{"QUERY", "READ", "EXPLAIN"}
	}
	return []string{"QUERY", "READ"}
}

func perform(b []byte, r *request, inspect Inspect) ([]byte, *status) {
	name, failed := r.text("operation")
	if failed != nil {
		return nil, failed
	}
	if name == "" {
		return nil, badRequest(`the request has no application property "operation"`)
	}
	var names []string
	for _, op := range operations {
		if spell.Equal(name, op.name) {
			return op.perform(b, r, inspect)
		}
		names = append(names, op.name)
	}
	return nil, statusf(http.StatusNotImplemented, "unknown operation %s; %s", spell.Quote(name), spell.Hint(name, names))
}

// optionalType returns the entity type that a request is about, or nil if it names none.
func optionalType(r *request) (entityType, *status) {
	name, failed := r.text("entityType")
	if failed == nil && name == "" {
		name, failed = r.text("type")
	}
	if failed != nil || name == "" || name == nodeType {
		return nil, failed
	}
	var names []string
	for _, t := range entityTypes {
		if name == t.typeName() {
			return t, nil
		}
		names = append(names, t.typeName())
	}
	return nil, badRequest("unknown entity type %s; %s", spell.Quote(name), spell.Hint(name, names))
}

func requiredType(r *request) (entityType, *status) {
	t, failed := optionalType(r)
	if t == nil && failed == nil {
		failed = badRequest(`the request names no entity type: set the application property "entityType" or "type", as to %q`, AddressType)
	}
	return t, failed
}

// describeTypes makes an operation that answers with a list for each entity type.
func describeTypes(list func(entityType) []string) func([]byte, *request, Inspect) ([]byte, *status) {
	return func(b []byte, r *request, _ Inspect) ([]byte, *status) {
		only, failed := optionalType(r)
		if failed != nil {
			return nil, failed
		}
		b, start := wire.BeginMap(b)
		for _, t := range entityTypes {
			if only == nil || t == only {
				b = appendTexts(wire.AppendString(b, t.typeName()), list(t))
			}
		}
		return wire.EndCompound(b, start), nil
	}
}

func query(b []byte, r *request, inspect Inspect) ([]byte, *status) {
	t, failed := requiredType(r)
	if failed != nil {
		return nil, failed
	}
	names, columns, failed := requestedColumns(r, t)
	if failed != nil {
		return nil, failed
	}
	selected, failed := requestedRows(r, t)
	if failed != nil {
		return nil, failed
	}
	b, body := wire.BeginMap(b)
	b = appendTexts(wire.AppendString(b, "attributeNames"), names)
	b, results := wire.BeginList(wire.AppendString(b, "results"))
	for row := range t.rows(inspect, selected) {
		// Fewer rows would not do: clients take a short page for the last.
		if b = appendRow(b, row, columns); len(b) > maxReplySize {
			return nil, badRequest(`the reply would exceed %d MiB: ask for fewer rows at a time with "count"`, maxReplySize>>20)
		}
	}
	return wire.EndCompound(wire.EndCompound(b, results), body), nil
}

func appendRow(b []byte, r row, columns []int) []byte {
	b, start := wire.BeginList(b)
	for _, column := range columns {
		b = appendCell(b, r(column))
	}
	return wire.EndCompound(b, start)
}

func requestedColumns(r *request, t entityType) (names []string, columns []int, _ *status) {
	list, err := r.body.Lookup("attributeNames")
	if err == nil {
		names, err = list.Texts()
	}
	if err != nil {
		return nil, nil, badRequest(`the body must be a map with a list of strings under "attributeNames": %v`, err)
	}
	all := t.attributeNames()
	if len(names) == 0 {
		names = all
	}
	for _, name := range names {
		column := slices.Index(all, name)
		if column < 0 {
			return nil, nil, badRequest("%s has no attribute %s; %s", t.typeName(), spell.Quote(name), spell.Hint(name, all))
		}
		if slices.Contains(columns, column) {
			return nil, nil, badRequest("the attribute %q is asked for twice", name)
		}
		columns = append(columns, column)
	}
	return names, columns, nil
}

func requestedRows(r *request, t entityType) (s selection, failed *status) {
	if t.hasTextIDs() {
		s.afterText, failed = r.text("after")
	} else {
		s.after, failed = r.number("after", 0)
	}
	if failed != nil {
		return s, failed
	}
	s.after = min(s.after, math.MaxInt64-1) // the core adds one
	if s.offset, failed = r.number("offset", 0); failed != nil {
		return s, failed
	}
	s.count, failed = r.number("count", everyRow.count)
	return s, failed
}

func read(b []byte, r *request, inspect Inspect) ([]byte, *status) {
	t, failed := requiredType(r)
	if failed != nil {
		return nil, failed
	}
	row, failed := requestedEntity(r, t, inspect)
	if failed != nil {
		return nil, failed
	}
	b, start := wire.BeginMap(b)
	for column, name := range t.attributeNames() {
		b = appendCell(wire.AppendString(b, name), row(column))
	}
	return wire.EndCompound(b, start), nil
}

func requestedEntity(r *request, t entityType, inspect Inspect) (row, *status) {
	identity, failed := r.text("identity")
	if failed != nil {
		return nil, failed
	}
	if identity != "" {
		if found := t.identified(inspect, identity); found != nil {
			return found, nil
		}
		return nil, statusf(http.StatusNotFound, "no %s has the identity %s", t.typeName(), spell.Quote(identity))
	}
	name, failed := r.text("name")
	if failed != nil {
		return nil, failed
	}
	if name == "" {
		return nil, badRequest(`READ needs the application property "name" or "identity"`)
	}
	switch found, hasNames := t.named(inspect, name); {
	case !hasNames:
		return nil, badRequest(`a %s has no unique name: give its id as "identity"`, t.typeName())
	case found == nil:
		return nil, statusf(http.StatusNotFound, "no %s has the name %s", t.typeName(), spell.Quote(name))
	default:
		return found, nil
	}
}

func explain(b []byte, r *request, inspect Inspect) ([]byte, *status) {
	name, failed := r.text("name")
	if failed != nil {
		return nil, failed
	}
	if name == "" {
		return nil, badRequest(`EXPLAIN needs an address in the application property "name"`)
	}
	name, _ = linkopt.Split(name)
	var facts core.Explanation
	var routes []core.RouteInfo
	var err error
	inspect(func(c *core.Core) {
		facts, err = c.Explain(name)
		routes = c.Routers()
	})
	if err != nil {
		return nil, badRequest("%v", err)
	}
	report := newReport(&facts, routes)
	lines, heldUp := report.Tell(nil, nil)
	b, start := wire.BeginMap(b)
	b = appendText(wire.AppendString(b, "address"), facts.Name)
	b = wire.AppendBool(wire.AppendString(b, "held_up"), heldUp)
	b = appendTexts(wire.AppendString(b, "lines"), lines)
	b = appendText(wire.AppendString(b, "report"), report.encode())
	return wire.EndCompound(b, start), nil
}
