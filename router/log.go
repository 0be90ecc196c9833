package router

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"os"
)

func newHandler(config LogConfig, options *Options) slog.Handler {
	options = cmp.Or(options, &Options{})
	if options.LogHandler != nil {
		return leveledHandler{options.LogHandler, config.Level.Level()}
	}
	output := cmp.Or[io.Writer](options.LogOutput, os.Stderr)
	handlerOptions := &slog.HandlerOptions{Level: config.Level}
	if config.Format == LogJSON {
		return slog.NewJSONHandler(output, handlerOptions)
	}
	return slog.NewTextHandler(output, handlerOptions)
}

// leveledHandler raises the level of a handler that the caller made.
type leveledHandler struct {
	slog.Handler
	level slog.Level
}

func (h leveledHandler) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= h.level && h.Handler.Enabled(ctx, level)
}

func (h leveledHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return leveledHandler{h.Handler.WithAttrs(attrs), h.level}
}

func (h leveledHandler) WithGroup(name string) slog.Handler {
	return leveledHandler{h.Handler.WithGroup(name), h.level}
}
