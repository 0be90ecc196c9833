//go:build unix

package logbook

import (
	"fmt"
	"log/slog"
	"log/syslog"
	"syscall"
)

const nonBlocking = syscall.O_NONBLOCK

// Syslog returns a sink that writes to this machine's system log, as a daemon with the program's name.
func Syslog() (Sink, error) { return dialSyslog("", "") }

func dialSyslog(network, address string) (Sink, error) {
	w, err := syslog.Dial(network, address, syslog.LOG_DAEMON, "")
	if err != nil {
		return nil, fmt.Errorf("cannot reach the system log; check that a syslog daemon runs: %w", err)
	}
	return systemLog{w}, nil
}

type systemLog struct{ writer *syslog.Writer }

func (s systemLog) WriteLine(level slog.Level, line []byte) error {
	switch text := string(line); {
	case level >= slog.LevelError:
		return s.writer.Err(text)
	case level >= slog.LevelWarn:
		return s.writer.Warning(text)
	case level >= slog.LevelInfo:
		return s.writer.Info(text)
	default:
		return s.writer.Debug(text)
	}
}

// Close does not wait, since the writer's own would for a write that the daemon does not take.
func (s systemLog) Close() error {
	go s.writer.Close()
	return nil
}
