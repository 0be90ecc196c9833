package router

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

const (
	maxQueuedRecords = 4096

	// logPatience is how long a shutdown waits for a log that does not take its last records.
	logPatience = time.Second
)

// A logQueue writes records from a goroutine of its own, so that a log which
// blocks, such as a pipe that nobody reads, holds up no message.
type logQueue struct {
	mu      sync.Mutex
	records []queuedRecord
	dropped int
	drained chan struct{} // closed as the goroutine ends; nil if there is none
}

type queuedRecord struct {
	handler slog.Handler
	record  slog.Record
}

func (q *logQueue) add(r queuedRecord) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.records) == maxQueuedRecords {
		q.dropped++
		return
	}
	if q.records = append(q.records, r); q.drained == nil {
		q.drained = make(chan struct{})
		go q.write()
	}
}

func (q *logQueue) write() {
	for records := q.take(); len(records) > 0; records = q.take() {
		for _, r := range records {
			_ = r.handler.Handle(context.Background(), r.record) // there is nowhere to report a failure to log
		}
	}
}

// take empties the queue. If it was empty, the goroutine must end.
func (q *logQueue) take() []queuedRecord {
	q.mu.Lock()
	defer q.mu.Unlock()
	records := q.records
	if q.dropped > 0 {
		warning := slog.NewRecord(time.Now(), slog.LevelError, "log records were lost, as the log did not take them: check what reads it", 0)
		warning.AddAttrs(slog.Int("count", q.dropped))
		records = append(records, queuedRecord{records[0].handler, warning})
	}
	if q.records, q.dropped = nil, 0; len(records) == 0 {
		close(q.drained)
		q.drained = nil
	}
	return records
}

// wait returns once the queue has been written, or after logPatience.
func (q *logQueue) wait() {
	q.mu.Lock()
	drained := q.drained
	q.mu.Unlock()
	if drained != nil {
		select {
		case <-drained:
		case <-time.After(logPatience):
		}
	}
}

// A queuedHandler passes records to its Handler by way of a queue.
type queuedHandler struct {
	slog.Handler
	queue *logQueue
}

func (h queuedHandler) Handle(_ context.Context, record slog.Record) error {
	h.queue.add(queuedRecord{h.Handler, record.Clone()})
	return nil
}

func (h queuedHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return queuedHandler{h.Handler.WithAttrs(attrs), h.queue}
}

func (h queuedHandler) WithGroup(name string) slog.Handler {
	return queuedHandler{h.Handler.WithGroup(name), h.queue}
}
