package main

import (
	"bytes"
	"io"
	"os"
	"sync"
)

// shareable returns a writer that several commands may use at once. A file is one already, and they inherit it.
func shareable(w io.Writer) io.Writer {
	if _, ok := w.(*os.File); ok {
		return w
	}
	return &sharedWriter{w: w}
}

type sharedWriter struct {
	mu sync.Mutex
	w  io.Writer
}

func (s *sharedWriter) Write(b []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.w.Write(b)
}

// maxLastLine is how much of a line is kept, from its start.
const maxLastLine = 1024

// A lastLine passes output through, and remembers its last line that is not blank.
type lastLine struct {
	through       io.Writer
	last, current []byte
}

// Write never fails, since a log that cannot be written is no reason to fail a task.
func (l *lastLine) Write(b []byte) (int, error) {
	_, _ = l.through.Write(b)
	for piece := range bytes.Lines(b) {
		l.current = append(l.current, piece[:min(len(piece), maxLastLine-len(l.current))]...)
		if piece[len(piece)-1] == '\n' {
			l.endLine()
		}
	}
	return len(b), nil
}

func (l *lastLine) endLine() {
	if line := bytes.TrimSpace(l.current); len(line) > 0 {
		l.last = append(l.last[:0], line...)
	}
	l.current = l.current[:0]
}

// String returns the line, once all has been written.
func (l *lastLine) String() string {
	l.endLine()
	return string(l.last)
}
