package agent

import (
	"iter"
	"net/http"
	"slices"

	"github.com/signalbox-router/signalbox/internal/dispatch/schema"
)

// An entity holds attributes by name, with values that [appendValue] takes. One that
// is left out is null. It must have an "identity", and should have a "name".
type entity map[string]any

func (e entity) text(attribute string) string {
	text, _ := e[attribute].(string)
	return text
}

func (e entity) get(attribute string) any { return e[attribute] }

// A row returns the attributes of one entity. It is valid until the next row is made.
type row func(attribute string) any

// An entityType says how the entities of one type are found and changed.
// A change whose function is nil is refused.
type entityType struct {
	*schema.Type
	// also are the attributes that it reports beside the schema's, such as old names.
	also []string

	// It has either list, which returns all entities in a stable order, or a table.
	list  func(*request) []entity
	table pager

	// create gets attributes that fit the schema, among them the name, if there is one.
	create func(r *request, given *schema.Entity) (entity, error)
	// update gets only what may be changed, converted and by present name. Nil means unset.
	update func(r *request, current entity, changes map[string]any) (entity, error)
	remove func(r *request, current entity) error
}

// A pager is a [table], whatever its rows are made of.
type pager interface {
	// rows yields the entities that are left once *skip have been passed over, which it counts down.
	rows(skip *int) iter.Seq[row]
	// find returns the entity whose "identity" or "name" has a value, or nil.
	find(attribute, value string) row
}

// columns returns the attributes that are reported. Clients count on the places of the first three.
func (t *entityType) columns() []string {
	names := []string{"name", "identity", "type"}
	for _, name := range slices.Concat(t.AttributeNames(), t.also) {
		if a := t.Attribute(name); !slices.Contains(names, name) && (a == nil || !a.Secret) {
			names = append(names, name)
		}
	}
	return names
}

func (t *entityType) rows(r *request, skip *int) iter.Seq[row] {
	if t.table != nil {
		return t.table.rows(skip)
	}
	return func(yield func(row) bool) {
		for _, e := range t.list(r) {
			if *skip > 0 {
				*skip--
			} else if !yield(e.get) {
				return
			}
		}
	}
}

// find returns the entity whose "identity" or "name" has a value, or nil.
func (t *entityType) find(r *request, attribute, value string) entity {
	if t.table != nil {
		if found := t.table.find(attribute, value); found != nil {
			return t.report(found)
		}
		return nil
	}
	for _, e := range t.list(r) {
		if e.text(attribute) == value {
			return e
		}
	}
	return nil
}

// report returns an entity as a reply shows it: with its type, and with no secret.
func (t *entityType) report(get row) entity {
	e := entity{}
	for _, name := range t.columns() {
		if value := get(name); value != nil || t.isTerse() {
			e[name] = value
		}
	}
	e["type"] = t.FullName()
	return e
}

// isTerse reports whether the type is among those for which Dispatch describes a failure by
// its status alone, reports unset attributes as null, and takes a query for any attribute.
func (t *entityType) isTerse() bool {
	return slices.Contains([]*schema.Type{
		schema.Router, schema.RouterLink, schema.RouterAddress, schema.Connection,
		schema.Address, schema.LinkRoute, schema.AutoLink, schema.ConnectionLinkRoute,
	}, t.Type)
}

func (t *entityType) notFound(attribute, value string) error {
	if t.isTerse() {
		return errNotFound
	}
	return failuref(http.StatusNotFound, "No entity with %s=%s", attribute, value)
}

func (t *entityType) refuse(operation string) error {
	if t.isTerse() {
		return errForbidden
	}
	return failuref(http.StatusNotImplemented, "a %s takes no %s", t.Name, operation)
}
