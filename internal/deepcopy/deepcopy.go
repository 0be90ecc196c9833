// Package deepcopy copies plain data, such as a configuration, so that the copy can be changed freely.
package deepcopy

import "reflect"

// Of returns a copy of v that shares no pointer, slice or map with it. What is nil stays nil,
// and what is empty stays empty. Unexported fields are copied as they are. V must have no cycle.
func Of[T any](v T) T {
	unshare(reflect.ValueOf(&v).Elem())
	return v
}

// unshare replaces all that v refers to by copies.
func unshare(v reflect.Value) {
	if !v.CanSet() || v.IsZero() {
		return
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(copyOf(v.Elem()).Addr())
	case reflect.Interface:
		v.Set(copyOf(v.Elem()))
	case reflect.Slice:
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		fallthrough
	case reflect.Array:
		for i := range v.Len() {
			unshare(v.Index(i))
		}
	case reflect.Map:
		entries := reflect.MakeMapWithSize(v.Type(), v.Len())
		for key, value := range v.Seq2() {
			entries.SetMapIndex(key, copyOf(value))
		}
		v.Set(entries)
	case reflect.Struct:
		for _, field := range v.Fields() {
			unshare(field)
		}
	default:
	}
}

func copyOf(v reflect.Value) reflect.Value {
	c := reflect.New(v.Type()).Elem()
	c.Set(v)
	unshare(c)
	return c
}
