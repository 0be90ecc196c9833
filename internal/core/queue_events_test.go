package core_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/signalbox-router/signalbox/internal/coretest"
	"github.com/signalbox-router/signalbox/internal/wire"
)

func listenToEvents(r *coretest.Router) *coretest.Consumer {
	return r.Consumer("$events").Credit(plenty)
}

// wantEvent expects exactly one event of a kind, with at least the given fields.
func wantEvent(t *testing.T, receiver *coretest.Consumer, kind string, fields map[string]any) {
	t.Helper()
	events := takeEvents(t, receiver, kind)
	require.Len(t, events, 1, "events of the kind %q", kind)
	require.Subset(t, events[0], fields)
}

func TestQueueEventsTellOfScheduler(t *testing.T) {
	forEachSpread(t, func(t *testing.T, r []*coretest.Router) {
		events := listenToEvents(r[0])
		attachMember(r[2], "name=first")
		wantEvent(t, events, "scheduler-changed", map[string]any{
			"router": r[2].Config.ID, "time": r[0].Now().Format(time.RFC3339Nano), "address": jobs, "queue": "default",
			"member": "first", "epoch": float64(r[0].Now().UnixMilli()),
		})
		attachMember(r[1], "name=second", "scheduler-weight=2")
		wantEvent(t, events, "scheduler-changed", map[string]any{"router": r[1].Config.ID, "member": "second"})
	})
}

func TestQueueEventsTellOfTasks(t *testing.T) {
	atEachSite(t, func(t *testing.T, s *site) {
		slow, backup := joinQueue(s.host, "name=slow", "weight=9", "complete-time=1s"), joinQueue(s.otherHost, "name=backup")
		events, sender := listenToEvents(s.otherHost), s.origin.Sender(jobs)
		sender.Send("fine")
		slow.WantAny("it is the heaviest").Accept()
		events.WantIdle("a task that is completed is no event")

		sender.Send("doomed")
		id := taskIDOf(slow.WantAny("it is the heaviest"))
		s.Sleep(time.Second)
		wantEvent(t, events, "task-reassigned", map[string]any{"task": id, "member": "slow", "attempt": 1.0, "cause": "the complete time passed"})
		backup.WantAny("it is reassigned").Reject("app:failed", "no")
		wantEvent(t, events, "task-failed", map[string]any{"task": id, "member": "backup", "address": jobs, "cause": "app:failed: no"})
	}, withQueue())
}

func TestQueueEventsTellOnceOfRouterThatComesOrGoes(t *testing.T) {
	r, _ := chain(t, 2)
	receivers := []*coretest.Consumer{listenToEvents(r[0]), listenToEvents(r[1])}
	newcomer, _ := branch(r[1])
	for i, events := range receivers {
		wantEvent(t, events, "router-joined", map[string]any{"router": r[i].Config.ID, "peer": "R3"})
	}
	newcomer.Crash()
	r[0].Sleep(2 * leaveAfter)
	for i, events := range receivers {
		wantEvent(t, events, "router-left", map[string]any{"router": r[i].Config.ID, "peer": "R3"})
	}
}

func TestQueueEventsTellOfStalledConsumer(t *testing.T) {
	r, _ := chain(t, 2, everywhere(withStallTimeout))
	events := listenToEvents(r[0])
	r[1].Consumer("orders?name=stuck")
	r[1].Sender("orders").Send("one")
	r[0].Sleep(2 * stallTimeout)
	wantEvent(t, events, "consumer-stalled", map[string]any{"router": "R2", "address": "orders", "consumer": "stuck"})
}

func TestQueueEventsComeOnlyFromRouters(t *testing.T) {
	r := coretest.New(t)
	events := listenToEvents(r)
	r.Sender("$events").WantRefused("only routers send events", wire.NotAllowed)
	r.Sender("").SendMessage(coretest.Message{To: "$events"}).WantRejected("only routers send events", wire.NotAllowed)
	events.WantIdle("nothing has happened")
}

func TestQueueEventsThatNobodyReadsHoldUpNothing(t *testing.T) {
	const tasks = 1500
	r := newLimitedRouter(t, 8*mib, withQueue())
	slow, sender := r.Consumer("$events"), r.Sender(jobs)
	var last string
	startReflex(r.World, joinQueue(r), func(m *coretest.Received) {
		last = taskIDOf(m)
		m.Reject("app:failed", "no")
	})
	for range tasks {
		sender.Send("one").WantRejected("the queue goes on", "app:failed")
	}
	events := takeEvents(t, slow.Credit(plenty), "task-failed")
	require.Less(t, len(events), tasks)
	require.Equal(t, last, events[len(events)-1]["task"], "a slow receiver loses the oldest")
}
