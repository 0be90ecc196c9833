package core

import (
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/signalbox-router/signalbox/internal/queue"
	"github.com/signalbox-router/signalbox/internal/stored"
)

const (
	// maxCommitSize bounds the messages of one commit, beyond its first.
	maxCommitSize = 8 << 20

	// ledgerRetry is how often a ledger that has failed is tried again.
	ledgerRetry = time.Second
)

// ledgerState is the work that waits for the ledger, which the core's owner does outside the lock.
type ledgerState struct {
	next, out *LedgerWork
	isOut     bool
	lateScans []LedgerScan // that have failed, and are repeated later

	failure error // while it is set, nothing is stored
	pausing bool  // no commit is tried until the timer fires
	probe   bool  // an empty commit is due
	timer   timer

	loads []Load // that the owner has not taken
}

// LedgerWork is one commit, and the scans that follow it if it succeeds.
type LedgerWork struct {
	Commit bool // even if there are no writes, to find out whether the ledger can store
	Writes []stored.Write
	Scans  []LedgerScan

	writers []writer // of each write
}

// A LedgerScan is a scan, and why it failed if it did.
type LedgerScan struct {
	stored.Scan
	Err   error
	queue *taskQueue
}

type writer struct {
	queue *taskQueue
	task  *queue.Task // nil if none waits for the write
}

// Recover takes in what the ledger holds. It must precede any connection.
func (c *Core) Recover(held []stored.Inventory, now time.Time) error {
	c.begin(now)
	defer c.end()
	for i := range held {
		id := held[i].Queue
		a := c.address(id.Address)
		if err := a.queue(id.Name).Recover(&held[i]); err != nil {
			return fmt.Errorf("the queue %q of %q: %w", id.Name, id.Address, err)
		}
		if held[i].Tasks > 0 {
			c.journal.log(slog.LevelInfo, "recovered stored tasks",
				slog.String("address", id.Address), slog.String("queue", id.Name), slog.Int("tasks", held[i].Tasks))
		}
	}
	return nil
}

// HasLedgerWork reports whether [Core.TakeLedgerWork] has any.
func (c *Core) HasLedgerWork() bool {
	l := &c.ledger
	return !l.isOut && (l.probe || !l.pausing && len(l.next.Writes)+len(l.next.Scans) > 0)
}

// TakeLedgerWork returns work that the caller may read without the lock, and must pass to [Core.LedgerDone].
func (c *Core) TakeLedgerWork() (*LedgerWork, bool) {
	if !c.HasLedgerWork() {
		return nil, false
	}
	l := &c.ledger
	if l.isOut = true; l.probe {
		l.probe, l.out.Commit = false, true
		return l.out, true
	}
	l.next, l.out = l.out, l.next
	w, n := l.out, 0
	for size := 0; n < len(w.Writes) && size < maxCommitSize; n++ {
		if w.Writes[n].Op == stored.Add {
			size += w.Writes[n].Task.Size
		}
	}
	l.next.Writes, l.next.writers = append(l.next.Writes, w.Writes[n:]...), append(l.next.writers, w.writers[n:]...)
	clear(w.Writes[n:])
	w.Writes, w.writers, w.Commit = w.Writes[:n], w.writers[:n], n > 0
	return w, true
}

// LedgerDone takes in the result of the commit, and of the scans.
func (c *Core) LedgerDone(w *LedgerWork, err error, now time.Time) {
	c.begin(now)
	defer c.end()
	l := &c.ledger
	if err != nil {
		c.commitFailed(w, err)
	} else {
		c.committed(w)
	}
	clear(w.Writes)
	clear(w.writers)
	clear(w.Scans)
	*w, l.isOut = LedgerWork{Writes: w.Writes[:0], Scans: w.Scans[:0], writers: w.writers[:0]}, false
}

