// Package console holds the web console: plain ES modules and CSS, served as
// they are written. The page reads everything from /api/v1, and needs nothing
// beyond a Content-Security-Policy of 'self'.
package console

import (
	"embed"
	"io/fs"
)

//go:embed static
var embedded embed.FS

// Files returns the console's files, with index.html at the root.
func Files() fs.FS {
	files, err := fs.Sub(embedded, "static")
	if err != nil {
		panic(err) // only an invalid name fails
	}
	return files
}
