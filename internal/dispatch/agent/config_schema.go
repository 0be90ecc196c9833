package agent

import (
	"encoding/json"

	"github.com/signalbox-router/signalbox/internal/dispatch/schema"
)

// describeSchema answers GET-SCHEMA.
func describeSchema() entity {
	types := entity{}
	for _, t := range schema.Types() {
		attributes := entity{}
		for _, a := range t.Attributes {
			attributes[a.Name] = describeAttribute(a)
		}
		described := entity{"attributes": attributes, "operations": append([]string{}, t.Operations...), "fullyQualifiedType": t.FullName()}
		if t.Singleton {
			described["singleton"] = true
		}
		types[t.Name] = described
	}
	return entity{"prefix": schema.Prefix, "entityTypes": types}
}

// describeAttribute leaves out what is unset or false, since tools ask whether a key is there.
func describeAttribute(a schema.Attribute) entity {
	described := entity{"type": a.Kind.String()}
	if a.Kind == schema.Enum {
		described["type"] = a.Values
	}
	for key, value := range (entity{
		"default": a.Default, "deprecationName": orNull(a.OldName),
		"required": orNull(a.Required), "create": orNull(a.Create), "update": orNull(a.Update), "hidden": orNull(a.Secret),
	}) {
		if value != nil {
			described[key] = value
		}
	}
	return described
}

func schemaAsJSON(*request) (any, error) {
	text, err := json.Marshal(describeSchema())
	return string(text), err
}
