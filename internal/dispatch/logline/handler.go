package logline

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"runtime"
	"slices"
	"time"
)

const timeLayout = "2006-01-02 15:04:05.000000 -0700"

// NewHandler returns a handler that writes every record to w, with one call of Write for each line.
func NewHandler(w io.Writer) slog.Handler { return handler{w: w} }

type handler struct {
	w     io.Writer
	attrs []slog.Attr
}

func (handler) Enabled(context.Context, slog.Level) bool { return true }

func (h handler) Handle(_ context.Context, record slog.Record) error {
	whole := slog.NewRecord(record.Time, record.Level, record.Message, 0)
	whole.AddAttrs(h.attrs...)
	for a := range record.Attrs {
		whole.AddAttrs(a)
	}
	if line, ok := accepted(whole); ok {
		if err := h.write(record.Time, line); err != nil {
			return err
		}
	}
	return h.write(record.Time, Describe(whole))
}

func (h handler) write(at time.Time, line Line) error {
	_, err := fmt.Fprintf(h.w, "%s %s (%s) %s\n", at.Format(timeLayout), line.Module, line.Level, line.Text)
	return err
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return handler{h.w, slices.Concat(h.attrs, attrs)}
}

// WithGroup keeps the keys as they are, since a line has no structure.
func (h handler) WithGroup(string) slog.Handler { return h }

// Announce logs the lines with which Dispatch starts. The mode is "standalone", "interior" or "edge".
func Announce(log *slog.Logger, id, mode, version string) {
	started := map[string]string{"standalone": "Standalone mode", "edge": "Edge mode", "interior": "Interior mode, area=0 id=" + id}
	log.Info("Container Name: "+id, moduleKey, "SERVER")
	log.Info("Router started in "+started[mode], moduleKey, "ROUTER")
	log.Info("Version: "+version, moduleKey, "ROUTER")
	log.Info(fmt.Sprintf("Operational, %d Threads Running (process ID %d)", runtime.GOMAXPROCS(0), os.Getpid()),
		moduleKey, "SERVER", noticeKey, true)
}
