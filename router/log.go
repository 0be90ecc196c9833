package router

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"sync/atomic"

	"github.com/signalbox-router/signalbox/internal/logbook"
)

// A logSwitch holds the settings of the log, which a reload changes under all of its loggers.
type logSwitch struct {
	level  slog.LevelVar
	json   atomic.Bool
	output logbook.Output
	usual  io.Writer // where lines go unless the configuration says otherwise
	recent logbook.Ring
}

// openLog makes the router's logger.
func (r *Router) openLog(config LogConfig, options *Options) error {
	s := &r.logSwitch
	s.usual = cmp.Or[io.Writer](options.LogOutput, os.Stderr)
	sink, err := s.open(config)
	if err != nil {
		return err
	}
	s.set(config, sink)
	r.log = slog.New(queuedHandler{newHandler(s, options), &r.logQueue})
	return nil
}

// closeLog first waits a little for the records that are queued.
func (r *Router) closeLog() {
	r.logQueue.wait()
	r.logSwitch.output.Close()
}

// open changes nothing. A file is opened anew each time, so that a reload follows its rotation.
func (s *logSwitch) open(config LogConfig) (sink logbook.Sink, err error) {
	switch config.Output {
	case LogToStdout:
		sink = logbook.Stream(os.Stdout)
	case LogToSyslog:
		sink, err = logbook.Syslog()
	case LogToFile:
		sink, err = logbook.File(config.File)
	default:
		sink = logbook.Stream(s.usual)
	}
	if err != nil {
		return nil, fmt.Errorf("log: %w", err)
	}
	return sink, nil
}

func (s *logSwitch) set(config LogConfig, sink logbook.Sink) {
	s.level.Set(config.Level.Level())
	s.json.Store(config.Format == LogJSON)
	s.output.Switch(sink)
}

// A switchedHandler passes records to the ring, and to the handler for the present format.
// Only the goroutine of the [logQueue] may call Handle.
type switchedHandler struct {
	*logSwitch
	asText, asJSON slog.Handler
	attrs          []slog.Attr
}

func newHandler(s *logSwitch, options *Options) slog.Handler {
	all := &slog.HandlerOptions{Level: slog.LevelDebug}
	h := switchedHandler{logSwitch: s, asText: slog.NewTextHandler(&s.output, all), asJSON: slog.NewJSONHandler(&s.output, all)}
	if options.LogHandler != nil {
		h.asText, h.asJSON = options.LogHandler, options.LogHandler
	} else if styled, ok := options.LogOutput.(logbook.Styled); ok {
		h.asText = styled.Layout(&s.output)
	}
	return h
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
	h.recent.Add(record, h.attrs)
	h.output.Level = record.Level
	return h.present().Handle(ctx, record)
}

func (h switchedHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return switchedHandler{h.logSwitch, h.asText.WithAttrs(attrs), h.asJSON.WithAttrs(attrs), slices.Concat(h.attrs, attrs)}
}

func (h switchedHandler) WithGroup(name string) slog.Handler {
	return switchedHandler{h.logSwitch, h.asText.WithGroup(name), h.asJSON.WithGroup(name), h.attrs}
}

// Logger returns the router's logger, for a program that wants its own records in the same log.
func (r *Router) Logger() *slog.Logger { return r.log }
