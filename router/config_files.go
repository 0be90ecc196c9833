package router

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"unicode/utf8"

	"github.com/signalbox-router/signalbox/internal/admission"
	"github.com/signalbox-router/signalbox/internal/spell"
)

// This file has the keys that name other files.

// absolutePath returns a path that means the same wherever it is read back.
func absolutePath(s setting, name string) string {
	if !given(s, name) {
		return ""
	}
	switch absolute, err := filepath.Abs(name); {
	case name == "":
		s.errorf("is empty; give a path, or leave the key out")
	case err != nil:
		s.errorf("%v", err)
	case !utf8.ValidString(absolute):
		s.errorf("%s is not valid UTF-8", spell.Quote(absolute))
	default:
		return absolute
	}
	return ""
}

// resolveFolder accepts a folder that does not exist yet.
func resolveFolder(s setting, name string) string {
	path := absolutePath(s, name)
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		s.errorf("%s is a file; name a folder", strconv.Quote(path))
	}
	return path
}

// reportFile blames the key of the table s that names an unusable file.
func reportFile(s setting, err error) {
	if bad, ok := errors.AsType[*admission.FileError](err); ok {
		s.field(bad.Key).errorf("%v", bad)
	}
}
