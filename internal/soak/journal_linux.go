package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/signalbox-router/signalbox/internal/soak/audit"
)

var began = time.Now()

func now() audit.Time { return time.Since(began) }

// A journal is a file of records, for any number of goroutines. It ignores those that come after close.
type journal[T any] struct {
	mu     sync.Mutex
	file   *os.File
	buffer *bufio.Writer
	closed bool
	err    error
}

func newJournal[T any](dir, name string) *journal[T] {
	path := filepath.Join(dir, name)
	j := &journal[T]{err: os.MkdirAll(filepath.Dir(path), 0o700)}
	if j.err == nil {
		j.file, j.err = os.Create(path)
		j.buffer = bufio.NewWriter(j.file)
	}
	return j
}

func (j *journal[T]) note(record T) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.err == nil && !j.closed {
		j.err = json.NewEncoder(j.buffer).Encode(record)
	}
}

// close returns the first error since the journal was made.
func (j *journal[T]) close() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.closed = true
	if j.err != nil {
		return j.err
	}
	return errors.Join(j.buffer.Flush(), j.file.Close())
}
