package ledger

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"time"

	"github.com/signalbox-router/signalbox/internal/stored"
)

// open fills in l. If it fails, the caller releases what it opened.
func (l *Ledger) open(routerID string) ([]stored.Inventory, error) {
	if err := l.claimFolder(routerID); err != nil {
		return nil, err
	}
	sealed, err := l.inspect()
	if err != nil {
		return nil, err
	}
	// The ledger is sound. Only from here on is anything written.
	if err := l.resume(sealed); err != nil {
		return nil, err
	}
	l.logTornTail()
	if err := l.state.settle(time.Now().UnixNano()); err != nil {
		return nil, err
	}
	return l.state.inventories()
}

// logTornTail tells of what follows the last intact record, which the next segment will disown.
func (l *Ledger) logTornTail() {
	end := l.journal.end
	name := segmentName(end.segment)
	if info, err := l.folder.fs.Stat(l.folder.path(name)); err == nil && info.Size() > end.offset {
		l.log.Warn("discarded an unfinished write at the end of the ledger",
			"folder", l.folder.dir, "segment", name, "offset", end.offset, "bytes", info.Size()-end.offset)
	}
}

// claimFolder locks the folder, and sees that it holds a ledger of this version and router.
func (l *Ledger) claimFolder(routerID string) error {
	if err := l.folder.create(); err != nil {
		return err
	}
	// Locking may create a file, so look first; and again, since another may have held the lock.
	if _, err := l.checkFolder(routerID); err != nil {
		return err
	}
	lock, err := l.folder.fs.Lock(l.folder.path(lockName))
	if errors.Is(err, syscall.EAGAIN) {
		return fmt.Errorf("%w; stop the router that is using it, or give this one another data_dir", ErrInUse)
	} else if err != nil {
		return err
	}
	l.lock = lock
	if exists, err := l.checkFolder(routerID); exists || err != nil {
		return err
	}
	if err := l.create(routerID); err != nil {
		return fmt.Errorf("creating it: %w", err)
	}
	l.log.Info("created a new ledger", "folder", l.folder.dir)
	return nil
}

func (l *Ledger) checkFolder(routerID string) (exists bool, err error) {
	if exists, err = l.folder.holdsLedger(); !exists {
		return false, err
	}
	text, err := l.folder.read(formatName)
	if err != nil {
		return true, err
	}
	return true, checkFormat(string(text), routerID)
}

// create makes an empty ledger. The format file's draft comes first and is
// published last, so that a folder where this was cut short is known as one.
func (l *Ledger) create(routerID string) error {
	f := l.folder
	if err := f.removeUnfinished(); err != nil {
		return err
	}
	if err := f.write(formatName+draftSuffix, strings.NewReader(formatText(routerID))); err != nil {
		return err
	}
	if err := f.sync(); err != nil {
		return err
	}
	if err := f.sub(indexName).create(); err != nil {
		return err
	}
	x, err := openIndex(f, indexCreate, l.log)
	if err != nil {
		return err
	}
	if err := errors.Join(x.close(), x.failure()); err != nil {
		return err
	}
	if err := f.write(sealName, bytes.NewReader(seal{}.encode())); err != nil {
		return err
	}
	j := newJournal(f, segmentHeader{}, place{})
	if err := j.beginSegment(); err != nil {
		return err
	}
	j.closeSegment()
	return f.publish(formatName)
}

// removeUnfinished removes what an earlier attempt to create a ledger left, but for the format file's draft.
func (f folder) removeUnfinished() error {
	for _, name := range []string{indexName, sealName, segmentName(1), segmentName(1) + draftSuffix} {
		if err := f.fs.RemoveAll(f.path(name)); err != nil {
			return err
		}
	}
	return f.sync()
}

// inspect recovers the state, and looks for damage. It writes nothing.
func (l *Ledger) inspect() (seal, error) {
	sealed, err := readSeal(l.folder)
	if err != nil {
		return seal{}, err
	}
	x, err := openIndex(l.folder, indexInspect, l.log)
	if err != nil {
		return seal{}, err
	}
	if err = x.verify(verifyBudget); err == nil {
		l.state, l.journal, err = recoverState(l.folder, x, sealed, nil)
	}
	if err != nil {
		return seal{}, errors.Join(err, x.close())
	}
	return sealed, l.verifySegments(verifyBudget)
}

// resume opens the files for writing. A full disk does not stop it, or no backlog could drain.
func (l *Ledger) resume(sealed seal) (err error) {
	if l.space, err = newSpace(l.folder); err != nil {
		return err
	}
	// The last process may have ended between a write and its sync.
	newest, err := l.folder.openForWriting(segmentName(l.journal.end.segment))
	if err != nil {
		return err
	}
	if err := errors.Join(newest.SyncData(), newest.Close(), l.folder.sync()); err != nil {
		return err
	}
	file, err := l.folder.openForWriting(sealName)
	if err != nil {
		return err
	}
	l.seal = &sealFile{seal{l.journal.end, sealed.index}, file}

	inspected := l.state.index
	want, err := indexedEnd(inspected)
	if err != nil {
		return err
	}
	mode := indexWrite
	if l.space.cramped() {
		mode = indexCramped
	}
	if l.state.index, err = openIndex(l.folder, mode, l.log); err != nil {
		l.state.index = inspected
		return err
	}
	got, err := indexedEnd(l.state.index)
	if err = errors.Join(err, inspected.close()); err != nil {
		return err
	}
	if got != want {
		return errors.New("the index changed while it was being opened; check the disk, and start again")
	}
	if err := l.state.index.failure(); err == nil || errors.Is(err, errCramped) {
		l.seal.index = got
	}
	l.seal.write()
	l.warn("cannot store tasks for now", l.space.claim(0))
	return nil
}
