package ledger

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/signalbox-router/signalbox/internal/stored"
)

// Scan fills s.Found, whose array it reuses. It reads no messages. Tasks without a key are in no key's line.
func (l *Ledger) Scan(s *stored.Scan) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	s.Found = s.Found[:0]
	if l.state == nil {
		return l.explain(ErrClosed)
	}
	err := l.scan(s)
	if err != nil {
		s.Found = s.Found[:0]
	}
	return l.explain(err)
}

func (l *Ledger) scan(s *stored.Scan) error {
	q := l.state.queues[s.Queue]
	if q == nil || s.Limit <= 0 || s.After == math.MaxInt64 {
		return nil
	}
	if _, changed := l.state.changedQueues[q]; changed {
		if err := l.withState((*state).spill); err != nil {
			return err
		}
	}

	var prefix []byte
	switch s.Line {
	case stored.Main:
		prefix = q.id.prefix(nil, kindMain)
	case stored.Shelf:
		prefix = q.id.prefix(nil, kindShelf)
	case stored.OfKey:
		prefix = q.id.ofKeyPrefix(nil, s.Key)
	default:
		return fmt.Errorf("unknown line %d", s.Line)
	}
	return l.state.index.walk(prefix, appendNumber(nil, max(s.After, 0)+1), func(rest, value []byte) error {
		position, err := number(rest)
		if err != nil {
			return err
		}
		var e entry
		if s.Line == stored.OfKey {
			e, err = l.findListed(s.Queue, int64(position))
		} else {
			e, err = decodeEntry(int64(position), value)
		}
		if s.Found = append(s.Found, e.Task); err == nil && len(s.Found) == s.Limit {
			return errStop
		}
		return err
	})
}

// findListed returns a task that a key's line names.
func (l *Ledger) findListed(q stored.Queue, position int64) (entry, error) {
	e, found, err := l.find(q, position)
	if err == nil && !found {
		err = damagedf("in the index: a key's line has task %d, which is missing", position)
	}
	e.Cause = slices.Clone(e.Cause) // it may be a slot's
	return e, err
}

func (l *Ledger) find(q stored.Queue, position int64) (e entry, found bool, err error) {
	err = l.withState(func(s *state) (err error) {
		e, found, err = s.find(q, position)
		return err
	})
	return e, found, err
}

// withState calls use with the state locked.
func (l *Ledger) withState(use func(*state) error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.state == nil {
		return ErrClosed
	}
	return use(l.state)
}

// inventories lists the queues, in the order of their names, and their marks likewise. The state must be settled.
func (s *state) inventories() ([]stored.Inventory, error) {
	var all []stored.Inventory
	for _, q := range s.queues {
		in := stored.Inventory{Queue: q.name, Tasks: q.tasks, Shelved: q.shelved, Bytes: q.bytes, LastPosition: q.lastPosition}
		err := s.index.walk(q.id.prefix(nil, kindMark), nil, func(_, value []byte) error {
			in.Marks = append(in.Marks, append([]byte{}, value...))
			return nil
		})
		if err != nil {
			return nil, err
		}
		in.Remembered = slices.Grow(in.Remembered, q.remembered)
		err = s.index.walk(q.id.prefix(nil, kindRemembered), nil, func(rest, _ []byte) error {
			r, err := decodeRemembered(rest)
			in.Remembered = append(in.Remembered, r)
			return err
		})
		if err != nil {
			return nil, err
		}
		all = append(all, in)
	}
	slices.SortFunc(all, func(a, b stored.Inventory) int {
		return cmp.Or(cmp.Compare(a.Queue.Address, b.Queue.Address), cmp.Compare(a.Queue.Name, b.Queue.Name))
	})
	return all, nil
}
