package core

import (
	"log/slog"
	"time"
)

const (
	// maxRecordsPerSecond keeps clients from flooding the log.
	maxRecordsPerSecond = 100

	// lossInterval is the least time between two reports of lost messages.
	lossInterval = 10 * time.Second
)

// A journal collects log records, which the core's owner writes outside the lock.
type journal struct {
	core    *Core
	records []slog.Record
	timer   timer

	second     time.Duration // when the current second of the budget began
	inSecond   int
	suppressed int

	// Pre-settled messages lost since the last report, and the latest of them.
	losses      int
	lossAddress string
	lossCause   string
	nextReport  time.Duration
}

func (j *journal) init(c *Core) { j.core = c }

// TakeLog returns the records that have been logged since the last call.
func (c *Core) TakeLog() []slog.Record {
	records := c.journal.records
	c.journal.records = nil
	return records
}

func (j *journal) log(level slog.Level, message string, attrs ...slog.Attr) {
	if now := j.core.now(); now >= j.second+time.Second {
		j.second, j.inSecond = now, 0
	}
	// Whoever asks for debug records wants them all.
	if level > slog.LevelDebug {
		if j.inSecond++; j.inSecond > maxRecordsPerSecond {
			j.suppressed++
			j.core.timers.Arm(&j.timer, j, j.second+time.Second)
			return
		}
	}
	j.add(level, message, attrs...)
}

func (j *journal) add(level slog.Level, message string, attrs ...slog.Attr) {
	if level >= j.core.settings.LogLevel {
		record := slog.NewRecord(j.core.wall, level, message, 0)
		record.AddAttrs(attrs...)
		j.records = append(j.records, record)
	}
}

// lost notes a pre-settled message that was not delivered, since its sender will never hear of it.
func (j *journal) lost(address string, why result) {
	j.losses++
	if j.lossAddress, j.lossCause = address, "a member rejected it"; why.state.Error != nil {
		j.lossCause = why.state.Error.Within(512).Description
	}
	if j.core.isDue(&j.timer, j, j.nextReport) {
		j.reportLosses()
	}
}

func (j *journal) reportLosses() {
	if j.losses > 0 {
		j.add(slog.LevelWarn, "pre-settled messages were lost",
			slog.Int("count", j.losses), slog.String("last_address", j.lossAddress), slog.String("last_cause", j.lossCause))
		j.losses, j.nextReport = 0, j.core.now()+lossInterval
	}
}

func (j *journal) onTimer() {
	if j.losses > 0 && j.core.isDue(&j.timer, j, j.nextReport) {
		j.reportLosses()
	}
	if j.suppressed > 0 {
		j.add(slog.LevelWarn, "log records were left out, as they came too fast", slog.Int("count", j.suppressed))
		j.suppressed = 0
	}
}
