package admission

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"slices"
	"sync"
)

const maxFileSize = 1 << 20

// A FileError is a mistake in one of the files that hold credentials. It never
// quotes the file's contents.
type FileError struct {
	Key  string // of the configuration, such as "secret_file"
	Path string
	Err  error
}

func (e *FileError) Error() string { return e.Path + ": " + e.Err.Error() }
func (e *FileError) Unwrap() error { return e.Err }

// A file is one source of credentials. With no path, it has no data.
type file struct {
	key, path string
	data      []byte
}

func (f file) errorf(format string, args ...any) error {
	return &FileError{f.key, f.path, fmt.Errorf(format, args...)}
}

// readFiles returns the files with their present contents.
func readFiles(files []file) ([]file, error) {
	files = slices.Clone(files)
	for i, f := range files {
		if f.path == "" {
			continue
		}
		data, err := readRegular(f.path)
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err
		}
		if err != nil {
			return nil, f.errorf("%w", err)
		}
		files[i].data = data
	}
	return files, nil
}

func readRegular(path string) ([]byte, error) {
	// Checked before opening, which for a pipe would wait.
	switch info, err := os.Stat(path); {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("is not a regular file")
	case info.Size() > maxFileSize:
		return nil, errors.New("is larger than the limit of 1MiB")
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, maxFileSize))
}

// A watched value is parsed from files, and again whenever they have changed.
// It compares their contents, since a time stamp can miss a quick change.
type watched[T any] struct {
	parse func([]file) (T, error)

	mu        sync.Mutex
	files     []file // as value was parsed from them
	value     T
	complaint string // the last one logged, until the files are good again
}

func watch[T any](parse func([]file) (T, error), files ...file) (*watched[T], error) {
	files, err := readFiles(files)
	if err != nil {
		return nil, err
	}
	value, err := parse(files)
	if err != nil {
		return nil, err
	}
	return &watched[T]{parse: parse, files: files, value: value}, nil
}

// current returns the latest good value, so that a file which is being
// replaced, or was mistyped, keeps nobody out.
func (w *watched[T]) current(log *slog.Logger) T {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch err := w.refresh(); {
	case err == nil:
		w.complaint = ""
	case err.Error() != w.complaint:
		w.complaint = err.Error()
		log.Warn("a file of credentials is unusable; its earlier contents apply until you mend it", "error", err)
	}
	return w.value
}

func (w *watched[T]) refresh() error {
	files, err := readFiles(w.files)
	if err != nil || slices.EqualFunc(files, w.files, func(a, b file) bool { return bytes.Equal(a.data, b.data) }) {
		return err
	}
	value, err := w.parse(files)
	if err == nil {
		w.files, w.value = files, value
	}
	return err
}
