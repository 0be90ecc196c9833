package web

import (
	"runtime"
	"time"
	"unicode/utf8"

	"github.com/signalbox-router/signalbox/internal/core"
	"github.com/signalbox-router/signalbox/internal/dq"
)

// Clients make queues and choose their names, so both are bounded as labels.
const (
	maxLabelledQueues = 200
	maxLabelLength    = 256
	overflowLabel     = "(other)"

	queuesPerCopy = 64
)

// queueGauges are chosen so that their sum over several queues means something.
var queueGauges = [...]struct {
	name, help string
	of         func(*core.QueueInfo) float64
}{
	{"members", "Members of a queue.", func(q *core.QueueInfo) float64 { return float64(q.Members) }},
	{"waiting_messages", "Messages that wait in a queue.", func(q *core.QueueInfo) float64 { return float64(q.Waiting) }},
	{"running_messages", "Messages that a queue's members work on.", func(q *core.QueueInfo) float64 { return float64(q.Running) }},
	{"without_scheduler", "1 while a queue has members, but no scheduler that hands out tasks.", func(q *core.QueueInfo) float64 {
		return oneIf(q.Members > 0 && (q.SchedulerRouter == "" || q.OutOfReach || q.Recovering || q.NoQuorum))
	}},
	{"parked_keys", "Keys that are parked or stopped.", func(q *core.QueueInfo) float64 { return float64(q.ParkedKeys) }},
	{"blocked_keys", "Keys that are blocked.", func(q *core.QueueInfo) float64 { return float64(q.BlockedKeys) }},
	{"held_keys", "Keys that are held, and have messages.", func(q *core.QueueInfo) float64 { return float64(q.HeldKeys) }},
	{"lanes", "Lanes of an ordered queue.", func(q *core.QueueInfo) float64 { return float64(q.Status.Status.Lanes) }},
	{"switching", "1 while a queue switches to another number of lanes.", func(q *core.QueueInfo) float64 { return oneIf(q.Switch != dq.Inactive) }},
	{"stop_entries", "Keys that a switch still waits for.", func(q *core.QueueInfo) float64 { return float64(q.StopEntries) }},
	{"stored_tasks", "Tasks of a queue in all ledgers.", func(q *core.QueueInfo) float64 { return float64(q.Stored) }},
	{"failed_tasks", "Stored tasks that have failed for good.", func(q *core.QueueInfo) float64 { return float64(q.Failed) }},
	{"stored_bytes", "Bytes of a queue's messages in this router's ledger.", func(q *core.QueueInfo) float64 { return float64(q.OwnStoredBytes) }},
	{"stored_limit_bytes", "The setting max_stored of a stored queue.", func(q *core.QueueInfo) float64 { return float64(q.MaxStored) }},
}

type queueLabels struct{ address, queue string }

var overflow = queueLabels{overflowLabel, overflowLabel}

// A queueSurvey has the gauges of the oldest queues, and under [overflow] the sums of all others.
type queueSurvey struct {
	total    int
	byLabels map[queueLabels]*[len(queueGauges)]float64
}

func surveyQueues(host Host) (s queueSurvey) {
	for after := int64(0); ; runtime.Gosched() { // lets whoever waits for the lock have it
		var page []core.QueueInfo
		host.Do(func(c *core.Core, _ time.Time) { page = c.Queues(core.Page{After: after, Limit: queuesPerCopy}) })
		for i := range page {
			s.add(&page[i])
			after = page[i].ID
		}
		if len(page) < queuesPerCopy {
			return s
		}
	}
}

func (s *queueSurvey) add(q *core.QueueInfo) {
	if s.total++; s.byLabels == nil {
		s.byLabels = map[queueLabels]*[len(queueGauges)]float64{}
	}
	labels := queueLabels{q.Address, q.Name}
	if s.total > maxLabelledQueues || !fitsLabel(q.Address) || !fitsLabel(q.Name) {
		labels = overflow
	}
	if s.byLabels[labels] == nil {
		s.byLabels[labels] = new([len(queueGauges)]float64)
	}
	for i, gauge := range queueGauges {
		s.byLabels[labels][i] += gauge.of(q)
	}
}

func fitsLabel(name string) bool { return len(name) <= maxLabelLength && utf8.ValidString(name) }

func (s sink) queues(survey queueSurvey) {
	s.gauge("queues", "Queues in the mesh.", float64(survey.total))
	for labels, values := range survey.byLabels {
		for i, gauge := range queueGauges {
			s.gauge("queue_"+gauge.name, gauge.help, values[i], "address", labels.address, "queue", labels.queue)
		}
	}
}
