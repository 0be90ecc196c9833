// Package compat keeps the names that users depend on, beside the Go API: commands and
// flags, settings, link options, annotations, metrics, routes and so on.
//
// Each kind has a list in testdata, one name a line. A test called Test…Names, beside the code that
// has the names, compares them with the list. "make names" adds new ones, and nothing removes one:
// "make apicheck" fails if a line has gone since the last release.
package compat

import (
	"flag"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "add new names to the lists in internal/compat/testdata")

// Check fails the test unless the names, in any order, are those in the list of their kind.
func Check(tb testing.TB, kind string, names []string) {
	tb.Helper()
	check(tb, listOf(tb, kind), names, *update)
}

func check(tb testing.TB, list string, names []string, addsNew bool) {
	tb.Helper()
	listed := read(tb, list)
	if gone := without(listed, names); len(gone) > 0 {
		tb.Errorf("released names are kept for ever, but the code no longer has these of %s:\n\t%s\n"+
			"Put them back. A better name can be added beside the old one.", list, strings.Join(gone, "\n\t"))
	}
	switch added := without(names, listed); {
	case len(added) == 0:
	case addsNew:
		all := slices.Sorted(slices.Values(slices.Concat(listed, added)))
		require.NoError(tb, os.WriteFile(list, []byte(strings.Join(all, "\n")+"\n"), 0o600))
	default:
		tb.Errorf("%s lacks these names:\n\t%s\nIf they are good enough to keep for ever, run \"make names\".", list, strings.Join(added, "\n\t"))
	}
}

// without returns the names that are not among the others, sorted and each once.
func without(names, others []string) []string {
	rest := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
	slices.Sort(rest)
	return slices.Compact(rest)
}

// Names returns the lines of the list of a kind, such as "settings".
func Names(tb testing.TB, kind string) []string {
	tb.Helper()
	return read(tb, listOf(tb, kind))
}

func read(tb testing.TB, list string) []string {
	tb.Helper()
	text, err := os.ReadFile(list)
	require.NoError(tb, err, "the list of a new kind starts as an empty file")
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
}

// listOf looks upwards from the folder of the package under test.
func listOf(tb testing.TB, kind string) string {
	tb.Helper()
	dir, err := os.Getwd()
	require.NoError(tb, err)
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return filepath.Join(dir, "internal", "compat", "testdata", kind+".txt")
}

// Keys returns the keys that struct tags, such as "json", give to T and to the structs
// within it, joined by dots. NAME stands for a key of the user's own.
func Keys[T any](tag string) []string { return keysOf(reflect.TypeFor[T](), tag, "") }

func keysOf(t reflect.Type, tag, prefix string) (keys []string) {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice:
		return keysOf(t.Elem(), tag, prefix)
	case reflect.Map:
		return keysOf(t.Elem(), tag, prefix+"NAME.")
	case reflect.Struct:
		for _, field := range reflect.VisibleFields(t) {
			if name, _, _ := strings.Cut(field.Tag.Get(tag), ","); name != "" && name != "-" {
				keys = append(append(keys, prefix+name), keysOf(field.Type, tag, prefix+name+".")...)
			}
		}
	default:
	}
	return keys
}

// Under returns the names, each after the prefix.
func Under(prefix string, names []string) []string {
	prefixed := make([]string, len(names))
	for i, name := range names {
		prefixed[i] = prefix + name
	}
	return prefixed
}
