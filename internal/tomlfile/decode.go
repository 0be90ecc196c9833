package tomlfile

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/signalbox-router/signalbox/internal/spell"
)

// Decode reads a file's contents into a struct of type T. The name is for
// messages, and its folder for relative paths. A value with a mistake is left zero and its key marked as failed,
// so that the caller can check the rest before it asks for [Report.Err].
func Decode[T any](name string, data []byte) (T, *Report) {
	var document T
	r := &Report{file: name, lines: make(map[Key]int)}
	text, err := DecodeText(data)
	if err != nil {
		r.add(1+strings.Count(text, "\n"), "", err.Error())
		return document, r
	}
	d := decoder{report: r, root: reflect.TypeFor[T](), folder: filepath.Dir(name)}
	if absolute, err := filepath.Abs(d.folder); err == nil {
		d.folder = absolute
	}
	values, root := parse(text, d.root, r)
	d.table(source{value: values, at: root}, reflect.ValueOf(&document).Elem())
	return document, r
}

type decoder struct {
	report *Report
	root   reflect.Type
	folder string // where relative paths start
}

// A source is one of the parser's values, with where it was written.
type source struct {
	value any
	at    *place
	key   Key
}

// decode stores src in dst, or reports why it cannot.
func (d *decoder) decode(src source, dst reflect.Value, option string) {
	d.report.lines[src.key] = src.at.line
	if src.at.kind == placeUnreadable {
		d.report.fail(src.key)
		return
	}
	if err := d.convert(src, dst, option); err != nil {
		dst.SetZero()
		d.report.Errorf(src.key, "%v", err)
	}
}

func (d *decoder) convert(src source, dst reflect.Value, option string) error {
	switch option {
	case secretOption:
		return decodeSecret(src.value, dst)
	case "path":
		return d.path(src, dst)
	}
	if s := scalarFor(dst.Type(), option); s != nil {
		return s.decode(src.value, dst)
	}
	switch dst.Kind() {
	case reflect.Pointer:
		dst.Set(reflect.New(dst.Type().Elem()))
		return d.convert(src, dst.Elem(), option)
	case reflect.Slice:
		return d.array(src, dst, option)
	case reflect.Map:
		return d.dictionary(src, dst, option)
	default:
		if _, ok := src.value.(map[string]any); !ok {
			return notTable(src, dst.Type())
		}
		d.table(src, dst)
		return nil
	}
}

func (d *decoder) path(src source, dst reflect.Value) error {
	err := stringScalar.decode(src.value, dst)
	if path := dst.String(); path != "" && !filepath.IsAbs(path) {
		dst.SetString(filepath.Join(d.folder, path))
	}
	return err
}

func notTable(src source, t reflect.Type) error {
	h := header(t, src.key.dotted())
	if src.at.kind == placeTableArray {
		return fmt.Errorf("there is only one such table: write %s, with single brackets", h)
	}
	return mismatch("a table under the header "+h, src.value)
}

func (d *decoder) array(src source, dst reflect.Value, option string) error {
	var items []source
	switch values := src.value.(type) {
	case []map[string]any:
		for i, value := range values {
			items = append(items, source{value, src.at.item(i), src.key.Index(i)})
		}
	case []any:
		for i, value := range values {
			items = append(items, source{value, src.at.item(i), src.key.Index(i)})
		}
	default:
		items = []source{{src.value, src.at, src.key.Index(0)}}
	}
	if tableOf(dst.Type()) != nil {
		for _, item := range items {
			if _, ok := item.value.(map[string]any); !ok {
				return notTable(source{item.value, item.at, src.key}, dst.Type())
			}
		}
	}
	dst.Set(reflect.MakeSlice(dst.Type(), len(items), len(items)))
	for i, item := range items {
		d.decode(item, dst.Index(i), option)
	}
	return nil
}

