package agent

import (
	"github.com/signalbox-router/signalbox/internal/dispatch/schema"
)

// describing makes an operation that answers with a list for the type that a request names, or else for each.
func describing(list func(*schema.Type) []string) operation {
	return reading(func(r *request) (any, error) {
		only, err := r.schemaType()
		lists := entity{}
		for _, t := range schema.Types() {
			if only == nil || t == only {
				lists[t.FullName()] = list(t)
			}
		}
		return lists, err
	})
}

func baseNames(t *schema.Type) []string {
	var names []string
	for base := t.Base; base != nil; base = base.Base {
		names = append(names, base.FullName())
	}
	return names
}

func managementType() *entityType {
	return &entityType{Type: schema.Management, list: func(*request) []entity {
		return []entity{{"name": "self", "identity": "self"}}
	}}
}

// allocatorType has no entities, since the router has no pools by type. Tools take that well.
func allocatorType() *entityType {
	return &entityType{Type: schema.Allocator, list: func(*request) []entity { return nil }}
}
