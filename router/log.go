package router

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"os"
	"sync/atomic"
)

// A logSwitch holds the settings of the log, which a reload changes under all of its loggers.
type logSwitch struct {
	level slog.LevelVar
	json  atomic.Bool
}

func (s *logSwitch) set(config LogConfig) {
	s.level.Set(config.Level.Level())
	s.json.Store(config.Format == LogJSON)
}

// A switchedHandler passes records to the handler for the present format.
type switchedHandler struct {
	*logSwitch
	asText, asJSON slog.Handler
}

func newHandler(s *logSwitch, options *Options) slog.Handler {
	if options.LogHandler != nil {
		return switchedHandler{s, options.LogHandler, options.LogHandler}
	}
	output, all := cmp.Or[io.Writer](options.LogOutput, os.Stderr), &slog.HandlerOptions{Level: slog.LevelDebug}
	return switchedHandler{s, slog.NewTextHandler(output, all), slog.NewJSONHandler(output, all)}
}

func (h switchedHandler) present() slog.Handler {
	if h.json.Load() {
		return h.asJSON
	}
	return h.asText
}

func (h switchedHandler) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= h.level.Level() && h.present().Enabled(ctx, level)
}

func (h switchedHandler) Handle(ctx context.Context, record slog.Record) error {
	return h.present().Handle(ctx, record)
}

func (h switchedHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return switchedHandler{h.logSwitch, h.asText.WithAttrs(attrs), h.asJSON.WithAttrs(attrs)}
}

func (h switchedHandler) WithGroup(name string) slog.Handler {
	return switchedHandler{h.logSwitch, h.asText.WithGroup(name), h.asJSON.WithGroup(name)}
}
