package management

import (
	"math"
	"net/http"
	"slices"

	"github.com/signalbox-router/signalbox/internal/addr"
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

// MaxReplySize bounds a reply, which is built outside the router's memory_limit.
const MaxReplySize = 16 << 20

// An operation appends the body of its reply to b.
type operation struct {
	name    string
	changes bool
	perform func(b []byte, r *request, node Node) ([]byte, *status)
}

var operations = slices.Concat([]operation{
	reading("QUERY", query),
	reading("READ", read),
	reading("EXPLAIN", explain),
	reading("GET-TYPES", describeTypes(func(entityType) []string { return nil })), // none extends another
	reading("GET-ATTRIBUTES", describeTypes(entityType.attributeNames)),
	reading("GET-OPERATIONS", describeTypes(operationsOn)),
}, queueOperations, routerOperations)

func reading(name string, perform func([]byte, *request, Inspect) ([]byte, *status)) operation {
	return operation{name: name, perform: func(b []byte, r *request, node Node) ([]byte, *status) {
		return perform(b, r, node.Do.inspect)
	}}
}

func operationsOn(t entityType) []string {
	names := []string{"QUERY", "READ"}
	if t.typeName() == AddressType {
		names = append(names, "EXPLAIN")
	}
	for _, op := range map[string][]operation{QueueType: queueOperations, RouterType: routerOperations}[t.typeName()] {
		names = append(names, op.name)
	}
	return names
}

func requestedOperation(r *request) (operation, *status) {
	name, failed := r.text("operation")
	if failed != nil {
		return operation{}, failed
	}
	if name == "" {
		return operation{}, badRequest(`the request has no application property "operation"`)
	}
	var names []string
	for _, op := range operations {
		if spell.Equal(name, op.name) {
			return op, nil
		}
		names = append(names, op.name)
	}
	return operation{}, statusf(http.StatusNotImplemented, "unknown operation %s; %s", spell.Quote(name), spell.Hint(name, names))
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
	var gaps []gap
	selected.noteGap = func(g gap) { gaps = append(gaps, g) }
	b, body := wire.BeginMap(b)
	b = appendTexts(wire.AppendString(b, "attributeNames"), names)
	b, results := wire.BeginList(wire.AppendString(b, "results"))
	for row := range t.rows(inspect, selected) {
		// Fewer rows would not do: clients take a short page for the last.
		if b = appendRow(b, row, columns); len(b) > MaxReplySize {
			return nil, badRequest(`the reply would exceed %d MiB: ask for fewer rows at a time with "count"`, MaxReplySize>>20)
		}
	}
	return wire.EndCompound(appendGaps(wire.EndCompound(b, results), gaps), body), nil
}

// appendGaps appends the entry "partial" of a reply, if there are any.
func appendGaps(b []byte, gaps []gap) []byte {
	if len(gaps) == 0 {
		return b
	}
	b, list := wire.BeginList(wire.AppendString(b, "partial"))
	for _, g := range gaps {
		b = appendFields(b, field{"address", text(g.address)}, field{"queue", text(g.queue)}, field{"scheduler_router", textOrNull(g.router)},
			field{"cut_short", flag(g.cutShort)}, field{"scattered", flag(g.scattered)})
	}
	return wire.EndCompound(b, list)
}

type field struct {
	name  string
	value cell
}

// appendFields appends a map.
func appendFields(b []byte, fields ...field) []byte {
	b, start := wire.BeginMap(b)
	for _, f := range fields {
		b = appendCell(wire.AppendString(b, f.name), f.value)
	}
	return wire.EndCompound(b, start)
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
	if s.count, failed = r.number("count", everyRow.count); failed != nil {
		return s, failed
	}
	if s.contains, failed = r.text("contains"); failed != nil {
		return s, failed
	}
	if s.contains != "" && t.typeName() != AddressType {
		return s, badRequest(`"contains" selects only among %s, not among %s`, AddressType, t.typeName())
	}
	s.address, s.queue, failed = requestedQueue(r)
	if failed == nil && (s.address != "" && t.typeName() != LinkType || s.queue != "") && !t.isOfQueues() {
		failed = badRequest(`"address" and "queue" select only among queues and their parts, and "address" among links; not among %s`, t.typeName())
	}
	return s, failed
}

// requestedQueue returns a normalised address and a queue's name. Either may be empty.
func requestedQueue(r *request) (address, name string, failed *status) {
	if address, failed = r.text("address"); failed != nil {
		return "", "", failed
	}
	if address, _ = linkopt.Split(address); address != "" {
		address = addr.Normalize(address)
	}
	name, failed = r.text("queue")
	return address, name, failed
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
	if _, stage := core.SplitStage(name); stage == 0 {
		name, _ = linkopt.Split(name)
	}
	var facts core.Explanation
	var ofQueues core.QueuesExplanation
	var routes []core.RouteInfo
	var err error
	inspect(func(c *core.Core) {
		if facts, err = c.Explain(name); err == nil {
			ofQueues, routes = c.ExplainQueues(facts.Name), c.Routers()
		}
	})
	if err != nil {
		return nil, badRequest("%v", err)
	}
	report := newReport(&facts, routes)
	report.addQueues(&facts, &ofQueues)
	lines, heldUp := report.Tell(nil, nil)
	b, start := wire.BeginMap(b)
	b = appendText(wire.AppendString(b, "address"), facts.Name)
	b = wire.AppendBool(wire.AppendString(b, "held_up"), heldUp)
	b = appendTexts(wire.AppendString(b, "lines"), lines)
	b = appendText(wire.AppendString(b, "report"), report.encode())
	return wire.EndCompound(b, start), nil
}
