package tomlfile

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// Encode returns a struct as TOML that [Decode] reads back as the same value.
// Fields come in their declared order and map entries sorted. A field with its
// zero value is left out, since that is what an absent key reads as, unless
// it is a plain value whose tag ends in ",always". Strings must be valid UTF-8.
func Encode[T any](document T) ([]byte, error) { return EncodeMasked(document, "") }

// EncodeMasked is [Encode] with the mask, unless that is empty, in place of each string that has the option "secret".
func EncodeMasked[T any](document T, mask string) ([]byte, error) {
	e := encoder{mask: mask}
	e.table(reflect.ValueOf(document), "")
	return e.out.Bytes(), e.err
}

type encoder struct {
	mask string
	out  bytes.Buffer
	err  error // the first
}

// table writes the body of a table: its plain values, and then the tables inside it.
func (e *encoder) table(v reflect.Value, key Key) {
	var tables []field
	for _, f := range fieldsOf(v.Type()) {
		switch value := v.FieldByIndex(f.Index); {
		case value.IsZero() && !f.always:
		case tableOf(f.Type) != nil && !isEmptyCollection(value):
			tables = append(tables, f)
		default:
			fmt.Fprintf(&e.out, "%s = %s\n", f.name, e.inline(value, f.option))
		}
	}
	for _, f := range tables {
		e.tables(v.FieldByIndex(f.Index), key.Field(f.name))
	}
}

// tables writes each table that v is or holds, with its header.
func (e *encoder) tables(v reflect.Value, key Key) {
	open := func(table reflect.Value, key Key) {
		if e.out.Len() > 0 {
			e.out.WriteByte('\n')
		}
		fmt.Fprintln(&e.out, header(v.Type(), string(key)))
		e.table(reflect.Indirect(table), key)
	}
	switch v.Kind() {
	case reflect.Slice:
		for _, element := range v.Seq2() {
			open(element, key)
		}
	case reflect.Map:
		for _, name := range sortedKeys(v) {
			open(v.MapIndex(name), key.Field(name.String()))
		}
	default:
		open(v, key)
	}
}

// inline returns a value that fits right of "=".
func (e *encoder) inline(v reflect.Value, option string) string {
	if v = reflect.Indirect(v); option == secretOption && e.mask != "" {
		v = reflect.ValueOf(e.mask)
	}
	if s := scalarFor(v.Type(), option); s != nil {
		text, err := s.format(v)
		if e.err == nil {
			e.err = err
		}
		return text
	}
	var parts []string
	if v.Kind() == reflect.Slice {
		for _, element := range v.Seq2() {
			parts = append(parts, e.inline(element, option))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	}
	if v.Len() == 0 {
		return "{}"
	}
	for _, name := range sortedKeys(v) {
		parts = append(parts, quoteKey(name.String())+" = "+e.inline(v.MapIndex(name), option))
	}
	return "{ " + strings.Join(parts, ", ") + " }"
}

func isEmptyCollection(v reflect.Value) bool {
	return (v.Kind() == reflect.Slice || v.Kind() == reflect.Map) && v.Len() == 0
}

func sortedKeys(m reflect.Value) []reflect.Value {
	return slices.SortedFunc(m.Seq(), func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
}
