package compat

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A witness takes the errors that would fail a test.
type witness struct {
	testing.TB
	errors string
}

func (w *witness) Errorf(format string, args ...any) { w.errors += fmt.Sprintf(format, args...) }

func TestAListOnlyGrows(t *testing.T) {
	list := filepath.Join(t.TempDir(), "list.txt")
	require.NoError(t, os.WriteFile(list, []byte("a\nc\n"), 0o600))
	complaints := func(addsNew bool, names ...string) string {
		w := &witness{TB: t}
		check(w, list, names, addsNew)
		return w.errors
	}

	assert.Empty(t, complaints(false, "c", "a", "a"))
	assert.Regexp(t, `lacks these names:\s+b\n.*make names`, complaints(false, "a", "b", "c"))
	assert.Regexp(t, `kept for ever.*\s+c\n`, complaints(true, "a", "b"), "updating does not excuse a rename")
	assert.Equal(t, []string{"a", "b", "c"}, read(t, list))
}
