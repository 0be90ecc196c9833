package web

import (
	"context"
	"log"
	"log/slog"
	"strings"

	"github.com/signalbox-router/signalbox/internal/doorway"
)

// A throttledLog warns of what anybody can cause, without letting them flood the log.
type throttledLog struct {
	log    *slog.Logger
	ration doorway.Ration
}

func (t *throttledLog) warn(message string, attrs ...slog.Attr) {
	if leftOut, ok := t.ration.Take(); ok {
		if leftOut > 0 {
			attrs = append(attrs, slog.Int("not_logged", leftOut))
		}
		t.log.LogAttrs(context.Background(), slog.LevelWarn, message, attrs...)
	}
}

// forServer returns an [http.Server.ErrorLog], which mostly hears of failed TLS handshakes.
func (t *throttledLog) forServer() *log.Logger { return log.New(t, "", 0) }

// Write takes one line of [throttledLog.forServer].
func (t *throttledLog) Write(line []byte) (int, error) {
	t.warn("an HTTP connection has failed", slog.String("error", strings.TrimSpace(strings.TrimPrefix(string(line), "http: "))))
	return len(line), nil
}
