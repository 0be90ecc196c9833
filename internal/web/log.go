package web

import (
	"context"
	"log"
	"log/slog"
	"strings"
	"sync"
	"time"
)

const (
	logPeriod        = time.Minute
	recordsPerPeriod = 10
)

// A throttledLog warns of what anybody can cause, without letting them flood the log.
type throttledLog struct {
	log *slog.Logger

	mu             sync.Mutex
	periodEnd      time.Time
	count, leftOut int
}

func (t *throttledLog) warn(message string, attrs ...slog.Attr) {
	if leftOut, ok := t.admit(time.Now()); ok {
		if leftOut > 0 {
			attrs = append(attrs, slog.Int("not_logged", leftOut))
		}
		t.log.LogAttrs(context.Background(), slog.LevelWarn, message, attrs...)
	}
}

// admit reports whether a record may be written, and how many were not since the last that was.
func (t *throttledLog) admit(now time.Time) (leftOut int, ok bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !now.Before(t.periodEnd) {
		t.periodEnd, t.count = now.Add(logPeriod), 0
	}
	if t.count == recordsPerPeriod {
		t.leftOut++
		return 0, false
	}
	t.count++
	leftOut, t.leftOut = t.leftOut, 0
	return leftOut, true
}

// forServer returns an [http.Server.ErrorLog], which mostly hears of failed TLS handshakes.
func (t *throttledLog) forServer() *log.Logger { return log.New(t, "", 0) }

// Write takes one line of [throttledLog.forServer].
func (t *throttledLog) Write(line []byte) (int, error) {
	t.warn("an HTTP connection has failed", slog.String("error", strings.TrimSpace(strings.TrimPrefix(string(line), "http: "))))
	return len(line), nil
}
