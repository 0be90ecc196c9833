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

const maxOpenSegments = 32

// A bodyReader reads messages from the journal.
type bodyReader struct {
	folder folder
	open   map[uint64]vfs.File // at most maxOpenSegments
}

func newBodyReader(f folder) *bodyReader { return &bodyReader{f, map[uint64]vfs.File{}} }

func (r *bodyReader) read(e *entry, into []byte) ([]byte, error) {
	file, err := r.file(e.body.segment)
	if err != nil {
		return nil, err
	}
	into = slices.Grow(into, e.Size)[:len(into)+e.Size]
	body := into[len(into)-e.Size:]
	n, err := file.ReadAt(body, e.body.offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if n < e.Size || checksum(body) != e.sum {
		return nil, damagedf("%s has a bad or missing message at byte %d", segmentName(e.body.segment), e.body.offset)
	}
	return into, nil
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
