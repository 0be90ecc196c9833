package tomlfile

import (
	"reflect"
	"strings"
	"sync"
)

// A field is a struct's field as its tag describes it.
type field struct {
	reflect.StructField
	name, option string
	always       bool // it is written even with its zero value
}

// fieldCache maps a struct's type to its fields, which each table of a file asks for.
var fieldCache sync.Map

// fieldsOf includes the fields of embedded structs. Callers share the slice, and must not change it.
func fieldsOf(t reflect.Type) []field {
	if cached, ok := fieldCache.Load(t); ok {
		return cached.([]field)
	}
	var fields []field
	for _, f := range reflect.VisibleFields(t) {
		if !f.IsExported() || f.Anonymous {
			continue
		}
		tag, always := strings.CutSuffix(f.Tag.Get("toml"), ",always")
		name, option, _ := strings.Cut(tag, ",")
		fields = append(fields, field{f, name, option, always})
	}
	fieldCache.Store(t, fields)
	return fields
}

// foldName returns the field name that a key in the file stands for.
func foldName(key string) string {
	return strings.ReplaceAll(strings.ToLower(key), "-", "_")
}

// tableOf returns the struct that t is or holds, or nil if t is written as a plain value.
func tableOf(t reflect.Type) reflect.Type {
	switch kind := t.Kind(); {
	case scalarFor(t, "") != nil:
		return nil
	case kind == reflect.Pointer, kind == reflect.Slice, kind == reflect.Map:
		return tableOf(t.Elem())
	}
	return t
}

// header returns the header that opens a table of type t under the dotted key.
func header(t reflect.Type, dotted string) string {
	if t.Kind() == reflect.Slice {
		return "[[" + dotted + "]]"
	}
	return "[" + dotted + "]"
}

// homes returns the places within the struct t that take the given name: the
// headers of tables that have such a key, and of tables that are so named.
func homes(t reflect.Type, key Key, name string) (under, named []string) {
	for _, f := range fieldsOf(t) {
		table, tableKey := tableOf(f.Type), key.Field(f.name)
		if table == nil {
			continue
		}
		if f.Type.Kind() == reflect.Map {
			tableKey = tableKey.Field("NAME")
		}
		h := header(f.Type, string(tableKey))
		if f.name == name {
			named = append(named, h)
		}
		for _, inner := range fieldsOf(table) {
			if inner.name == name && tableOf(inner.Type) == nil {
				under = append(under, h)
			}
		}
		deeperUnder, deeperNamed := homes(table, tableKey, name)
		under, named = append(under, deeperUnder...), append(named, deeperNamed...)
	}
	return under, named
}
