package schema

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/signalbox-router/signalbox/internal/spell"
	"github.com/signalbox-router/signalbox/internal/tomlfile"
)

// A Place is where something is written. It is zero for what came from management.
type Place struct {
	File string
	Line int
}

// A Field is an attribute as it was written. A nil Value leaves it unset.
type Field struct {
	Name  string // present or old
	Value any
	Line  int
}

// An Entity is a set of values that fit a type.
//
// Its accessors take an attribute's present name, and return the default, or
// else zero, for one that is not set. They panic if the type has no such
// attribute, since that is a mistake in the program.
type Entity struct {
	Type *Type
	Place
	fields map[string]Field // converted, by present name
}

// New checks the attributes of a management request, as [Make] does.
func New(t *Type, attributes map[string]any) (*Entity, error) {
	fields := make([]Field, 0, len(attributes))
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		fields = append(fields, Field{Name: name, Value: attributes[name]})
	}
	return Make(t, Place{}, fields)
}

// Make checks and converts fields. Of a repeated one the last counts.
// The error is a [tomlfile.Errors] with every mistake.
func Make(t *Type, at Place, fields []Field) (*Entity, error) {
	e := &Entity{Type: t, Place: at, fields: make(map[string]Field, len(fields))}
	var mistakes tomlfile.Errors
	tried := make(map[*Attribute]bool)
	for _, f := range fields {
		tried[t.Attribute(f.Name)] = f.Value != nil
		if err := e.set(f); err != nil {
			mistakes = append(mistakes, e.errorAt(f, err.Error()))
		}
	}
	for i := range t.Attributes {
		if a := &t.Attributes[i]; a.Required && !tried[a] {
			mistakes = append(mistakes, e.errorAt(Field{Name: a.Name}, "must be set"))
		}
	}
	if len(mistakes) > 0 {
		return nil, mistakes
	}
	return e, nil
}

func (e *Entity) set(f Field) (err error) {
	a := e.Type.Attribute(f.Name)
	if a == nil {
		return fmt.Errorf("unknown attribute; %s", spell.Hint(f.Name, e.Type.settableNames()))
	}
	if f.Value == nil {
		return nil
	}
	if _, isText := Plain(f.Value).(string); !isText && (a.Name == "prefix" || a.Name == "pattern") {
		return errors.New("must be a string") // a number may pass for a port or a name, but here it is a slip
	}
	if f.Value, err = a.Convert(f.Value); err != nil {
		return err
	}
	// Management reports some values under both names, and tools send back what they read.
	if first, ok := e.fields[a.Name]; ok && first.Name != f.Name && (e.File != "" || first.Value != f.Value) {
		return fmt.Errorf("%s is the old name of %s; give only one of them", a.OldName, a.Name)
	}
	e.fields[a.Name] = f
	return nil
}

func (t *Type) settableNames() []string {
	return slices.DeleteFunc(t.AttributeNames(), func(name string) bool { return !t.Attribute(name).Create || name == "type" })
}

// Has reports whether the attribute was given.
func (e *Entity) Has(name string) bool {
	_, ok := e.fields[e.attribute(name).Name]
	return ok
}

// Value returns a value of the attribute's kind, or nil.
func (e *Entity) Value(name string) any {
	if f, ok := e.fields[name]; ok {
		return f.Value
	}
	return e.attribute(name).Default
}

// String returns a [String], a [Path], an [Enum] or [Words].
func (e *Entity) String(name string) string { return valueAs[string](e, name) }

// Int returns an [Integer].
func (e *Entity) Int(name string) int64 { return valueAs[int64](e, name) }

// Bool returns a [Boolean].
func (e *Entity) Bool(name string) bool { return valueAs[bool](e, name) }

// Map returns a [Map], which the caller must not change.
func (e *Entity) Map(name string) map[string]any { return valueAs[map[string]any](e, name) }

// Words returns what lies between the commas of a string, trimmed, and without empty words.
func (e *Entity) Words(name string) []string {
	var words []string
	for word := range strings.SplitSeq(e.String(name), ",") {
		if word = strings.TrimSpace(word); word != "" {
			words = append(words, word)
		}
	}
	return words
}

// Fields returns the attributes that were given, under the names that were used, in the type's order.
func (e *Entity) Fields() []Field {
	fields := make([]Field, 0, len(e.fields))
	for _, a := range e.Type.Attributes {
		if f, ok := e.fields[a.Name]; ok {
			fields = append(fields, f)
		}
	}
	return fields
}

// Errorf returns a mistake in one attribute, with its file and line. An empty name blames the whole entity.
func (e *Entity) Errorf(name, format string, args ...any) error {
	f, ok := e.fields[name]
	if !ok {
		f.Name = name
	}
	return e.errorAt(f, fmt.Sprintf(format, args...))
}

func (e *Entity) errorAt(f Field, message string) *tomlfile.Error {
	key := cmp.Or(e.Type.Section, e.Type.Name)
	if f.Name != "" {
		key += "." + f.Name
	}
	return &tomlfile.Error{File: e.File, Line: cmp.Or(f.Line, e.Line), Key: key, Message: message}
}

func (e *Entity) attribute(name string) *Attribute {
	a := e.Type.Attribute(name)
	if a == nil || a.Name != name {
		panic("schema: " + e.Type.Name + " has no attribute " + name)
	}
	return a
}

func valueAs[T any](e *Entity, name string) (zero T) {
	if value := e.Value(name); value != nil {
		return value.(T)
	}
	return zero
}
