package compat

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// These names are constants here and there, which no table gathers. So they are read from the source.

func TestEnvironmentNames(t *testing.T) {
	Check(t, "environment", parse(t, "cmd/signalbox", "internal/dispatch/conf").matching(`((?:SIGNALBOX|QDROUTERD)_[A-Z_]+)=?`))
}

func TestAnnotationNames(t *testing.T) {
	Check(t, "annotations", parse(t, "internal/core", "internal/dispatch/vocabulary").matching(`(x-opt-[a-z.-]*[a-z])`))
}

func TestConditionAndCapabilityNames(t *testing.T) {
	const symbol = `(signalbox:[a-z-]+)`
	code := parse(t, "internal/core", "internal/queue", "dq/worker")
	capabilities := code.within("ownVocabulary").matching(symbol)
	Check(t, "capabilities", capabilities)
	Check(t, "conditions", without(code.matching(symbol), capabilities))
}

func TestBuiltInAddressNames(t *testing.T) {
	core := parse(t, "internal/core")
	actions := Under("$queue action=", core.within("controlActions").matching(`(.+)`))
	Check(t, "addresses", slices.Concat(core.matching(`(\$[a-z]+/?)`), actions))
}

func TestEventNames(t *testing.T) {
	code := parse(t, "internal/core", "internal/queue")
	Check(t, "events", slices.Concat(code.within("Event"), code.within("EventKind")).matching(`([a-z-]+)`))

	var fields []string
	for _, tag := range code.within("event").matching(`(json:.*)`) {
		name, _, _ := strings.Cut(reflect.StructTag(tag).Get("json"), ",")
		fields = append(fields, name)
	}
	Check(t, "event-fields", fields)
}

func TestManagementRequestNames(t *testing.T) {
	code := parse(t, "internal/management")
	Check(t, "management-requests", slices.Concat(
		Under("property ", code.passedTo(`r\.(text|number|flag|property)`).matching(`(.+)`)),
		Under("property type=", code.within("nodeType").matching(`(.+)`)),
		Under("property name=", code.within("selfName").matching(`(.+)`)),
		Under("body ", code.passedTo(`r\.body\.Lookup`).matching(`(.+)`)),
	))
}

// A source is some pieces of Go code.
type source []ast.Node

// parse reads the packages in folders of the module, without their tests.
func parse(t *testing.T, folders ...string) (code source) {
	t.Helper()
	for _, folder := range folders {
		paths, err := filepath.Glob(filepath.Join("..", "..", folder, "*.go"))
		require.NoError(t, err)
		for _, path := range paths {
			if !strings.HasSuffix(path, "_test.go") {
				file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
				require.NoError(t, err)
				code = append(code, file)
			}
		}
	}
	return code
}

func (s source) each(visit func(ast.Node)) {
	for _, root := range s {
		for node := range ast.Preorder(root) {
			visit(node)
		}
	}
}

// within returns the declarations that have the name or are of that type, and the fields of literals that have it as their key.
func (s source) within(name string) (found source) {
	isNamed := func(e ast.Expr) bool {
		id, ok := e.(*ast.Ident)
		return ok && id.Name == name
	}
	s.each(func(node ast.Node) {
		var matches bool
		switch n := node.(type) {
		case *ast.TypeSpec:
			matches = isNamed(n.Name)
		case *ast.ValueSpec:
			matches = isNamed(n.Names[0]) || isNamed(n.Type)
		case *ast.KeyValueExpr:
			matches = isNamed(n.Key)
		}
		if matches {
			found = append(found, node)
		}
	})
	return found
}

// passedTo returns the first argument of each call whose function, as it is written, matches the pattern whole.
func (s source) passedTo(pattern string) (found source) {
	whole := regexp.MustCompile("^" + pattern + "$")
	s.each(func(node ast.Node) {
		if call, ok := node.(*ast.CallExpr); ok && whole.MatchString(types.ExprString(call.Fun)) {
			found = append(found, call.Args[0])
		}
	})
	return found
}

// matching returns the pattern's group from each string that matches it whole.
func (s source) matching(pattern string) (names []string) {
	constants := map[string]string{}
	s.each(func(node ast.Node) {
		if spec, ok := node.(*ast.ValueSpec); ok && len(spec.Values) == 1 {
			constants[spec.Names[0].Name] = textOf(spec.Values[0], nil)
		}
	})
	whole := regexp.MustCompile("^" + pattern + "$")
	s.each(func(node ast.Node) {
		if m := whole.FindStringSubmatch(textOf(node, constants)); m != nil {
			names = append(names, m[1])
		}
	})
	return names
}

// textOf returns the value of a string literal, which may follow a constant and "+". For any other node it returns "".
func textOf(node ast.Node, constants map[string]string) string {
	switch n := node.(type) {
	case *ast.BasicLit:
		text, _ := strconv.Unquote(n.Value)
		return text
	case *ast.BinaryExpr:
		if prefix, ok := n.X.(*ast.Ident); ok && n.Op == token.ADD {
			return constants[prefix.Name] + textOf(n.Y, constants)
		}
	}
	return ""
}
