package ledger

import (
	"fmt"
	"time"

	"github.com/signalbox-router/signalbox/internal/stored"
)

// checkpointChanges is how many changes may follow a checkpoint. It bounds
// the memory that they take, and the time that a restart needs for them.
const checkpointChanges = 100_000

// Commit makes all of the writes durable, or returns an error and makes none of
// them. It keeps no reference to them. A write may be repeated, and changing or
// removing a task that is not there does nothing.
//
// A ledger recovers from a failure by itself, in a later Commit. While the disk
// is short of room, a Commit fails with [ErrFull] if it adds a task, and others go
// on. A Commit of nothing writes to the disk, and succeeds if tasks can be added.
func (l *Ledger) Commit(writes []stored.Write) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	if l.state == nil {
		return l.explain(ErrClosed)
	}
	defer func() {
		clear(l.changes)
		l.changes = l.changes[:0]
	}()

	grows, growth := false, int64(0)
	for i := range writes {
		c, err := newChange(&writes[i])
		if err != nil {
			return l.explain(err)
		}
		l.changes = append(l.changes, c)
		grows, growth = grows || c.op == opAdd, growth+c.bodySize()
	}
	if len(writes) == 0 {
		grows, growth = true, l.space.segmentSize // so that senders are not let in only to be refused at once
	}

	if err := l.admit(grows, growth); err != nil {
		return l.explain(err)
	}
	if err := l.record(l.changes); err != nil {
		return l.explain(err)
	}
	l.tidy()
	return nil
}

// admit readies the ledger for a commit, or says why there can be none.
func (l *Ledger) admit(grows bool, growth int64) error {
	if err := l.space.measure(); err != nil {
		return err
	}
	// Removals go on without a durable index, since they are what makes room for it.
	if l.space.cramped() {
		l.state.index.fs.stop(errCramped)
	} else if l.state.index.failure() != nil {
		if err := l.reopenIndex(); err != nil && !l.space.short() {
			return fmt.Errorf("writing the index: %w", err)
		}
	}
	if !grows {
		return nil
	}
	if l.space.short() {
		l.tidy()
		if err := l.space.measure(); err != nil {
			return err
		}
	}
	return l.space.claim(growth)
}

// record appends changes to the journal, and then applies them.
func (l *Ledger) record(changes []change) error {
	if err := l.withState(func(s *state) error { return s.prepare(changes) }); err != nil {
		return err
	}
	r, err := l.journal.append(changes)
	if err != nil {
		l.space.releaseReserve() // the cause may be a quota, which measuring does not show
		return fmt.Errorf("writing the journal: %w", err)
	}
	l.mu.Lock()
	l.state.apply(r)
	l.mu.Unlock()
	l.seal.journal = r.end
	l.seal.write()
	return nil
}

// checkpoint makes the index durable up to the journal's end.
func (l *Ledger) checkpoint() error {
	err := l.withState(func(s *state) error {
		s.sinceCheckpoint = 0
		s.advance(l.journal.end)
		return s.settle(time.Now().UnixNano())
	})
	if err != nil {
		return err
	}
	if err := l.state.index.flush(); err != nil {
		return fmt.Errorf("writing the index: %w", err)
	}
	l.seal.seal = seal{journal: l.journal.end, index: l.journal.end}
	l.seal.write()
	return nil
}
