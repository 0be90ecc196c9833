package ledger

import (
	"errors"
	"maps"
	"slices"
)

// verifyBudget is how many bytes of the index, and of the journal before the
// checkpoint, Open checks. The time of a restart must not grow with the backlog.
const verifyBudget = 64 << 20

// recoverState loads the index and replays the journal after it: up to end if
// that is known, and else to the last intact record.
func recoverState(f folder, x *index, sealed seal, end *place) (*state, *journal, error) {
	s, err := loadState(x)
	if err != nil {
		return nil, nil, err
	}
	if s.end.before(sealed.index) {
		return nil, nil, damagedf("the index has lost its last checkpoint")
	}
	numbers, err := f.segments()
	if err != nil {
		return nil, nil, err
	}
	checkpoint, last := s.end, max(s.end.segment, sealed.journal.segment)
	if end != nil {
		last = end.segment
	} else if len(numbers) > 0 {
		last = max(last, numbers[len(numbers)-1])
	}

	j, err := replay(f, checkpoint.segment, last, end, func(r record) error {
		if !checkpoint.before(r.end) {
			return nil
		}
		err := s.prepare(r.changes)
		if err == nil {
			s.apply(r)
		}
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	if j.end.before(sealed.journal) || j.end.before(checkpoint) {
		return nil, nil, damagedf("%s has a bad or missing record at byte %d", segmentName(last), j.end.offset)
	}
	s.advance(j.end)
	for _, number := range numbers {
		if s.segments[number] == nil {
			s.segments[number] = &usage{} // to be deleted
		}
	}
	return s, j, nil
}

// replay visits the records of the segments from first to last, and returns a journal that goes on after them.
func replay(f folder, first, last uint64, end *place, visit func(record) error) (*journal, error) {
	s, err := openSegment(f, first)
	if err != nil {
		return nil, err
	}
	defer func() { s.close() }()
	for s.number < last {
		next, err := openSegment(f, s.number+1)
		if err != nil {
			return nil, err
		}
		err = s.readAll(next.previousSize, visit)
		s.close()
		if s = next; err != nil {
			return nil, err
		}
	}
	if end != nil {
		return newJournal(f, s.segmentHeader, *end), s.readAll(end.offset, visit)
	}
	offset, err := s.readToTear(visit)
	return newJournal(f, s.segmentHeader, place{last, offset}), err
}

// verifySegments checks that each segment that holds tasks is there and long
// enough. It reads the oldest, whose tasks are next, up to budget bytes in all.
func (l *Ledger) verifySegments(budget int64) error {
	for _, number := range slices.Sorted(maps.Keys(l.state.segments)) {
		u := l.state.segments[number]
		if u.tasks == 0 || number == l.journal.end.segment { // the newest has just been read
			continue
		}
		s, err := openSegment(l.folder, number)
		if err != nil {
			return err
		}
		if s.size < u.size {
			err = damagedf("%s has %d bytes, and should have %d", segmentName(number), s.size, u.size)
		} else if budget > 0 {
			budget -= u.size
			err = s.readAll(u.size, func(record) error { return nil })
		}
		if s.close(); err != nil {
			return err
		}
	}
	return nil
}

// reopenIndex replaces an index that has failed by the one on disk, brought up to date from the journal.
func (l *Ledger) reopenIndex() error {
	// While the disk still fails, this says so at little cost.
	if err := rewriteManifest(l.folder.sub(indexName)); err != nil {
		return err
	}
	l.warn("the index failed, and is opened anew", l.state.index.failure())
	err := l.withState(func(old *state) error { // the new one may delete tables that the old one reads
		x, err := openIndex(l.folder, indexWrite, l.log)
		if err != nil {
			return err
		}
		s, _, err := recoverState(l.folder, x, l.seal.seal, &l.journal.end)
		if err != nil {
			return errors.Join(err, x.close())
		}
		l.state = s
		l.warn("cannot close the old index", old.index.close())
		return nil
	})
	if err != nil {
		return err
	}
	return l.checkpoint()
}
