package docs

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/manual"
)

// inTree returns the paths that a name on the page of the architecture stands for.
func inTree(t *testing.T, name string) (paths []string) {
	t.Helper()
	for _, pattern := range []string{name, "internal/" + name} {
		if paths, _ = fs.Glob(os.DirFS(manual.Root(t)), pattern); paths != nil {
			return paths
		}
	}
	t.Errorf("docs/architecture.md names %s, which is not in the tree", name)
	return nil
}

func TestArchitectureNamesRealFiles(t *testing.T) {
	names := matches(`^(\S+/\S+\.go)$`, manual.Code(prose(t, "architecture")))
	require.NotEmpty(t, names)
	for _, name := range names {
		inTree(t, name)
	}
}

func TestArchitectureListsEveryPackageAboveWhatItImports(t *testing.T) {
	const forTests = -1
	page, rows := prose(t, "architecture"), map[string]int{}
	list := func(row int, names []string) {
		for _, name := range names {
			for _, folder := range inTree(t, name) {
				rows[folder] = row
			}
		}
	}
	for i, row := range manual.Rows(page, "Package") {
		list(i, manual.Code(row["Package"]))
	}
	list(forTests, manual.Names(page, "For tests"))
	// A package that has no row of its own shares that of a folder above it.
	rowOf := func(folder string) (row int, listed bool) {
		for ; folder != "." && !listed; folder = path.Dir(folder) {
			row, listed = rows[folder]
		}
		return row, listed
	}

	for folder, imports := range importsInTree(t) {
		row, listed := rowOf(folder)
		assert.True(t, listed, "docs/architecture.md does not list %s", folder)
		for imported := range imports {
			if other, _ := rowOf(imported); row != forTests && other != forTests {
				assert.LessOrEqual(t, row, other, "%s imports %s, which docs/architecture.md lists above it", folder, imported)
			}
		}
	}
}

// importsInTree returns, for each package but those of only tests, the module's packages that it imports.
func importsInTree(t *testing.T) map[string]map[string]bool {
	t.Helper()
	root, imports := manual.Root(t), map[string]map[string]bool{}
	for _, top := range []string{"cmd", "dq", "internal", "router"} {
		require.NoError(t, fs.WalkDir(os.DirFS(root), top, func(name string, _ fs.DirEntry, err error) error {
			if err != nil || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
				return err
			}
			file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(root, name), nil, parser.ImportsOnly)
			if err != nil {
				return err
			}
			folder := path.Dir(name)
			if imports[folder] == nil {
				imports[folder] = map[string]bool{}
			}
			for _, spec := range file.Imports {
				if imported, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module+"/"); ours {
					imports[folder][imported] = true
				}
			}
			return nil
		}))
	}
	return imports
}
