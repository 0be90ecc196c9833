package router

import "log/slog"

// A LogConfig says what is logged, and how.
type LogConfig struct {
	Level  LogLevel  `toml:"level"`
	Format LogFormat `toml:"format"`

	// Connections logs each connection's open and close at the level info, rather than debug.
	Connections bool `toml:"connections"`

	// Output is where the lines go. Left out, it is [LogToFile] if there is a File, and otherwise standard error.
	Output LogTarget `toml:"output"`

	// File is appended to. A reload opens it again.
	File string `toml:"file,path"`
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

// A LogTarget is a place that log lines go to.
type LogTarget string

// The log targets.
const (
	LogToStderr LogTarget = "stderr" // or [Options.LogOutput]
	LogToStdout LogTarget = "stdout"
	LogToSyslog LogTarget = "syslog" // this machine's, with the facility "daemon"
	LogToFile   LogTarget = "file"
)

func (l LogConfig) resolve(s setting) LogConfig {
	file, output, implied := s.field("file"), s.field("output"), LogTarget("")
	if given(file, l.File) {
		implied = LogToFile
	}
	target := word(output, l.Output, implied, LogToStderr, LogToStdout, LogToSyslog, LogToFile)
	switch {
	case target == LogToFile && implied == "":
		file.errorf(`must be set, since output is "file"`)
	case target != LogToFile && implied != "":
		output.errorf("is %q, so nothing would be written to file; leave one of the two out", target)
	}
	return LogConfig{
		Output:      target,
		File:        absolutePath(file, l.File),
		Level:       word(s.field("level"), l.Level, LogInfo, LogDebug, LogInfo, LogWarn, LogError),
		Format:      word(s.field("format"), l.Format, LogText, LogText, LogJSON),
		Connections: l.Connections,
	}
}
