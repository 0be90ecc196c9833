package ledger

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/signalbox-router/signalbox/internal/stored"
)

// spillIdentities adds a queue's new identities to b, and returns how many the index lacked.
func (s *state) spillIdentities(b *batch, q *queue) (added int, err error) {
	slices.SortFunc(q.identities, func(a, b stored.Remembered) int {
		return cmp.Or(cmp.Compare(a.Until, b.Until), bytes.Compare(a.Identity[:], b.Identity[:]))
	})
	q.identities = slices.Compact(q.identities)
	for _, r := range q.identities {
		if r.Until <= 0 {
			continue // long expired, and its key would sort last
		}
		b.key = q.id.rememberedKey(b.key[:0], r)
		_, found, err := s.index.get(b.key)
		if err != nil {
			return 0, err
		}
		if !found {
			b.set(b.key, nil)
			added++
		}
	}
	return added, nil
}

// forget deletes a queue's identities that have expired, and those that are
// soonest to if it has more than limit. All must have been spilled.
func (s *state) forget(q *queue, now int64, limit int) error {
	if q.remembered == 0 {
		return nil
	}
	prefix, t := q.id.prefix(nil, kindRemembered), q.totals
	end := prefixEnd(prefix)
	err := s.index.walk(prefix, nil, func(rest, _ []byte) error {
		r, err := decodeRemembered(rest)
		if err == nil && r.Until > now && t.remembered <= limit {
			end = slices.Concat(prefix, rest)
			return errStop
		}
		t.remembered--
		return err
	})
	if err != nil || t == q.totals {
		return err
	}
	b := &batch{Batch: s.index.db.NewBatch()}
	defer b.Close()
	b.deleteRange(prefix, end)
	b.set(q.id.prefix(nil, kindQueue), t.appendTo(nil))
	if err := s.index.apply(b.Batch); err != nil {
		return err
	}
	q.totals = t
	return nil
}

// settle spills all changes, and forgets the identities that are due.
func (s *state) settle(now int64) error {
	if err := s.spill(); err != nil {
		return err
	}
	for _, q := range s.queues {
		if err := s.forget(q, now, stored.MaxRemembered); err != nil {
			return err
		}
	}
	return nil
}
