package docs

import (
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/manual"
)

const module = "github.com/signalbox-router/signalbox"

// importable are the packages that a declaration in the manual may use without saying so.
var importable = []string{
	"context", "testing", "time", "github.com/Azure/go-amqp",
	module + "/dq/worker", module + "/router", module + "/router/routertest",
}

// Whole programs are run by the tests in interop/.
func TestGoDeclarationsCompile(t *testing.T) {
	folder, args := t.TempDir(), []string{"build"}
	for i, block := range manual.Blocks(t, "go") {
		if strings.HasPrefix(block.Text, "package ") {
			continue
		}
		var source strings.Builder
		source.WriteString("package examples\n")
		for _, importPath := range importable {
			if name := strings.TrimPrefix(path.Base(importPath), "go-"); regexp.MustCompile(`\b` + name + `\.[A-Z]`).MatchString(block.Text) {
				fmt.Fprintf(&source, "import %q\n", importPath)
			}
		}
		fmt.Fprintf(&source, "//line %s\n\n%s", block.Place, block.Text)
		file := filepath.Join(folder, fmt.Sprintf("example%d.go", i))
		require.NoError(t, os.WriteFile(file, []byte(source.String()), 0o600))
		args = append(args, file)
	}
	require.Greater(t, len(args), 1)
	output, err := exec.Command("go", args...).CombinedOutput()
	assert.NoError(t, err, "%s", output)
}
