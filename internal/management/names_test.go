package management

import (
	"testing"

	"github.com/signalbox-router/signalbox/internal/compat"
)

func TestManagementNames(t *testing.T) {
	var names []string
	for _, op := range operations {
		names = append(names, op.name)
	}
	for _, entity := range entityTypes {
		prefix := entity.typeName() + " "
		names = append(names, entity.typeName())
		names = append(names, compat.Under(prefix, operationsOn(entity))...)
		names = append(names, compat.Under(prefix, entity.attributeNames())...)
	}
	compat.Check(t, "management", names)
}
