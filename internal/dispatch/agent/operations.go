package agent

import (
	"maps"
	"net/http"
	"reflect"
	"slices"

	"github.com/signalbox-router/signalbox/internal/dispatch/schema"
	"github.com/signalbox-router/signalbox/internal/spell"
)

// warningsAttribute is in no schema. Only the reply to a change has it, and tools may send it back.
const warningsAttribute = "warnings"

func (a *agent) read(r *request) (entity, error) {
	t, e, err := a.target(r)
	if err != nil {
		return nil, err
	}
	return t.report(e.get), nil
}

func (a *agent) create(r *request) (entity, error) {
	t, err := a.typeToCreate(r)
	if err != nil {
		return nil, err
	}
	attributes, err := r.attributes()
	if err != nil {
		return nil, err
	}
	delete(attributes, "type")
	delete(attributes, warningsAttribute)
	delete(attributes, "identity") // the router chooses it, though tools send back what they have read
	if name := r.text("name"); name != "" {
		attributes["name"] = name
	}
	given, err := schema.New(t.Type, attributes)
	if err != nil {
		return nil, err
	}
	created, err := t.create(r, given)
	if err != nil {
		return nil, err
	}
	return a.reportChange(r, t, created), nil
}

// reportChange logs the warnings of a change that was made, and adds them to its reply.
func (a *agent) reportChange(r *request, t *entityType, changed entity) entity {
	reply := t.report(changed.get)
	var warnings []string
	for _, warning := range r.warnings {
		a.router.Logger().Warn(warning.Error(), "module", "AGENT", "name", changed.text("name"))
		warnings = append(warnings, warning.Error())
	}
	if warnings != nil {
		reply[warningsAttribute] = warnings
	}
	return reply
}

func (a *agent) typeToCreate(r *request) (*entityType, error) {
	named, err := r.schemaType()
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(a.types, func(t *entityType) bool { return t.Type == named })
	switch {
	case named == nil:
		return nil, badRequest(`CREATE needs the application property "type"`)
	case i < 0:
		return nil, failuref(http.StatusNotImplemented, "this router has no entities of the type %s", named.Name)
	case a.types[i].create == nil:
		return nil, a.types[i].refuse(r.operation)
	}
	return a.types[i], nil
}

func (a *agent) update(r *request) (entity, error) {
	t, current, err := a.target(r)
	if err != nil {
		return nil, err
	}
	if t.update == nil {
		return nil, t.refuse(r.operation)
	}
	attributes, err := r.attributes()
	if err != nil {
		return nil, err
	}
	delete(attributes, warningsAttribute)
	changes, err := t.changes(current, attributes)
	if err != nil {
		return nil, err
	}
	updated, err := t.update(r, current, changes)
	if err != nil {
		return nil, err
	}
	return a.reportChange(r, t, updated), nil
}

// changes checks the attributes of an UPDATE. Tools send back all that they have read,
// so it passes over what only the router sets, and over what is fixed if it is as before.
func (t *entityType) changes(current entity, attributes map[string]any) (map[string]any, error) {
	changes := map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		a, value := t.Attribute(name), attributes[name]
		if a == nil {
			return nil, badRequest("a %s has no attribute %s; %s", t.Name, spell.Quote(name), spell.Hint(name, t.AttributeNames()))
		}
		if value != nil {
			var err error
			if value, err = a.Convert(value); err != nil {
				return nil, badRequest("%s: %v", name, err)
			}
		}
		switch {
		case name == "type" || name == "identity":
		case a.Update:
			changes[a.Name] = value
		case a.Create && value != nil && !reflect.DeepEqual(value, schema.Plain(current[a.Name])):
			return nil, badRequest("the attribute %q of a %s cannot be changed", name, t.Name)
		}
	}
	return changes, nil
}

func (a *agent) remove(r *request) (entity, error) {
	t, current, err := a.target(r)
	if err != nil {
		return nil, err
	}
	if t.remove == nil {
		return nil, t.refuse(r.operation)
	}
	return entity{}, t.remove(r, current)
}
