// Package ledger keeps the tasks of stored queues on disk.
//
// A commit is one record, messages included, that is appended to the journal
// and synced. The state that the records add up to lives in the index, a Pebble
// database, which follows the journal at a distance: changes gather in memory,
// so that a task which is soon removed never reaches the index, and a restart
// replays what came after the last checkpoint. Messages are written once, and
// read from the journal. docs/ledger-format.md describes the files.
package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/signalbox-router/signalbox/internal/stored"
)

// Options are the optional settings of [Open].
type Options struct {
	Logger *slog.Logger // nil discards the log
	FS     vfs.FS       // nil is the operating system's; see package ledgertest
}

// A Ledger is an open ledger folder. Its methods are safe for concurrent use.
type Ledger struct {
	folder folder
	log    *slog.Logger
	lock   io.Closer

	// The mutexes are in the order in which they are taken.

	writing sync.Mutex // held throughout Commit, Scan and Close
	journal *journal
	seal    *sealFile
	space   *space
	changes []change             // reused by each Commit
	warned  map[string]time.Time // when each failure was last logged

	reading sync.Mutex // held from finding a message to having read it, and to delete a segment
	bodies  *bodyReader

	// Whoever changes state holds both writing and mu, so either is enough to read it.
	// Its cursor is the exception, and always needs mu.
	mu    sync.Mutex
	state *state // nil once closed
}

// Open opens the ledger in dir, or creates one if dir is missing or empty, and
// says what it holds. If it refuses the folder, it has changed nothing in it.
func Open(dir, routerID string, options *Options) (*Ledger, []stored.Inventory, error) {
	options = cmp.Or(options, &Options{})
	l := &Ledger{
		folder: folder{fs: cmp.Or[vfs.FS](options.FS, privateFS{vfs.Default}), dir: dir},
		log:    cmp.Or(options.Logger, slog.New(slog.DiscardHandler)),
		warned: map[string]time.Time{},
	}
	l.bodies = newBodyReader(l.folder)
	inventories, err := l.open(routerID)
	if err != nil {
		return nil, nil, l.explain(errors.Join(err, l.release()))
	}
	return l, inventories, nil
}

// Close closes the ledger and unlocks its folder. All that was committed is safe even if it fails.
func (l *Ledger) Close() error {
	l.writing.Lock()
	defer l.writing.Unlock()
	if l.state == nil {
		return l.explain(ErrClosed)
	}
	// Both only help the next Open: to be quick, and to notice damage.
	if l.state.sinceCheckpoint > 0 {
		l.warn("cannot write a checkpoint", l.checkpoint())
	}
	l.warn("cannot sync the seal", l.seal.sync())
	return l.explain(l.release())
}

// release closes whatever is open.
func (l *Ledger) release() error {
	l.reading.Lock()
	defer l.reading.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()

	var errs []error
	l.bodies.closeAll()
	if l.state != nil {
		errs = append(errs, l.state.index.close())
		l.state = nil
	}
	if l.journal != nil {
		l.journal.closeSegment()
	}
	if l.seal != nil {
		errs = append(errs, l.seal.close())
	}
	if l.lock != nil {
		errs = append(errs, l.lock.Close())
	}
	return errors.Join(errs...)
}

// explain names the ledger in an error that leaves the package, and adds the advice for damage.
func (l *Ledger) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, ErrDamaged):
		return fmt.Errorf("ledger %q: %w; check the disk, then restore the folder from a backup, "+
			"or move it aside to start without its tasks", l.folder.dir, err)
	}
	return fmt.Errorf("ledger %q: %w", l.folder.dir, err)
}

// warnInterval keeps a failure that each commit meets again from flooding the log.
const warnInterval = time.Minute

// warn logs err, if there is one. It is for failures that lose nothing.
func (l *Ledger) warn(what string, err error) {
	if err != nil && time.Since(l.warned[what]) >= warnInterval {
		l.warned[what] = time.Now()
		l.log.Warn("ledger upkeep failed", "what", what, "error", l.explain(err))
	}
}
