package compat

import (
	"go/ast"
	"path"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// An internal type in a public declaration would be frozen too, and no user could name it.
func TestPublicDeclarationsMentionNothingInternal(t *testing.T) {
	for _, node := range parse(t, "router", "router/routertest", "dq", "dq/worker") {
		file := node.(*ast.File)
		internal := internalImports(file)
		ast.FileExports(file)
		ast.Inspect(file, func(node ast.Node) bool {
			switch n := node.(type) {
			case *ast.FuncDecl:
				return n.Recv == nil || ast.IsExported(receiverName(n))
			case *ast.BlockStmt:
				return false
			case *ast.SelectorExpr:
				if from, ok := n.X.(*ast.Ident); ok {
					assert.NotContains(t, internal, from.Name, "package %s shows %s.%s", file.Name, from, n.Sel)
				}
			}
			return true
		})
	}
}

// internalImports returns the names by which a file knows them.
func internalImports(file *ast.File) (names []string) {
	for _, spec := range file.Imports {
		switch imported, _ := strconv.Unquote(spec.Path.Value); {
		case !strings.Contains(imported, "/internal/"):
		case spec.Name != nil:
			names = append(names, spec.Name.Name)
		default:
			names = append(names, path.Base(imported))
		}
	}
	return names
}

func receiverName(method *ast.FuncDecl) string {
	for node := range ast.Preorder(method.Recv.List[0].Type) {
		if id, ok := node.(*ast.Ident); ok {
			return id.Name
		}
	}
	return ""
}
