package agent

import (
	"iter"
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/signalbox-router/signalbox/internal/dispatch/schema"
	"github.com/signalbox-router/signalbox/internal/management"
	"github.com/signalbox-router/signalbox/internal/spell"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// maxColumns is well above the number of attributes that all types have together.
const maxColumns = 1024

func (a *agent) query(b []byte, r *request) ([]byte, error) {
	types, err := a.typesOf(r)
	if err != nil {
		return nil, err
	}
	columns, err := requestedColumns(r, types)
	if err != nil {
		return nil, err
	}
	offset, err := r.number("offset", 0)
	if err != nil {
		return nil, err
	}
	count, err := r.number("count", math.MaxInt)
	if err != nil {
		return nil, err
	}
	b, body := wire.BeginMap(b)
	b = appendValue(wire.AppendString(b, "attributeNames"), columns)
	b, results := wire.BeginList(wire.AppendString(b, "results"))
	for get := range selectRows(r, types, offset, count) {
		// Fewer rows would not do: clients take a short page for the last.
		if b = appendRow(b, get, columns); len(b) > management.MaxReplySize {
			return nil, badRequest(`the reply would exceed %d MiB: ask for fewer rows at a time with "count"`, management.MaxReplySize>>20)
		}
	}
	return wire.EndCompound(wire.EndCompound(b, results), body), nil
}

func appendRow(b []byte, get row, columns []string) []byte {
	b, start := wire.BeginList(b)
	for _, name := range columns {
		b = appendValue(b, get(name))
	}
	return wire.EndCompound(b, start)
}

func requestedColumns(r *request, types []*entityType) ([]string, error) {
	var all []string
	for _, t := range types {
		for _, name := range t.columns() {
			if !slices.Contains(all, name) {
				all = append(all, name)
			}
		}
	}
	list, _ := r.body.Lookup("attributeNames") // some clients send a body that is no map
	names, err := list.Texts()
	switch {
	case err != nil || len(names) > maxColumns:
		return nil, badRequest(`"attributeNames" must be a list of at most %d strings`, maxColumns)
	case len(names) == 0:
		return all, nil
	case len(types) != 1 || types[0].isTerse():
		return names, nil
	}
	for _, name := range names {
		if !slices.Contains(all, name) && types[0].Attribute(name) == nil {
			return nil, failuref(http.StatusNotFound, "a %s has no attribute %s; %s", types[0].Name, spell.Quote(name), spell.Hint(name, all))
		}
	}
	return names, nil
}

// selectRows yields at most count rows of some types, after the first offset.
func selectRows(r *request, types []*entityType, offset, count int) iter.Seq[row] {
	return func(yield func(row) bool) {
		for _, t := range types {
			if count == 0 {
				return
			}
			var current row
			shown := t.show(&current, len(types) > 1)
			for current = range t.rows(r, &offset) {
				if count--; !yield(shown) || count == 0 {
					return
				}
			}
		}
	}
}

// show returns a row as a query reports it. Among several types, each identity starts with its type.
func (t *entityType) show(current *row, qualify bool) row {
	typeName, isShown := any(t.FullName()), map[string]bool{}
	for _, name := range t.columns() {
		isShown[name] = true
	}
	return func(attribute string) any {
		get := *current
		switch {
		case attribute == "type":
			return typeName
		case !isShown[attribute]:
			return nil
		case qualify && t.Type == schema.Router && (attribute == "identity" || attribute == "name"):
			return t.qualified(get("id"))
		case qualify && t.isTerse() && attribute == "identity":
			return t.qualified(get(attribute))
		}
		return get(attribute)
	}
}

func (t *entityType) qualified(identity any) string {
	text, _ := identity.(string)
	return t.Name + "/" + strings.TrimPrefix(text, t.Name+"/")
}
