package console_test

import (
	"io/fs"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/console"
)

// The browser's test, in interop/, sees only the paths that it takes. This one sees every line.
func TestNoFileParsesMarkupOrNamesAnotherHost(t *testing.T) {
	parsesMarkup := regexp.MustCompile(`innerHTML|outerHTML|insertAdjacentHTML|setHTML|DOMParser|createContextualFragment|document\.write|srcdoc`)
	url := regexp.MustCompile(`https?://[^'"\s)]*`)

	_, err := fs.Stat(console.Files(), "index.html")
	require.NoError(t, err)
	require.NoError(t, fs.WalkDir(console.Files(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(console.Files(), name)
		assert.Empty(t, parsesMarkup.FindString(string(text)), name)
		assert.Subset(t, []string{"http://www.w3.org/2000/svg"}, url.FindAllString(string(text), -1), name)
		return err
	}))
}
