package ledger

import (
	"encoding/binary"

	"github.com/signalbox-router/signalbox/internal/stored"
)

// A state is what the journal's records add up to: the index, and in front of
// it the changes that have yet to be spilled into it.
//
// Invariant: the index, whenever it is flushed, holds the exact state at some
// record's end, and says which.
type state struct {
	index    *index
	end      place // of the last record applied
	queues   map[stored.Queue]*queue
	segments map[uint64]*usage

	changedQueues   map[*queue]struct{}
	changedSegments map[uint64]struct{}
	sinceCheckpoint int // changes and records applied

	key []byte // scratch
}

// A queue is a queue's totals, and its changes since the last spill.
type queue struct {
	totals
	id         queueID
	slots      map[int64]*slot   // by position
	marks      map[string][]byte // a nil value deletes
	identities []stored.Remembered
}

// A slot is a task that has changed, or is about to.
type slot struct {
	entry
	removed bool

	// What the index holds of it.
	indexedLine kind
	indexedKey  string
}

// loadState reads the totals from the index.
func loadState(x *index) (*state, error) {
	s := &state{
		index:           x,
		queues:          map[stored.Queue]*queue{},
		segments:        map[uint64]*usage{},
		changedQueues:   map[*queue]struct{}{},
		changedSegments: map[uint64]struct{}{},
	}
	err := x.walk([]byte{byte(kindQueue)}, nil, func(rest, value []byte) error {
		t, err := decodeTotals(value)
		if err != nil || len(rest) != 4 {
			return errMalformed
		}
		s.queues[t.name] = &queue{totals: t, id: queueID(binary.BigEndian.Uint32(rest))}
		return nil
	})
	if err != nil {
		return nil, err
	}
	err = x.walk([]byte{byte(kindSegment)}, nil, func(rest, value []byte) error {
		n, err := number(rest)
		if err != nil {
			return err
		}
		u, err := decodeUsage(value)
		s.segments[n] = &u
		return err
	})
	if err != nil {
		return nil, err
	}
	s.end, err = indexedEnd(x)
	return s, err
}

// indexedEnd returns the place up to which the index reflects the journal.
func indexedEnd(x *index) (place, error) {
	value, found, err := x.get([]byte{byte(kindEnd)})
	if err != nil || !found {
		return place{1, segmentHeaderSize}, err
	}
	d := decoder{rest: value}
	end := d.place()
	return end, indexError(d.finish())
}

// find returns a task's entry.
func (s *state) find(name stored.Queue, position int64) (e entry, found bool, err error) {
	q := s.queues[name]
	if q == nil || position > q.lastPosition {
		return entry{}, false, nil
	}
	if slot := q.slots[position]; slot != nil {
		return slot.entry, !slot.removed, nil
	}
	for _, line := range []kind{kindMain, kindShelf} {
		s.key = q.id.taskKey(s.key[:0], line, position)
		value, found, err := s.index.get(s.key)
		if err != nil {
			return entry{}, false, err
		}
		if found {
			e, err := decodeEntry(position, value)
			return e, err == nil, indexError(err)
		}
	}
	return entry{}, false, nil
}

// prepare reads from the index the tasks that changes name, so that apply cannot fail.
func (s *state) prepare(changes []change) error {
	for i := range changes {
		c := &changes[i]
		q, position := s.queues[c.queue], c.task.Position
		if q == nil || position <= 0 || position > q.lastPosition || q.slots[position] != nil {
			continue
		}
		e, found, err := s.find(c.queue, position)
		if err != nil {
			return err
		}
		if found {
			q.put(&slot{entry: e, indexedLine: e.line(), indexedKey: e.Key})
		}
	}
	return nil
}

func (q *queue) put(t *slot) {
	if q.slots == nil {
		q.slots = map[int64]*slot{}
	}
	q.slots[t.Position] = t
}

// apply applies a record whose changes were prepared.
func (s *state) apply(r record) {
	s.advance(r.end)
	s.sinceCheckpoint += 1 + len(r.changes)
	var q *queue
	body := r.bodies
	for i := range r.changes {
		c := &r.changes[i]
		if q == nil || q.name != c.queue {
			q = s.changeQueue(c.queue)
		}
		switch c.op {
		case opSetMark, opDeleteMark:
			if q.marks == nil {
				q.marks = map[string][]byte{}
			}
			q.marks[c.name] = c.value
		case opRemember:
			q.identities = append(q.identities, stored.Remembered{Identity: c.task.Identity, Until: c.task.Expires})
		default:
			s.changeTask(q, c, body)
		}
		body.offset += c.bodySize()
	}
}

// advance notes that the journal reaches end.
func (s *state) advance(end place) {
	s.end = end
	s.changeSegment(end.segment).size = end.offset
}

// changeTask does nothing to a task that is gone, and adding one again replaces it. So any change may be repeated.
func (s *state) changeTask(q *queue, c *change, body place) {
	t := q.slots[c.task.Position]
	switch {
	case t != nil && !t.removed:
		s.count(q, &t.entry, -1)
	case c.op != opAdd:
		return
	case t == nil:
		t = &slot{entry: entry{Task: c.task}}
		q.put(t)
	}

	switch c.op {
	case opAdd:
		t.entry, t.removed = entry{c.task, body, c.sum}, false
		q.lastPosition = max(q.lastPosition, t.Position)
	case opUpdate:
		t.Progress = c.task.Progress
	case opMove:
		t.body = body
	default:
		if t.removed = true; t.indexedLine == nowhere {
			delete(q.slots, t.Position)
		}
		return
	}
	s.count(q, &t.entry, +1)
}

// moveOverhead exceeds the bytes of a move other than its message and its queue's names.
const moveOverhead = 48

// count adds a task to the totals (sign +1), or takes it from them (-1).
func (s *state) count(q *queue, e *entry, sign int) {
	q.tasks += sign
	q.bytes += int64(sign * e.Size)
	if e.Stage == stored.Shelved {
		q.shelved += sign
	}
	u := s.changeSegment(e.body.segment)
	u.tasks += sign
	u.live += int64(sign * (e.Size + len(q.name.Address) + len(q.name.Name) + moveOverhead))
}

func (s *state) changeQueue(name stored.Queue) *queue {
	q := s.queues[name]
	if q == nil {
		q = &queue{totals: totals{name: name}, id: queueID(len(s.queues) + 1)} // none is ever deleted
		s.queues[name] = q
	}
	s.changedQueues[q] = struct{}{}
	return q
}

func (s *state) changeSegment(number uint64) *usage {
	u := s.segments[number]
	if u == nil {
		u = &usage{}
		s.segments[number] = u
	}
	s.changedSegments[number] = struct{}{}
	return u
}
