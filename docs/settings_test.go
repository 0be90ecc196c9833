package docs

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/signalbox-router/signalbox/internal/manual"
	"github.com/signalbox-router/signalbox/router"
)

// keysOf adds the keys of a table, and of the tables in it, under headers such as "[[mesh.link]]".
func keysOf(table reflect.Type, header string, keys map[string][]string) {
	for _, field := range reflect.VisibleFields(table) {
		key, _, _ := strings.Cut(field.Tag.Get("toml"), ",")
		if key == "" {
			continue
		}
		path := strings.TrimPrefix(strings.Trim(header, "[]")+"."+key, ".")
		inner, innerHeader := field.Type, "["+path+"]"
		switch inner.Kind() {
		case reflect.Slice:
			inner, innerHeader = inner.Elem(), "[["+path+"]]"
		case reflect.Map:
			inner, innerHeader = inner.Elem(), "["+path+".NAME]"
		case reflect.Pointer:
			inner = inner.Elem()
		default:
		}
		if inner.Kind() == reflect.Struct && inner.PkgPath() == table.PkgPath() {
			keysOf(inner, innerHeader, keys)
		} else {
			keys[header] = append(keys[header], key)
		}
	}
}

// documentedRows returns the reference's rows for keys, by the tables that the nearest heading above them names.
func documentedRows(t *testing.T) map[string][]manual.Row {
	t.Helper()
	rows := map[string][]manual.Row{}
	for _, section := range manual.Read(t, "docs/configuration.md").Sections {
		var headers []string
		for above := section; above != nil && headers == nil; above = above.Parent {
			headers = manual.Code(above.Heading)
		}
		for _, header := range headers {
			rows[header] = append(rows[header], manual.Rows(section.Prose, "Key")...)
		}
	}
	return rows
}

func TestReferenceHasEverySettingAndNoOther(t *testing.T) {
	keys, rows := map[string][]string{}, documentedRows(t)
	keysOf(reflect.TypeFor[router.Config](), "", keys)
	assert.ElementsMatch(t, slices.Collect(maps.Keys(keys)), slices.Collect(maps.Keys(rows)), "the tables: A in the code, B in the reference")
	for header := range keys {
		var documented []string
		for _, row := range rows[header] {
			documented = append(documented, manual.Code(row["Key"])...)
		}
		assert.ElementsMatch(t, keys[header], documented, "the keys of %s: A in the code, B in the reference", header)
	}
}

// leastFiles have each table with only what it needs. Keys go in at the end.
var leastFiles = map[string]string{
	"[listener.http]":     "[[listener]]\n[listener.http]",
	"[[connector]]":       "[tls.a]\n[[connector]]\nto = 5673\ntls = 'a'",
	"[tls.NAME]":          "[[connector]]\nto = 5673\ntls = 'a'\n[tls.a]",
	"[[user]]":            "[[user]]\nname = 'anonymous'",
	"[auth_service.NAME]": "[[listener]]\nauth_service = 'a'\n[auth_service.a]\nto = 5673",
	"[[vhost]]":           "[[vhost]]\nname = 'a'",
	"[vhost.group.NAME]":  "[[vhost]]\nname = 'a'\n[vhost.group.a]",
	"[[mesh.link]]":       "[tls.a]\n[mesh]\n[[mesh.link]]\nto = 5673\ntls = 'a'",
	"[[address]]":         "[[address]]\npattern = '#'",
	"[[address.queue]]":   "[[address]]\nprefix = 'a'\n[[address.queue]]",
	"[[link_route]]":      "[[link_route]]\nprefix = 'a'\ndirection = 'in'",
	"[[auto_link]]":       "[[auto_link]]\naddress = 'a'\ndirection = 'in'",
}

// unprovable are the settings whose defaults cannot be shown so. An effective configuration
// has them only if they are set, and a bias needs a fanout beside it.
var unprovable = []string{
	`role = "client"`, `handshake_timeout = "10s"`, `max_sessions = 4096`, `session_window = 65536`,
	`versions = ["1.2", "1.3"]`, `identity = ["common_name"]`, `bias = "default"`,
}

func TestDocumentedDefaultsChangeNothing(t *testing.T) {
	effective := func(file string) string {
		config, err := router.ParseConfig("router.toml", []byte(file))
		if !assert.NoError(t, err, file) {
			return ""
		}
		text, err := config.TOML()
		assert.NoError(t, err, file)
		return string(text)
	}
	for header, rows := range documentedRows(t) {
		least, found := leastFiles[header]
		if !found {
			least = header
		}
		want := effective(least)
		for _, row := range rows {
			keys, value := manual.Code(row["Key"]), strings.Trim(row["Default"], "`")
			if len(keys) == 0 || !slices.Equal(manual.Code(row["Default"]), []string{value}) {
				continue // a default that depends on other keys is given in words
			}
			if setting := keys[0] + " = " + value; !slices.Contains(unprovable, setting) {
				assert.Equal(t, want, effective(least+"\n"+setting), "%s under %s", setting, header)
			}
		}
	}
}
