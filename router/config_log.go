package router

import "log/slog"

// A LogConfig says what is logged, and how.
type LogConfig struct {
	Level  LogLevel  `toml:"level"`
	Format LogFormat `toml:"format"`
}

// A LogLevel is the least severe kind of event that is logged.
type LogLevel string

// The log levels. The default is LogInfo.
const (
	LogDebug LogLevel = "debug"
	LogInfo  LogLevel = "info"
	LogWarn  LogLevel = "warn"
	LogError LogLevel = "error"
)

// Level implements [slog.Leveler]. Anything but a log level counts as [LogInfo].
func (l LogLevel) Level() slog.Level {
	var level slog.Level
	if level.UnmarshalText([]byte(l)) != nil {
		return slog.LevelInfo
	}
	return level
}

// A LogFormat is the form of log lines.
type LogFormat string

// The log formats.
const (
	LogText LogFormat = "text" // key=value pairs; the default
	LogJSON LogFormat = "json" // one object a line
)

func (l LogConfig) resolve(s setting) LogConfig {
	return LogConfig{
		Level:  word(s.field("level"), l.Level, LogInfo, LogDebug, LogInfo, LogWarn, LogError),
		Format: word(s.field("format"), l.Format, LogText, LogText, LogJSON),
	}
}
