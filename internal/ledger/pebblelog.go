package ledger

import (
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"
)

// A pebbleLogger passes on what matters of Pebble's log.
type pebbleLogger struct {
	log        *slog.Logger
	fs         *failStopFS
	quietUntil atomic.Int64 // in Unix nanoseconds
}

func (*pebbleLogger) Infof(string, ...any) {}

// Errorf logs once a minute. Some of Pebble's background work tries an
// unreadable table again at once and for ever, so a repeat also has to wait a little.
func (l *pebbleLogger) Errorf(format string, args ...any) {
	now := time.Now()
	if now.UnixNano() < l.quietUntil.Load() {
		time.Sleep(10 * time.Millisecond)
		return
	}
	l.quietUntil.Store(now.Add(time.Minute).UnixNano())
	l.log.Warn("the ledger's index reports an error", "error", fmt.Sprintf(format, args...))
}

// Fatalf keeps the database from the disk, in place of ending the process.
func (l *pebbleLogger) Fatalf(format string, args ...any) { l.fs.stop(fmt.Errorf(format, args...)) }
