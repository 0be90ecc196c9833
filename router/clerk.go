package router

import (
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/ledger"
)

// maxLoadedAtOnce is how many bytes of messages are read before the core gets them.
const maxLoadedAtOnce = 256 << 10

// A clerk does the core's work on the ledger, outside the lock. One goroutine commits all that has
// gathered during the last commit; another reads messages, and so never waits for a sync.
type clerk struct {
	engine *engine
	ledger *ledger.Ledger
	log    *slog.Logger
	closed sync.Once

	writing, reading bool   // guarded by the engine's lock
	loaded           []byte // the reader's
}

// openLedger gives the core what the ledger in dir holds.
func (e *engine) openLedger(dir, id string, options *ledger.Options) error {
	l, held, err := ledger.Open(dir, id, options)
	if err != nil {
		return err
	}
	e.do(func(c *core.Core, now time.Time) {
		e.clerk = &clerk{engine: e, ledger: l, log: options.Logger}
		err = c.Recover(held, now)
	})
	if err != nil {
		return fmt.Errorf("ledger %q: %w; run the release that wrote it, or restore the folder from a backup", dir, err)
	}
	return nil
}

// poll starts whichever goroutine has work. The engine must be locked.
func (k *clerk) poll() {
	e := k.engine
	if !k.writing && e.core.HasLedgerWork() {
		k.writing = true
		e.running.Go(k.write)
	}
	if !k.reading && e.core.HasLoads() && !e.stopped {
		k.reading = true
		e.running.Go(k.read)
	}
}

func (k *clerk) write() {
	var work *core.LedgerWork
	var err error
	for more := true; ; {
		k.engine.do(func(c *core.Core, now time.Time) {
			if work != nil {
				c.LedgerDone(work, err, now)
			}
			work, more = c.TakeLedgerWork()
			k.writing = more
		})
		if !more {
			return
		}
		if err = nil; work.Commit {
			err = k.ledger.Commit(work.Writes)
		}
		for i := 0; err == nil && i < len(work.Scans); i++ {
			work.Scans[i].Err = k.ledger.Scan(&work.Scans[i].Scan)
		}
	}
}

func (k *clerk) read() {
	var loads, done []core.Load
	for {
		k.engine.do(func(c *core.Core, now time.Time) {
			if c.Loaded(done, now); len(loads) == 0 {
				loads = c.TakeLoads()
			}
			k.reading = len(loads) > 0
		})
		if len(loads) == 0 {
			return
		}
		n := k.fill(loads)
		done, loads = loads[:n], loads[n:]
	}
}

// fill reads the first messages, and returns how many.
func (k *clerk) fill(loads []core.Load) (n int) {
	b := slices.Grow(k.loaded[:0], 2*maxLoadedAtOnce)
	for k.loaded = b; n < len(loads) && len(b) < maxLoadedAtOnce; n++ {
		l := &loads[n]
		if more, err := k.ledger.Body(l.Queue, l.Position, b); err != nil {
			l.Err = err
		} else {
			l.Message, b = more[len(b):], more
		}
	}
	return n
}

// close commits what the last connections left, and closes the ledger. No goroutine of the engine may be running.
func (k *clerk) close() {
	k.closed.Do(func() {
		k.write()
		if err := k.ledger.Close(); err != nil {
			k.log.Error("cannot close the ledger; what was stored is safe", "error", err)
		}
	})
}
