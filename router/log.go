package router

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"os"
)

func newLogger(config LogConfig, options *Options) *slog.Logger {
	options = cmp.Or(options, &Options{})
	if options.LogHandler != nil {
		return slog.New(leveledHandler{options.LogHandler, config.Level.Level()})
	}
	output := cmp.Or[io.Writer](options.LogOutput, os.Stderr)
	handlerOptions := &slog.HandlerOptions{Level: config.Level}
	if config.Format == LogJSON {
		return slog.New(slog.NewJSONHandler(output, handlerOptions))
	}
	return slog.New(slog.NewTextHandler(output, handlerOptions))
}

// leveledHandler raises the level of a handler that the caller made.
type leveledHandler struct {
	slog.Handler
	level slog.Level
}

func (h leveledHandler) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= h.level && h.Handler.Enabled(ctx, level)
}
