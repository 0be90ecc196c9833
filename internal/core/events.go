package core

import (
	"encoding/json"
	"log/slog"
	"time"

	"github.com/signalbox-router/signalbox/internal/fanout"
	"github.com/signalbox-router/signalbox/internal/queue"
	"github.com/signalbox-router/signalbox/internal/wire"
)

// EventsAddress gives its receivers a JSON message for each event in the mesh.
const EventsAddress = "$events"

// eventsRule lets no receiver hold a router back.
var eventsRule = &Rule{FailWithoutConsumer: true, DropForSlowConsumer: true}

var errEventsAreOurs = wire.Errorf(wire.NotAllowed, "only routers send to %q", EventsAddress)

// An event is the body of a message from [EventsAddress].
type event struct {
	Event    string    `json:"event"`
	Time     time.Time `json:"time"`
	Router   string    `json:"router"` // that saw it
	Peer     string    `json:"peer,omitzero"`
	Address  string    `json:"address,omitzero"`
	Queue    string    `json:"queue,omitzero"`
	Member   string    `json:"member,omitzero"`
	Consumer string    `json:"consumer,omitzero"`
	Epoch    int64     `json:"epoch,omitzero"`
	Task     string    `json:"task,omitzero"`
	Attempt  int       `json:"attempt,omitzero"`
	Key      string    `json:"key,omitzero"`
	Switch   string    `json:"switch,omitzero"`
	Cause    string    `json:"cause,omitzero"`
}

// maxEvents bounds those of one batch.
const maxEvents = 2 * maxBehind

// emit has an event sent at the end of the batch, if anybody listens.
func (c *Core) emit(e event) {
	if a := c.find([]byte(EventsAddress)); a != nil && a.consumers.Len() > 0 && len(c.events) < maxEvents && !c.isStopping() {
		kept := e
		kept.Time, kept.Router = c.wall.UTC(), c.settings.ID
		c.events = append(c.events, &kept)
	}
}

func (c *Core) sendEvent(e *event) {
	a := c.find([]byte(EventsAddress))
	body, _ := json.Marshal(e) // it has no field that can fail
	if a == nil || a.consumers.Len() == 0 || !c.memory.admitsWhole(&a.account, len(body)) {
		return
	}
	a.counts.In++
	m := c.newMessage(&a.account, a, content{borrowed: wire.AppendTextMessage(nil, "application/json", body)}, 0)
	m.presettled = true
	if e.Peer == "" {
		a.route(m, nil)
	} else { // every router sees another come and go, and tells its own receivers
		for link := range a.consumers.All() {
			if !link.Value.isRemote {
				a.place(m.newDelivery(), fanout.Choice[*consumer]{Link: link, Scope: fanout.ThisLink})
			}
		}
	}
	m.routed()
}

var queueLogLines = map[queue.EventKind]struct {
	level   slog.Level
	message string
}{
	queue.SchedulerChanged: {slog.LevelInfo, "a member of this router has become the queue's scheduler"},
	queue.TaskReassigned:   {slog.LevelDebug, "a task is assigned again"},
	queue.TaskFailed:       {slog.LevelInfo, "a task has failed for good"},
	queue.KeyParked:        {slog.LevelWarn, "a key is parked: mend the cause, then use the command queue to retry or skip it"},
	queue.KeyBlocked:       {slog.LevelWarn, "a key is blocked: mend the cause, then use the command queue to resume it"},
	queue.SwitchChanged:    {slog.LevelInfo, "the switch to a new number of lanes has a new status"},
}

// Report implements [queue.Host].
func (q *taskQueue) Report(e queue.Event) {
	c := q.address.core
	c.emit(event{
		Event: string(e.Kind), Address: q.address.name, Queue: q.name,
		Member: e.Member, Epoch: e.Epoch, Task: e.Task, Attempt: e.Attempt, Key: e.Key, Switch: e.Switch, Cause: e.Cause,
	})
	line := queueLogLines[e.Kind]
	if line.level < c.settings.LogLevel {
		return
	}
	attrs := []slog.Attr{slog.String("address", q.address.name), slog.String("queue", q.name)}
	for _, field := range [][2]string{{"member", e.Member}, {"task", e.Task}, {"key", e.Key}, {"status", e.Switch}, {"cause", e.Cause}} {
		if field[1] != "" {
			attrs = append(attrs, slog.String(field[0], field[1]))
		}
	}
	if e.Epoch != 0 {
		attrs = append(attrs, slog.Int64("epoch", e.Epoch))
	}
	c.journal.log(line.level, line.message, attrs...)
}