// dictionary decodes a table whose keys are the user's own, and so are taken as written.
func (d *decoder) dictionary(src source, dst reflect.Value, option string) error {
	values, ok := src.value.(map[string]any)
	if !ok {
		return mismatch("a table such as { name = value }", src.value)
	}
	dst.Set(reflect.MakeMap(dst.Type()))
	for _, name := range namesInOrder(values, src.at) {
		entry := source{values[name], src.at.field(name), src.key.Field(name)}
		element := reflect.New(dst.Type().Elem()).Elem()
		if entry.at.kind == placeImplied && tableOf(element.Type()) == nil {
			d.report.add(entry.at.line, entry.key.dotted(), `a name with a dot needs quotes, as in "a.b" = value`)
			continue
		}
		d.decode(entry, element, option)
		dst.SetMapIndex(reflect.ValueOf(name), element)
	}
	return nil
}

// table decodes a table whose keys are a struct's fields.
func (d *decoder) table(src source, dst reflect.Value) {
	values, _ := src.value.(map[string]any)
	fields := fieldsOf(dst.Type())
	spelling := make(map[string]string) // of each field that has been set
	var unknown []string
	for _, name := range namesInOrder(values, src.at) {
		i := slices.IndexFunc(fields, func(f field) bool { return f.name == foldName(name) })
		if i < 0 {
			unknown = append(unknown, name)
			continue
		}
		f, at := fields[i], src.at.field(name)
		key := src.key.Field(f.name)
		if first, twice := spelling[f.name]; twice {
			d.report.add(at.line, src.key.Field(name).dotted(),
				fmt.Sprintf("already set %s, spelled %s; use one spelling", d.report.Place(key), spell.Quote(first)))
			continue
		}
		spelling[f.name] = name
		d.decode(source{values[name], at, key}, dst.FieldByIndex(f.Index), f.option)
	}
	for _, name := range unknown {
		d.unknown(src, name, fields)
	}
}

// unknown reports a key that the table does not have.
func (d *decoder) unknown(table source, name string, fields []field) {
	at := table.at.field(name)
	valid := make([]string, len(fields))
	for i, f := range fields {
		valid[i] = f.name
	}

	var message string
	under, named := homes(d.root, "", foldName(name))
	if slices.ContainsFunc(fields, func(f field) bool { return f.isMistakenFor(name) }) {
		under, named = nil, nil // that another table has such a key would only mislead
	}
	switch {
	case len(named) > 0:
		message = "not valid here; write it as the table " + strings.Join(named, " or ")
	case len(under) > 0:
		message = "not valid here; it belongs under " + strings.Join(under, " or ")
	default:
		message = "unknown key"
		if at.kind != placeValue {
			message = "unknown table"
		}
		meant, ok := meantField(name, fields, valid)
		if !ok {
			message += "; valid here: " + strings.Join(valid, ", ")
			break
		}
		message += "; did you mean " + quote(meant.name) + "?"
		if advice := meant.Tag.Get("advice"); advice != "" {
			message += " " + advice
		}
		// That the key it was meant to be is missing would be the same mistake again.
		if key := table.key.Field(meant.name); !d.report.Has(key) {
			d.report.fail(key)
		}
	}
	if at.kind != placeUnreadable { // else its line has an error already
		d.report.add(at.line, table.key.Field(name).dotted(), message)
	}
}

// meantField returns the field that an unknown key probably stands for. names are those of the fields.
func meantField(key string, fields []field, names []string) (field, bool) {
	nearest, _ := spell.Nearest(key, names)
	for _, f := range fields {
		if f.name == nearest || f.isMistakenFor(key) {
			return f, true
		}
	}
	return field{}, false
}

func (f field) isMistakenFor(key string) bool {
	return slices.Contains(strings.Fields(f.Tag.Get("mistaken")), foldName(key))
}

// namesInOrder returns a table's keys as they come in the file, with those
// whose values the parser could not read.
func namesInOrder(values map[string]any, at *place) []string {
	names := slices.Collect(maps.Keys(values))
	for name, p := range at.fields {
		if _, parsed := values[name]; !parsed && p.kind == placeUnreadable {
			names = append(names, name)
		}
	}
	slices.SortFunc(names, func(a, b string) int {
		return cmp.Or(cmp.Compare(at.field(a).line, at.field(b).line), cmp.Compare(a, b))
	})
	return names
}