func (c *Core) committed(w *LedgerWork) {
	l := &c.ledger
	if w.Commit && len(w.Writes) == 0 {
		l.failure = nil
		c.journal.log(slog.LevelInfo, "the ledger stores tasks again")
		c.reviewStoringSenders()
	}
	for _, by := range w.writers {
		if by.task != nil {
			by.queue.Written(by.task)
		}
	}
	for i := range w.Scans {
		if s := &w.Scans[i]; s.Err == nil {
			s.queue.Scanned(&s.Scan)
		} else {
			s.queue.logUnreadable(s.Err)
			l.lateScans = append(l.lateScans, LedgerScan{Scan: s.Scan, queue: s.queue})
			c.timers.Arm(&l.timer, (*ledgerTimer)(c), c.now()+ledgerRetry)
		}
	}
}

// commitFailed rejects every task that is not stored yet, so that none overtakes another. All else is repeated.
func (c *Core) commitFailed(w *LedgerWork, err error) {
	l := &c.ledger
	if l.failure == nil {
		c.journal.log(slog.LevelError, "the ledger cannot store tasks, so their senders get no credit: make room in data_dir, or mend its disk",
			slog.String("error", err.Error()))
		c.reviewStoringSenders()
	}
	// A full disk may still take what is left without the tasks.
	l.pausing = len(w.Writes) > 0 && !slices.ContainsFunc(w.Writes, func(w stored.Write) bool { return w.Op == stored.Add }) || l.pausing
	l.failure = err
	c.timers.Arm(&l.timer, (*ledgerTimer)(c), c.now()+ledgerRetry)
	writes, writers := slices.Concat(w.Writes, l.next.Writes), slices.Concat(w.writers, l.next.writers)
	l.next = &LedgerWork{Scans: slices.Concat(w.Scans, l.next.Scans)}
	for i, by := range writers {
		if writes[i].Op == stored.Add {
			by.queue.NotStored(by.task)
		} else {
			l.next.Writes, l.next.writers = append(l.next.Writes, writes[i]), append(l.next.writers, by)
		}
	}
}

// ledgerTimer is a Core as its ledger's timer sees it.
type ledgerTimer Core

func (t *ledgerTimer) onTimer() {
	l := &t.ledger
	l.next.Scans, l.lateScans = append(l.next.Scans, l.lateScans...), nil
	l.pausing, l.probe = false, l.failure != nil
}

func (c *Core) reviewStoringSenders() {
	for _, q := range c.queues.all.From(0) {
		q.address.reviewSenders()
	}
}

// storable returns how many more messages of a size the address's stored queues take.
func (a *address) storable(size int) int {
	const plenty = 1 << 30
	n := int64(plenty)
	for _, q := range a.queues {
		switch space, stores := q.Space(); {
		case !stores:
		case space <= 0 || a.core.ledger.failure != nil:
			return 0
		default:
			n = min(n, max(space/int64(size+queue.RecordOverhead)/int64(a.senders.Len()), 1))
		}
	}
	return int(n)
}

func (q *taskQueue) logUnreadable(err error) {
	q.address.core.journal.log(slog.LevelError, "the ledger cannot be read: check the disk, and restore data_dir from a backup if it is damaged",
		slog.String("address", q.address.name), slog.String("queue", q.name), slog.String("error", err.Error()))
}

// The rest implements the ledger's part of [queue.Host], with load.go.

func (q *taskQueue) Write(w stored.Write, t *queue.Task) {
	next := q.address.core.ledger.next
	w.Queue = q.storedAs()
	next.Writes, next.writers = append(next.Writes, w), append(next.writers, writer{q, t})
}

func (q *taskQueue) Scan(s stored.Scan) {
	next := q.address.core.ledger.next
	s.Queue = q.storedAs()
	next.Scans = append(next.Scans, LedgerScan{Scan: s, queue: q})
}

func (q *taskQueue) LedgerFails() bool { return q.address.core.ledger.failure != nil }

func (q *taskQueue) Charge(bytes int) { q.address.core.memory.charge(&q.account, bytes) }

func (q *taskQueue) Room() int { return q.address.core.memory.room(&q.account) }
