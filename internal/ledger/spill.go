package ledger

import (
	"maps"
	"slices"

	"github.com/cockroachdb/pebble/v2"
)

// A batch gathers changes to the index. Pebble's methods fail only on batches of another sort.
type batch struct {
	*pebble.Batch
	key, value []byte // scratch
}

func (b *batch) set(key, value []byte) { _ = b.Set(key, value, nil) }

func (b *batch) delete(key []byte) { _ = b.Delete(key, nil) }

func (b *batch) deleteRange(start, end []byte) { _ = b.DeleteRange(start, end, nil) }

// spill moves all changes into the index, as one batch. If it fails, nothing has changed.
func (s *state) spill() error {
	b := &batch{Batch: s.index.db.NewBatch()}
	defer b.Close()

	after := make(map[*queue]totals, len(s.changedQueues))
	for q := range s.changedQueues {
		added, err := s.spillIdentities(b, q)
		if err != nil {
			return err
		}
		q.spillTasks(b)
		q.spillMarks(b)
		t := q.totals
		t.remembered += added
		b.set(q.id.prefix(nil, kindQueue), t.appendTo(nil))
		after[q] = t
	}
	for number := range s.changedSegments {
		key := appendNumber([]byte{byte(kindSegment)}, number)
		if u := s.segments[number]; u != nil && u.tasks > 0 {
			b.set(key, u.appendTo(nil))
		} else {
			b.delete(key)
		}
	}
	b.set([]byte{byte(kindEnd)}, appendPlace(nil, s.end))
	if err := s.index.apply(b.Batch); err != nil {
		return err
	}

	for q, t := range after {
		*q = queue{totals: t, id: q.id}
	}
	clear(s.changedQueues)
	clear(s.changedSegments)
	return nil
}

func (q *queue) spillTasks(b *batch) {
	var gone run
	for _, position := range slices.Sorted(maps.Keys(q.slots)) {
		t := q.slots[position]
		line := nowhere
		if !t.removed {
			line = t.line()
			b.key, b.value = q.id.taskKey(b.key[:0], line, position), t.appendTo(b.value[:0])
			b.set(b.key, b.value)
		}
		if t.indexedLine != nowhere && t.indexedLine != line {
			if t.indexedLine != gone.line || position != gone.first+gone.length {
				q.deleteRun(b, gone)
				gone = run{line: t.indexedLine, first: position}
			}
			gone.length++
		}

		was, is := keyInLine(t.indexedLine, t.indexedKey), keyInLine(line, t.Key)
		if was != is && was != "" {
			b.key = appendNumber(q.id.ofKeyPrefix(b.key[:0], was), position)
			b.delete(b.key)
		}
		if was != is && is != "" {
			b.key = appendNumber(q.id.ofKeyPrefix(b.key[:0], is), position)
			b.set(b.key, nil)
		}
	}
	q.deleteRun(b, gone)
}

// A run is consecutive positions in a line.
type run struct {
	line          kind
	first, length int64
}

// longRun is the length from which a run is deleted as a range, which scans
// and compactions pass in one step. Many small ranges would slow each read.
const longRun = 32

func (q *queue) deleteRun(b *batch, r run) {
	if r.length >= longRun {
		last := q.id.taskKey(nil, r.line, r.first+r.length-1)
		b.deleteRange(q.id.taskKey(nil, r.line, r.first), prefixEnd(last))
		return
	}
	for i := range r.length {
		b.key = q.id.taskKey(b.key[:0], r.line, r.first+i)
		b.delete(b.key)
	}
}

// keyInLine returns the key in whose line a task stands, if any.
func keyInLine(line kind, key string) string {
	if line == kindMain {
		return key
	}
	return ""
}

func (q *queue) spillMarks(b *batch) {
	for name, value := range q.marks {
		if key := append(q.id.prefix(nil, kindMark), name...); value == nil {
			b.delete(key)
		} else {
			b.set(key, value)
		}
	}
}
