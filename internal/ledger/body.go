package ledger

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/signalbox-router/signalbox/internal/stored"
)

// Body appends a task's message to into. It does not wait for a commit's sync.
// The error is [ErrNoTask] if the task has been removed, or was never committed.
func (l *Ledger) Body(q stored.Queue, position int64, into []byte) ([]byte, error) {
	body, err := l.body(q, position, into)
	if err != nil {
		return into, l.explain(fmt.Errorf("task %d of queue %q on %q: %w", position, q.Name, q.Address, err))
	}
	return body, nil
}

func (l *Ledger) body(q stored.Queue, position int64, into []byte) ([]byte, error) {
	l.reading.Lock()
	defer l.reading.Unlock()
	switch e, found, err := l.find(q, position); {
	case err != nil:
		return nil, err
	case !found:
		return nil, ErrNoTask
	default:
		return l.bodies.read(&e, into)
	}
}

const (
	maxOpenSegments = 32
	readAhead       = 64 << 10
)

// A bodyReader reads messages from the journal.
type bodyReader struct {
	folder folder
	open   map[uint64]vfs.File // at most maxOpenSegments

	// A backlog is mostly read in order, so one system call can serve many messages.
	window      []byte
	windowStart place
	previous    place // of the last message read
}

func newBodyReader(f folder) *bodyReader {
	return &bodyReader{folder: f, open: map[uint64]vfs.File{}, window: make([]byte, 0, readAhead)}
}

func (r *bodyReader) read(e *entry, into []byte) ([]byte, error) {
	step := e.body.offset - r.previous.offset
	inOrder := e.body.segment == r.previous.segment && step > 0 && step < readAhead/4 && e.Size < readAhead/4
	r.previous = e.body

	body, ok := r.fromWindow(e)
	if !ok && inOrder {
		// An error here may concern only a later message. The plain read will tell.
		n, _ := r.readAt(r.window[:readAhead], e.body)
		r.window, r.windowStart = r.window[:n], e.body
		body, ok = r.fromWindow(e)
	}
	if ok {
		return append(into, body...), nil
	}

	into = slices.Grow(into, e.Size)[:len(into)+e.Size]
	body = into[len(into)-e.Size:]
	n, err := r.readAt(body, e.body)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if n < e.Size || checksum(body) != e.sum {
		return nil, damagedf("%s has a bad or missing message at byte %d", segmentName(e.body.segment), e.body.offset)
	}
	return into, nil
}

// fromWindow returns a message if it has been read ahead, intact.
func (r *bodyReader) fromWindow(e *entry) (body []byte, ok bool) {
	start := e.body.offset - r.windowStart.offset
	if e.body.segment != r.windowStart.segment || start < 0 || start+int64(e.Size) > int64(len(r.window)) {
		return nil, false
	}
	body = r.window[start:][:e.Size]
	return body, checksum(body) == e.sum
}

func (r *bodyReader) readAt(p []byte, at place) (int, error) {
	file, err := r.file(at.segment)
	if err != nil {
		return 0, err
	}
	return file.ReadAt(p, at.offset)
}

func (r *bodyReader) file(segment uint64) (vfs.File, error) {
	if file := r.open[segment]; file != nil {
		return file, nil
	}
	for other := range r.open {
		if len(r.open) < maxOpenSegments {
			break
		}
		r.close(other)
	}
	file, err := r.folder.open(segmentName(segment))
	if err == nil {
		r.open[segment] = file
	}
	return file, err
}

func (r *bodyReader) close(segment uint64) {
	if file := r.open[segment]; file != nil {
		_ = file.Close() // it was only read
		delete(r.open, segment)
	}
}

func (r *bodyReader) closeAll() {
	for segment := range r.open {
		r.close(segment)
	}
}
