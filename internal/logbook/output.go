package logbook

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"sync/atomic"
)

// A Styled is a router's usual log output together with a layout for the format "text", which
// applies wherever the lines go. That keeps Dispatch's log lines out of the router's public options.
type Styled struct {
	io.Writer
	Layout func(output io.Writer) slog.Handler
}

// A Sink takes the lines of a log.
type Sink interface {
	WriteLine(level slog.Level, line []byte) error
	Close() error
}

// Stream returns a sink that writes to w, and does not close it.
func Stream(w io.Writer) Sink { return stream{w} }

type stream struct{ io.Writer }

func (s stream) WriteLine(_ slog.Level, line []byte) error {
	_, err := s.Write(line)
	return err
}

func (stream) Close() error { return nil }

// File returns a sink that appends to a file, which it creates if need be.
func File(path string) (Sink, error) {
	// Without waiting, as opening a named pipe would until somebody reads it.
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE|nonBlocking, 0o640)
	if err != nil {
		return nil, fmt.Errorf("cannot open %q: %w", path, errors.Unwrap(err))
	}
	return file{stream{f}, f}, nil
}

type file struct {
	stream
	file *os.File
}

func (f file) Close() error { return f.file.Close() }

// An Output is a writer whose sink can be exchanged while one goroutine writes. Without a sink it discards.
type Output struct {
	// Level is that of the lines that follow. It is the writing goroutine's.
	Level slog.Level

	sink atomic.Pointer[Sink]
}

// Write takes one line.
func (o *Output) Write(line []byte) (int, error) {
	for sink := o.sink.Load(); sink != nil; sink = o.sink.Load() {
		err := (*sink).WriteLine(o.Level, line)
		if err == nil {
			break
		}
		if o.sink.Load() == sink { // otherwise it was closed under us
			return 0, err
		}
	}
	return len(line), nil
}

// Switch makes next the sink, and closes the former one. It does not wait for a write.
func (o *Output) Switch(next Sink) {
	if former := o.sink.Swap(&next); former != nil {
		(*former).Close()
	}
}

// Close closes the sink.
func (o *Output) Close() {
	if sink := o.sink.Load(); sink != nil {
		(*sink).Close()
	}
}
